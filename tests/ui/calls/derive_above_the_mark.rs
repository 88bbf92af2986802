use kernel_core::prelude::*;

#[derive(Default)]
#[device]
struct Count(u32);

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = Count::default().0;
}

fn main() {}
