use kernel_core::prelude::*;

// rustc looks at the array before it looks at the slice.
trait Padded {
    fn len(&self) -> usize {
        4
    }
}

impl Padded for [u32; 3] {}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = [output[0]; 3].len() as u32;
}

fn main() {}
