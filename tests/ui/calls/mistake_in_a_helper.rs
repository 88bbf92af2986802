use kernel_core::prelude::*;

#[device]
fn boxed(x: u32) -> u32 {
    *Box::new(x)
}

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    output[0] = boxed(output[0]) + boxed(1);
}

fn main() {}
