//! Telling a back end when the program has no more use for some memory.

use crate::backend::Backend;
use crate::storage::Storage;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};

/// The claim of a buffer, an image or a scratch pool on a storage. Dropping it releases the storage.
pub(crate) struct Allocation {
    pub storage: Arc<Storage>,
    /// Weak, because work in flight holds the scratch buffers of recordings, and the back end holds that work.
    backend: Weak<dyn Backend>,
}

impl Allocation {
    pub fn new(storage: Storage, backend: &Arc<dyn Backend>) -> Arc<Self> {
        Arc::new(Self { storage: Arc::new(storage), backend: Arc::downgrade(backend) })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.storage.released.store(true, SeqCst);
        if let Some(backend) = self.backend.upgrade() {
            backend.release(&self.storage);
        }
    }
}
