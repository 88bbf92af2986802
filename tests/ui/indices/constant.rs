use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    let weights = [1, 2, 3];
    output[global_id().x] = weights[3];
}

fn main() {}
