use kernel_core::prelude::*;

macro_rules! twice {
    ($x:expr) => {
        2 * $x
    };
}

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    output[0] = twice!(output[0]);
}

fn main() {}
