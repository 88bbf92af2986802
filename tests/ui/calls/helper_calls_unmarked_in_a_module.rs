use kernel_core::prelude::*;

mod host {
    pub fn plain(x: u32) -> u32 {
        x
    }
}

use host::plain;

#[device]
fn helper(x: u32) -> u32 {
    plain(x)
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = helper(1);
}

fn main() {}
