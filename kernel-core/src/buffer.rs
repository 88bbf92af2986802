//! Arrays in a device's memory.

use crate::scratch::Pool;
use crate::storage::Storage;
use crate::view::Span;
use crate::{Device, Recorder, Result, View, ViewMut};
use bytemuck::Pod;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

/// An array in a device's memory. It may be dropped while queued work still uses it.
///
/// A launch that panics poisons each buffer that it could write, and later work passes the poison on to whatever it
/// computes from them. Reading a poisoned buffer gives the panic as an `Err`, until the whole buffer is
/// [written](Recorder::write), [filled](Recorder::fill) or [copied to](Recorder::copy), or
/// [`clear_poison`](Self::clear_poison) is called.
///
/// ```
/// use kernel_core::prelude::*;
///
/// let device = Device::cpu();
/// let mut numbers = device.upload(&[1u32, 2, 3, 4])?;
/// device.fill(numbers.slice_mut(..2), 0)?;
/// assert_eq!(numbers.slice(1..).to_vec()?, [0, 3, 4]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub struct Buffer<T> {
    pub(crate) owner: Owner,
    element: PhantomData<fn() -> T>,
}

/// A buffer without its type.
pub(crate) struct Owner {
    pub device: Device,
    pub storage: Arc<Storage>,
    /// The bytes that its elements take.
    pub bytes: usize,
    /// Where the storage of a scratch buffer returns to.
    pub home: Option<Arc<Pool>>,
}

impl Owner {
    pub fn span(&self) -> Span<'_> {
        Span { owner: self, offset: 0, bytes: self.bytes }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        match &self.home {
            Some(pool) => pool.put(self.storage.clone()).iter().for_each(|evicted| self.device.release(evicted)),
            None => self.device.release(&self.storage),
        }
    }
}

impl<T: Pod> Buffer<T> {
    pub(crate) fn new(owner: Owner) -> Self {
        Self { owner, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.owner.bytes / size_of::<T>()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.owner.bytes == 0
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.owner.device
    }

    /// Waits for the work queued so far, and reads the elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.slice(..).to_vec()
    }

    /// Queues a read at once, and gives a future of the elements that does not borrow the buffer.
    pub fn to_vec_async(&self) -> impl Future<Output = Result<Vec<T>>> + use<T> {
        self.slice(..).to_vec_async()
    }

    /// Accepts the contents as they are after the work queued so far, whatever panicked. It does not wait.
    pub fn clear_poison(&self) {
        self.device().sink().cleanse(&self.owner.storage);
    }

    /// A view of some elements. It may start anywhere.
    ///
    /// # Panics
    /// If the range is out of bounds, as for a slice.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> View<'_, T> {
        View::new(self.owner.span()).slice(range)
    }

    /// A mutable view of some elements. It may start anywhere.
    ///
    /// # Panics
    /// If the range is out of bounds, as for a slice.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
        ViewMut::new(self.slice(range).span)
    }

    /// The elements before `middle` and the rest. One launch may take both, to read or to write.
    ///
    /// # Panics
    /// If `middle` is past the end.
    #[track_caller]
    pub fn split_at_mut(&mut self, middle: usize) -> (ViewMut<'_, T>, ViewMut<'_, T>) {
        self.slice_mut(..).split_at_mut(middle)
    }

    /// The wgpu buffer, for the app's own passes, or `None` on the executor.
    ///
    /// It can be a vertex, index, indirect, uniform or storage buffer, or either end of a copy. It may be longer than
    /// the elements, which start at 0. Call [`Device::flush`] before submitting work that must see queued launches.
    pub fn as_wgpu(&self) -> Option<&wgpu::Buffer> {
        self.device().as_wgpu().map(|_| self.owner.storage.raw())
    }
}

impl<T: Pod> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("len", &self.len()).field("device", self.device()).finish()
    }
}
