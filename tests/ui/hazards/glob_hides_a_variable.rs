use kernel_core::prelude::*;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    let align_of_val = |x: &usize| x + 1;
    output[0] = align_of_val(&1usize) as u32;
    {
        use core::mem::*;
        output[1] = align_of_val(&1usize) as u32;
    }
}

fn main() {}
