use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    println!("{:1$}", output[0], local_index());
}

fn main() {}
