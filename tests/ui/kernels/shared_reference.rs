use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    let cell = shared::<&u32>();
    output[0] = **cell;
}

fn main() {}
