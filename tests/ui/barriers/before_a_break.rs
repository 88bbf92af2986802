use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(input: &[u32], output: &mut [u32]) {
    for i in 0..input.len() {
        barrier();
        if input[i] == local_index() as u32 {
            break;
        }
    }
    output[global_id().x] = 1;
}

fn main() {}
