use kernel_core::prelude::*;

#[allow(non_upper_case_globals)]
const limit: u32 = 3;

#[kernel(workgroup_size = match 4 { limit => 1usize, _ => 2 })]
fn run() {}

fn main() {}
