use kernel_core::prelude::*;

#[kernel(workgroup_size = [8, 0])]
fn example(output: &mut [u32]) {
    output[global_id().x] = 1;
}

fn main() {}
