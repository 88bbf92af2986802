//! Kernels as shaders for other engines. It needs the Cargo feature `export`.
//!
//! [`Launch::export`] gives an [`Export`]: the code, and all that a host must know to launch it.
//!
//! ```
//! use kernel_core::export::Language;
//! use kernel_core::prelude::*;
//!
//! #[kernel(workgroup_size = 64)]
//! fn negate(values: &mut [f32]) {
//!     values[global_id().x] *= -1.0;
//! }
//!
//! let export = negate(&mut Device::cpu().zeros(0)?).export(Language::SpirV)?;
//! assert_eq!(export.bindings[0].name, "values");
//! assert_eq!(export.bytes()[..4], 0x0723_0203u32.to_le_bytes());
//! # Ok::<(), kernel_core::Error>(())
//! ```

mod description;
mod ptx;
mod shader;
mod write;

pub use description::{Binding, BindingKind, Export, Parameter, ParameterType, ParameterValue};

use crate::info::flag_of;
use crate::{DeviceInfo, Error, Launch, Result};
use kernel_ir::abi::{BufferTarget, Feature, GridMode, LaunchLayout, TargetError, required_features};
use kernel_ir::legalize::{Legal, legalize};
use kernel_ir::{Kernel, Specialization};
use kernel_naga::Dialect;
use kernel_ptx::{Architecture, SUBGROUP_SIZE};
use std::fmt;

/// The subgroup sizes that any device may have.
const ANY_SUBGROUP: (u32, u32) = (4, 128);

/// A shading language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// WGSL as browsers take it.
    Wgsl,
    /// Metal Shading Language 2.3.
    Msl,
    /// GLSL 4.50, for OpenGL.
    Glsl,
    /// HLSL for shader model 6.0, or 6.6 with 64-bit atomics.
    Hlsl,
    /// SPIR-V 1.3, for Vulkan 1.1.
    SpirV,
    /// PTX 8.0, for CUDA on cards of compute capability 7.5 or later.
    Ptx,
}

impl Language {
    /// `None` for PTX, which naga does not write.
    fn dialect(self) -> Option<Dialect> {
        Some(match self {
            Self::Wgsl => Dialect::Wgsl,
            Self::Msl => Dialect::Msl,
            Self::Glsl => Dialect::Glsl,
            Self::Hlsl => Dialect::Hlsl,
            Self::SpirV => Dialect::SpirV,
            Self::Ptx => return None,
        })
    }

    /// What can be written in it and other compilers accept.
    fn can_express(self, feature: Feature) -> bool {
        use Feature::{CooperativeMatrices, Float16, Int64, Int64Atomics, Subgroups};
        match self {
            Self::Wgsl | Self::Glsl => feature == Subgroups,
            Self::Msl => matches!(feature, Int64 | Subgroups | CooperativeMatrices | Float16),
            Self::Hlsl => matches!(feature, Int64 | Int64Atomics | Subgroups),
            Self::SpirV | Self::Ptx => true,
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Wgsl => "WGSL",
            Self::Msl => "MSL",
            Self::Glsl => "GLSL",
            Self::Hlsl => "HLSL",
            Self::SpirV => "SPIR-V",
            Self::Ptx => "PTX",
        })
    }
}

impl Launch<'_> {
    /// The kernel as a shader that asks as little of a device as it can: it uses subgroups only if it has no other way.
    ///
    /// Only the `#[specialize]` arguments and the formats of images shape the code, so the buffers may be empty, and
    /// they and the images may be those of [`Device::cpu`].
    ///
    /// [`Device::cpu`]: crate::Device::cpu
    pub fn export(&self, language: Language) -> Result<Export> {
        self.check_arguments()?;
        let specialized = |subgroup_sizes| {
            let settings = Specialization {
                subgroup_sizes,
                emulate_int64: language != Language::Ptx,
                ..self.portable_specialization()
            };
            crate::specialize::specialize(self.kernel(), &settings)
        };
        let mut kernel = specialized((language == Language::Ptx).then_some((SUBGROUP_SIZE, SUBGROUP_SIZE)))?;
        if language != Language::Ptx && required_features(&kernel).contains(&Feature::Subgroups) {
            kernel = specialized(Some(ANY_SUBGROUP))?;
        }
        self.export_specialized(language, kernel, Architecture::Sm75)
    }

    /// As [`export`](Self::export), for devices with the subgroup sizes and the features of this one. PTX is written for
    /// the card of a CUDA device.
    pub fn export_for(&self, language: Language, device: &DeviceInfo) -> Result<Export> {
        if language == Language::Ptx && device.cuda.is_none() {
            return self.export(language);
        }
        self.check_arguments()?;
        let settings =
            Specialization { emulate_int64: !language.can_express(Feature::Int64), ..self.portable_specialization() };
        let card = device.cuda.and_then(|cuda| Architecture::of(cuda.compute_capability.0, cuda.compute_capability.1));
        let mut device = device.clone();
        if language != Language::Ptx {
            device.tile_target = crate::info::portable_tile_target(&device.matrix_shapes);
        }
        let kernel = device.specialize(self.kernel(), settings)?;
        self.export_specialized(language, kernel, card.unwrap_or(Architecture::Sm75))
    }

    /// The views of an exported kernel may start anywhere, whatever this launch's do.
    fn portable_specialization(&self) -> Specialization {
        let mut settings = self.specialization();
        settings.tiles.aligned_views.clear();
        settings
    }

    fn export_specialized(&self, language: Language, kernel: Kernel, architecture: Architecture) -> Result<Export> {
        let refused = |reason| Error::Export { kernel: self.name().to_owned(), language: language.to_string(), reason };
        let kernel = kernel_ir::inline_tables(kernel).ok_or_else(|| {
            refused(format!(
                "its constant tables take more than {} bytes: pass them as buffers",
                kernel_ir::MAX_INLINED_TABLE_BYTES
            ))
        })?;
        let (layout, dialect) = (LaunchLayout::plain(&kernel), language.dialect());
        let mut target = match dialect {
            Some(dialect) => dialect.target(layout),
            None => architecture.target(layout),
        };
        target.features = required_features(&kernel);
        target.features.retain(|&feature| language.can_express(feature));
        target.view_offsets = false;
        target.iteration_limit = self.iteration_limit.unwrap_or(target.iteration_limit);
        target.layout.resident_workgroups = self.resident_workgroups;
        target.layout.textures = self.texture_targets()?;
        target.layout.views.iter_mut().for_each(|view| view.aligned = true);
        target.layout.buffers.fill(BufferTarget { whole_vectors: true, uniform_bytes: None });
        if language == Language::Hlsl {
            // HLSL cannot ask for the size of its dispatch, so the parameters must give it.
            target.layout.grid = GridMode::Split;
        } else if language == Language::Ptx {
            // Exact floats may add operations on doubles and long integers, which every card has.
            target.features = Feature::ALL.to_vec();
        }
        let export = legalize(kernel, &target).and_then(|legal| match dialect {
            Some(dialect) => shader::export(self, &legal, &target, language, dialect),
            None => ptx::export(self, &legal, &target, architecture),
        });
        export.map(Export::with_comment).map_err(|error| {
            let reason = match error {
                TargetError::Missing(feature) => {
                    format!("it needs {feature}, for which {language} has no portable form")
                }
                TargetError::Unsupported(reason) => reason,
            };
            refused(reason)
        })
    }
}

/// The features that a kernel cannot run without, in wgpu's terms.
fn flags(legal: &Legal) -> wgpu::Features {
    legal.features.iter().map(|&feature| flag_of(feature)).fold(wgpu::Features::empty(), wgpu::Features::union)
}
