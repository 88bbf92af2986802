//! Sharing a wgpu device, its buffers and its encoders with an app.

use crate::buffer::Owner;
use crate::gpu::{Context, Deferred, Stream};
use crate::recorder::Sink;
use crate::storage::{Memory, Storage};
use crate::{Buffer, Device, Error, Recorder, Result};
use bytemuck::Pod;
use std::any::type_name;
use std::fmt;

/// Work on its way into an app's encoder. See [`Device::record`].
pub struct Recording<'a> {
    device: &'a Device,
    work: Deferred,
}

impl Recorder for Recording<'_> {
    fn sink(&self) -> Sink<'_> {
        Sink { device: self.device, recording: Some(&self.work) }
    }
}

impl fmt::Debug for Recording<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording").field("device", self.device).finish_non_exhaustive()
    }
}

impl Device {
    /// Runs kernels on an app's device, within the features and limits that the app asked for.
    ///
    /// `queue` must be that device's own. The app keeps its error handler and its device-lost callback. Cooperative
    /// matrices need [`from_wgpu_adapter`](Self::from_wgpu_adapter).
    ///
    /// Call it once and clone the result: each call gives another `Device`, which refuses the buffers of the first.
    pub fn from_wgpu(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        Self::on_gpu(Context::new(None, device.clone(), queue.clone()).into())
    }

    /// As [`from_wgpu`](Self::from_wgpu), with the adapter, which alone knows the cooperative matrix shapes.
    pub fn from_wgpu_adapter(adapter: &wgpu::Adapter, device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        Self::on_gpu(Context::new(Some(adapter), device.clone(), queue.clone()).into())
    }

    /// The wgpu device and its queue, or `None` for the executor.
    pub fn as_wgpu(&self) -> Option<(&wgpu::Device, &wgpu::Queue)> {
        self.stream().map(|stream| (&stream.context.device, &stream.context.queue))
    }

    /// An app's buffer as a [`Buffer`] of as many elements as it holds, without a copy.
    ///
    /// Its usage decides what it can do: `STORAGE` for any parameter, `UNIFORM` for one that the kernel only reads,
    /// `COPY_SRC` for `to_vec`. It must not be mapped or destroyed while queued work uses it.
    pub fn wrap<T: Pod>(&self, buffer: &wgpu::Buffer) -> Result<Buffer<T>> {
        let stream = self.stream_for("wrap")?;
        let size = buffer.size();
        if size == 0 || !size.is_multiple_of(4) || size < size_of::<T>() as u64 {
            return Err(Error::InvalidArgument(format!(
                "a wgpu buffer of {size} bytes cannot be wrapped: it must be a multiple of 4 bytes and hold a `{}`",
                type_name::<T>()
            )));
        }
        let len = size.checked_div(size_of::<T>() as u64).unwrap_or(0);
        let bytes = self.buffer_bytes(len.try_into().unwrap_or(usize::MAX), size_of::<T>())?;
        stream.context.check_owns_buffer(buffer)?;
        let storage = Storage::new(size, Memory::Gpu { raw: buffer.clone(), usage: buffer.usage(), wrapped: true });
        Ok(Buffer::new(Owner { device: self.clone(), storage, bytes, home: None }))
    }

    /// Records the work that `record` queues into an app's encoder, between what is there already and what follows.
    ///
    /// It runs when the app submits that encoder, after all that was queued on this device before this call returned.
    /// Its panics and prints come back like any other's. If `record` gives an `Err`, nothing is recorded.
    ///
    /// ```no_run
    /// use kernel_core::prelude::*;
    ///
    /// # let device = Device::gpu()?;
    /// # let (gpu, queue) = device.as_wgpu().unwrap();
    /// let device = Device::from_wgpu(gpu, queue)?;
    /// let mut heights = device.zeros::<f32>(1024)?;
    /// let mut encoder = gpu.create_command_encoder(&Default::default());
    /// device.record(&mut encoder, |frame| frame.fill(&mut heights, 0.5))?;
    /// // The app's passes go here, and use `heights.as_wgpu()`.
    /// queue.submit([encoder.finish()]);
    /// device.check()?;
    /// # Ok::<(), kernel_core::Error>(())
    /// ```
    pub fn record<T>(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        record: impl FnOnce(&Recording<'_>) -> Result<T>,
    ) -> Result<T> {
        let stream = self.stream_for("record")?;
        let recording = Recording { device: self, work: Deferred::default() };
        let value = record(&recording)?;
        stream.lend(recording.work, &self.0.pool, encoder)?;
        Ok(value)
    }

    pub(crate) fn stream_for(&self, call: &str) -> Result<&Stream> {
        self.check_alive()?;
        self.stream().ok_or_else(|| {
            Error::InvalidArgument(format!("`{call}` needs a GPU, not the executor; see `Device::from_wgpu`"))
        })
    }
}
