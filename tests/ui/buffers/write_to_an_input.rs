use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(input: &[u32]) {
    input[global_id().x] = 1;
}

fn main() {}
