use kernel_core::prelude::*;

mod marked {
    #[kernel_core::device]
    pub const STEP: u32 = 1;
}

use marked::*;

// With this attribute the source gives no hint, so it takes the guard to find the item.
#[cfg_attr(any(), inline)]
const STEP: u32 = 2;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = STEP;
}

fn main() {}
