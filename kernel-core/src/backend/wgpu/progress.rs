//! Proof that a batch ran to its end.
//!
//! Metal aborts a command buffer that runs too long or faults, and wgpu reports it as done. Each compute pass is a
//! command buffer of its own, as is each run of copies between passes, and later ones may still run. So all of them
//! take part in one count: a run of copies ends by carrying the count to a second buffer, and a pass ends by storing
//! one more than what was carried. If any is cut short, the count falls behind the host's.

use super::context::Context;
use crate::error::Result;
use wgpu::BufferUsages;

pub(super) const COUNT_BYTES: u64 = 4;

/// It is WGSL because a `#[kernel]` is launched through the batches that this must check.
const SHADER: &str = "
    @group(0) @binding(0) var<storage, read> carried: u32;
    @group(0) @binding(1) var<storage, read_write> count: u32;
    @compute @workgroup_size(1) fn count_pass() { count = carried + 1u; }
";

pub(super) struct PassCounter {
    /// The number of passes that have run to their end since the device was opened. It wraps.
    count: wgpu::Buffer,
    carried: wgpu::Buffer,
    pipeline: wgpu::ComputePipeline,
    group: wgpu::BindGroup,
    /// For tests, the name of a kernel whose passes are left empty, as if the driver had aborted them.
    pub aborted_kernel: Option<&'static str>,
}

impl PassCounter {
    /// Gives `None` where the driver reports such a failure itself, by losing the device.
    pub fn if_needed(context: &Context, aborted_kernel: Option<&'static str>) -> Result<Option<Self>> {
        if context.api != wgpu::Backend::Metal && aborted_kernel.is_none() {
            return Ok(None);
        }
        let (device, label) = (&context.device, "kernel-core pass counter");
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let (count, carried) = (context.buffer(label, COUNT_BYTES, usage)?, context.buffer(label, COUNT_BYTES, usage)?);
        let create = || {
            let (label, source) = (Some(label), wgpu::ShaderSource::Wgsl(SHADER.into()));
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: None,
                module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            });
            let entries = [(0, &carried), (1, &count)]
                .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
            let layout = &pipeline.get_bind_group_layout(0);
            (device.create_bind_group(&wgpu::BindGroupDescriptor { label, layout, entries: &entries }), pipeline)
        };
        let (group, pipeline) = context.guarded(|| "the runtime's own pipeline".to_owned(), create)?;
        Ok(Some(Self { count, carried, pipeline, group, aborted_kernel }))
    }

    /// This must be the last command before each pass.
    pub fn carry(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.copy_buffer_to_buffer(&self.count, 0, &self.carried, 0, COUNT_BYTES);
    }

    /// This must be the last dispatch of each pass. Metal runs the dispatches of a pass one after another.
    pub fn count(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }

    /// This must be the last command of each batch.
    pub fn copy_to(&self, encoder: &mut wgpu::CommandEncoder, results: &wgpu::Buffer, offset: u64) {
        encoder.copy_buffer_to_buffer(&self.count, 0, results, offset, COUNT_BYTES);
    }
}
