use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(indices: &mut [usize]) {
    indices[global_id().x] = 1;
}

fn main() {}
