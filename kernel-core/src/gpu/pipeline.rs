//! Making and caching the pipeline for a launch.

use super::Context;
use super::batch::{PARAMETER_BYTES, REPORTS};
use crate::image::ImageArgument;
use crate::launch::Few;
use crate::storage::{lock, unique_id};
use crate::{Error, Launch, Result};
use kernel_ir::Kernel;
use kernel_ir::abi::{
    BufferTarget, Feature, GridMode, LaunchLayout, Target, TargetError, TextureAccess, TextureTarget, ViewTarget,
};
use kernel_ir::legalize::legalize;
use kernel_naga::{Dialect, Interface, Resource};
use std::borrow::Cow;
use std::sync::Arc;
use wgpu::{BindingType, BufferBindingType, naga};

pub(super) struct Pipeline {
    pub id: u64,
    pub kernel: &'static Kernel,
    pub interface: Interface,
    pub layout: wgpu::BindGroupLayout,
    pub raw: wgpu::ComputePipeline,
    pub prints: bool,
}

/// What a launch's buffers and grid decide about its shader.
pub(super) struct Shape {
    pub grid: GridMode,
    pub buffers: Few<BufferTarget>,
    pub views: Few<ViewTarget>,
    pub textures: Vec<TextureTarget>,
}

impl Context {
    pub(super) fn pipeline(&self, launch: &Launch<'_>, shape: &Shape) -> Result<Arc<Pipeline>> {
        let mut key = launch.key();
        key.push(shape.grid as u64);
        key.extend(shape.views.iter().map(|view| {
            let BufferTarget { whole_vectors, uniform_bytes } = shape.buffers[view.buffer];
            let flags = u64::from(whole_vectors) << 1 | u64::from(view.aligned);
            u64::from(uniform_bytes.unwrap_or(0)) << 32 | (view.buffer as u64) << 2 | flags
        }));
        key.extend(shape.textures.iter().zip(&launch.arguments.images).map(|(texture, argument)| {
            let access = match texture.access {
                TextureAccess::Read => u64::from(argument.is_filterable()),
                TextureAccess::ReadDepth => 2,
                TextureAccess::Write(format) => 3 + format as u64,
            };
            (texture.parameter as u64) << 32 | access
        }));
        if let Some(pipeline) = lock(&self.pipelines).get(&key) {
            return Ok(pipeline);
        }
        // Outside the lock, so that other threads go on launching meanwhile.
        let pipeline = Arc::new(self.compile(launch, shape)?);
        lock(&self.pipelines).insert(&key, pipeline.clone());
        Ok(pipeline)
    }

    fn compile(&self, launch: &Launch<'_>, shape: &Shape) -> Result<Pipeline> {
        let name = launch.name();
        let kernel = self.info.specialize(launch.kernel(), launch.specialization())?;
        let (target, dialect) = (self.target(shape), self.dialect());
        let shader = legalize(kernel, &target).and_then(|legal| kernel_naga::emit(&legal, &target, dialect));
        let shader = shader.map_err(|error| match error {
            TargetError::Missing(feature) => Error::missing_feature(name, feature),
            TargetError::Unsupported(reason) => Error::unsupported(name, reason),
        })?;
        let interface = shader.interface;
        let entries = layout_entries(&interface, shape, &launch.arguments.images);
        self.check_limits(name, &interface, &entries)?;
        let create = || self.create(name, shader.module, &interface, &entries);
        let (layout, raw) = self.guarded(|| format!("kernel `{name}`"), create).map_err(|error| match error {
            Error::Backend(reason) => Error::unsupported(name, reason),
            other => other,
        })?;
        log::debug!("compiled kernel `{name}`");
        let prints = interface.reports.prints();
        Ok(Pipeline { id: unique_id(), kernel: launch.kernel(), interface, layout, raw, prints })
    }

    fn dialect(&self) -> Dialect {
        match self.backend {
            wgpu::Backend::Vulkan | wgpu::Backend::Noop => Dialect::SpirV,
            wgpu::Backend::Metal => Dialect::Msl,
            wgpu::Backend::Dx12 => Dialect::Hlsl,
            wgpu::Backend::Gl => Dialect::Glsl,
            wgpu::Backend::BrowserWebGpu => Dialect::Wgsl,
        }
    }

    fn target(&self, shape: &Shape) -> Target {
        // The GPU patches a folded grid's size into the parameters, so those must be in a buffer.
        let immediates = self.info.features.contains(wgpu::Features::IMMEDIATES) && shape.grid != GridMode::Folded;
        Target {
            features: Feature::ALL.into_iter().filter(|&feature| self.info.has(feature)).collect(),
            immediate_bytes: if immediates { self.info.limits.max_immediate_size } else { 0 },
            shared_bytes: self.info.limits.max_compute_workgroup_storage_size,
            reports: REPORTS,
            ..self.dialect().target(LaunchLayout {
                grid: shape.grid,
                buffers: shape.buffers.to_vec(),
                views: shape.views.to_vec(),
                textures: shape.textures.clone(),
            })
        }
    }

