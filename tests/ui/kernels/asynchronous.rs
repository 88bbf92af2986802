use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
async fn example(output: &mut [u32]) {
    output[0] = 1;
}

fn main() {}
