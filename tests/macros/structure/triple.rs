use kernel_core::prelude::*;

#[device]
pub fn triple(x: u32) -> u32 {
    x * 3
}

#[device]
pub fn unit() -> u32 {
    1
}
