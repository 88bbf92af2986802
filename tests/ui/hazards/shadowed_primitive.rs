use kernel_core::prelude::*;

#[allow(non_camel_case_types)]
type u8 = u16;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = u32::from(output[1] as u8);
}

fn main() {}
