//! Numbers that identify devices, allocations and pipelines.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A number that is not zero and that, unlike an address, is never used again.
pub(crate) fn unique_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}
