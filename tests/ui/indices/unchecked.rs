use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    let tile = shared::<[u32; 32]>();
    output[global_id().x] = unsafe { *tile.get_unchecked(local_index()) };
}

fn main() {}
