use kernel_core::prelude::*;

#[device]
mod scene {
    pub fn draw(x: u32) -> u32 {
        shpaes::scale(x)
    }
}

fn main() {}
