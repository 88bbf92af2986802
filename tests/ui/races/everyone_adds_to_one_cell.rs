use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(input: &[u32], output: &mut [u32]) {
    let total = shared::<u32>();
    *total += input[global_id().x];
    barrier();
    output[global_id().x] = *total;
}

fn main() {}
