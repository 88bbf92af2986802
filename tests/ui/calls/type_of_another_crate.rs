use kernel_core::prelude::*;

use kernel_core::glam::Affine2;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = Affine2::IDENTITY.translation.x as u32;
}

fn main() {}
