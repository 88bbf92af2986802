//! Writes legal IR as a naga module. An internal part of `kernel-core`, with no stable interface.
//!
//! What a kernel means is settled by [`kernel_ir::legalize`]. This crate adds only what shading languages need: typed
//! arrays for memories of bytes, control flow without labels, and workarounds for drivers. The module that it makes
//! keeps its own accesses in range and ends its own loops, so wgpu's checks can all be off.

#[cfg(feature = "naga-30")]
pub extern crate naga_30 as naga;
#[cfg(all(feature = "naga-31", not(feature = "naga-30")))]
pub extern crate naga_31 as naga;
#[cfg(not(any(feature = "naga-30", feature = "naga-31")))]
compile_error!("kernel-core needs one of its features `wgpu-31`, which is the default, and `wgpu-30`");

mod access;
mod arithmetic;
mod atomics;
mod barriers;
mod builder;
mod casts;
mod control;
mod dialect;
mod direct3d;
mod emitter;
mod f64_emulation;
mod formats;
mod functions;
mod inputs;
mod int64;
mod interface;
mod matrices;
mod opaque;
mod packing;
#[cfg(feature = "spirv")]
pub mod spirv;
mod storage;
mod subgroups;
mod textures;

pub use dialect::Dialect;
pub use direct3d::fxc_target;
pub use formats::texel_format;
pub use interface::{Binding, Interface, Resource};

use kernel_ir::abi::{Feature, LaunchLayout, Target, TargetError};
use kernel_ir::legalize::{Legal, legalize};
use kernel_ir::{Kernel, lower_for_validation};
use std::error::Error;

/// A module with one compute entry point, and all that a host must know to launch it. Every binding is in group 0.
#[derive(Clone, Debug)]
pub struct Shader {
    /// The code.
    pub module: naga::Module,
    /// How to launch it, which outlives the module once a pipeline is made.
    pub interface: Interface,
    /// Whether the driver is free to fuse and regroup float operations.
    pub fast_math: bool,
    /// Whether the code is so long that the driver should unroll no loop.
    pub keeps_loops: bool,
}

/// Emits a kernel that has been legalised for `target`, which comes from [`Dialect::target`].
pub fn emit(legal: &Legal, target: &Target, dialect: Dialect) -> Result<Shader, TargetError> {
    emitter::translate(legal, target, dialect)
}

/// Emits a simplified kernel, its specialised parameters read as ordinary ones, and has naga validate the module.
///
/// An error is a bug in the compiler, never in the user's code. What [`emit`] calls unsupported passes here, since
/// specialising may yet remove it.
pub fn validate(kernel: &Kernel) -> Result<(), String> {
    let target = Target {
        features: Feature::ALL.to_vec(),
        zeroes_shared: true,
        validation_only: true,
        ..Dialect::SpirV.target(LaunchLayout::plain(kernel))
    };
    let Ok(kernel) = lower_for_validation(kernel) else { return Ok(()) };
    match legalize(kernel, &target).and_then(|legal| emit(&legal, &target, Dialect::SpirV)) {
        Ok(shader) => shader.validate(naga::valid::Capabilities::all()).map(drop),
        Err(_) => Ok(()),
    }
}

impl Shader {
    /// Has naga validate the module, and gives what its back ends need or the whole chain of causes.
    pub fn validate(&self, capabilities: naga::valid::Capabilities) -> Result<naga::valid::ModuleInfo, String> {
        let mut validator = naga::valid::Validator::new(naga::valid::ValidationFlags::all(), capabilities);
        validator.validate(&self.module).map_err(|error| {
            let causes = std::iter::successors(Some(error.as_inner() as &dyn Error), |&error| error.source());
            causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
        })
    }
}
