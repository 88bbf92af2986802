use kernel_core::prelude::*;

#[device]
#[allow(non_upper_case_globals)]
const Zero: u8 = 0;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = Zero as u32;
    {
        use core::num::FpCategory::*;
        output[1] = Zero as u32;
    }
}

fn main() {}
