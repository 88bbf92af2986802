use kernel_core::prelude::*;

#[device]
fn is_even(x: u32) -> bool {
    x == 0 || is_odd(x - 1)
}

#[device]
fn is_odd(x: u32) -> bool {
    x != 0 && is_even(x - 1)
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = is_even(output[0]) as u32;
}

fn main() {}
