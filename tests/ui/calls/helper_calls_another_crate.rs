use kernel_core::prelude::*;

#[device]
fn noisy(x: f32) -> f32 {
    x + fastrand::f32()
}

fn main() {}
