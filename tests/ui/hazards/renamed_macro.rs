use kernel_core::prelude::*;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    use core::assert_ne as assert_eq;
    assert_eq!(output[0], 1);
}

fn main() {}
