use kernel_core::prelude::*;

mod marked {
    #[kernel_core::device]
    pub struct Cell(pub u32);
}

use marked::*;

// With this attribute the source gives no hint, so it takes the guard to find the item.
#[cfg_attr(any(), inline)]
struct Cell(u8);

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = (!Cell(output[0] as _).0).into();
}

fn main() {}
