//! Handing a shader to wgpu: as SPIR-V of our own where the device allows that, and otherwise as a naga module.

use super::context::Context;
use crate::backend::dump::Dump;
use crate::error::{Error, Result};
use kernel_naga::spirv::{self, Profile};
use kernel_naga::{Interface, Shader};
use std::borrow::Cow;
use wgpu::naga::Expression;
use wgpu::naga::back::wgsl;
use wgpu::naga::valid::Capabilities;

/// Makes the shader module of kernel `name`, and writes what it is made from to `dump`.
///
/// The caller catches wgpu's errors.
pub(super) fn create_module(
    context: &Context,
    name: &str,
    shader: Shader,
    entries: &[wgpu::BindGroupLayoutEntry],
    dump: Option<&Dump>,
) -> Result<wgpu::ShaderModule> {
    if let Some(dump) = dump {
        dump.write(
            "wgsl",
            as_wgsl(&shader).unwrap_or_else(|why| format!("// WGSL cannot express this module: {why}\n")),
        );
    }
    let (device, label) = (&context.device, Some(name));
    let Some(profile) = context.spirv else {
        let descriptor =
            wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Naga(Cow::Owned(shader.module)) };
        // SAFETY: the kernel came from our compiler, as `Compiled::new` demands, and the module that is emitted for such
        // a kernel guards its own accesses and divisions, and ends its own loops.
        return Ok(unsafe { device.create_shader_module_trusted(descriptor, wgpu::ShaderRuntimeChecks::unchecked()) });
    };

    let words = as_spirv(&shader, device.features(), profile).map_err(Error::Backend)?;
    if let Some(dump) = dump {
        dump.write("spv", bytemuck::cast_slice::<u32, u8>(&words));
    }
    try_out(device, &shader.interface, &words, entries)?;
    let entry_point = Cow::Borrowed(shader.interface.entry_point.as_str());
    let entry_point =
        wgpu::PassthroughShaderEntryPoint { name: entry_point, workgroup_size: shader.interface.workgroup_size.into() };
    let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
        label,
        entry_points: Cow::Borrowed(&[entry_point]),
        spirv: Some(Cow::Owned(words)),
        ..Default::default()
    };
    // SAFETY: as above. naga has validated the module against the device's features, and the pipeline's layout and limits
    // are taken from the same interface as its bindings.
    Ok(unsafe { device.create_shader_module_passthrough(descriptor) })
}

/// Local arrays and spilled registers together may pass a limit of the driver's, which only compiling them shows.
#[cfg(any(windows, target_os = "linux", target_os = "android", target_os = "freebsd"))]
fn try_out(
    device: &wgpu::Device,
    interface: &Interface,
    words: &[u32],
    entries: &[wgpu::BindGroupLayoutEntry],
) -> Result<()> {
    const MAX_UNTRIED_PRIVATE_BYTES: u64 = 4 << 10;
    let (bytes, immediates) = (interface.private_bytes, immediate_bytes(interface));
    if bytes <= MAX_UNTRIED_PRIVATE_BYTES {
        return Ok(());
    }
    // SAFETY: naga has validated the module, and the layout is from the same interface.
    unsafe { super::trial::compile(device, words, &interface.entry_point, entries, immediates) }.map_err(|why| {
        Error::Backend(format!(
            "the driver cannot compile it ({why:?}), probably for its {bytes} bytes of local arrays: move the largest to a buffer"
        ))
    })
}

/// wgpu has no Vulkan back end on this system.
#[cfg(not(any(windows, target_os = "linux", target_os = "android", target_os = "freebsd")))]
fn try_out(_: &wgpu::Device, _: &Interface, _: &[u32], _: &[wgpu::BindGroupLayoutEntry]) -> Result<()> {
    Ok(())
}

/// The bytes of parameters that a launch passes as immediates.
pub(super) fn immediate_bytes(interface: &Interface) -> u32 {
    if interface.parameters.immediate { interface.parameters.bytes() } else { 0 }
}

fn as_spirv(shader: &Shader, features: wgpu::Features, profile: Profile) -> Result<Vec<u32>, String> {
    let info =
        shader.validate(wgpu_naga_bridge::features_to_naga_capabilities(features, wgpu::DownlevelFlags::all()))?;
    spirv::write(shader, &info, profile).map_err(|why| why.to_string())
}

fn as_wgsl(shader: &Shader) -> Result<String, String> {
    // The writer recurses into each expression that has no name, and a module made for SPIR-V nests them without limit.
    let mut shader = shader.clone();
    let wgpu::naga::Module { functions, entry_points, .. } = &mut shader.module;
    for function in functions.iter_mut().map(|(_, function)| function).chain([&mut entry_points[0].function]) {
        for (handle, expression) in function.expressions.iter() {
            if matches!(expression, Expression::Binary { .. } | Expression::Select { .. } | Expression::Math { .. }) {
                function.named_expressions.entry(handle).or_insert_with(|| "v".to_owned());
            }
        }
    }
    let info = shader.validate(Capabilities::all())?;
    wgsl::write_string(&shader.module, &info, wgsl::WriterFlags::empty()).map_err(|why| why.to_string())
}
