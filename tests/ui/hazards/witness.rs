use kernel_core::prelude::*;

// The kernel compiler cannot see this trait. It reads `len` as that of slices, and so types the literal wrongly.
trait Narrow {
    fn len(&self) -> u8;
}

impl Narrow for [u32; 2] {
    fn len(&self) -> u8 {
        200
    }
}

#[kernel(workgroup_size = 1)]
fn run(pair: [u32; 2], output: &mut [u32]) {
    output[0] = (pair.len() + 100) as u32;
}

fn main() {}
