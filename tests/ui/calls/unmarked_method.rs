use kernel_core::prelude::*;

#[device]
#[derive(Clone, Copy)]
pub struct Scale(u32);

impl Scale {
    fn apply(self, x: u32) -> u32 {
        self.0 * x
    }
}

#[kernel(workgroup_size = 64)]
fn example(scale: Scale, output: &mut [u32]) {
    output[0] = scale.apply(output[0]);
}

fn main() {}
