//! Sharing a wgpu device, its buffers, its textures and its encoders with an app.
//!
//! These calls are about wgpu by name, so they ask which back end a device has.

use crate::backend::wgpu::{RecordedBatches, Stream};
use crate::buffer::Buffer;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::owner::Owner;
use crate::pool::Loan;
use crate::recorder::Recorder;
use crate::sink::Sink;
use crate::storage::Storage;
use crate::texture::TextureDescription;
use bytemuck::Pod;
use std::any::{Any, type_name};
use std::fmt;
use std::sync::Arc;

/// Work on its way into an app's encoder. See [`Device::record`].
pub struct Recording<'a> {
    device: &'a Device,
    batches: RecordedBatches<'a>,
    scratch: Loan,
}

impl Recorder for Recording<'_> {
    fn sink(&self) -> Sink<'_> {
        Sink::recording(self.device, &self.batches, &self.scratch.0)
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
        Ok(Self::on(Arc::new(Stream::on_apps_device(None, device, queue)?)))
    }

    /// As [`from_wgpu`](Self::from_wgpu), with the adapter, which alone knows the cooperative matrix shapes.
    pub fn from_wgpu_adapter(adapter: &wgpu::Adapter, device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        Ok(Self::on(Arc::new(Stream::on_apps_device(Some(adapter), device, queue)?)))
    }

    /// The wgpu device and its queue, or `None` for the executor and on CUDA.
    pub fn as_wgpu(&self) -> Option<(&wgpu::Device, &wgpu::Queue)> {
        self.stream().map(Stream::device_and_queue)
    }

    /// An app's buffer as a [`Buffer`] of as many elements as it holds, without a copy. The device must run on wgpu.
    ///
    /// Its usage decides what it can do: `STORAGE` for any parameter, `UNIFORM` for one that the kernel only reads,
    /// `COPY_SRC` for `to_vec`. It must not be mapped or destroyed while queued work uses it. All the wrappers of one
    /// buffer share its poison.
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
        let (memory, poison) = stream.wrap_buffer(buffer)?;
        let allocation = self.adopt(Storage { reach: bytes as u64, poison, ..Storage::new(self.id(), size, memory) });
        Ok(Buffer::new(Owner { allocation, bytes, home: None, device: self.clone() }))
    }

    /// An app's two-dimensional texture, without a copy: all mip levels of its first layer, or of that layer's depth.
    ///
    /// It needs the usage `TEXTURE_BINDING` to be read, and `STORAGE_BINDING` to be written. It must not be destroyed
    /// while queued work uses it. Samples are clamped to its edges, and linear if its format allows.
    pub fn wrap_texture(&self, texture: &wgpu::Texture) -> Result<Image> {
        self.wrap_image("wrap_texture", texture)
    }

    /// As [`wrap_texture`](Self::wrap_texture), for a three-dimensional texture.
    pub fn wrap_texture_3d(&self, texture: &wgpu::Texture) -> Result<Image<3>> {
        self.wrap_image("wrap_texture_3d", texture)
    }

    fn wrap_image<const D: usize>(&self, call: &str, texture: &wgpu::Texture) -> Result<Image<D>> {
        let (memory, poison) = self.stream_for(call)?.wrap_texture(texture, D)?;
        let slices = texture.depth_or_array_layers();
        let (depth, layers) = if D == 3 { (slices, 1) } else { (1, slices) };
        let description = TextureDescription {
            format: texture.format(),
            dimensions: D,
            size: [texture.width(), texture.height(), depth],
            levels: texture.mip_level_count(),
            layers,
            usage: texture.usage(),
            sample_type: self.sample_type(texture.format())?,
        };
        // The memory is the app's, so none of it counts as ours.
        Image::whole(self, description, Storage { poison, ..Storage::new(self.id(), 0, memory) })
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
        // Printing may panic, so it comes first: the app must not be left with half of a call in its encoder.
        self.print();
        let recording =
            Recording { device: self, batches: RecordedBatches::new(stream), scratch: Loan::new(self.pool()) };
        let value = record(&recording)?;
        recording.batches.encode(encoder, Box::new(recording.scratch)).map(|()| value)
    }

    fn stream(&self) -> Option<&Stream> {
        (self.backend() as &dyn Any).downcast_ref()
    }

    fn stream_for(&self, call: &str) -> Result<&Stream> {
        self.backend().check_alive()?;
        self.stream().ok_or_else(|| {
            Error::InvalidArgument(format!(
                "`{call}` needs a GPU that is reached through wgpu; see `Device::gpu` and `Device::from_wgpu`"
            ))
        })
    }
}

impl<T: Pod> Buffer<T> {
    /// The wgpu buffer, for the app's own passes, or `None` unless its device is wgpu's.
    ///
    /// It can be a vertex, index, indirect, uniform or storage buffer, or either end of a copy. It may be longer than
    /// the elements, which start at 0. Call [`Device::flush`] before submitting work that must see queued launches.
    pub fn as_wgpu(&self) -> Option<&wgpu::Buffer> {
        Some(self.device().stream()?.lend_buffer(&self.owner.allocation.storage))
    }
}

impl<const D: usize> Image<D> {
    /// The whole wgpu texture, for the app's own passes and copies, or `None` unless its device is wgpu's.
    pub fn as_wgpu(&self) -> Option<&wgpu::Texture> {
        Some(self.device.stream()?.lend_texture(&self.view.texture))
    }
}
