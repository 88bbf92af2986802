use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    let value = 3
    output[0] = value;
}

fn main() {}
