use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    output[0] = 'a' as u32;
}

fn main() {}
