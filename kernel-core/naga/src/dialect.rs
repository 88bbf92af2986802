//! The shading languages that naga writes.

use kernel_ir::abi::{LaunchLayout, Target};

/// naga gives every local array an initialiser, which Vulkan's drivers expand to a store for each element. Our SPIR-V
/// leaves it out for a longer array than this, which the kernel zeroes in a loop.
pub(crate) const MAX_INITIALIZED_ELEMENTS: u32 = 256;

/// A shading language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// For Vulkan.
    SpirV,
    /// For Metal.
    Msl,
    /// For DirectX 12.
    Hlsl,
    /// For OpenGL.
    Glsl,
    /// For browsers.
    Wgsl,
}

impl Dialect {
    /// The least of the devices that take this language. The caller adds what its own device has.
    pub fn target(self, layout: LaunchLayout) -> Target {
        let in_browser = self == Self::Wgsl;
        let zeroed_private_bytes = if self == Self::SpirV { 4 * MAX_INITIALIZED_ELEMENTS } else { u32::MAX };
        Target {
            zeroed_private_bytes,
            zeroes_shared: in_browser,
            has_calls: matches!(self, Self::SpirV | Self::Msl | Self::Wgsl),
            verifies_uniformity: in_browser,
            ..Target::plain(layout)
        }
    }
}
