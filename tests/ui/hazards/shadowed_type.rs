use kernel_core::prelude::*;

mod marked {
    #[kernel_core::device]
    pub struct Cell(pub u32);
}

use marked::*;

struct Cell(u8);

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = (!Cell(output[0] as _).0).into();
}

fn main() {}
