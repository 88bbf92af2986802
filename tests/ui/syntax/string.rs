use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    let name = String::new();
    output[0] = name.len() as u32;
}

fn main() {}
