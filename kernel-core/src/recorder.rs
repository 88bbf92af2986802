//! The calls that queue work, whether on a device or in an app's encoder.

use crate::buffer::Owner;
use crate::device::Backend;
use crate::gpu::{Batch, Deferred, Size, Stream};
use crate::ledger::{self, Access};
use crate::scratch::Pool;
use crate::storage::Storage;
use crate::{Buffer, Device, Error, Grid, IndirectGrid, Launch, Result, View, ViewMut};
use bytemuck::Pod;
use std::sync::Arc;

/// Somewhere to queue work: a [`Device`], or a [`Recording`](crate::Recording) into an app's own encoder.
///
/// Work runs in the order of these calls, and none of them waits for it. A function that takes `&impl Recorder`
/// serves both. Other crates cannot implement it.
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
        self.sink().dispatch(grid, &launch)
    }

    /// Queues a launch whose size earlier work leaves on the device.
    fn dispatch_indirect(&self, grid: IndirectGrid<'_>, launch: Launch<'_>) -> Result<()> {
        self.sink().dispatch_indirect(grid, &launch)
    }

    /// Replaces the elements of a buffer or a view with as many values.
    fn write<'a, T: Pod>(&self, to: impl Into<ViewMut<'a, T>>, values: &[T]) -> Result<()> {
        let to = to.into();
        check_lengths("write", values.len(), to.len())?;
        self.sink().write(to.view.span, bytemuck::cast_slice(values))
    }

    /// Sets every element of a buffer or a view.
    fn fill<'a, T: Pod>(&self, to: impl Into<ViewMut<'a, T>>, value: T) -> Result<()> {
        self.sink().fill(to.into().view.span, bytemuck::bytes_of(&value))
    }

    /// Copies between buffers or views of one length.
    fn copy<'a, 'b, T: Pod>(&self, from: impl Into<View<'a, T>>, to: impl Into<ViewMut<'b, T>>) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        check_lengths("copy", from.len(), to.len())?;
        self.sink().copy(from.span, to.view.span)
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

fn check_lengths(operation: &'static str, from: usize, to: usize) -> Result<()> {
    if from == to {
        return Ok(());
    }
    Err(Error::shape_mismatch(operation, format!("the source has {from} elements"), format!("the target has {to}")))
}

/// Any recorder, without its type. Other crates cannot name it, which seals the trait.
#[derive(Clone, Copy)]
pub struct Sink<'a> {
    pub(crate) device: &'a Device,
    pub(crate) recording: Option<&'a Deferred>,
}

impl Recorder for Sink<'_> {
    fn sink(&self) -> Sink<'_> {
        *self
    }
}

impl Sink<'_> {
    /// Lets `add` put one piece of work in a batch that has room for it.
    pub(crate) fn enqueue<T>(self, stream: &Stream, add: impl FnOnce(&mut Batch) -> T) -> Result<T> {
        match self.recording {
            Some(recording) => Ok(recording.enqueue(add)),
            None => stream.enqueue(add),
        }
    }

    pub(crate) fn dispatch(self, grid: Grid, launch: &Launch<'_>) -> Result<()> {
        self.device.check_alive()?;
        let size = launch.check(self.device)?;
        let Some(workgroups) = grid.resolve(launch.name(), size)? else { return Ok(()) };
        self.run(launch, Size::Direct(workgroups))
    }

    /// Queues a launch that has been checked.
    pub(crate) fn run(self, launch: &Launch<'_>, size: Size<'_>) -> Result<()> {
        let shared = &self.device.0;
        let stopwatch = if self.recording.is_none() { shared.profilers.current() } else { None };
        match &shared.backend {
            Backend::Gpu(stream) => stream.launch(self, launch, size, stopwatch.as_ref()),
            Backend::Cpu(cpu) => {
                let program = cpu.program(&shared.info, launch)?;
                let (workgroups, grid) = match size {
                    Size::Direct(workgroups) => (workgroups, None),
                    Size::Planned(plan) => {
                        (bytemuck::pod_read_unaligned(&plan.storage().host()[plan.part(0..12).range()]), Some(plan))
                    }
                };
                let run = || cpu.run(&shared.info, &program, launch, workgroups, grid);
                stopwatch.map_or_else(run, |stopwatch| stopwatch.time_on_host(launch.name(), run))
            }
        }
    }

    /// Clears a buffer's poison, in order with the work around it.
    pub(crate) fn cleanse(self, storage: &Arc<Storage>) {
        let uses = [(storage.clone(), Access::Overwrite)];
        match self.device.stream() {
            // This fails only on a lost device, whose buffers can never be read again.
            Some(stream) => _ = self.enqueue(stream, |batch| batch.note(uses)),
            None => _ = ledger::spread(&uses, None),
        }
    }

    pub(crate) fn scratch(self, len: usize, element_bytes: usize) -> Result<Owner> {
        let device = self.device;
        device.check_alive()?;
        let bytes = device.buffer_bytes(len, element_bytes)?;
        let home = self.recording.map_or(&device.0.pool, |recording| &recording.pool);
        let storage = match home.take(bytes as u64).or_else(|| device.0.pool.take(bytes as u64)) {
            Some(storage) => storage,
            None => {
                device.0.pool.make_room(bytes as u64).iter().for_each(|evicted| device.release(evicted));
                device.allocate(Pool::size_class(bytes as u64))?
            }
        };
        if device.info().is_cpu() {
            // So that the executor shows up a kernel that counts on the contents.
            crate::transfer::tile(&[0xA5], &mut storage.host()[..bytes]);
        }
        self.cleanse(&storage);
        Ok(Owner { device: device.clone(), storage, bytes, home: Some(home.clone()) })
    }
}
