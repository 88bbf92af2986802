//! Turns a kernel into a naga module, and describes how to launch it.
//!
//! This module owns both ends of what a host and a GPU agree on: the [`ParameterBlock`] and the [`ReportBuffer`].
//! The module that it makes checks its own accesses and ends its own loops, so wgpu's checks can all be off.

mod access;
mod arithmetic;
mod atomics;
mod builder;
mod collectives;
mod control;
mod disguises;
mod double;
mod emitter;
mod inputs;
mod long;
mod loops;
mod packing;
mod panics;
mod parameters;
mod report;
mod steering;
mod storage;
mod survey;
mod target;
mod textures;

pub use parameters::{Field, LaunchValues, ParameterBlock, Source, ViewRange};
pub use report::{Panic, Printed, ReportBuffer, Reports};
pub use target::{
    BufferTarget, Dialect, Feature, GridMode, MatrixShape, Target, TextureAccess, TextureTarget, ViewTarget,
    required_features,
};

use crate::{Kernel, Ranges};
use std::error::Error;

/// A module with one compute entry point, and all that a host must know to launch it. Every binding is in group 0.
#[derive(Clone, Debug)]
pub struct Shader {
    /// The code.
    pub module: naga::Module,
    /// How to launch it, which outlives the module once a pipeline is made.
    pub interface: Interface,
}

/// How to launch a [`Shader`].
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
    /// One of [`Target::buffers`], as a uniform buffer if it says so and otherwise as a storage buffer.
    Buffer {
        /// Its position there.
        buffer: usize,
        /// Whether the binding is read-write. All bindings of one buffer agree.
        writable: bool,
        /// The least size of the binding, even for an empty view: at most 16 for a storage buffer.
        min_bytes: u32,
    },
    /// One of [`Target::textures`].
    Texture(usize),
    /// The sampler of one of those.
    Sampler(usize),
    /// The [`ParameterBlock`], as a uniform buffer.
    Parameters,
    /// The whole [`ReportBuffer`], as a read-write storage buffer.
    Reports,
}

/// Why a kernel cannot be emitted for a target. Each reads on from "kernel `name` cannot run here: ".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EmitError {
    /// The target lacks a feature.
    #[error("it needs {0}")]
    Missing(Feature),
    /// The kernel uses something in a way that the target cannot express.
    #[error("{0}")]
    Unsupported(String),
}

/// Emits a specialised kernel.
pub fn emit(kernel: &Kernel, target: &Target) -> Result<Shader, EmitError> {
    let Some(workgroup_size) = kernel.fixed_workgroup_size() else {
        return Err(EmitError::Unsupported("its workgroup size has not been specialised".to_owned()));
    };
    emitter::translate(kernel, target, workgroup_size, Some(Ranges::of(kernel)))
}

/// Emits a simplified kernel, its specialised parameters read as ordinary ones, and has naga validate the module.
///
/// An error is a bug in this crate or in the compiler, never in the user's code. What [`emit`] calls unsupported
/// passes here, since specialising may yet remove it.
pub fn validate(kernel: &Kernel) -> Result<(), String> {
    let target =
        Target { features: Feature::ALL.to_vec(), zeroes_shared: true, ..Target::plain(kernel, Dialect::SpirV) };
    match emitter::translate(kernel, &target, kernel.fixed_workgroup_size().unwrap_or([64, 1, 1]), None) {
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
