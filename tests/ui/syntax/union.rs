use kernel_core::prelude::*;

#[device]
pub union Bits {
    pub float: f32,
    pub word: u32,
}

fn main() {}
