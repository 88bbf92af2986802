use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    let values = vec![1, 2, 3];
    output[0] = values[0] + values[1];
}

fn main() {}
