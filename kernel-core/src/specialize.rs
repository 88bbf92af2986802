//! Specialising a kernel for a launch and a device, with the checks that only then can be made.

use crate::error::{Error, Result};
use crate::fault::Fault;
use crate::info::{DeviceInfo, DeviceKind, fragment_side};
use kernel_ir::abi::Feature;
use kernel_ir::{Kernel, Specialization};

impl DeviceInfo {
    /// Specialises a kernel, and checks what it then needs against this device.
    pub(crate) fn specialize(&self, kernel: &Kernel, mut settings: Specialization) -> Result<Kernel> {
        let name = &kernel.name;
        settings.subgroup_sizes = self.subgroup_sizes.map(|(least, most)| (least as u32, most as u32));
        settings.emulate_int64 |= !self.has(Feature::Int64);
        settings.tiles.target = self.tile_target;
        // A software driver takes minutes to compile an unrolled product, and has too few registers to gain by it.
        settings.tiles.keeps_loops = self.kind == DeviceKind::Software;
        settings.tiles.fragment_side = fragment_side(&self.matrix_shapes).unwrap_or(0);
        settings.tiles.shared_bytes = Some(self.limits.max_compute_workgroup_storage_size);
        let kernel = specialize(kernel, &settings)?;
        let missing = kernel_ir::abi::required_features(&kernel).into_iter().filter(|&feature| !self.has(feature));
        let missing = Vec::from_iter(missing.map(|feature| feature.to_string()));
        if missing.is_empty() { Ok(kernel) } else { Err(Error::missing_feature(name, missing.join(" and "))) }
    }
}

/// Specialises a kernel, unless the static check finds a fault that these settings make certain.
pub(crate) fn specialize(kernel: &Kernel, settings: &Specialization) -> Result<Kernel> {
    if let Some(hazard) = kernel_ir::check::check_specialization(kernel, settings) {
        return Err(Error::Fault(Fault::new(kernel_cpu::Fault::of_hazard(kernel, hazard))));
    }
    kernel_ir::specialize(kernel, settings).map_err(|why| Error::unsupported(&kernel.name, why))
}
