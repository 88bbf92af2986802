//! Writes a pipeline's HLSL as wgpu's DX12 back end does, but for the numbers of its registers.

use crate::unsupported;
use kernel_core::wgpu::naga::back::hlsl::{self, BindTarget, ShaderModel};
use kernel_ir::Specialization;
use kernel_ir::abi::{Feature, GridMode, LaunchLayout, Recipe, Target, TargetError};
use kernel_ir::legalize::legalize;
use kernel_naga::{Dialect, Shader};

/// A DX12 device, with the most that wgpu offers through one of the two compilers.
pub struct Device {
    shader_model: ShaderModel,
    least_target: fn(LaunchLayout) -> Target,
    features: &'static [Feature],
    subgroup_sizes: Option<(u32, u32)>,
}

/// wgpu uses FXC unless it finds DXC's library.
pub const FXC: Device = Device {
    shader_model: ShaderModel::V5_1,
    least_target: kernel_naga::fxc_target,
    features: &[],
    subgroup_sizes: None,
};

/// Its subgroups are those of an AMD card.
pub const DXC: Device = Device {
    shader_model: ShaderModel::V6_6,
    least_target: |layout| Dialect::Hlsl.target(layout),
    features: &[Feature::Int64, Feature::Int64Atomics, Feature::Subgroups, Feature::Float16, Feature::Int16],
    subgroup_sizes: Some((32, 64)),
};

impl Device {
    /// Gives the text, after a line with the profile and the entry point, or `None` past the device's limits.
    pub fn compile(&self, recipe: &Recipe) -> Result<Option<String>, TargetError> {
        let (subgroup_sizes, emulate_int64) = (self.subgroup_sizes, !self.features.contains(&Feature::Int64));
        let specialization = Specialization { subgroup_sizes, emulate_int64, ..recipe.specialization() };
        let kernel = kernel_ir::specialize(&recipe.kernel, &specialization).map_err(unsupported)?;
        let target = Target {
            features: self.features.to_vec(),
            immediate_bytes: if recipe.layout.grid == GridMode::Folded { 0 } else { 128 },
            shared_bytes: 32 << 10,
            ..(self.least_target)(recipe.layout.clone())
        };
        let shader = match kernel_naga::emit(&legalize(kernel, &target)?, &target, Dialect::Hlsl) {
            Err(TargetError::Unsupported(reason)) if reason.starts_with("its local arrays") => return Ok(None),
            emitted => emitted?,
        };
        let [x, y, z] = shader.interface.workgroup_size;
        let fits = shader.interface.shared_bytes <= target.shared_bytes && x * y * z <= 1024 && z <= 64;
        fits.then(|| self.write(&shader)).transpose()
    }

    fn write(&self, shader: &Shader) -> Result<String, TargetError> {
        let info = shader.validate(hlsl::supported_capabilities()).map_err(unsupported)?;
        let in_space = |space| Some(BindTarget { space, ..BindTarget::default() });
        let options = hlsl::Options {
            shader_model: self.shader_model,
            immediates_target: in_space(1),
            special_constants_binding: in_space(2),
            zero_initialize_workgroup_memory: false,
            restrict_indexing: false,
            force_loop_bounding: false,
            ..hlsl::Options::default()
        };
        let (mut text, pipeline) = (String::new(), hlsl::PipelineOptions::default());
        let written = hlsl::Writer::new(&mut text, &options, &pipeline).write(&shader.module, &info, None);
        let entry_point = written.map_err(unsupported)?.entry_point_names.swap_remove(0).map_err(unsupported)?;
        Ok(format!("// cs_{} {entry_point}\n{text}", self.shader_model.to_str()))
    }
}
