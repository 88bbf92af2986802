use kernel_core::prelude::*;

#[allow(non_upper_case_globals)]
const limit: u32 = 7;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = matches!(output[1], limit).into();
}

fn main() {}
