use kernel_core::prelude::*;

#[device]
static LIMIT: u32 = 9;

fn main() {}
