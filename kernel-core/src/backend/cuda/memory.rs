//! A card's memory: allocating it, borrowing another library's, filling it and copying within it.

use super::context::{Context, no_room_for};
use super::driver::{Handle, PoolProperties};
use super::stream::Stream;
use crate::error::{Error, Result};
use crate::storage::{Memory, Span};
use std::ffi::{c_int, c_uint};
use std::sync::Arc;

/// `CU_MEMPOOL_ATTR_RELEASE_THRESHOLD`.
const RELEASE_THRESHOLD: c_uint = 4;

/// `CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL`.
const DEVICE_OF_POINTER: c_uint = 9;

/// Where buffers come from: a pool of our own, which allocates and frees in stream order, if the card can have one.
#[derive(Clone, Copy)]
pub(super) struct Heap(Option<Handle>);

impl Heap {
    pub fn new(context: &Context) -> Result<Self> {
        if !context.card.has_pools {
            return Ok(Self(None));
        }
        // Pinned memory, located on a device.
        let properties = PoolProperties {
            allocation_type: 1,
            handle_types: 0,
            location_type: 1,
            location: context.card.device,
            reserved: [0; 9],
        };
        // By default a pool gives all back at every wait, and the next allocation is slow. Keeping all would starve
        // other libraries.
        let (mut pool, mut kept_bytes) = (Handle::NULL, context.card.bytes / 8);
        // SAFETY: the properties have the layout of `CUmemPoolProps`, and the call stores one handle.
        context.call(|driver| unsafe { (driver.create_pool)(&mut pool, &properties) })?;
        // SAFETY: this attribute is a 64-bit integer.
        context.call(|driver| unsafe {
            (driver.set_pool_attribute)(pool, RELEASE_THRESHOLD, (&raw mut kept_bytes).cast())
        })?;
        Ok(Self(Some(pool)))
    }

    /// Memory with any contents, for use on `stream`.
    pub fn allocate(self, stream: &Arc<Stream>, bytes: u64) -> Result<DeviceMemory> {
        let (context, mut address) = (&stream.context, 0);
        let mut attempt = || {
            // SAFETY: the pool and the stream are alive, and either call stores one address.
            context.call(|driver| unsafe {
                match self.0 {
                    Some(pool) => (driver.allocate_from_pool)(&mut address, bytes as usize, pool, stream.handle),
                    None => (driver.allocate)(&mut address, bytes as usize),
                }
            })
        };
        let allocated = match (attempt(), self.0) {
            (Err(Error::OutOfMemory { .. }), Some(pool)) => {
                stream.wait()?;
                // SAFETY: the pool is alive.
                context.call(|driver| unsafe { (driver.trim_pool)(pool, 0) })?;
                attempt()
            }
            (result, _) => result,
        };
        allocated.map_err(no_room_for(|| format!("a buffer of {bytes} bytes")))?;
        Ok(DeviceMemory { address, owner: Some((self, stream.clone())) })
    }

    pub fn zeros(self, stream: &Arc<Stream>, bytes: u64) -> Result<DeviceMemory> {
        let memory = self.allocate(stream, bytes)?;
        fill_bytes(stream, memory.address, 0, bytes as usize).map(|()| memory)
    }
}

pub(super) struct DeviceMemory {
    pub address: u64,
    /// Its heap, and the stream in whose order it is freed. Another library's memory has neither.
    owner: Option<(Heap, Arc<Stream>)>,
}

impl Memory for DeviceMemory {}

impl DeviceMemory {
    /// Another library's memory, if the driver knows both its ends as this card's.
    pub fn borrowed(context: &Context, address: u64, bytes: u64) -> Result<Self> {
        let is_on_card = |address: u64| {
            let mut device: c_int = -1;
            // SAFETY: this attribute is an `int`, and the address is only looked up.
            match context.call(|driver| unsafe {
                (driver.pointer_attribute)((&raw mut device).cast(), DEVICE_OF_POINTER, address)
            }) {
                Err(Error::Backend(_)) => Ok(false),
                result => result.map(|()| device == context.card.device),
            }
        };
        if bytes > 0 && !(is_on_card(address)? && is_on_card(address.saturating_add(bytes - 1))?) {
            return Err(Error::InvalidArgument(format!(
                "the {bytes} bytes at {address:#x} are not this card's memory"
            )));
        }
        Ok(Self { address, owner: None })
    }

    /// The same memory, which the result does not free.
    pub fn alias(&self) -> Self {
        Self { address: self.address, owner: None }
    }

    pub fn is_borrowed(&self) -> bool {
        self.owner.is_none()
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        let Some((Heap(pool), stream)) = &self.owner else { return };
        // SAFETY: the memory came from the matching call, and either lets the work queued on it finish first.
        stream.context.free(|driver| unsafe {
            if pool.is_some() {
                (driver.free_to_pool)(self.address, stream.handle)
            } else {
                (driver.free)(self.address)
            }
        });
    }
}

/// The address of a span's first byte.
#[inline]
pub(super) fn address(span: Span<'_>) -> u64 {
    span.storage.memory::<DeviceMemory>().address + span.offset as u64
}

pub(super) fn fill_bytes(stream: &Stream, to: u64, byte: u8, bytes: usize) -> Result<()> {
    // SAFETY: no host memory is involved, and the callers' ranges lie within allocations.
    stream.context.call(|driver| unsafe { (driver.fill_bytes)(to, byte, bytes, stream.handle) })
}

pub(super) fn fill_words(stream: &Stream, to: u64, word: u32, words: usize) -> Result<()> {
    // SAFETY: as in `fill_bytes`.
    stream.context.call(|driver| unsafe { (driver.fill_words)(to, word, words, stream.handle) })
}

pub(super) fn copy(stream: &Stream, from: u64, to: u64, bytes: usize) -> Result<()> {
    // SAFETY: as in `fill_bytes`.
    stream.context.call(|driver| unsafe { (driver.copy_on_device)(to, from, bytes, stream.handle) })
}
