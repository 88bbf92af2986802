use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(rows: &[&[u32]], output: &mut [u32]) {
    output[0] = rows[0][0];
}

fn main() {}
