use kernel_core::prelude::*;

mod host {
    pub fn plain(x: u32) -> u32 {
        x
    }
}

#[device]
mod mixed {
    pub fn helper(x: u32) -> u32 {
        crate::host::plain(x)
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = mixed::helper(1);
}

fn main() {}
