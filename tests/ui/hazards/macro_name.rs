use kernel_core::prelude::*;

#[device]
fn line(x: f32) -> f32 {
    2.0 * x + 1.0
}

fn main() {}
