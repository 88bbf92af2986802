use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(values: &mut [u32]) {
    let tile = shared::<[u32; 64]>();
    tile[local_index()] = values[global_id().x];
    values[global_id().x] = tile[63 - local_index()];
}

fn main() {}
