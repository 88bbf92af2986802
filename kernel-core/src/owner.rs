//! A buffer without its type.

use crate::allocation::Allocation;
use crate::device::Device;
use crate::pool::Pool;
use crate::storage::Span;
use std::sync::Arc;

pub(crate) struct Owner {
    pub allocation: Arc<Allocation>,
    /// The bytes that its elements take.
    pub bytes: usize,
    /// The pool that a scratch buffer returns to.
    pub home: Option<Arc<Pool>>,
    pub device: Device,
}

impl Owner {
    pub fn span(&self) -> Span<'_> {
        Span { storage: &self.allocation.storage, offset: 0, bytes: self.bytes, buffer_bytes: self.bytes }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        if let Some(pool) = &self.home {
            pool.put(self.allocation.clone());
        }
    }
}
