use crate::structure::geometry::Hit;
use core::ops::Add;
use kernel_core::prelude::*;

#[device]
#[derive(Clone, Copy)]
pub struct Material {
    gain: u32,
}

#[device]
impl Material {
    pub const MATTE: Self = Self::new(1);

    pub const fn new(gain: u32) -> Self {
        Self { gain }
    }
}

#[device]
impl Add for Material {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { gain: self.gain + other.gain }
    }
}

/// What light does at a hit.
#[device]
pub trait Shade {
    fn shade(&self, hit: &Hit) -> u32;
}

#[device]
impl Shade for Material {
    fn shade(&self, hit: &Hit) -> u32 {
        self.gain * hit.distance + ambient(*self)
    }
}

#[device]
fn ambient(material: Material) -> u32 {
    if cfg!(test) && material.gain > 0 { 100 } else { 0 }
}

#[test]
fn a_kernel_beside_a_group_sees_its_private_parts() {
    #[kernel(workgroup_size = 1)]
    fn run(material: Material, output: &mut [u32]) {
        output[0] = material.gain + ambient(material);
    }
    crate::assert_writes(&[103], |output| run(Material::new(3), output));
}
