use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(input: Vec<u32>, output: &mut [u32]) {
    output[0] = input[0];
}

fn main() {}
