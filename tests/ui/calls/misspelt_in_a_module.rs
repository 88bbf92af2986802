use kernel_core::prelude::*;

#[device]
mod shapes {
    pub fn scale(x: u32) -> u32 {
        x * 2
    }
}

#[device]
mod scene {
    pub fn draw(x: u32) -> u32 {
        crate::shapes::scael(x)
    }
}

fn main() {}
