use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(input: &[u32]) {
    println!("{input:?}");
}

fn main() {}
