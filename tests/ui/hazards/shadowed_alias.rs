use kernel_core::prelude::*;

mod marked {
    #[kernel_core::device]
    pub type Word = u32;
}

use marked::*;

// With this attribute the source gives no hint, so it takes the guard to find the item.
#[cfg_attr(any(), inline)]
type Word = u8;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = output[1] as Word as u32;
}

fn main() {}
