use kernel_core::prelude::*;

macro_rules! zero {
    ($name:ident) => {
        fn $name() -> usize {
            0
        }
    };
}

zero!(local_index);

#[kernel(workgroup_size = 4)]
fn run(output: &mut [u32]) {
    output[local_index()] = 1;
}

fn main() {}
