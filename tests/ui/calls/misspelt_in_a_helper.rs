use kernel_core::prelude::*;

#[device]
fn twice(value: u32) -> u32 {
    value.wrapping_add(valeu)
}

#[kernel(workgroup_size = 1)]
fn example(output: &mut [u32]) {
    output[0] = twice(output[0]);
}

fn main() {}
