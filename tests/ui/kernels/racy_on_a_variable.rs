use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    #[racy]
    let value = 1;
    output[global_id().x] = value;
}

fn main() {}
