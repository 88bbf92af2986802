use kernel_core::prelude::*;

#[allow(non_upper_case_globals)]
const limit: u32 = 3;

#[device]
fn row() -> [u32; match 4 { limit => 1, _ => 2 }] {
    [0; _]
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = row().len() as u32;
}

fn main() {}
