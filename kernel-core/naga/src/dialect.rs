//! The shading languages that naga writes.

use kernel_ir::abi::{LaunchLayout, Target};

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
        Target { zeroes_shared: in_browser, verifies_uniformity: in_browser, ..Target::plain(layout) }
    }
}
