use kernel_core::prelude::*;

fn max(a: u32, _: u32) -> u32 {
    a
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = max(1, 2);
}

fn main() {}
