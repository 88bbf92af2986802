use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(input: &[u32], output: &mut [u32]) {
    let tile = shared::<[u32; 64]>();
    for start in (0..input.len()).step_by(64) {
        tile[local_index()] = input[start + local_index()];
        barrier();
        output[global_id().x] += tile[63 - local_index()];
    }
}

fn main() {}
