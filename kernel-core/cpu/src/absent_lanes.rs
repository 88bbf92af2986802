//! Finds a result that depends on a shuffle from a lane that takes no part.
//!
//! Such a shuffle is no mistake in itself: every scan makes some, and discards what they give. So a launch that made
//! any runs again with other values in their place, and is at fault only if it then leaves other bytes. That cannot
//! raise a false alarm, however the kernel discards them.

use crate::machine::{Machine, Mode};
use crate::{Fault, FaultKind};
use kernel_ir::{Constant, LocationId, Scalar};

/// What a shuffle from an absent lane gives in the first run: a large integer or a NaN, so that relying on it shows.
const CONSPICUOUS: u64 = 0x7fba_dbad;

/// What it gives in a later run. A minimum ignores a large number, a maximum a small one, and both a NaN.
#[derive(Clone, Copy, Default)]
enum Filler {
    #[default]
    Least,
    Greatest,
    /// The lane's own value, as on many GPUs. It shows in a test for equality.
    Own,
}

/// One lane's shuffle from an absent lane.
#[derive(Clone, Copy)]
pub(crate) struct AbsentRead {
    pub location: LocationId,
    pub workgroup: u32,
    pub lane: usize,
    /// The place in the subgroup that it names, which may be outside the subgroup.
    pub source: i64,
}

/// The shuffles from absent lanes in one run.
#[derive(Default)]
pub(crate) struct AbsentReads {
    count: u64,
    /// The first so many give `filler`.
    altered: u64,
    filler: Filler,
    last_altered: Option<AbsentRead>,
}

impl AbsentReads {
    /// What the next one gives to a lane whose own value is `own`.
    pub fn next(&mut self, read: AbsentRead, own: Constant) -> Constant {
        self.count += 1;
        if self.count > self.altered {
            return Constant::new(own.ty, CONSPICUOUS);
        }
        self.last_altered = Some(read);
        match (self.filler, own.ty) {
            (Filler::Own, _) => own,
            (Filler::Least, Scalar::F32) => f32::NEG_INFINITY.into(),
            (Filler::Least, Scalar::I32) => i32::MIN.into(),
            (Filler::Least, ty) => Constant::new(ty, 0),
            (Filler::Greatest, Scalar::F32) => f32::INFINITY.into(),
            (Filler::Greatest, Scalar::I32) => i32::MAX.into(),
            (Filler::Greatest, ty) => Constant::new(ty, u64::MAX),
        }
    }
}

impl Machine<'_> {
    /// After a run that had no fault, finds a shuffle from an absent lane on which its results depend.
    pub fn find_dependence_on_absent_lanes(&mut self) -> Option<Box<Fault>> {
        let count = self.absent_reads.count;
        if count == 0 {
            return None;
        }
        let (results, texels) = (self.undo.as_ref()?.current(&self.buffers), self.texel_hash);
        let differs = |machine: &mut Self, filler, altered| {
            machine.absent_reads = AbsentReads { count: 0, altered, filler, last_altered: None };
            let failed = machine.restart(Mode::Plain, machine.options.seed).is_err();
            let is_same = machine.undo.as_ref().is_some_and(|undo| undo.are_as_at(&results, &machine.buffers));
            failed || machine.texel_hash != texels || !is_same
        };
        let fillers = [Filler::Least, Filler::Greatest, Filler::Own];
        let filler = fillers.into_iter().find(|&filler| differs(self, filler, count))?;

        // Bisect for a shuffle that makes the difference.
        let (mut same, mut different, mut culprit) = (0, count, self.absent_reads.last_altered);
        while different - same > 1 {
            let middle = same.midpoint(different);
            if differs(self, filler, middle) {
                (different, culprit) = (middle, self.absent_reads.last_altered);
            } else {
                same = middle;
            }
        }
        let AbsentRead { location, workgroup, lane, source } = culprit.expect("a run differs only once it is altered");
        Some(self.fault(FaultKind::AbsentLane { source }, location, workgroup, lane))
    }
}
