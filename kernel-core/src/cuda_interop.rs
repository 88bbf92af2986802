//! Sharing a stream and memory with other libraries that use CUDA.
//!
//! These calls are about CUDA by name, so they ask which back end a device has.

use crate::backend::cuda::{Card, Cuda};
use crate::buffer::Buffer;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::owner::Owner;
use crate::storage::Storage;
use bytemuck::Pod;
use std::any::Any;
use std::ffi::c_void;
use std::sync::Arc;

/// Buffers start at a multiple of this, which kernels and [`View::byte_offset`](crate::View::byte_offset) count on.
const ALIGNMENT: u64 = 16;

impl Device {
    /// Runs kernels on another library's CUDA stream, in order with that library's work.
    ///
    /// `ordinal` is the card's number in CUDA, as in PyTorch's `cuda:0`. The stream must belong to that card's primary
    /// context. It may be null, for the default stream, but not the per-thread stream.
    ///
    /// # Safety
    /// `stream` must be a `CUstream` or a `cudaStream_t` that outlives the device, its buffers and its futures.
    pub unsafe fn from_cuda_stream(ordinal: usize, stream: *mut c_void) -> Result<Self> {
        let cards = Card::all()?;
        let missing =
            || Error::NoAdapter(format!("CUDA has {} cards, so there is none numbered {ordinal}", cards.len()));
        let card = cards.get(ordinal).ok_or_else(missing)?.clone()?;
        // SAFETY: the caller's promise is the same.
        Ok(Self::on(Arc::new(unsafe { Cuda::on_stream(&card, stream) }?)))
    }

    /// The `CUstream` that its work runs on, or `None` unless it is a CUDA device.
    ///
    /// Work is on that stream as soon as it is queued, so what another library queues there next comes after it.
    pub fn cuda_stream(&self) -> Option<*mut c_void> {
        self.as_cuda().map(Cuda::stream)
    }

    /// `len` elements of another library's memory as a [`Buffer`], without a copy.
    ///
    /// The address must be a multiple of 16. For elements that start elsewhere, wrap from an earlier one and take a
    /// [`slice`](Buffer::slice). Poison stays with the result, and the other library knows nothing of it.
    ///
    /// # Safety
    /// The elements must lie in one allocation, which must not be freed before the work queued on them has run, the
    /// replays of a [`Graph`](crate::Graph) included. Work on other streams must not use them meanwhile. No other `Buffer`
    /// may stand for any of them while this one lives.
    pub unsafe fn wrap_cuda<T: Pod>(&self, address: u64, len: usize) -> Result<Buffer<T>> {
        let (cuda, bytes) = (self.cuda_for("wrap_cuda")?, self.buffer_bytes(len, size_of::<T>())?);
        if !address.is_multiple_of(ALIGNMENT) {
            return Err(Error::InvalidArgument(format!(
                "the address {address:#x} is no multiple of {ALIGNMENT}; wrap from an earlier element, and take a `slice`"
            )));
        }
        let allocation = self.adopt(Storage::new(self.id(), bytes as u64, cuda.borrow_memory(address, bytes as u64)?));
        Ok(Buffer::new(Owner { allocation, bytes, home: None, device: self.clone() }))
    }

    fn as_cuda(&self) -> Option<&Cuda> {
        (self.backend() as &dyn Any).downcast_ref()
    }

    fn cuda_for(&self, call: &str) -> Result<&Cuda> {
        self.backend().check_alive()?;
        self.as_cuda()
            .ok_or_else(|| Error::InvalidArgument(format!("`{call}` needs a CUDA device; see `Device::cuda`")))
    }
}

impl<T: Pod> Buffer<T> {
    /// Waits for the work queued so far, and gives the address of the first element on its CUDA device.
    ///
    /// Poison cannot travel with an address, so a poisoned buffer gives its panic instead, as a read would. The address
    /// stays the same while the buffer lives, so ask once, and call [`Device::sync`] or [`Device::check`] to hear of
    /// later panics.
    pub fn cuda_address(&self) -> Result<u64> {
        let cuda = self.device().cuda_for("cuda_address")?;
        self.slice(..0).to_vec().map(|_| cuda.address(self.owner.span()))
    }
}
