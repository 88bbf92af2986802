//! Legalisation: passes from IR to IR that give a kernel its meaning on a GPU, so that an emitter only spells what is
//! left.
//!
//! Legal IR is ordinary IR, which the executor can run, with these limits:
//!
//! - It has no `Check`, `Print`, `Assume`, `Overflow` or `Broadcast`, and every loop ends by itself.
//! - It may have functions, if the target has calls.
//! - Only a load or an atomic load has a guard. Each back end has its own best way to predicate one.
//! - Shared and private memory may start with any contents, unless the target says that it is zeroed.
//! - The workgroup's id and count are those of the dispatch, which need not be the launch's whole grid.
//!
//! A GPU cannot unwind, and an early return would make barriers diverge. So an invocation that panics clears its
//! `healthy` flag and runs on. It writes no more to buffers, leaves loops where it can, and reports at the kernel's end.
//! Where no invocation waits for another and the target has cheap exits, it reports and leaves at once instead.

mod alignment;
mod barrier_slice;
mod broadcasts;
mod contents;
mod copies;
mod exits;
mod fences;
mod floats;
mod grid;
mod guards;
mod halves;
mod health;
mod hints;
mod inputs;
mod lifetimes;
mod loops;
mod matrices;
mod outline;
mod panics;
mod placement;
mod prints;
mod reporter;
mod selected;
mod stacks;
#[cfg(test)]
mod tests;
mod texels;
mod uniformity;
mod usage;
mod zeroing;

pub use alignment::{Alignment, Alignments, VECTOR_BYTES};
pub(crate) use placement::mailbox_footprint;
pub use placement::shared_bytes;
pub use usage::Uses;

use crate::abi::{Feature, FieldSource, GridMode, Reports, Target, TargetError, required_features};
use crate::{Kernel, MemoryId, ParameterId, StatementId, verify_after};
use contents::Contents;
use inputs::Inputs;
use reporter::Reporter;
use rustc_hash::FxHashSet;
use usage::memory_uses;

/// A kernel that an emitter can take, and what the passes have added to it.
#[derive(Clone, Debug)]
pub struct Legal {
    /// The code.
    pub kernel: Kernel,
    /// Invocations in a workgroup along x, y and z.
    pub workgroup_size: [u32; 3],
    /// The features that the code cannot run without. The target has them all.
    pub features: Vec<Feature>,
    /// What the host supplies for each `U32` parameter that follows the kernel's own.
    pub added_parameters: Vec<FieldSource>,
    /// The buffer memory, after the launch's own, that is the whole [`ReportBuffer`](crate::abi::ReportBuffer).
    pub report_memory: Option<MemoryId>,
    /// What the records in that buffer mean.
    pub reports: Reports,
    /// The shared memory that broadcasts pass through. A barrier comes right before the loads of each, and another after them.
    pub mailbox: Option<MemoryId>,
    /// The barriers that must order accesses to buffers. The rest need only order shared memory.
    pub fences: FxHashSet<StatementId>,
    /// How the code's addresses are aligned.
    pub alignments: Alignments,
    /// How each memory is used, by the kernel and by its functions.
    pub uses: Vec<Uses>,
}

impl Legal {
    /// What the host supplies for a parameter, if legalisation added it.
    pub fn source_of(&self, parameter: ParameterId) -> Option<FieldSource> {
        let first = self.kernel.parameters.len() - self.added_parameters.len();
        parameter.index().checked_sub(first).map(|position| self.added_parameters[position])
    }
}

