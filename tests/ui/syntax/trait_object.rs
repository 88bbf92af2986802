use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    let step: &dyn Fn(u32) -> u32 = &|x| x + 1;
    output[0] = step(1);
}

fn main() {}
