use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    if global_id().x >= output.len() {
        return;
    }
    barrier();
    output[global_id().x] = 1;
    barrier();
}

fn main() {}
