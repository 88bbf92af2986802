//! Counting the memory that only queued work keeps alive.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Once this much memory may be held only by queued work, the next allocation waits for that work.
const MAX_HELD_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub(super) struct HeldMemory {
    /// All the memory that has ever been let go of.
    released: AtomicU64,
    /// How much of that no queued work can hold any more.
    freed: AtomicU64,
}

/// The memory that had been let go of when a batch was encoded. It is free once that batch has run.
#[derive(Clone)]
pub(super) struct Released(Arc<HeldMemory>, u64);

impl HeldMemory {
    pub fn release(&self, bytes: u64) {
        self.released.fetch_add(bytes, Relaxed);
    }

    pub fn is_too_much(&self) -> bool {
        self.released.load(Relaxed).saturating_sub(self.freed.load(Relaxed)) > MAX_HELD_BYTES
    }

    pub fn released(self: &Arc<Self>) -> Released {
        Released(self.clone(), self.released.load(Relaxed))
    }
}

impl Released {
    pub fn free(&self) {
        self.0.freed.fetch_max(self.1, Relaxed);
    }
}
