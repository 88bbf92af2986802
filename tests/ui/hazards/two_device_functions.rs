use kernel_core::prelude::*;

mod first {
    #[kernel_core::device]
    pub fn step() -> u32 {
        1
    }
}

use first::*;

#[device]
fn step() -> u32 {
    2
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = step();
}

fn main() {}
