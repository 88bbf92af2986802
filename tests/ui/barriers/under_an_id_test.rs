use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    if local_index() < 32 {
        output[local_index()] = 1;
        barrier();
    }
}

fn main() {}
