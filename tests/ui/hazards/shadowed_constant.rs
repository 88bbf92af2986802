use kernel_core::prelude::*;

mod marked {
    #[kernel_core::device]
    pub const STEP: u32 = 1;
}

use marked::*;

const STEP: u32 = 2;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = STEP;
}

fn main() {}
