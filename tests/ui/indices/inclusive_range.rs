use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(taps: [u32; 4], output: &mut [u32]) {
    for j in 0..=4 {
        output[global_id().x] += taps[j];
    }
}

fn main() {}
