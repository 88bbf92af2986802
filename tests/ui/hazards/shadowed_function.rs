use kernel_core::prelude::*;

mod marked {
    #[kernel_core::device]
    pub fn step(x: u32) -> u32 {
        x + 1
    }
}

use marked::*;

fn step(x: u32) -> u32 {
    x + 2
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = step(1);
}

fn main() {}
