//! What finished work leaves behind, on any back end: errors to report, poison, and printed text.

use crate::error::{Error, Result};
use crate::lock::lock;
use crate::poison::Failure;
use crate::printer::Printer;
use crate::storage::{Access, Use};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// The error queue's capacity. A loop that panics in every frame, and never asks, must not fill memory.
const MAX_UNREPORTED: usize = 1024;

/// A device's error queue and printer. Its back end fills them, and the device hands their contents to the program.
#[derive(Default)]
pub(crate) struct Outcomes {
    errors: Mutex<VecDeque<Arc<Failure>>>,
    pub printer: Printer,
}

impl Outcomes {
    /// Puts an error of queued work in the error queue.
    pub fn fail(&self, error: Error) -> Arc<Failure> {
        let failure = Failure::new(error);
        let mut errors = lock(&self.errors);
        errors.retain(|failure| !failure.is_reported());
        if errors.len() < MAX_UNREPORTED {
            errors.push_back(failure.clone());
        }
        failure
    }

    /// Gives the oldest error that the program has not heard of.
    pub fn next_error(&self) -> Result<()> {
        let mut errors = lock(&self.errors);
        std::iter::from_fn(|| errors.pop_front()).find_map(|failure| failure.report_once()).map_or(Ok(()), Err)
    }
}

/// Passes poison from what a finished piece of work read, or else from its own failure, to what it wrote.
///
/// Gives that poison. A back end calls this for each piece of work, in the order in which they ran.
pub(crate) fn spread_poison(uses: &[Use], own: Option<&Arc<Failure>>) -> Option<Arc<Failure>> {
    let mut read = uses.iter().filter(|(_, access)| matches!(access, Access::Read | Access::Write));
    let poison = read.find_map(|(storage, _)| storage.poison.failure()).or_else(|| own.cloned());
    for (storage, access) in uses {
        match access {
            Access::Read => continue,
            Access::Write => {}
            Access::Overwrite => storage.poison.cure(storage.reach),
            Access::Accept => storage.poison.cure(u64::MAX),
        }
        if let Some(failure) = &poison {
            storage.poison.add(failure, storage.reach);
        }
    }
    poison
}