    fn check_limits(&self, name: &str, interface: &Interface, entries: &[wgpu::BindGroupLayoutEntry]) -> Result<()> {
        let (info, limits) = (&self.info, &self.info.limits);
        let is_uniform = |entry: &&wgpu::BindGroupLayoutEntry| {
            matches!(entry.ty, BindingType::Buffer { ty: BufferBindingType::Uniform, .. })
        };
        let uniforms = entries.iter().filter(is_uniform).count();
        info.check_workgroup(name, interface.workgroup_size)?;
        info.check_shared(name, interface.shared_bytes.into())?;
        info.check_matrix_shapes(name, &interface.matrix_shapes)?;
        let buffers = entries.iter().filter(|entry| matches!(entry.ty, BindingType::Buffer { .. })).count();
        info.check_bindings(name, buffers - uniforms)?;
        check_texture_limits(name, limits, entries)?;
        let allowed = limits.max_uniform_buffers_per_shader_stage;
        Error::check_limit(uniforms, allowed, "max_uniform_buffers_per_shader_stage", || {
            format!("the number of uniform buffers that kernel `{name}` binds")
        })?;
        let allowed = limits.max_uniform_buffer_binding_size.min(PARAMETER_BYTES);
        Error::check_limit(interface.parameters.bytes(), allowed, "max_uniform_buffer_binding_size", || {
            format!("the size in bytes of the by-value parameters of kernel `{name}`")
        })
    }

    fn create(
        &self,
        name: &str,
        module: naga::Module,
        interface: &Interface,
        entries: &[wgpu::BindGroupLayoutEntry],
    ) -> (wgpu::BindGroupLayout, wgpu::ComputePipeline) {
        let (device, label, parameters) = (&self.device, Some(name), &interface.parameters);
        let source = wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Naga(Cow::Owned(module)) };
        // SAFETY: the kernel came from our compiler, as `Compiled::new` demands, and the module that is emitted for
        // such a kernel guards its own accesses and divisions, and ends its own loops.
        let module = unsafe { device.create_shader_module_trusted(source, wgpu::ShaderRuntimeChecks::unchecked()) };
        let bindings = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries });
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&bindings)],
            immediate_size: if parameters.immediate { parameters.bytes() } else { 0 },
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&layout),
            module: &module,
            // There is only one, and in a browser naga may have renamed it.
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        (bindings, pipeline)
    }
}

fn check_texture_limits(name: &str, limits: &wgpu::Limits, entries: &[wgpu::BindGroupLayoutEntry]) -> Result<()> {
    let check = |is_counted: fn(&BindingType) -> bool, allowed: u32, limit, verb| {
        let count = entries.iter().filter(|entry| is_counted(&entry.ty)).count();
        Error::check_limit(count, allowed, limit, || format!("the number of textures that kernel `{name}` {verb}"))
    };
    let (read, sampled) = (limits.max_sampled_textures_per_shader_stage, limits.max_samplers_per_shader_stage);
    check(|ty| matches!(ty, BindingType::Texture { .. }), read, "max_sampled_textures_per_shader_stage", "reads")?;
    check(|ty| matches!(ty, BindingType::Sampler(_)), sampled, "max_samplers_per_shader_stage", "samples")?;
    let (written, limit) = (limits.max_storage_textures_per_shader_stage, "max_storage_textures_per_shader_stage");
    check(|ty| matches!(ty, BindingType::StorageTexture { .. }), written, limit, "writes")
}

/// Every binding states its least size, so that wgpu has nothing left to check at each dispatch.
fn layout_entries(
    interface: &Interface,
    shape: &Shape,
    images: &[ImageArgument<'_>],
) -> Vec<wgpu::BindGroupLayoutEntry> {
    let entry = |(binding, number): (&kernel_naga::Binding, u32)| {
        let of_type = |ty| wgpu::BindGroupLayoutEntry {
            binding: number,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty,
            count: None,
        };
        let (ty, least) = match binding.resource {
            Resource::Texture(image) => return of_type(images[image].texture_binding()),
            Resource::Sampler(image) => return of_type(images[image].sampler_binding()),
            Resource::Buffer { buffer, writable, min_bytes } => match shape.buffers[buffer].uniform_bytes {
                Some(bytes) => (BufferBindingType::Uniform, bytes.into()),
                None => (BufferBindingType::Storage { read_only: !writable }, min_bytes.into()),
            },
            Resource::Parameters => (BufferBindingType::Uniform, interface.parameters.bytes().into()),
            Resource::Reports => (BufferBindingType::Storage { read_only: false }, REPORTS.bytes()),
        };
        let has_dynamic_offset = binding.resource == Resource::Parameters;
        of_type(BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: wgpu::BufferSize::new(least) })
    };
    interface.bindings.iter().zip(0..).map(entry).collect()
}
