use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    let first = &raw mut output[0];
    unsafe { *first = 1 };
}

fn main() {}
