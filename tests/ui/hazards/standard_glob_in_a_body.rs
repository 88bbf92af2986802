use kernel_core::prelude::*;

#[device]
fn align_of_val(x: &usize) -> usize {
    x + 1
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    use core::mem::*;
    output[0] = align_of_val(&1usize) as u32;
}

fn main() {}
