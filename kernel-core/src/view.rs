//! Borrowed ranges of buffers.

use crate::device::Device;
use crate::error::{Error, Result};
use crate::launch::{Arguments, ViewArgument};
use crate::readback;
use crate::storage::Span;
use bytemuck::Pod;
use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

/// Some consecutive elements of a [`Buffer`](crate::Buffer), which a kernel takes as a `&[T]`.
///
/// ```
/// let numbers = kernel_core::Device::new()?.upload(&[0.0f32, 1.0, 2.0])?;
/// let middle = numbers.slice(1..2);
/// assert_eq!(middle.cast::<u32>()?.to_vec()?, [1f32.to_bits()]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub struct View<'a, T> {
    device: &'a Device,
    pub(crate) span: Span<'a>,
    pub(crate) element_bytes: usize,
    element: PhantomData<fn() -> T>,
}

/// Some consecutive elements of a [`Buffer`](crate::Buffer), which a kernel takes as a `&mut [T]` or a slice of atomics.
///
/// Pass `&mut view` to use it again afterwards.
///
/// ```
/// use kernel_core::prelude::*;
///
/// let device = Device::new()?;
/// let mut numbers = device.upload(&[1, 2, 3, 4])?;
/// let (mut front, back) = numbers.split_at_mut(2);
/// device.fill(&mut front, 7)?;
/// device.copy(front, back)?;
/// assert_eq!(numbers.to_vec()?, [7; 4]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub struct ViewMut<'a, T> {
    pub(crate) view: View<'a, T>,
}

impl<'a, T> View<'a, T> {
    pub(crate) fn of_elements(device: &'a Device, span: Span<'a>, element_bytes: usize) -> Self {
        Self { device, span, element_bytes, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.span.bytes / self.element_bytes
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.span.bytes == 0
    }

    /// The bytes of the buffer before its first element. Kernels can use wide accesses if this is a multiple of 16.
    pub fn byte_offset(&self) -> usize {
        self.span.offset
    }

    /// The device that holds it.
    pub fn device(&self) -> &'a Device {
        self.device
    }

    /// A view of some of its elements.
    ///
    /// # Panics
    /// If the range is out of bounds, as for a slice.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        let range = checked((range.start_bound().cloned(), range.end_bound().cloned()), self.len());
        Self { span: self.span.part(range.start * self.element_bytes..range.end * self.element_bytes), ..*self }
    }

    /// The elements before `middle`, and the rest.
    ///
    /// # Panics
    /// If `middle` is past the end.
    #[track_caller]
    pub fn split_at(&self, middle: usize) -> (Self, Self) {
        (self.slice(..middle), self.slice(middle..))
    }
}

impl<'a, T: Pod> View<'a, T> {
    pub(crate) fn new(device: &'a Device, span: Span<'a>) -> Self {
        Self::of_elements(device, span, size_of::<T>())
    }

    /// The same bytes as elements of another type. They must be aligned for it, and make whole elements.
    pub fn cast<U: Pod>(self) -> Result<View<'a, U>> {
        let (Span { offset, bytes, .. }, name) = (self.span, type_name::<U>());
        let (size, alignment) = (size_of::<U>(), align_of::<U>());
        if size == 0 || !bytes.is_multiple_of(size) {
            Err(Error::InvalidArgument(format!("{bytes} bytes are not a whole number of `{name}`, which takes {size}")))
        } else if !offset.is_multiple_of(alignment) {
            let problem = format!("a view of `{name}` must start at a multiple of {alignment} bytes, not at {offset}");
            Err(Error::InvalidArgument(problem))
        } else {
            Ok(View::new(self.device, self.span))
        }
    }

    /// Waits for the work queued so far, and reads the elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        readback::read(self.device, self.span)
    }

    /// As [`to_vec`](Self::to_vec), into a slice of the same length. Memory that is used again is faster than a new `Vec`.
    ///
    /// If the buffer is poisoned or the lengths differ, `to` is left as it was. If the device fails during the read, any
    /// part of it may have been overwritten.
    pub fn read_into(&self, to: &mut [T]) -> Result<()> {
        Error::check_lengths("read_into", self.len(), to.len())?;
        readback::read_into(self.device, self.span, to)
    }

    /// Queues a read at once, and gives a future of the elements that does not borrow the buffer.
    pub fn to_vec_async(&self) -> impl Future<Output = Result<Vec<T>>> + use<T> {
        readback::read_async(self.device, self.span)
    }
}

