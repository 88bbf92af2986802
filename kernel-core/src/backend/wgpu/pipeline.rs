//! Compiling and caching the pipeline for a launch.

use super::capabilities::cuts_loops_short;
use super::context::Context;
use super::layout::{self, TextureLayout};
use super::loop_probe;
use super::{shader, versions};
use crate::backend::dump::Dump;
use crate::backend::journal::{REPORTS, ReportDecoder};
use crate::backend::lowering::{Lowered, lower, refusal};
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::id::unique_id;
use crate::info::DeviceInfo;
use crate::launch::{Few, KernelKey, Launch};
use crate::lock::lock;
use kernel_ir::abi::{BufferTarget, Feature, GridMode, LaunchLayout, Target, TextureTarget, ViewTarget};
use kernel_naga::{Dialect, Interface, Shader};
use std::sync::{Arc, Mutex};

const MAX_PIPELINES: usize = 1024;

pub(super) struct Pipeline {
    pub id: u64,
    pub name: &'static str,
    pub interface: Interface,
    pub decoder: Option<Arc<ReportDecoder>>,
    pub layout: wgpu::BindGroupLayout,
    pub raw: wgpu::ComputePipeline,
}

/// All that a pipeline depends on beside its device. Unlike a [`LaunchLayout`], it is built without allocating.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct PipelineKey {
    pub kernel: KernelKey,
    pub grid: GridMode,
    pub buffers: Few<BufferTarget>,
    pub views: Few<ViewTarget>,
    pub textures: Vec<TextureTarget>,
    pub texture_layouts: Vec<TextureLayout>,
}

/// The pipelines of a device, which the devices isolated from it share.
pub(super) struct Pipelines {
    context: Arc<Context>,
    pub info: DeviceInfo,
    cache: Mutex<Cache<PipelineKey, Arc<Pipeline>>>,
}

impl Pipelines {
    pub fn new(context: Arc<Context>, info: DeviceInfo) -> Self {
        Self { context, info, cache: Mutex::new(Cache::new(MAX_PIPELINES)) }
    }

    pub fn get(&self, launch: &Launch<'_>, key: PipelineKey) -> Result<Arc<Pipeline>> {
        if let Some(pipeline) = lock(&self.cache).get(&key) {
            return Ok(pipeline);
        }
        // Outside the lock, so that other threads go on launching meanwhile.
        let pipeline = Arc::new(self.compile(launch, &key)?);
        lock(&self.cache).insert(key, pipeline.clone());
        Ok(pipeline)
    }

    fn compile(&self, launch: &Launch<'_>, key: &PipelineKey) -> Result<Pipeline> {
        let name = launch.name();
        let mut kernel = self.info.specialize(launch.kernel(), launch.specialization())?;
        if self.info.adapter.as_ref().is_some_and(|about| cuts_loops_short(&about.name, &about.driver_info)) {
            loop_probe::append(&mut kernel);
        }
        let Lowered { legal, target, dump } = lower(launch, kernel, self.target(key))?;
        let shader = kernel_naga::emit(&legal, &target, self.dialect()).map_err(|error| refusal(name, error))?;

        let interface = shader.interface.clone();
        let entries = layout::entries(&interface, &key.buffers, &key.texture_layouts);
        layout::check_limits(&self.info, name, &interface, &entries)?;
        let create = || self.create(name, shader, &entries, dump.as_ref());
        let (layout, raw) =
            self.context.guarded(|| format!("kernel `{name}`"), create).flatten().map_err(|error| match error {
                Error::Backend(reason) => Error::unsupported(name, reason),
                other => other,
            })?;
        self.check_subgroup_size(name, &raw)?;
        log::debug!("compiled kernel `{name}`");
        let decoder = ReportDecoder::new(launch.kernel(), &interface.reports);
        Ok(Pipeline { id: unique_id(), name, interface, decoder, layout, raw })
    }

    fn dialect(&self) -> Dialect {
        match self.context.api {
            wgpu::Backend::Vulkan | wgpu::Backend::Noop => Dialect::SpirV,
            wgpu::Backend::Metal => Dialect::Msl,
            wgpu::Backend::Dx12 => Dialect::Hlsl,
            wgpu::Backend::Gl => Dialect::Glsl,
            wgpu::Backend::BrowserWebGpu => Dialect::Wgsl,
        }
    }

    fn target(&self, key: &PipelineKey) -> Target {
        // The GPU patches a folded grid's size into the parameters, so those must be in a buffer.
        let immediates = self.info.features.contains(wgpu::Features::IMMEDIATES) && key.grid != GridMode::Folded;
        let layout = LaunchLayout {
            resident_workgroups: None,
            grid: key.grid,
            buffers: key.buffers.to_vec(),
            views: key.views.to_vec(),
            textures: key.textures.clone(),
        };
        // wgpu does not say which compiler it has found, but on DX12 only DXC gives these features.
        let may_be_fxc =
            self.dialect() == Dialect::Hlsl && !self.info.has(Feature::Int64) && !self.info.has(Feature::Subgroups);
        Target {
            features: Feature::ALL.into_iter().filter(|&feature| self.info.has(feature)).collect(),
            immediate_bytes: if immediates { self.info.limits.max_immediate_size } else { 0 },
            shared_bytes: self.info.limits.max_compute_workgroup_storage_size,
            // Vulkan promises no rounding here, but NVIDIA's driver uses the instruction that CUDA does.
            exact_f16: self.context.spirv.is_some()
                && self.info.adapter.as_ref().is_some_and(|it| it.vendor == crate::info::NVIDIA),
            strict_floats: self.context.spirv.is_some_and(|it| it.is_strict(self.info.has(Feature::Float64))),
            reports: REPORTS,
            ..if may_be_fxc { kernel_naga::fxc_target(layout) } else { self.dialect().target(layout) }
        }
    }

    fn create(
        &self,
        name: &str,
        shader: Shader,
        entries: &[wgpu::BindGroupLayoutEntry],
        dump: Option<&Dump>,
    ) -> Result<(wgpu::BindGroupLayout, wgpu::ComputePipeline)> {
        let (device, label) = (&self.context.device, Some(name));
        let immediate_size = shader::immediate_bytes(&shader.interface);
        let module = shader::create_module(&self.context, name, shader, entries, dump)?;
        let bindings = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries });
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&bindings)],
            immediate_size,
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&layout),
            module: &module,
            // The module has only one entry point, and in a browser naga may have renamed it.
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        Ok((bindings, pipeline))
    }

    /// The kernel was specialised for the device's subgroup sizes. Metal can say whether the pipeline keeps to them.
    fn check_subgroup_size(&self, name: &str, pipeline: &wgpu::ComputePipeline) -> Result<()> {
        match (self.info.subgroup_sizes, versions::subgroup_size(pipeline)) {
            (Some((least, most)), Some(size)) if !(least..=most).contains(&(size as usize)) => Err(Error::unsupported(
                name,
                format!("the driver gave it subgroups of {size}, not of {least} to {most}"),
            )),
            _ => Ok(()),
        }
    }
}
