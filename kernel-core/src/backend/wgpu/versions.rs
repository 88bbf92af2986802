//! What is done differently on wgpu 30 and wgpu 31.

#[cfg(feature = "wgpu-30")]
pub(super) use on_30::*;
#[cfg(not(feature = "wgpu-30"))]
pub(super) use on_31::*;

#[cfg(not(feature = "wgpu-30"))]
mod on_31 {
    use wgpu::Features;

    /// The feature without which [`subgroup_size`] gives nothing.
    pub const PIPELINE_SUBGROUP_SIZE: Features = Features::COMPUTE_PIPELINE_SUBGROUP_SIZE;

    /// The features that matrices of `f16` need beside their own.
    pub const FOR_HALF_MATRICES: Features = Features::SHADER_F16;

    /// The size of a pipeline's subgroups, if the driver says.
    pub fn subgroup_size(pipeline: &wgpu::ComputePipeline) -> Option<u32> {
        pipeline.get_subgroup_size()
    }

    /// Submits commands. It gives `None` in a browser, and if the device is lost.
    pub fn submit(queue: &wgpu::Queue, commands: wgpu::CommandBuffer) -> Option<wgpu::SubmissionIndex> {
        queue.submit([commands])
    }

    pub fn is_same_device(a: &wgpu::Device, b: &wgpu::Device) -> bool {
        a == b
    }
}

#[cfg(feature = "wgpu-30")]
mod on_30 {
    use futures::FutureExt;
    use wgpu::Features;

    pub const PIPELINE_SUBGROUP_SIZE: Features = Features::empty();

    /// This naga reaches the bits of an `f16` only through a 16-bit integer.
    pub const FOR_HALF_MATRICES: Features = Features::SHADER_F16.union(Features::SHADER_I16);

    pub fn subgroup_size(_: &wgpu::ComputePipeline) -> Option<u32> {
        None
    }

    /// A lost device gives an index too. Waiting for it then fails, which tells of the loss.
    pub fn submit(queue: &wgpu::Queue, commands: wgpu::CommandBuffer) -> Option<wgpu::SubmissionIndex> {
        Some(queue.submit([commands])).filter(|_| cfg!(not(target_family = "wasm")))
    }

    /// This wgpu compares only ids, which start anew in each instance. But only one device sees its own errors, so this
    /// makes one on `b`, and looks whether `a` catches it.
    pub fn is_same_device(a: &wgpu::Device, b: &wgpu::Device) -> bool {
        if a != b || cfg!(target_family = "wasm") {
            return a == b;
        }
        let [outer, inner] = [b, a].map(|device| device.push_error_scope(wgpu::ErrorFilter::Validation));
        let usage = wgpu::BufferUsages::empty();
        drop(b.create_buffer(&wgpu::BufferDescriptor { label: None, size: 4, usage, mapped_at_creation: false }));
        let is_caught = inner.pop().now_or_never().flatten().is_some();
        drop(outer);
        is_caught
    }
}
