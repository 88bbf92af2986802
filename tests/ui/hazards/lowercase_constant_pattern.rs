use kernel_core::prelude::*;

#[allow(non_upper_case_globals)]
const limit: u32 = 3;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = match output[0] {
        limit => 1,
        _ => 2,
    };
}

fn main() {}
