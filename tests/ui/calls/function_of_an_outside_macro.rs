use kernel_core::prelude::*;

macro_rules! one {
    ($name:ident) => {
        pub fn $name() -> u32 {
            1
        }
    };
}

#[device]
mod numbers {
    one!(unit);
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = numbers::unit();
}

fn main() {}
