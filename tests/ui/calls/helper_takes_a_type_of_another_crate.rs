use kernel_core::prelude::*;

use kernel_core::glam::Affine2;

#[device]
fn angle(turn: Affine2) -> f64 {
    turn.translation.x as f64
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = 1;
}

fn main() {}
