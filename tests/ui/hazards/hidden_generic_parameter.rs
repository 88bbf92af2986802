use kernel_core::prelude::*;

#[device]
fn width<const N: u32>() -> u32 {
    const N: u32 = 4;
    N
}

fn main() {}
