use kernel_core::prelude::*;

#[device]
fn pair(window: &[u32]) -> u32 {
    window[0] + window[1]
}

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    let tile = shared::<[u32; 64]>();
    output[global_id().x] = pair(&tile[local_index()..]);
}

fn main() {}
