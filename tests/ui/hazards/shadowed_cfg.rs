use kernel_core::prelude::*;

macro_rules! cfg {
    ($($condition:tt)*) => {
        true
    };
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = cfg!(any()) as u32;
}

fn main() {}
