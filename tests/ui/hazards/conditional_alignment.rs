use kernel_core::prelude::*;

#[device]
mod cells {
    #[repr(C)]
    #[cfg_attr(all(), repr(align(8)))]
    pub struct Cell(pub u32);
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = size_of::<cells::Cell>() as u32;
}

fn main() {}
