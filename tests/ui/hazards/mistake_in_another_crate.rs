use kernel_core::prelude::*;

use kernel_workspace::upstream::stashed;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = stashed::<20_000>(output[1]);
}

fn main() {}
