//! The pool that scratch buffers come from and return to.

use crate::allocation::Allocation;
use crate::lock::lock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

const MAX_IDLE_BUFFERS: usize = 64;

/// The bytes that may lie idle while the pool grows, unless the new buffer shows that the work is larger.
const IDLE_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub(crate) struct Pool {
    state: Mutex<State>,
    /// For the pool of a recording, the device's.
    parent: Option<Arc<Pool>>,
}

#[derive(Default)]
struct State {
    /// The buffers that are not in use, the longest idle first.
    idle: Vec<Arc<Allocation>>,
    /// Whether its [`Loan`] has ended, so that buffers go on to the parent.
    repaid: bool,
}

impl Pool {
    /// The size to allocate. Rounding up, by at most an eighth, lets a slowly growing need find its buffer again.
    pub fn size_class(bytes: u64) -> u64 {
        bytes.max(1).next_multiple_of((bytes.next_power_of_two() / 16).max(256))
    }

    /// The best fit among the buffers that no graph uses, and that no transaction but this one has reserved.
    ///
    /// Ties go by id, so that a repeated call gets the same buffers and finds its bind groups cached.
    pub fn take(&self, bytes: u64, transaction: Option<u64>) -> Option<Arc<Allocation>> {
        let idle = &mut lock(&self.state).idle;
        let storages = idle.iter().map(|allocation| &allocation.storage).enumerate();
        let fitting = storages.filter(|(_, storage)| {
            let reserved_by = storage.reserved_by.load(Relaxed);
            (bytes..=4 * Self::size_class(bytes)).contains(&storage.bytes)
                && (reserved_by == 0 || Some(reserved_by) == transaction)
                && !storage.is_captured()
        });
        match fitting.min_by_key(|(_, storage)| (storage.bytes, storage.id)) {
            Some((best, _)) => Some(idle.remove(best)),
            None => self.parent.as_ref()?.take(bytes, transaction),
        }
    }

    pub fn put(&self, allocation: Arc<Allocation>) {
        let mut state = lock(&self.state);
        if let Some(parent) = self.parent.as_ref().filter(|_| state.repaid) {
            return parent.put(allocation);
        }
        state.idle.push(allocation);
        if state.idle.len() > MAX_IDLE_BUFFERS {
            state.idle.remove(0);
        }
    }

    /// Frees what has lain idle longest, before `bytes` more are allocated.
    pub fn make_room(&self, bytes: u64) {
        let idle = &mut lock(&self.state).idle;
        let mut total: u64 = idle.iter().map(|allocation| allocation.storage.bytes).sum();
        while total > IDLE_BYTES.max(4 * bytes) {
            total -= idle.remove(0).storage.bytes;
        }
    }

    pub fn clear(&self) {
        lock(&self.state).idle.clear();
    }
}

/// The pool of a recording. Nobody knows when the app will submit that, so its buffers are kept from all other work
/// until this is dropped.
pub(crate) struct Loan(pub Arc<Pool>);

impl Loan {
    pub fn new(parent: &Arc<Pool>) -> Self {
        Self(Arc::new(Pool { state: Mutex::default(), parent: Some(parent.clone()) }))
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let idle = std::mem::replace(&mut *lock(&self.0.state), State { idle: Vec::new(), repaid: true }).idle;
        idle.into_iter().for_each(|allocation| self.0.put(allocation));
    }
}
