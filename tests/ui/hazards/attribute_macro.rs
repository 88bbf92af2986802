use kernel_core::prelude::*;

#[device]
#[test]
fn step() {}

fn main() {}
