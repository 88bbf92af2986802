use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(input: &[u32], output: &mut [u32]) {
    let doubled: Vec<u32> = input.iter().map(|x| 2 * x).collect();
    output[0] = doubled[0];
}

fn main() {}
