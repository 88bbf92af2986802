use kernel_core::prelude::*;

mod u32 {
    pub const MAX: u32 = 7;
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = u32::MAX;
}

fn main() {}
