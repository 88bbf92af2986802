use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(flags: &mut [bool]) {
    flags[global_id().x] = true;
}

fn main() {}
