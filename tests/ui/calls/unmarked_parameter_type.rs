use kernel_core::prelude::*;

struct Shape {
    rows: u32,
}

#[kernel(workgroup_size = 1)]
fn example(shape: Shape, output: &mut [u32]) {
    output[0] = shape.rows;
}

fn main() {}
