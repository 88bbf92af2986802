use kernel_core::prelude::*;

mod outer {
    pub mod inner {
        #[kernel_core::device]
        pub fn one() -> u32 {
            1
        }
    }
}

use outer::*;

#[device]
fn two() -> u32 {
    crate::inner::one() + 1
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = two();
}

fn main() {}
