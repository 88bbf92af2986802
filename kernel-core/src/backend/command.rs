//! A call on a [`Queue`], kept so that it can be made later, or many times.

use super::{Queue, Size, Transfer};
use crate::error::Result;
use crate::launch::OwnedLaunch;
use crate::poison::Failure;
use crate::stopwatch::Stopwatch;
use crate::storage::{OwnedSpan, Use};
use std::sync::Arc;

#[expect(clippy::large_enum_variant, reason = "most commands are launches, and a box would allocate for each")]
pub(crate) enum Command {
    Launch(OwnedLaunch, OwnedSize, Option<Arc<Stopwatch>>),
    Write(OwnedSpan, Vec<u8>),
    Fill(OwnedSpan, Vec<u8>),
    Copy { from: OwnedSpan, to: OwnedSpan },
    Mark(Use, Option<Arc<Failure>>),
    Discard(OwnedSpan),
}

/// A [`Size`] that keeps its plan alive.
pub(crate) enum OwnedSize {
    Direct([u32; 3]),
    Planned(OwnedSpan),
}

impl OwnedSize {
    pub fn size(&self) -> Size<'_> {
        match self {
            Self::Direct(workgroups) => Size::Direct(*workgroups),
            Self::Planned(plan) => Size::Planned(plan.span()),
        }
    }
}

impl Command {
    /// Makes the call. `stopwatch` times a launch that has none of its own.
    pub fn send(&self, queue: &dyn Queue, stopwatch: Option<&Arc<Stopwatch>>) -> Result<()> {
        match self {
            Self::Launch(launch, size, own) => queue.launch(&launch.launch(), size.size(), own.as_ref().or(stopwatch)),
            Self::Write(to, bytes) => queue.transfer(Transfer::Write { to: to.span(), bytes }),
            Self::Fill(to, element) => queue.transfer(Transfer::Fill { to: to.span(), element }),
            Self::Copy { from, to } => queue.transfer(Transfer::Copy { from: from.span(), to: to.span() }),
            Self::Mark(used, failure) => queue.mark(used.clone(), failure.clone()),
            Self::Discard(scratch) => queue.discard(scratch.span()),
        }
    }
}
