use kernel_core::prelude::*;

#[device]
mod marked {
    pub trait Unit {}

    pub struct Scale<T: Unit>(pub T);

    impl<T: Unit> Scale<T> {
        pub const FACTOR: u32 = 1;
    }

    impl Unit for u8 {}
}

use marked::*;

// With this attribute the source gives no hint, so it takes the guard to find the item.
#[cfg_attr(any(), inline)]
struct Scale<T: Unit>(T);

impl<T: Unit> Scale<T> {
    const FACTOR: u32 = 2;
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = Scale::<u8>::FACTOR;
}

fn main() {}
