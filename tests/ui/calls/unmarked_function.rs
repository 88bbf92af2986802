use kernel_core::prelude::*;

fn double(x: u32) -> u32 {
    2 * x
}

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    output[0] = double(output[0]);
}

fn main() {}
