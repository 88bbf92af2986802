use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(input: &[u32], output: &mut [u32]) {
    let tile = shared::<[u32; 64]>();
    tile[local_index()] = input[global_id().x];
    barrier();
    output[global_id().x] = tile[local_index()] + tile[local_index() + 1];
}

fn main() {}
