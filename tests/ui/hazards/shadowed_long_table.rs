use kernel_core::prelude::*;

#[device]
mod marked {
    pub const TABLE: [u32; 100] = [1; 100];
}

use marked::*;

// With this attribute the source gives no hint, so it takes the guard to find the item.
#[cfg_attr(any(), inline)]
const TABLE: [u32; 100] = {
    let mut table = [1; 100];
    table[99] = 2;
    table
};

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = TABLE[99];
}

fn main() {}
