use kernel_core::prelude::*;

#[kernel(workgroup = 64)]
fn example(output: &mut [u32]) {
    output[global_id().x] = 1;
}

fn main() {}
