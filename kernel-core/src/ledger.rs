//! What finished work leaves behind: failures to report, poison, and printed text.

use crate::storage::{Storage, lock};
use crate::{Error, Result};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// A loop that panics in every frame, and never asks, must not fill memory.
const MAX_UNREPORTED: usize = 1024;

/// The most that one launch may print.
pub(crate) const PRINT_BYTES: u32 = 1 << 20;

/// An error of queued work, shared by the buffers that it poisons.
pub(crate) struct Failure {
    error: Error,
    reported: AtomicBool,
}

impl Failure {
    /// A failure that the call itself returned.
    pub fn reported(error: Error) -> Arc<Self> {
        Arc::new(Self { error, reported: AtomicBool::new(true) })
    }

    pub fn report(&self) -> Error {
        self.reported.store(true, Relaxed);
        self.error.clone()
    }
}

/// What a piece of work does to a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// May read it, and may write any part of it.
    Write,
    /// Replaces all of it, without reading it.
    Overwrite,
}

pub(crate) type Use = (Arc<Storage>, Access);

/// Passes poison from what a piece of work read, or else from its own failure, to what it wrote. Gives that poison.
pub(crate) fn spread(uses: &[Use], own: Option<&Arc<Failure>>) -> Option<Arc<Failure>> {
    let mut read = uses.iter().filter(|(_, access)| *access != Access::Overwrite);
    let poison = read.find_map(|(storage, _)| lock(&storage.poison).clone()).or_else(|| own.cloned());
    for (storage, access) in uses {
        match (access, &poison) {
            (Access::Overwrite, _) => lock(&storage.poison).clone_from(&poison),
            (Access::Write, Some(poison)) => _ = lock(&storage.poison).get_or_insert_with(|| poison.clone()),
            _ => {}
        }
    }
    poison
}

type Printer = Box<dyn FnMut(&str) + Send>;

#[derive(Default)]
pub(crate) struct Ledger {
    unreported: Mutex<VecDeque<Arc<Failure>>>,
    printer: Mutex<Option<Printer>>,
}

impl Ledger {
    pub fn fail(&self, error: Error) -> Arc<Failure> {
        let failure = Arc::new(Failure { error, reported: AtomicBool::new(false) });
        let mut unreported = lock(&self.unreported);
        unreported.retain(|failure| !failure.reported.load(Relaxed));
        if unreported.len() < MAX_UNREPORTED {
            unreported.push_back(failure.clone());
        }
        failure
    }

    /// Reports the oldest failure that nobody has seen.
    pub fn report(&self) -> Result<()> {
        let mut unreported = lock(&self.unreported);
        while let Some(failure) = unreported.pop_front() {
            if !failure.reported.swap(true, Relaxed) {
                return Err(failure.error.clone());
            }
        }
        Ok(())
    }

    pub fn set_printer(&self, printer: Printer) {
        *lock(&self.printer) = Some(printer);
    }

    /// Hands on what one launch printed.
    pub fn print(&self, kernel: &str, mut text: String, dropped: u64) {
        if dropped > 0 {
            text += &format!("[kernel `{kernel}` printed too much: {dropped} more messages were dropped]\n");
        }
        match &mut *lock(&self.printer) {
            _ if text.is_empty() => {}
            Some(printer) => printer(&text),
            // A page has no standard output.
            None if cfg!(target_family = "wasm") => log::info!("{}", text.trim_end()),
            None => print!("{text}"),
        }
    }
}
