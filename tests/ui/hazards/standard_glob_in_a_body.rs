use kernel_core::prelude::*;

#[device]
fn select_unpredictable(_: bool, x: u32, _: u32) -> u32 {
    x + 1
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    use core::hint::*;
    output[0] = select_unpredictable(true, 1u32, 2u32);
}

fn main() {}