/// Has a slice of the same length check the range, so that the panics are a slice's own.
#[track_caller]
fn checked(range: (Bound<usize>, Bound<usize>), len: usize) -> Range<usize> {
    let slice = &[(); usize::MAX][..len];
    let count = slice[range].len();
    let start = len - slice[(range.0, Bound::Unbounded)].len();
    start..start + count
}

impl<'a, T> ViewMut<'a, T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.view.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.view.is_empty()
    }

    /// See [`View::byte_offset`].
    pub fn byte_offset(&self) -> usize {
        self.view.byte_offset()
    }

    /// The device that holds it.
    pub fn device(&self) -> &'a Device {
        self.view.device()
    }

    /// See [`View::slice`].
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> View<'_, T> {
        self.view.slice(range)
    }

    /// A mutable view of some of its elements.
    ///
    /// # Panics
    /// If the range is out of bounds, as for a slice.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
        ViewMut { view: self.view.slice(range) }
    }

    /// See [`Buffer::split_at_mut`](crate::Buffer::split_at_mut).
    #[track_caller]
    pub fn split_at_mut(self, middle: usize) -> (Self, Self) {
        let (before, after) = self.view.split_at(middle);
        (Self { view: before }, Self { view: after })
    }
}

impl<'a, T: Pod> ViewMut<'a, T> {
    pub(crate) fn new(device: &'a Device, span: Span<'a>) -> Self {
        Self { view: View::new(device, span) }
    }

    /// See [`View::cast`].
    pub fn cast<U: Pod>(self) -> Result<ViewMut<'a, U>> {
        Ok(ViewMut { view: self.view.cast()? })
    }

    /// See [`View::to_vec`].
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view.to_vec()
    }

    /// See [`View::read_into`].
    pub fn read_into(&self, to: &mut [T]) -> Result<()> {
        self.view.read_into(to)
    }

    /// See [`View::to_vec_async`].
    pub fn to_vec_async(&self) -> impl Future<Output = Result<Vec<T>>> + use<T> {
        self.view.to_vec_async()
    }
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<T> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View").field("byte_offset", &self.byte_offset()).field("len", &self.len()).finish()
    }
}

impl<T> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ViewMut").field("byte_offset", &self.byte_offset()).field("len", &self.len()).finish()
    }
}

macro_rules! conversions {
    ($($from:ty => $to:ident, |$source:ident| $view:expr;)*) => {$(
        impl<'a, T> From<$from> for $to<'a, T> {
            fn from($source: $from) -> Self {
                $view
            }
        }
    )*};
}

conversions! {
    &View<'a, T> => View, |view| *view;
    ViewMut<'a, T> => View, |mutable| mutable.view;
    &'a ViewMut<'_, T> => View, |mutable| mutable.view;
    &'a mut ViewMut<'_, T> => View, |mutable| mutable.view;
    &'a mut ViewMut<'_, T> => ViewMut, |mutable| Self { view: mutable.view };
}

impl<'a> Arguments<'a> {
    /// Adds a view that the kernel only reads.
    #[inline]
    pub fn read<T>(&mut self, view: View<'a, T>) {
        self.views.push(ViewArgument { span: view.span, element_bytes: view.element_bytes as u32, writable: false });
    }

    /// Adds a view that the kernel may write.
    #[inline]
    pub fn write<T>(&mut self, view: ViewMut<'a, T>) {
        let View { span, element_bytes, .. } = view.view;
        self.views.push(ViewArgument { span, element_bytes: element_bytes as u32, writable: true });
    }
}
