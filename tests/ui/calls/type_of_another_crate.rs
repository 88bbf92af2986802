use kernel_core::prelude::*;

use kernel_core::glam::DQuat;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = DQuat::IDENTITY.w as u32;
}

fn main() {}
