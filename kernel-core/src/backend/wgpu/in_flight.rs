//! The batches that have been encoded and not yet retired, and the order in which they ran.

use super::encode::Link;
use super::mapping::{Ending, Mapping};
use super::results::{ResultsLayout, field};
use crate::backend::held::Released;
use crate::backend::journal::Journal;
use crate::outcomes::Outcomes;
use crate::poison::Failure;
use std::collections::VecDeque;
use std::sync::Arc;
use wgpu::WasmNotSendSync;

/// Where the effects of a stream's batch go.
#[derive(Clone)]
pub(super) struct Origin {
    pub outcomes: Arc<Outcomes>,
    pub released: Released,
}

/// A batch that has been encoded.
pub(super) struct Encoded {
    pub journal: Journal,
    pub origin: Origin,
    pub link: Link,
    /// How much it adds to the pass counter, if the device has one.
    pub passes: Option<u32>,
    /// The buffer that its results arrive in, or why it could not be submitted.
    pub results: Result<(wgpu::Buffer, Mapping), Arc<Failure>>,
}

/// A batch that we have submitted.
pub(super) struct Submitted {
    pub batch: Encoded,
    pub submission: Option<wgpu::SubmissionIndex>,
}

/// A batch in an app's encoder.
pub(super) struct Recorded {
    pub batch: Encoded,
    /// How many of our own batches had been submitted when it was recorded. It runs after those.
    pub after: u64,
    /// What must be kept until it has run.
    pub _kept: Option<Box<dyn WasmNotSendSync>>,
}

/// What became of a batch.
pub(super) enum Fate {
    /// It ran, with these results.
    Ran(wgpu::BufferView),
    /// wgpu refused the submit that it was part of.
    Refused,
    /// The app dropped its encoder.
    Dropped,
    /// The device is lost.
    Lost,
}

impl Encoded {
    /// Gives `None` until the batch has ended.
    pub fn fate(&self) -> Option<Fate> {
        let Ok((buffer, mapping)) = &self.results else { return Some(Fate::Refused) };
        let (ending, layout) = (mapping.ending()?, ResultsLayout::of(&self.journal));
        // The buffer may be mapped although its callback was dropped.
        Some(match (buffer.get_mapped_range(..layout.bytes), self.link) {
            (Ok(results), Link::Recorded(link)) if field::<u64>(&results, layout.link_left) != link => Fate::Refused,
            (Ok(results), _) => Fate::Ran(results),
            (Err(_), Link::Recorded(_)) if ending == Ending::Dropped => Fate::Dropped,
            (Err(_), _) => Fate::Lost,
        })
    }
}

#[derive(Default)]
pub(super) struct InFlight {
    /// Our own batches, in order.
    pub submitted: VecDeque<Submitted>,
    /// The batches in the app's encoders, in the order recorded.
    pub recorded: Vec<Recorded>,
    /// How many of our own batches have been retired.
    pub retired: u64,
}

/// A batch that is in flight.
#[derive(Clone, Copy)]
pub(super) enum Position {
    OldestSubmitted,
    Recorded(usize),
}

impl InFlight {
    /// How many of our own batches have ever been submitted.
    pub fn submitted_count(&self) -> u64 {
        self.retired + self.submitted.len() as u64
    }

    /// The earliest batch, if it has ended. The order of callbacks cannot tell: threads that poll at once race to run
    /// them.
    pub fn next_to_retire(&self) -> Option<Position> {
        let never_ran = |recorded: &Recorded| {
            recorded.after <= self.retired && matches!(recorded.batch.fate(), Some(Fate::Dropped | Fate::Refused))
        };
        if let Some(position) = self.recorded.iter().position(never_ran) {
            return Some(Position::Recorded(position));
        }
        let (mut next, mut batch) = match self.submitted.front() {
            Some(oldest) => (Position::OldestSubmitted, &oldest.batch),
            None => {
                let ended = self.recorded.iter().position(|recorded| recorded.batch.fate().is_some())?;
                (Position::Recorded(ended), &self.recorded[ended].batch)
            }
        };
        // Follow the links back, for as long as they name a recorded batch that is not retired.
        loop {
            let found = match batch.fate()? {
                Fate::Ran(results) if batch.link != Link::Unused => {
                    field(&results, ResultsLayout::of(&batch.journal).link_found)
                }
                _ => return Some(next),
            };
            match self.recorded.iter().position(|recorded| recorded.batch.link == Link::Recorded(found)) {
                Some(before) => (next, batch) = (Position::Recorded(before), &self.recorded[before].batch),
                None => return Some(next),
            }
        }
    }

    pub fn remove(&mut self, position: Position) -> Encoded {
        match position {
            Position::OldestSubmitted => {
                self.retired += 1;
                self.submitted.pop_front().expect("the position came from `next_to_retire`").batch
            }
            Position::Recorded(position) => self.recorded.remove(position).batch,
        }
    }
}
