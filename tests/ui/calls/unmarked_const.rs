use kernel_core::prelude::*;

const LIMIT: u32 = 9;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    output[0] = LIMIT;
}

fn main() {}
