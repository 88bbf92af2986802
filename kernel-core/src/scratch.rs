//! The pool that scratch buffers come from and return to.

use crate::storage::{Storage, lock};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

const MAX_IDLE_BUFFERS: usize = 64;

/// What may lie idle while the pool grows, unless the new buffer shows that the work is larger.
const IDLE_BYTES: u64 = 256 << 20;

/// Idle storage, the longest idle first. Whoever is handed evicted storage releases it.
#[derive(Default)]
pub(crate) struct Pool(Mutex<Vec<Arc<Storage>>>);

impl Pool {
    /// The size to allocate. Rounding up, by at most an eighth, lets a slowly growing need find its buffer again.
    pub fn size_class(bytes: u64) -> u64 {
        bytes.max(1).next_multiple_of((bytes.next_power_of_two() / 16).max(256))
    }

    /// The best fit. Ties go by id, so that a repeated call gets the same buffers and finds its bind groups cached.
    pub fn take(&self, bytes: u64) -> Option<Arc<Storage>> {
        let mut idle = lock(&self.0);
        let fitting = (0..idle.len()).filter(|&at| (bytes..=4 * Self::size_class(bytes)).contains(&idle[at].bytes));
        let best = fitting.min_by_key(|&at| (idle[at].bytes, idle[at].id))?;
        Some(idle.remove(best))
    }

    #[must_use]
    pub fn put(&self, storage: Arc<Storage>) -> Option<Arc<Storage>> {
        let mut idle = lock(&self.0);
        idle.push(storage);
        (idle.len() > MAX_IDLE_BUFFERS).then(|| idle.remove(0))
    }

    /// Evicts what has lain idle longest, before `bytes` more are allocated.
    #[must_use]
    pub fn make_room(&self, bytes: u64) -> Vec<Arc<Storage>> {
        let mut idle = lock(&self.0);
        let mut total: u64 = idle.iter().map(|storage| storage.bytes).sum();
        let mut evicted = Vec::new();
        while total > IDLE_BYTES.max(4 * bytes) {
            total -= idle[0].bytes;
            evicted.push(idle.remove(0));
        }
        evicted
    }

    #[must_use]
    pub fn drain(&self) -> Vec<Arc<Storage>> {
        std::mem::take(&mut lock(&self.0))
    }
}

/// A recording that gave up still has its buffers here, and cached bind groups must not keep them.
impl Drop for Pool {
    fn drop(&mut self) {
        self.drain().iter().for_each(|storage| storage.released.store(true, SeqCst));
    }
}
