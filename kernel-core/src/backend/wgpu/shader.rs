//! Handing a shader to wgpu.

use super::context::Context;
use crate::backend::dump::Dump;
use crate::error::Result;
use kernel_naga::Shader;
use std::borrow::Cow;
use wgpu::naga::back::wgsl;
use wgpu::naga::valid::Capabilities;

/// Makes the shader module of kernel `name`, and writes what it is made from to `dump`.
///
/// The caller catches wgpu's errors.
pub(super) fn create_module(
    context: &Context,
    name: &str,
    shader: Shader,
    dump: Option<&Dump>,
) -> Result<wgpu::ShaderModule> {
    if let Some(dump) = dump {
        dump.write(
            "wgsl",
            as_wgsl(&shader).unwrap_or_else(|why| format!("// WGSL cannot express this module: {why}\n")),
        );
    }
    let source = wgpu::ShaderSource::Naga(Cow::Owned(shader.module));
    let descriptor = wgpu::ShaderModuleDescriptor { label: Some(name), source };
    // SAFETY: the kernel came from our compiler, as `Compiled::new` demands, and the module that is emitted for such a
    // kernel guards its own accesses and divisions, and ends its own loops.
    Ok(unsafe { context.device.create_shader_module_trusted(descriptor, wgpu::ShaderRuntimeChecks::unchecked()) })
}

fn as_wgsl(shader: &Shader) -> Result<String, String> {
    let info = shader.validate(Capabilities::all())?;
    wgsl::write_string(&shader.module, &info, wgsl::WriterFlags::empty()).map_err(|why| why.to_string())
}
