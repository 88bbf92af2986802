use kernel_core::prelude::*;

// `kernel_core::cooperative` has a type of this name.
const A: u32 = 3;

#[kernel(workgroup_size = 1)]
fn example(output: &mut [u32]) {
    output[0] = A;
}

fn main() {}
