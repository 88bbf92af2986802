//! Writes a pipeline's PTX as the CUDA device does.

use crate::unsupported;
use kernel_ir::abi::{GridMode, Recipe, TargetError};
use kernel_ir::legalize::legalize;
use kernel_ir::{Specialization, SpecializeError};
use kernel_ptx::{Architecture, MATRIX_SHAPES, SUBGROUP_SIZE};

/// Words of the emitter's refusals: of a format that only an app's textures have, and of too many parameters.
const REFUSALS: [&str; 2] = ["cannot write a texture", "its parameters take"];

/// Gives `None` past the limits of the architecture's cards.
pub fn compile(architecture: Architecture, recipe: &Recipe) -> Result<Option<String>, TargetError> {
    let target = architecture.target(recipe.layout.clone());
    let mut settings =
        Specialization { subgroup_sizes: Some((SUBGROUP_SIZE, SUBGROUP_SIZE)), ..recipe.specialization() };
    (settings.tiles.target, settings.tiles.fragment_side) = (architecture.tile_target(), MATRIX_SHAPES[0].m);
    (settings.tiles.shared_bytes, settings.tiles.has_tensor_maps) =
        (Some(target.shared_bytes), recipe.layout.grid != GridMode::Folded);
    let kernel = match kernel_ir::specialize(&recipe.kernel, &settings) {
        Err(SpecializeError::Tiles(reason)) if reason.contains("bytes of shared memory") => return Ok(None),
        specialized => specialized.map_err(unsupported)?,
    };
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
