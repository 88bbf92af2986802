//! Making a stream, on an adapter or on an app's device.

use super::capabilities::{defect, device_info, wanted_features};
use super::gpu::Gpu;
use super::pipeline::Pipelines;
use super::stream::Stream;
use crate::backend::journal::REPORTS;
use crate::error::{Error, Result};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

impl Stream {
    /// Opens an adapter with its widest limits. `aborted_kernel` is for the pass counter's tests.
    pub async fn open(adapter: &wgpu::Adapter, aborted_kernel: Option<&'static str>) -> Result<Self> {
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("kernel-core"),
            required_features: wanted_features(adapter),
            required_limits: adapter.limits(),
            // SAFETY: the one experimental feature is cooperative matrices, whose shapes, types and addresses we check.
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            ..Default::default()
        };
        let refusal = |why: String| Error::NoAdapter(format!("{}: {why}", adapter.get_info().name));
        // wgpu panics if a driver lists a feature and then refuses it. `Device::new` must go on to the next adapter.
        let opening = catch_unwind(AssertUnwindSafe(|| adapter.request_device(&descriptor)));
        let opening = opening.map_err(|_| refusal("wgpu panicked while opening it".to_owned()))?;
        let (device, queue) = opening.await.map_err(|why| refusal(why.to_string()))?;
        let stream = Self::on(Some(adapter), &device, &queue, aborted_kernel)?;
        stream.gpu.context.watch_for_loss();
        Ok(stream)
    }

    pub fn on_apps_device(adapter: Option<&wgpu::Adapter>, device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        Self::on(adapter, device, queue, None)
    }

    fn on(
        adapter: Option<&wgpu::Adapter>,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        aborted_kernel: Option<&'static str>,
    ) -> Result<Self> {
        let info = device_info(adapter, device);
        if let Some(defect) = info.adapter.as_ref().and_then(defect) {
            log::warn!("some launches on {} will fail: {defect}", info.name);
        }
        Error::check_limit(REPORTS.bytes(), info.binding_bytes(), "max_storage_buffer_binding_size", || {
            "the size in bytes of the buffer that takes panics and prints".to_owned()
        })?;
        let gpu = Gpu::of(device, queue, aborted_kernel)?;
        let pipelines = Arc::new(Pipelines::new(gpu.context.clone(), info));
        Ok(Self::new(gpu, pipelines))
    }
}
