use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(input: &[u32]) -> u32 {
    input[0]
}

fn main() {}
