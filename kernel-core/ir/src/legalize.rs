//! Legalisation: passes that give a kernel its meaning on a GPU, so that an emitter only spells what is left.

mod floats;
mod hints;
mod texels;

use crate::Kernel;
use crate::abi::{Target, TargetError, required_features};

/// A kernel that an emitter can take.
#[derive(Clone, Debug)]
pub struct Legal {
    /// The code.
    pub kernel: Kernel,
    /// Invocations in a workgroup along x, y and z.
    pub workgroup_size: [u32; 3],
}

/// Legalises a specialised kernel.
pub fn legalize(mut kernel: Kernel, target: &Target) -> Result<Legal, TargetError> {
    let workgroup_size = workgroup_size(&kernel)?;
    hints::remove_hints(&mut kernel.body);
    floats::make_floats_exact(&mut kernel, target);
    crate::verify_after("exact floats", &kernel);
    texels::saturate_texels(&mut kernel, &target.layout.textures);
    crate::verify_after("texel saturation", &kernel);
    if let Some(missing) = required_features(&kernel).into_iter().find(|&feature| !target.has(feature)) {
        return Err(TargetError::Missing(missing));
    }
    Ok(Legal { kernel, workgroup_size })
}

fn workgroup_size(kernel: &Kernel) -> Result<[u32; 3], TargetError> {
    let Some(size) = kernel.fixed_workgroup_size() else {
        return Err(TargetError::Unsupported("its workgroup size has not been specialised".to_owned()));
    };
    match size.iter().try_fold(1u32, |product, &side| product.checked_mul(side)) {
        Some(1..) => Ok(size),
        _ => Err(TargetError::Unsupported(format!("no workgroup has the size {size:?}"))),
    }
}
