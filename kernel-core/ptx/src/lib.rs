//! Writes legal IR as PTX. An internal part of `kernel-core`, with no stable interface.
//!
//! What a kernel means is settled by [`kernel_ir::legalize`]. This crate adds only what CUDA needs: addresses, the masks
//! that name the lanes of each subgroup operation, and the layout of cooperative matrices in registers. The driver's own
//! assembler allocates registers and schedules. This crate knows nothing of the driver.

mod access;
mod architecture;
mod arithmetic;
mod atomics;
mod code;
mod control;
mod divergence;
mod division;
mod emitter;
mod functions;
mod inputs;
mod interface;
mod joins;
mod load_merging;
mod matrices;
mod memories;
mod peepholes;
mod subgroups;
mod tensor_maps;
#[cfg(test)]
mod tests;
mod textures;
mod tile_copies;
mod tile_products;

pub use architecture::Architecture;
pub use interface::{Addresses, Argument, Interface, TextureArgument};
pub use matrices::MATRIX_SHAPES;
pub use tensor_maps::{TENSOR_MAP_BYTES, TensorMap};

use kernel_ir::abi::{Target, TargetError};
use kernel_ir::legalize::Legal;

/// The lanes in a subgroup, which CUDA calls a warp.
pub const SUBGROUP_SIZE: u32 = 32;

/// PTX with one entry point, and all that a host must know to launch it.
#[derive(Clone, Debug)]
pub struct Module {
    /// The code. The same kernel and target always give the same text, so the driver's cache can find it.
    pub text: String,
    /// How to launch it.
    pub interface: Interface,
}

/// Emits a kernel that has been legalised for `target`, which comes from [`Architecture::target`].
pub fn emit(legal: &Legal, target: &Target, architecture: Architecture) -> Result<Module, TargetError> {
    emitter::translate(legal, target, architecture)
}
