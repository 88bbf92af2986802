use kernel_core::prelude::*;

#[device]
#[derive(Clone, Copy)]
pub struct Pair {
    pub small: [u8; 4],
    pub large: u32,
}

unsafe impl Zeroable for Pair {}
unsafe impl Pod for Pair {}

fn main() {}
