use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [f32]) {
    let scale = 0.1;
    output[0] *= scale as f32;
}

fn main() {}
