use kernel_core::prelude::*;

#[kernel]
fn example(output: &mut [u32]) {
    output[global_id().x] = 1;
}

fn main() {}
