//! The memory behind a buffer or an image, and the parts of it that work uses.

use crate::error::{Error, Result};
use crate::id::unique_id;
use crate::poison::Poison;
use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use wgpu::WasmNotSendSync;

/// A back end's own handle to a buffer, a texture or a view of a texture.
pub(crate) trait Memory: Any + WasmNotSendSync {}

/// An allocation. Queued work and caches hold it too, so it may outlive its buffer, and must not hold its device.
pub(crate) struct Storage {
    pub id: u64,
    /// The id of the device that it belongs to.
    pub device: u64,
    /// The size of the memory, padding included.
    pub bytes: u64,
    /// How much of the memory its buffer can write.
    pub reach: u64,
    pub memory: Box<dyn Memory>,
    pub poison: Arc<Poison>,
    /// Whether its buffer is gone, so that caches should let go of it.
    pub released: AtomicBool,
    /// The id of the transaction whose work uses it and is not queued yet, or zero. The pool's lock orders it.
    pub reserved_by: AtomicU64,
    /// How many graphs use it. They do so without borrowing its buffer, and even once that is gone.
    pub graphs: AtomicUsize,
}

impl Storage {
    pub fn new(device: u64, bytes: u64, memory: Box<dyn Memory>) -> Self {
        let (poison, released, reserved_by, graphs) = Default::default();
        Self { id: unique_id(), device, bytes, reach: bytes, memory, poison, released, reserved_by, graphs }
    }

    #[inline]
    pub fn is_captured(&self) -> bool {
        self.graphs.load(SeqCst) > 0
    }

    /// Whether both are the same memory. An app may wrap one buffer or texture twice.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.poison, &other.poison)
    }

    /// Refuses memory that belongs to another device. `what` names the argument.
    #[inline]
    pub fn check_owner(&self, device: u64, what: impl FnOnce() -> String) -> Result<()> {
        if self.device == device { Ok(()) } else { Err(Error::ForeignBuffer { what: what() }) }
    }

    /// The handle that the device's back end made.
    pub fn memory<M: Memory>(&self) -> &M {
        self.try_memory().expect("every call checks that memory is its device's own")
    }

    pub fn try_memory<M: Memory>(&self) -> Option<&M> {
        (&*self.memory as &dyn Any).downcast_ref()
    }
}

/// What a piece of work does to a storage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// May read it, and may write any part of it.
    Write,
    /// Replaces every element of its buffer, without reading any.
    Overwrite,
    /// Declares its contents sound, whatever they are.
    Accept,
}

pub(crate) type Use = (Arc<Storage>, Access);

/// A range of a buffer's bytes: a view without its type.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    pub storage: &'a Arc<Storage>,
    pub offset: usize,
    pub bytes: usize,
    /// The bytes that all the buffer's elements take.
    pub buffer_bytes: usize,
}

impl Span<'_> {
    pub fn range(self) -> Range<usize> {
        self.offset..self.offset + self.bytes
    }

    pub fn part(self, bytes: Range<usize>) -> Self {
        Self { offset: self.offset + bytes.start, bytes: bytes.len(), ..self }
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.offset.max(other.offset) < self.range().end.min(other.range().end) && self.storage.is(other.storage)
    }

    pub fn used(self, access: Access) -> Use {
        (self.storage.clone(), access)
    }

    /// How work that replaces these bytes uses their storage.
    pub fn replaced(self) -> Use {
        self.used(if self.bytes == self.buffer_bytes { Access::Overwrite } else { Access::Write })
    }

    /// The same range, without the borrow.
    pub fn to_owned(self) -> OwnedSpan {
        let Self { storage, offset, bytes, buffer_bytes } = self;
        OwnedSpan { storage: storage.clone(), offset, bytes, buffer_bytes }
    }
}

/// A [`Span`] that keeps its storage alive.
pub(crate) struct OwnedSpan {
    storage: Arc<Storage>,
    offset: usize,
    bytes: usize,
    buffer_bytes: usize,
}

impl OwnedSpan {
    pub fn span(&self) -> Span<'_> {
        Span { storage: &self.storage, offset: self.offset, bytes: self.bytes, buffer_bytes: self.buffer_bytes }
    }
}
