//! What a host must know to bind and launch a shader.

use kernel_ir::abi::{MatrixShape, ParameterBlock, Reports};

/// How to launch a [`Shader`](crate::Shader).
#[derive(Clone, Debug, Default)]
pub struct Interface {
    /// The entry point's name in the module.
    pub entry_point: String,
    /// The size that the module declares: the kernel's, or that flattened to one axis if it uses subgroups.
    pub workgroup_size: [u32; 3],
    /// A binding's number is its position here. A buffer that is never accessed has none, and one may have several.
    pub bindings: Vec<Binding>,
    /// What each dispatch passes by value.
    pub parameters: ParameterBlock,
    /// What its panics and prints mean.
    pub reports: Reports,
    /// Workgroup memory, as devices count it against their limit.
    pub shared_bytes: u32,
    /// The size of the arrays that each invocation has to itself.
    pub private_bytes: u64,
    /// The cooperative matrix products, each of which the device must offer.
    pub matrix_shapes: Vec<MatrixShape>,
}

/// One entry of the bind group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    /// Its name in the module.
    pub name: String,
    /// What to bind.
    pub resource: Resource,
}

/// What a [`Binding`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// One of the launch layout's buffers, as a uniform buffer if it says so and otherwise as a storage buffer.
    Buffer {
        /// The buffer's position in the layout.
        buffer: usize,
        /// Whether the binding is read-write. All bindings of one buffer agree.
        writable: bool,
        /// The least size of the binding, even for an empty view: at most 16 for a storage buffer.
        min_bytes: u32,
    },
    /// One of the launch layout's textures.
    Texture(usize),
    /// The sampler of one of those textures.
    Sampler(usize),
    /// The [`ParameterBlock`], as a uniform buffer.
    Parameters,
    /// The whole [`ReportBuffer`](kernel_ir::abi::ReportBuffer), as a read-write storage buffer.
    Reports,
}
