use kernel_core::prelude::*;

fn tripled(x: u32) -> u32 {
    x * 3
}

#[kernel(workgroup_size = 1)]
fn example(output: &mut [u32]) {
    output.copy_from_slice(&[1, 2].map(tripled));
}

fn main() {}
