use kernel_core::prelude::*;

fn local_index() -> usize {
    0
}

#[kernel(workgroup_size = 4)]
fn run(output: &mut [u32]) {
    output[local_index()] = 1;
}

fn main() {}
