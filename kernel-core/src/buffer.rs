//! Arrays in a device's memory.

use crate::device::Device;
use crate::error::Result;
use crate::owner::Owner;
use crate::sink::Sink;
use crate::view::{View, ViewMut};
use bytemuck::Pod;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

/// An array in a device's memory. It may be dropped while queued work still uses it.
///
/// A launch that panics poisons each buffer that it could write, and later work passes the poison on to whatever it
/// computes from them. Reading a poisoned buffer gives the panic as an `Err`, until the whole buffer is
/// [written](crate::Recorder::write), [filled](crate::Recorder::fill) or [copied to](crate::Recorder::copy), or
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
    /// The size of a `T`, unless the elements are [encoded](crate::Encode).
    element_bytes: usize,
    element: PhantomData<fn() -> T>,
}

impl Device {
    /// A new buffer that holds these values.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        let buffer = self.zeros(values.len())?;
        Sink::of(self).write(buffer.owner.span(), bytemuck::cast_slice(values))?;
        Ok(buffer)
    }

    /// A new buffer of `len` elements whose bytes are all zero.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.zeroed_buffer(len, size_of::<T>())
    }

    pub(crate) fn zeroed_buffer<T>(&self, len: usize, element_bytes: usize) -> Result<Buffer<T>> {
        let bytes = self.buffer_bytes(len, element_bytes)?;
        let owner = Owner { allocation: self.allocate(bytes as u64)?, bytes, home: None, device: self.clone() };
        Ok(Buffer { owner, element_bytes, element: PhantomData })
    }
}

impl<T> Buffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.owner.bytes / self.element_bytes
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.owner.bytes == 0
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.owner.device
    }

    /// Accepts the contents as they are after the work queued so far, whatever panicked. It does not wait.
    pub fn clear_poison(&self) {
        self.device().clear_poison(self.owner.span().storage);
    }

    /// A view of some elements. It may start anywhere.
    ///
    /// # Panics
    /// If the range is out of bounds, as for a slice.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> View<'_, T> {
        View::from(self).slice(range)
    }

    /// A mutable view of some elements. It may start anywhere.
    ///
    /// # Panics
    /// If the range is out of bounds, as for a slice.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
        ViewMut { view: self.slice(range) }
    }

    /// The elements before `middle` and the rest. One launch may take both, to read or to write.
    ///
    /// # Panics
    /// If `middle` is past the end.
    #[track_caller]
    pub fn split_at_mut(&mut self, middle: usize) -> (ViewMut<'_, T>, ViewMut<'_, T>) {
        self.slice_mut(..).split_at_mut(middle)
    }
}

impl<T: Pod> Buffer<T> {
    pub(crate) fn new(owner: Owner) -> Self {
        Self { owner, element_bytes: size_of::<T>(), element: PhantomData }
    }

    /// Waits for the work queued so far, and reads the elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.slice(..).to_vec()
    }

    /// As [`to_vec`](Self::to_vec), into a slice of the same length. See [`View::read_into`].
    pub fn read_into(&self, to: &mut [T]) -> Result<()> {
        self.slice(..).read_into(to)
    }

    /// Queues a read at once, and gives a future of the elements that does not borrow the buffer.
    pub fn to_vec_async(&self) -> impl Future<Output = Result<Vec<T>>> + use<T> {
        self.slice(..).to_vec_async()
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("len", &self.len()).field("device", self.device()).finish()
    }
}

impl<'a, T> From<&'a Buffer<T>> for View<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        Self::of_elements(buffer.device(), buffer.owner.span(), buffer.element_bytes)
    }
}

impl<'a, T> From<&'a mut Buffer<T>> for View<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        Self::from(&*buffer)
    }
}

impl<'a, T> From<&'a mut Buffer<T>> for ViewMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        Self { view: View::from(&*buffer) }
    }
}
