use kernel_core::prelude::*;

#[device]
mod marked {
    pub type Row<T> = [T; 2];
}

use marked::*;

// With this attribute the source gives no hint, so it takes the guard to find the item.
#[cfg_attr(any(), inline)]
type Row<T> = [T; 3];

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = size_of::<Row<u32>>() as u32;
}

fn main() {}
