use kernel_core::prelude::*;

use kernel_core::glam::DQuat;

#[device]
fn angle(turn: DQuat) -> f64 {
    turn.w
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = 1;
}

fn main() {}
