use kernel_core::prelude::*;
use fastrand::seed;

#[device]
fn reset(x: u64) {
    seed(x);
}

fn main() {}
