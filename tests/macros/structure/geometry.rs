use super::material::{Material, Shade};
use kernel_core::prelude::*;

#[device]
pub struct Hit {
    pub distance: u32,
    pub material: Material,
}

#[device]
pub fn brightness(distance: u32) -> u32 {
    Material::MATTE.shade(&Hit { distance, material: Material::MATTE })
}
