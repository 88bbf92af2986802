use kernel_core::prelude::*;

#[device]
static mut COUNT: u32 = 0;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = unsafe { COUNT };
}

fn main() {}
