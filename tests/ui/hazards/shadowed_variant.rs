use kernel_core::prelude::*;

#[allow(non_upper_case_globals)]
const None: Option<u32> = Some(1);

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = None.unwrap_or(output[1]);
}

fn main() {}
