//! A trial compilation, straight through Vulkan. If the driver refuses a pipeline to wgpu itself, wgpu loses the device.

use ash::vk;
use std::ffi::CString;
use wgpu::{BindGroupLayoutEntry, BindingType, BufferBindingType};

/// Makes a pipeline and destroys it. The driver's cache then spares most of the work of making it again.
///
/// # Safety
/// `words` must be valid SPIR-V for this device, with the bindings of `entries` and `immediate_bytes` of push constants.
pub(super) unsafe fn compile(
    device: &wgpu::Device,
    words: &[u32],
    entry_point: &str,
    entries: &[BindGroupLayoutEntry],
    immediate_bytes: u32,
) -> Result<(), vk::Result> {
    // SAFETY: only objects of our own are made on the device, and all are destroyed before this returns.
    let Some(hal) = (unsafe { device.as_hal::<wgpu::hal::api::Vulkan>() }) else { return Ok(()) };
    let (device, stage) = (hal.raw_device(), vk::ShaderStageFlags::COMPUTE);
    let name = CString::new(entry_point).expect("an entry point is an identifier");
    let binding = |entry: &BindGroupLayoutEntry| {
        let binding = vk::DescriptorSetLayoutBinding::default().binding(entry.binding).descriptor_count(1);
        binding.descriptor_type(descriptor_type(entry.ty)).stage_flags(stage)
    };
    let bindings: Vec<_> = entries.iter().map(binding).collect();
    let constants = [vk::PushConstantRange::default().stage_flags(stage).size(immediate_bytes)];

    let (mut module, mut sets, mut layout) =
        (vk::ShaderModule::null(), [vk::DescriptorSetLayout::null()], vk::PipelineLayout::null());
    // SAFETY: the caller vouches for the code and its layout, and each description outlives the call that reads it.
    let mut attempt = || unsafe {
        module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None)?;
        let about = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        sets[0] = device.create_descriptor_set_layout(&about, None)?;
        let constants = &constants[..usize::from(immediate_bytes > 0)];
        let about = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(constants);
        layout = device.create_pipeline_layout(&about, None)?;
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(&name);
        let about = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout)];
        let pipelines =
            device.create_compute_pipelines(vk::PipelineCache::null(), &about, None).map_err(|(_, why)| why)?;
        device.destroy_pipeline(pipelines[0], None);
        Ok(())
    };
    let outcome = attempt();
    // SAFETY: nothing uses these any more, and Vulkan ignores those that are still null.
    unsafe {
        device.destroy_pipeline_layout(layout, None);
        device.destroy_descriptor_set_layout(sets[0], None);
        device.destroy_shader_module(module, None);
    }
    outcome
}

fn descriptor_type(ty: BindingType) -> vk::DescriptorType {
    match ty {
        BindingType::Buffer { ty: BufferBindingType::Storage { .. }, .. } => vk::DescriptorType::STORAGE_BUFFER,
        BindingType::Buffer { has_dynamic_offset: true, .. } => vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC,
        BindingType::Buffer { .. } => vk::DescriptorType::UNIFORM_BUFFER,
        BindingType::Texture { .. } => vk::DescriptorType::SAMPLED_IMAGE,
        BindingType::StorageTexture { .. } => vk::DescriptorType::STORAGE_IMAGE,
        BindingType::Sampler(_) => vk::DescriptorType::SAMPLER,
        other => unreachable!("no kernel binds {other:?}"),
    }
}
