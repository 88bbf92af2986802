use kernel_core::prelude::*;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    #[cfg(any())]
    let output = &mut output[1..];
    output[0] = 1;
}

fn main() {}
