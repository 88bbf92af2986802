//! How a launch binds its textures.

use crate::{Kernel, Scalar};
use serde::{Deserialize, Serialize};

/// A texture that a launch supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TextureTarget {
    /// The parameter that holds its position in [`LaunchLayout::textures`](super::LaunchLayout::textures).
    pub parameter: usize,
    /// 2 or 3.
    pub dimensions: usize,
    /// `F32`, `U32` or `I32`.
    pub channel: Scalar,
    /// What the kernel may do with it.
    pub access: TextureAccess,
}

impl TextureTarget {
    /// The kernel's name for the texture. The parameter is a field under that name.
    pub fn name(self, kernel: &Kernel) -> &str {
        let path = &kernel.parameters[self.parameter].name;
        path.rsplit_once('.').map_or(path, |(owner, _)| owner)
    }
}

/// How a texture is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TextureAccess {
    /// As a sampled texture.
    Read,
    /// A depth texture, as a sampled texture of floats.
    ReadDepth,
    /// As a write-only storage texture.
    Write(TexelFormat),
}

/// The format of a texture that a kernel writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each is WebGPU's format of its name")]
pub enum TexelFormat {
    R8Unorm,
    R8Snorm,
    R8Uint,
    R8Sint,
    R16Uint,
    R16Sint,
    R16Float,
    Rg8Unorm,
    Rg8Snorm,
    Rg8Uint,
    Rg8Sint,
    R32Uint,
    R32Sint,
    R32Float,
    Rg16Uint,
    Rg16Sint,
    Rg16Float,
    Rgba8Unorm,
    Rgba8Snorm,
    Rgba8Uint,
    Rgba8Sint,
    Bgra8Unorm,
    Rgb10a2Uint,
    Rgb10a2Unorm,
    Rg11b10Ufloat,
    R64Uint,
    Rg32Uint,
    Rg32Sint,
    Rg32Float,
    Rgba16Uint,
    Rgba16Sint,
    Rgba16Float,
    Rgba32Uint,
    Rgba32Sint,
    Rgba32Float,
    R16Unorm,
    R16Snorm,
    Rg16Unorm,
    Rg16Snorm,
    Rgba16Unorm,
    Rgba16Snorm,
}
