use kernel_core::prelude::*;

trait Halve {
    fn abs_diff(self, other: u8) -> u32;
}

impl Halve for bool {
    fn abs_diff(self, other: u8) -> u32 {
        other.into()
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = true.abs_diff(3);
}

fn main() {}
