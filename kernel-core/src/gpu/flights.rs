//! The batches that are on their way, and the order in which they are settled.

use super::batch::{Batch, Journal};
use super::signal::{Ending, Mapping};
use crate::ledger::Failure;
use crate::scratch::Pool;
use std::collections::VecDeque;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct State {
    pub batch: Batch,
    /// What we have submitted and not yet settled, in order.
    pub submitted: VecDeque<Submitted>,
    /// What is in the app's encoders, in the order recorded.
    pub lent: Vec<(Flight, Option<Loan>)>,
    /// How many of our own batches have been settled.
    pub settled: u64,
    pub spare_results: Vec<wgpu::Buffer>,
}

/// A batch that has been encoded.
pub(super) struct Flight {
    pub journal: Journal,
    /// The buffer that its results arrive in, or why it never ran.
    pub results: Result<(wgpu::Buffer, Mapping), Arc<Failure>>,
    /// The stream's count when it was encoded. That memory is free once it has run.
    pub released_bytes: u64,
}

pub(super) struct Submitted {
    pub flight: Flight,
    pub submission: Option<wgpu::SubmissionIndex>,
}

/// The scratch buffers of a recording.
pub(super) struct Loan {
    pub borrowed: Arc<Pool>,
    /// The pool that gets them once the recording has run.
    pub home: Arc<Pool>,
}

impl Flight {
    pub fn ending(&self) -> Option<Ending> {
        self.results.as_ref().map_or(Some(Ending::Abandoned), |(_, mapping)| mapping.ending())
    }

    /// The link that the batch before it left.
    fn link_found(&self) -> Option<u64> {
        let (results, _) = self.results.as_ref().ok()?;
        self.journal.link.filter(|_| self.ending() == Some(Ending::Mapped))?;
        let mapped = results.get_mapped_range(..self.journal.results_bytes()).ok()?;
        mapped.last_chunk().copied().map(u64::from_le_bytes)
    }
}

pub(super) enum Next {
    Ours,
    Lent(usize),
}

impl State {
    /// The earliest batch that is not settled, if it has ended. The order of callbacks cannot tell: threads that poll
    /// at once race to run them.
    pub fn next_to_settle(&self) -> Option<Next> {
        let ending = |position: usize| self.lent[position].0.ending();
        let mut positions = 0..self.lent.len();
        if let Some(abandoned) = positions.clone().find(|&position| ending(position) == Some(Ending::Abandoned)) {
            return Some(Next::Lent(abandoned));
        }
        let (mut next, mut flight) = match self.submitted.front() {
            Some(oldest) => (Next::Ours, &oldest.flight),
            None => positions.find(|&at| ending(at).is_some()).map(|at| (Next::Lent(at), &self.lent[at].0))?,
        };
        loop {
            flight.ending()?;
            let link = flight.link_found();
            match self.lent.iter().position(|(lent, _)| lent.journal.link == link) {
                Some(before) => (next, flight) = (Next::Lent(before), &self.lent[before].0),
                None => return Some(next),
            }
        }
    }
}
