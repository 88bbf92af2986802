use kernel_core::prelude::*;

#[kernel(workgroup_size = [8, 8])]
fn example(input: &[u32], output: &mut [u32]) {
    let (tile, at) = (shared::<[[u32; 9]; 8]>(), local_id());
    tile[at.y][at.x] = input[local_index()];
    output[local_index()] = tile[at.x][at.y];
}

fn main() {}
