//! Writes a shader as SPIR-V, with what naga's IR cannot say: that floats are exact, and that memory is shared.

mod edits;

use crate::Shader;
use crate::dialect::MAX_INITIALIZED_ELEMENTS;
use naga::back::spv::{self, Capability};

/// The IEEE 754 rules that a Vulkan device can be told to follow for floats of one width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FloatControls {
    /// Whether it can be told to keep NaN, the infinities and the sign of zero.
    pub special_values: bool,
    /// Whether it can be told to keep subnormal numbers.
    pub subnormals: bool,
    /// Whether it can be told to round to the nearest, with ties to even.
    pub rounding: bool,
}

/// What a Vulkan device takes, beyond the features that the shader was emitted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Profile {
    /// The version of SPIR-V to write. Float controls need 1.4.
    pub version: (u8, u8),
    /// Whether it has the packed dot products.
    pub dot_products: bool,
    /// The controls for `f32`.
    pub single: FloatControls,
    /// The controls for `f64`.
    pub double: FloatControls,
}

impl Profile {
    /// Whether the driver will keep float operations as they are written, on a device with or without `f64`.
    pub fn is_strict(self, has_f64: bool) -> bool {
        self.single.special_values && (self.double.special_values || !has_f64)
    }
}

impl Default for Profile {
    /// What any device with Vulkan 1.1 takes.
    fn default() -> Self {
        Self {
            version: (1, 3),
            dot_products: false,
            single: FloatControls::default(),
            double: FloatControls::default(),
        }
    }
}

/// The words of a shader that naga has validated, with naga's own checks off.
pub fn write(shader: &Shader, info: &naga::valid::ModuleInfo, profile: Profile) -> Result<Vec<u32>, spv::Error> {
    // naga asks only for those that the shader uses, and validation has held it to the device's features.
    let always = [
        Capability::Shader,
        Capability::ImageQuery,
        Capability::StorageImageExtendedFormats,
        Capability::StorageImageWriteWithoutFormat,
        Capability::GroupNonUniform,
        Capability::GroupNonUniformVote,
        Capability::GroupNonUniformArithmetic,
        Capability::GroupNonUniformBallot,
        Capability::GroupNonUniformShuffle,
        Capability::GroupNonUniformShuffleRelative,
        Capability::Int16,
        Capability::Int64,
        Capability::Int64Atomics,
        Capability::Float16,
        Capability::Float64,
        Capability::AtomicFloat32AddEXT,
        Capability::CooperativeMatrixKHR,
        Capability::VulkanMemoryModel,
    ];
    let dot_products = [Capability::DotProduct, Capability::DotProductInput4x8BitPacked];
    let options = spv::Options {
        lang_version: profile.version,
        flags: spv::WriterFlags::DEBUG,
        capabilities: Some(
            always.into_iter().chain(dot_products.into_iter().filter(|_| profile.dot_products)).collect(),
        ),
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: false,
        emit_int_div_checks: false,
        use_storage_input_output_16: false,
        ..Default::default()
    };
    let mut module = edits::Module::parse(&spv::write_vec(&shader.module, info, &options, None)?);
    module.remove_private_layouts();
    module.remove_initializers(MAX_INITIALIZED_ELEMENTS);
    module.share_memory();
    if shader.keeps_loops {
        module.forbid_unrolling();
    }
    if !shader.fast_math {
        module.forbid_contraction();
        module.control_floats(32, profile.single);
        module.control_floats(64, profile.double);
    }
    Ok(module.into_words())
}
