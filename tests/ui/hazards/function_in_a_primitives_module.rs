use kernel_core::prelude::*;

mod u32 {
    pub fn from(x: u8) -> u32 {
        x as u32 + 1
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = u32::from(1u8);
}

fn main() {}
