use kernel_core::prelude::*;

#[device]
mod sizes {
    pub trait Size {
        fn size(&self) -> u32;
    }

    impl<T: Copy> Size for T {
        fn size(&self) -> u32 {
            1
        }
    }

    pub struct Large;
}

use sizes::Size;

impl Size for sizes::Large {
    fn size(&self) -> u32 {
        2
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = sizes::Large.size();
}

fn main() {}
