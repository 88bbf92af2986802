use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
struct Example;

fn main() {}
