use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    let tile = shared::<[u32; 1 << 20]>();
    output[global_id().x] = tile[local_index()];
}

fn main() {}
