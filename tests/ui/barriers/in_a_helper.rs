use kernel_core::prelude::*;

#[device]
fn publish(output: &mut [u32]) {
    output[0] = 1;
    barrier();
}

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    if local_index() == 0 {
        publish(output);
    }
}

fn main() {}
