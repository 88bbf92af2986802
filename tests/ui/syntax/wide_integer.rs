use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    output[0] = (output[0] as u128 * 3 / 2) as u32;
}

fn main() {}
