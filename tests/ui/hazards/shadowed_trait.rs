use kernel_core::prelude::*;

#[device]
mod marked {
    pub trait Limit {
        const LIMIT: u32 = 1;
    }

    impl Limit for u32 {}
}

use marked::*;

// With this attribute the source gives no hint, so it takes the guard to find the item.
#[cfg_attr(any(), inline)]
trait Limit {
    const LIMIT: u32 = 2;
}

impl Limit for u32 {}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = <u32 as Limit>::LIMIT;
}

fn main() {}
