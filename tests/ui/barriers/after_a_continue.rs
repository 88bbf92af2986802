use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(input: &[u32], output: &mut [u32]) {
    for i in 0..input.len() {
        if i == local_index() {
            continue;
        }
        barrier();
        output[global_id().x] += input[i];
    }
}

fn main() {}
