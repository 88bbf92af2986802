//! Writes a pipeline's PTX as the CUDA device does.

use crate::unsupported;
use kernel_ir::Specialization;
use kernel_ir::abi::{Recipe, TargetError};
use kernel_ir::legalize::legalize;
use kernel_ptx::{Architecture, MATRIX_SHAPES, SUBGROUP_SIZE};

/// Words of the emitter's refusals: of a format that only an app's textures have, and of too many parameters.
const REFUSALS: [&str; 2] = ["cannot write a texture", "its parameters take"];

/// Gives `None` past the limits of the architecture's cards.
pub fn compile(architecture: Architecture, recipe: &Recipe) -> Result<Option<String>, TargetError> {
    let specialization =
        Specialization { subgroup_sizes: Some((SUBGROUP_SIZE, SUBGROUP_SIZE)), ..recipe.specialization() };
    let kernel = kernel_ir::specialize(&recipe.kernel, &specialization).map_err(unsupported)?;
    let target = architecture.target(recipe.layout.clone());
    let module = match kernel_ptx::emit(&legalize(kernel, &target)?, &target, architecture) {
        Err(TargetError::Unsupported(reason)) if REFUSALS.iter().any(|it| reason.contains(it)) => return Ok(None),
        emitted => emitted?,
    };
    let interface = &module.interface;
    let fits = interface.shared_bytes <= target.shared_bytes
        && interface.invocations <= 1024
        && interface.matrix_shapes.iter().all(|shape| MATRIX_SHAPES.contains(shape));
    Ok(fits.then_some(module.text))
}
