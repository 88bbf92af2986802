use kernel_core::prelude::*;

#[device]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    output[0] = factorial(output[0]);
}

fn main() {}
