use kernel_core::prelude::*;

#[device]
fn black_box(x: u32) -> u32 {
    x + 1
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    use core::hint::*;
    output[0] = black_box(1);
}

fn main() {}
