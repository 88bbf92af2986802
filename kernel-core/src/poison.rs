//! Poison: the mark on memory whose contents stem from work that failed.

use crate::error::Error;
use crate::lock::lock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

/// An error of queued work, shared by the error queue and the buffers that it poisons.
pub(crate) struct Failure {
    error: Error,
    reported: AtomicBool,
}

impl Failure {
    pub fn new(error: Error) -> Arc<Self> {
        Arc::new(Self { error, reported: AtomicBool::new(false) })
    }

    /// A failure that the call which queued the work has returned itself.
    pub fn reported(error: Error) -> Arc<Self> {
        Arc::new(Self { error, reported: AtomicBool::new(true) })
    }

    pub fn is_reported(&self) -> bool {
        self.reported.load(Relaxed)
    }

    /// Gives the error, which the program has then heard of.
    pub fn report(&self) -> Error {
        self.reported.store(true, Relaxed);
        self.error.clone()
    }

    /// Gives the error, unless the program has heard of it before.
    pub fn report_once(&self) -> Option<Error> {
        (!self.reported.swap(true, Relaxed)).then(|| self.error.clone())
    }
}

/// Where a read is told the poison that its buffer had when the read ran.
pub(crate) type Receipt = Arc<OnceLock<Option<Arc<Failure>>>>;

/// The poison of one piece of memory, as of the latest work that is known to have ended.
///
/// Every buffer or image over that memory shares it.
#[derive(Default)]
pub(crate) struct Poison(Mutex<Option<Stain>>);

struct Stain {
    failure: Arc<Failure>,
    /// How far from the start of the memory failed work may have written.
    bytes: u64,
}

impl Poison {
    pub fn failure(&self) -> Option<Arc<Failure>> {
        lock(&self.0).as_ref().map(|stain| stain.failure.clone())
    }

    /// Marks the first `bytes`. Memory that is poisoned already keeps its first failure.
    pub fn add(&self, failure: &Arc<Failure>, bytes: u64) {
        let mut stain = lock(&self.0);
        let stain = stain.get_or_insert_with(|| Stain { failure: failure.clone(), bytes });
        stain.bytes = stain.bytes.max(bytes);
    }

    /// Removes the poison if it lies within the first `bytes`.
    pub fn cure(&self, bytes: u64) {
        lock(&self.0).take_if(|stain| stain.bytes <= bytes);
    }
}
