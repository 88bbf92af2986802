use kernel_core::prelude::*;

mod marked {
    #[kernel_core::device]
    pub type Word = u32;
}

use marked::*;

type Word = u8;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = output[1] as Word as u32;
}

fn main() {}
