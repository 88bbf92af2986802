use kernel_core::prelude::*;

#[kernel(workgroup_size = [64, 64])]
fn example(output: &mut [u32]) {
    output[global_id().x] = 1;
}

fn main() {}
