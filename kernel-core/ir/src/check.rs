//! Finds bugs in a kernel without running it.
//!
//! Divergence is judged conservatively: a barrier must be seen to be uniform. Races and bad indices are reported only
//! when they are certain, and the rest is left to the executor.
//!
//! This runs inside an unoptimised macro, so its inner loops index slices rather than chain iterators.

mod abstract_interpreter;
mod abstract_value;
mod hazards;
mod history;
mod local_arrays;
mod uniformity;
mod wording;

pub use hazards::{BadIndex, Hazard, Race};
pub use history::Touch;
pub(crate) use uniformity::unanimous_branches;

use crate::{Builtin, CheckKind, Expression, Kernel, LocationId, Op, Specialization, walk};
use abstract_interpreter::Scenario;

/// How much the abstract interpreter may do in the macro, in operations on one lane. Each takes about 10 ns there.
const MACRO_WORK: usize = 6_000_000;
/// How much it may do when a pipeline is made. That keeps the check under a millisecond in an optimised build.
const PIPELINE_WORK: usize = 400_000;

/// A mistake in the user's kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Where the error points.
    pub location: LocationId,
    /// What is wrong and how to mend it. It names any other line that matters.
    pub message: String,
}

/// Looks for divergent barriers, missing barriers, indices that are certainly out of range and too much local memory,
/// in a simplified kernel.
pub fn check(kernel: &Kernel) -> Vec<Finding> {
    let scenario = Scenario { settings: None, length: None, workgroups: None, work: MACRO_WORK };
    let mut findings = uniformity::divergences(kernel);
    // A misplaced barrier would also show as a missing one.
    if findings.is_empty() {
        findings.extend(hazards::races(kernel, scenario).iter().map(|race| race.describe(kernel)));
    }
    let bad_index = hazards::bad_index(kernel, scenario, &[CheckKind::Bounds, CheckKind::UncheckedBounds]);
    findings.extend(bad_index.map(|index| index.describe(kernel)));
    findings.extend(local_arrays::too_large(kernel));
    if let Some(size) = kernel.fixed_workgroup_size().filter(|_| kernel.has_tiles()) {
        let misfit = crate::tile::misfits(kernel, size.into_iter().fold(1, u32::saturating_mul));
        findings.extend(misfit.map(|(location, message)| Finding { location, message }));
    }
    findings
}

/// Checks a kernel again once a pipeline's settings are known, for what a GPU would not report: a race on shared
/// memory, or a bad index in `get_unchecked`.
///
/// It takes the kernel that [`check`] passed, and not what [`specialize`](crate::specialize) makes of it, which has
/// lost its unused loads and its unchecked bounds.
pub fn check_specialization(kernel: &Kernel, settings: &Specialization) -> Option<Hazard> {
    let mut learns = !settings.values.is_empty();
    walk(&kernel.body, &mut |statement| {
        use Builtin::{DebugAssertions, HasSubgroups, SubgroupSize};
        learns |=
            matches!(statement.op, Op::Let(_, Expression::Builtin(SubgroupSize | HasSubgroups | DebugAssertions)));
    });
    if !learns {
        return None;
    }
    let scenario = Scenario { settings: Some(settings), length: None, workgroups: None, work: PIPELINE_WORK };
    if let Some(&race) = hazards::races(kernel, scenario).first() {
        return Some(Hazard::Race(race));
    }
    let bad_index = hazards::bad_index(kernel, scenario, &[CheckKind::UncheckedBounds]);
    bad_index.filter(|index| index.unchecked).map(Hazard::BadIndex)
}
