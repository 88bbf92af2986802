use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    output[local_idnex()] = 1;
}

fn main() {}