/// Legalises a specialised kernel.
///
/// The macro runs this unoptimised, so a pass is skipped where the kernel has nothing for it.
pub fn legalize(mut kernel: Kernel, target: &Target) -> Result<Legal, TargetError> {
    let workgroup_size = workgroup_size(&kernel)?;
    let invocations = workgroup_size.iter().product();
    run("hints", &mut kernel, |kernel| hints::remove_hints(&mut kernel.body));
    run("halves", &mut kernel, |kernel| halves::convert_halves_exactly(kernel, target));
    run("exact floats", &mut kernel, |kernel| floats::make_floats_exact(kernel, target));
    run("texel saturation", &mut kernel, |kernel| texels::saturate_texels(kernel, &target.layout.textures));
    let features = required_features(&kernel);
    if let Some(&missing) = features.iter().find(|&&feature| !target.has(feature)) {
        return Err(TargetError::Missing(missing));
    }

    let mut contents = Contents::of(&kernel.body);
    let (mut fences, mut shared_bytes, mut converges) = (FxHashSet::default(), 0, false);
    if !target.validation_only {
        // Before any pass adds a barrier, since none of those has to order buffers.
        fences = fences::find_fences(&kernel);
        shared_bytes = legalize_memories(&mut kernel, target, invocations);
        contents = Contents::of(&kernel.body);
        converges = invocations > 1 && (contents.barriers || features.contains(&Feature::CooperativeMatrices));
    }
    let mut alignments = Alignments::new(&kernel, target);
    if target.verifies_uniformity && invocations > 1 {
        run("uniformity", &mut kernel, |kernel| uniformity::prove_uniformity(kernel, &alignments, target));
    }

    let (mut inputs, mut report_memory, mut reports) = (Inputs::default(), None, Reports::default());
    if contents.checks || contents.open_loops || contents.prints || contents.matrices {
        let reporter = &mut Reporter::new(&mut kernel, target, &mut inputs);
        let settings = loops::Settings {
            limit: target.iteration_limit,
            converges,
            may_broadcast: contents.broadcasts || shared_bytes + u64::from(VECTOR_BYTES) <= target.shared_bytes.into(),
        };
        let works_alone = !converges && !features.contains(&Feature::Subgroups) && !contents.matrices;
        if target.has_cheap_exits && works_alone && exits::has_few_checks(&kernel) {
            legalize_exits(&mut kernel, contents, &alignments, settings, reporter);
        } else {
            legalize_reports(&mut kernel, target, contents, &alignments, settings, reporter);
        }
        (report_memory, reports) = (Some(reporter.memory), reporter.finish(&mut kernel));
    } else if contents.guards {
        run("guards", &mut kernel, |kernel| guards::guard_writes(kernel, None));
    }

    let mut mailbox = None;
    if contents.broadcasts || converges || invocations == 1 {
        mailbox = run("broadcasts", &mut kernel, |kernel| broadcasts::lower_broadcasts(kernel, invocations));
    }
    if target.layout.grid != GridMode::Whole {
        run("grid", &mut kernel, |kernel| grid::map_to_grid(kernel, target.layout.grid, &mut inputs));
    }
    let uses = memory_uses(&kernel, &alignments);
    // WGSL's rules take all of a function's results to diverge if one does.
    let hides_uniformity = target.verifies_uniformity && (converges || features.contains(&Feature::Subgroups));
    if !kernel.callees.is_empty() && target.has_calls && !hides_uniformity {
        run("outlining", &mut kernel, |kernel| outline::outline_calls(kernel, &mut alignments, &uses));
    }
    let added_parameters = inputs.sources;
    Ok(Legal {
        kernel,
        workgroup_size,
        features,
        added_parameters,
        report_memory,
        reports,
        mailbox,
        fences,
        alignments,
        uses,
    })
}

/// Copies, places and zeroes shared and private memories. Gives the bytes of shared memory that the kernel then takes.
fn legalize_memories(kernel: &mut Kernel, target: &Target, invocations: u32) -> u64 {
    let stacks = run("stacks", kernel, |kernel| stacks::zero_stacks_lazily(kernel, target));
    run("copies", kernel, copies::reroll_copies);
    if kernel.memories.len() == target.layout.views.len() {
        return 0;
    }
    let alignments = Alignments::new(kernel, target);
    run("private zeroing", kernel, |kernel| zeroing::zero_private(kernel, &alignments, target, &stacks));
    let placed = run("placement", kernel, |kernel| placement::place_shared(kernel, &alignments, target.shared_bytes));
    run("shared zeroing", kernel, |kernel| zeroing::zero_shared(kernel, &placed, target, invocations));
    placed.bytes
}

/// Lowers all that can panic or print. The first two passes add checks, and the last removes them all.
fn legalize_reports(
    kernel: &mut Kernel,
    target: &Target,
    contents: Contents,
    alignments: &Alignments,
    settings: loops::Settings,
    reporter: &mut Reporter<'_>,
) {
    if contents.matrices {
        run("matrices", kernel, |kernel| matrices::check_matrices(kernel, alignments, target, reporter));
    }
    if contents.loops {
        run("loops", kernel, |kernel| loops::bound_loops(kernel, alignments, settings, reporter));
    }
    run("guards", kernel, |kernel| guards::guard_writes(kernel, Some(reporter)));
    if contents.prints {
        run("prints", kernel, |kernel| prints::lower_prints(kernel, reporter));
    }
    run("panics", kernel, |kernel| panics::lower_checks(kernel, reporter));
}

/// As [`legalize_reports`], where an invocation that panics may leave at once.
fn legalize_exits(
    kernel: &mut Kernel,
    contents: Contents,
    alignments: &Alignments,
    settings: loops::Settings,
    reporter: &mut Reporter<'_>,
) {
    if contents.open_loops {
        run("loops", kernel, |kernel| loops::bound_loops(kernel, alignments, settings, reporter));
    }
    run("exits", kernel, |kernel| exits::exit_at_panics(kernel, reporter));
    run("guards", kernel, |kernel| guards::guard_writes(kernel, None));
    if contents.prints {
        run("prints", kernel, |kernel| prints::lower_prints(kernel, reporter));
    }
}

fn run<T>(name: &str, kernel: &mut Kernel, pass: impl FnOnce(&mut Kernel) -> T) -> T {
    let result = pass(kernel);
    verify_after(name, kernel);
    result
}

fn workgroup_size(kernel: &Kernel) -> Result<[u32; 3], TargetError> {
    let Some(size) = kernel.fixed_workgroup_size() else {
        return Err(TargetError::Unsupported("its workgroup size has not been specialised".to_owned()));
    };
    match size.iter().try_fold(1u32, |product, &side| product.checked_mul(side)) {
        Some(1..) => Ok(size),
        _ => Err(TargetError::Unsupported(format!("no workgroup has the size {size:?}"))),
    }
}
