use kernel_core::prelude::*;

#[kernel(workgroup_size = width)]
fn example(width: usize, output: &mut [u32]) {
    output[global_id().x] = width as u32;
}

fn main() {}
