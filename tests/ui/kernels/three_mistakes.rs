use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    let values = vec![1u32, 2];
    output[0] = values[0];
    output[1] = c"a".count_bytes() as u32;
    eprintln!("done");
}

fn main() {}
