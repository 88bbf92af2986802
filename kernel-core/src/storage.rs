//! The memory behind a buffer or an image.

use crate::ledger::Failure;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Buffers are padded to this, so that kernels may treat them as whole vectors.
pub(crate) const PADDING: u64 = 16;

/// An allocation. Queued work and caches hold it too, so it may outlive its buffer, and must not hold its device.
pub(crate) struct Storage {
    /// Never used again, unlike an address.
    pub id: u64,
    /// Its size, padding included.
    pub bytes: u64,
    pub memory: Memory,
    /// The failure that its contents stem from, as of the latest work that is known to have ended.
    pub poison: Mutex<Option<Arc<Failure>>>,
    /// Whether its buffer is gone, so that caches should let go of it.
    pub released: AtomicBool,
}

pub(crate) enum Memory {
    Host(Mutex<Vec<u8>>),
    Gpu {
        raw: wgpu::Buffer,
        usage: wgpu::BufferUsages,
        /// Whether the app made it, so that none of it is padding.
        wrapped: bool,
    },
    /// A texture on a GPU. On the executor one is `Host`.
    Texture(wgpu::Texture),
}

impl Storage {
    pub fn new(bytes: u64, memory: Memory) -> Arc<Self> {
        Arc::new(Self { id: unique_id(), bytes, memory, poison: Mutex::new(None), released: AtomicBool::new(false) })
    }

    /// Whether both are the same memory. An app may wrap one wgpu buffer or texture twice.
    pub fn is(&self, other: &Self) -> bool {
        match (&self.memory, &other.memory) {
            (Memory::Gpu { raw: ours, .. }, Memory::Gpu { raw: theirs, .. }) => ours == theirs,
            (Memory::Texture(ours), Memory::Texture(theirs)) => ours == theirs,
            _ => self.id == other.id,
        }
    }

    pub fn is_wrapped(&self) -> bool {
        matches!(self.memory, Memory::Gpu { wrapped: true, .. })
    }

    pub fn allows(&self, wanted: wgpu::BufferUsages) -> bool {
        match self.memory {
            Memory::Gpu { usage, .. } => usage.contains(wanted),
            Memory::Host(_) => true,
            Memory::Texture(_) => false,
        }
    }

    pub fn raw(&self) -> &wgpu::Buffer {
        match &self.memory {
            Memory::Gpu { raw, .. } => raw,
            _ => unreachable!("every call checks that a buffer is its device's own"),
        }
    }

    pub fn host(&self) -> MutexGuard<'_, Vec<u8>> {
        match &self.memory {
            Memory::Host(bytes) => lock(bytes),
            _ => unreachable!("every call checks that a buffer is its device's own"),
        }
    }
}

pub(crate) fn unique_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

/// One thread's panic must not take the device from the others.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
