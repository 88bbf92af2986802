use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(input: &[u32], output: &mut [u32]) {
    if local_index() == 0 {
        output[0] = workgroup_broadcast(input[0]);
    }
}

fn main() {}
