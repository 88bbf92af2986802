use kernel_core::prelude::*;

mod marked {
    #[kernel_core::device]
    pub struct Cell<T: Copy>(pub T, pub u32);
}

use marked::*;

// With this attribute the source gives no hint, so it takes the guard to find the item.
#[cfg_attr(any(), inline)]
struct Cell<T>(T, u8);

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = (!Cell(output[1], output[0] as _).1).into();
}

fn main() {}
