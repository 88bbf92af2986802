//! The calls that queue work, whether on a device or in an app's encoder.

use crate::buffer::Buffer;
use crate::device::Device;
use crate::encode::{Encode, encoded};
use crate::error::{Error, Result};
use crate::grid::Grid;
use crate::indirect::IndirectGrid;
use crate::launch::Launch;
use crate::sink::Sink;
use crate::storage::Access;
use crate::view::{View, ViewMut};
use bytemuck::Pod;
use std::fmt;
use std::sync::Arc;

/// Somewhere to queue work: a [`Device`], a [`Recording`](crate::Recording) into an app's own encoder, or a
/// [`Transaction`].
///
/// Work runs in the order of these calls, and none of them waits for it. A function that takes `&impl Recorder`
/// serves them all. Other crates cannot implement it.
///
/// ```
/// use kernel_core::prelude::*;
///
/// fn swap(recorder: &impl Recorder, a: &mut Buffer<u32>, b: &mut Buffer<u32>) -> kernel_core::Result<()> {
///     let mut spare = recorder.scratch(a.len())?;
///     recorder.copy(&*a, &mut spare)?;
///     recorder.copy(&*b, a)?;
///     recorder.copy(&spare, b)
/// }
///
/// let device = Device::new()?;
/// let (mut a, mut b) = (device.upload(&[1, 2])?, device.upload(&[3, 4])?);
/// swap(&device, &mut a, &mut b)?;
/// assert_eq!((a.to_vec()?, b.to_vec()?), (vec![3, 4], vec![1, 2]));
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub trait Recorder {
    #[doc(hidden)]
    fn sink(&self) -> Sink<'_>;

    /// The device that will do the work.
    fn device(&self) -> &Device {
        self.sink().device
    }

    /// Queues a launch. See [`Device::dispatch`].
    fn dispatch(&self, grid: Grid, launch: Launch<'_>) -> Result<()> {
        let sink = self.sink();
        sink.dispatch(grid, &launch).inspect(|()| sink.device.print())
    }

    /// Queues a launch whose size earlier work leaves on the device.
    fn dispatch_indirect(&self, grid: IndirectGrid<'_>, launch: Launch<'_>) -> Result<()> {
        let sink = self.sink();
        sink.dispatch_indirect(grid, &launch).inspect(|()| sink.device.print())
    }

    /// Replaces the elements of a buffer or a view with as many values.
    fn write<'a, T: Pod>(&self, to: impl Into<ViewMut<'a, T>>, values: &[T]) -> Result<()> {
        let to = to.into();
        Error::check_lengths("write", values.len(), to.len())?;
        self.sink().write(to.view.span, bytemuck::cast_slice(values))
    }

    /// As [`write`](Self::write), for a buffer from [`Device::encode`].
    fn write_encoded<'a, T: Encode>(&self, to: impl Into<ViewMut<'a, T>>, values: &[T]) -> Result<()> {
        let to = to.into().view;
        to.check_encoded()?;
        Error::check_lengths("write_encoded", values.len(), to.len())?;
        self.sink().write(to.span, &encoded(values)?)
    }

    /// Sets every element of a buffer or a view.
    fn fill<'a, T: Pod>(&self, to: impl Into<ViewMut<'a, T>>, value: T) -> Result<()> {
        self.sink().fill(to.into().view.span, bytemuck::bytes_of(&value))
    }

    /// Copies between buffers or views of one length.
    fn copy<'a, 'b, T>(&self, from: impl Into<View<'a, T>>, to: impl Into<ViewMut<'b, T>>) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        Error::check_lengths("copy", from.len(), to.len())?;
        self.sink().copy(from.span, to.view.span)
    }

    /// As [`Buffer::clear_poison`], in order with this recorder's work, so that it can be part of a transaction or a graph.
    fn clear_poison<T>(&self, buffer: &Buffer<T>) -> Result<()> {
        let (sink, span) = (self.sink(), buffer.owner.span());
        span.storage.check_owner(sink.device.id(), || "the argument of `clear_poison`".to_owned())?;
        sink.queue.mark(span.used(Access::Accept), None)
    }

    /// A buffer for intermediate results, with unspecified contents and no poison. Use it on this recorder alone.
    ///
    /// Dropping it, which may be done as soon as its work is queued, returns it to a pool. So a call that is repeated
    /// allocates nothing.
    fn scratch<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.sink().scratch(len, size_of::<T>()).map(Buffer::new)
    }

    /// A [`scratch`](Self::scratch) buffer whose bytes are all zero.
    fn scratch_zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer = self.scratch(len)?;
        self.sink().fill(buffer.owner.span(), &[0])?;
        Ok(buffer)
    }

    /// Queues all that `work` gives its recorder, or, if `work` gives an `Err` or panics, none of it.
    ///
    /// Each call on that recorder is checked, and each kernel compiled, when it is made. So a function of several
    /// launches can promise what one launch does: after an `Err`, nothing has been written. Until `work` returns, none
    /// of it is queued, so reads and calls on other recorders come before it.
    ///
    /// ```
    /// use kernel_core::prelude::*;
    ///
    /// let device = Device::new()?;
    /// let (mut totals, short) = (device.upload(&[5, 6])?, device.upload(&[1])?);
    /// let result = device.all_or_nothing(|recorder| {
    ///     recorder.fill(&mut totals, 0)?;
    ///     recorder.copy(&short, &mut totals)
    /// });
    /// assert!(result.is_err());
    /// assert_eq!(totals.to_vec()?, [5, 6]);
    /// # Ok::<(), kernel_core::Error>(())
    /// ```
    fn all_or_nothing<T>(&self, work: impl FnOnce(&Transaction<'_>) -> Result<T>) -> Result<T> {
        let sink = self.sink();
        sink.all_or_nothing(|sink| work(&Transaction(sink))).inspect(|_| sink.device.print())
    }
}

impl Device {
    /// Queues a launch.
    ///
    /// An `Err` here means that the kernel cannot run on this device or with these arguments, and nothing was queued.
    /// A panic in the kernel comes back later: from [`sync`](Self::sync), [`check`](Self::check), or a read of any
    /// buffer that it could write.
    pub fn dispatch(&self, grid: Grid, launch: Launch<'_>) -> Result<()> {
        Sink::of(self).dispatch(grid, &launch).inspect(|()| self.print())
    }
}

impl Recorder for Device {
    fn sink(&self) -> Sink<'_> {
        Sink::of(self)
    }
}

/// Work that is held back until all of it is known. See [`Recorder::all_or_nothing`], [`Device::capture`] and
/// [`Device::precompile`].
pub struct Transaction<'a>(pub(crate) Sink<'a>);

impl Recorder for Transaction<'_> {
    fn sink(&self) -> Sink<'_> {
        self.0
    }
}

impl fmt::Debug for Transaction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").field("device", self.0.device).finish_non_exhaustive()
    }
}

impl<R: Recorder> Recorder for &R {
    fn sink(&self) -> Sink<'_> {
        R::sink(self)
    }
}

impl<R: Recorder> Recorder for Arc<R> {
    fn sink(&self) -> Sink<'_> {
        R::sink(self)
    }
}
