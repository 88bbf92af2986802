use kernel_core::prelude::*;

use kernel_core::glam::Quat;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = Quat::IDENTITY.w as u32;
}

fn main() {}
