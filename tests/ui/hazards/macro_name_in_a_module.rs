use kernel_core::prelude::*;

#[device]
mod steps {
    pub fn line(x: u32) -> u32 {
        x
    }

    pub fn next(x: u32) -> u32 {
        x + 1
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = steps::next(1);
}

fn main() {}
