//! A pipeline's bind group layout, and the limits that it must keep to.

use crate::backend::journal::REPORTS;
use crate::error::{Error, Result};
use crate::info::{DeviceInfo, NVIDIA};
use crate::launch::ImageArgument;
use kernel_ir::abi::BufferTarget;
use kernel_naga::{Interface, Resource};
use wgpu::{BindingType, BufferBindingType};

/// The most bytes that one launch may pass by value.
pub(super) const PARAMETER_BYTES: u64 = 64 << 10;

/// How an image is bound.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct TextureLayout {
    texture: BindingType,
    sampler: BindingType,
}

impl TextureLayout {
    pub fn of(argument: &ImageArgument<'_>) -> Self {
        Self { texture: argument.texture_binding(), sampler: argument.sampler_binding() }
    }
}

/// Every binding states its least size, so that wgpu has nothing left to check at each dispatch.
pub(super) fn entries(
    interface: &Interface,
    buffers: &[BufferTarget],
    textures: &[TextureLayout],
) -> Vec<wgpu::BindGroupLayoutEntry> {
    let entry = |(binding, number): (&kernel_naga::Binding, u32)| {
        let of_type = |ty| wgpu::BindGroupLayoutEntry {
            binding: number,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty,
            count: None,
        };
        let (ty, least) = match binding.resource {
            Resource::Texture(image) => return of_type(textures[image].texture),
            Resource::Sampler(image) => return of_type(textures[image].sampler),
            Resource::Buffer { buffer, writable, min_bytes } => match buffers[buffer].uniform_bytes {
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

pub(super) fn check_limits(
    info: &DeviceInfo,
    name: &str,
    interface: &Interface,
    entries: &[wgpu::BindGroupLayoutEntry],
) -> Result<()> {
    let limits = &info.limits;
    let is_uniform = |entry: &&wgpu::BindGroupLayoutEntry| {
        matches!(entry.ty, BindingType::Buffer { ty: BufferBindingType::Uniform, .. })
    };
    let uniforms = entries.iter().filter(is_uniform).count();
    info.check_workgroup(name, interface.workgroup_size)?;
    info.check_shared(name, interface.shared_bytes.into())?;
    check_private_bytes(info, name, interface.private_bytes)?;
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

/// NVIDIA's shader compiler fails on a little under 16 KiB of local memory, and wgpu then loses the device. The limit
/// here leaves room for the registers that it usually spills, and a trial compilation catches the rest.
fn check_private_bytes(info: &DeviceInfo, name: &str, bytes: u64) -> Result<()> {
    let has_limit = |adapter: &wgpu::AdapterInfo| {
        adapter.vendor == NVIDIA && matches!(adapter.backend, wgpu::Backend::Vulkan | wgpu::Backend::Gl)
    };
    let allowed = if info.adapter.as_ref().is_some_and(has_limit) { 12 << 10 } else { u64::MAX };
    Error::check_limit(bytes, allowed, "max_local_array_size", || {
        format!("the size in bytes of the local arrays of kernel `{name}`")
    })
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
