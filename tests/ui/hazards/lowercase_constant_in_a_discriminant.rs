use kernel_core::prelude::*;

#[allow(non_upper_case_globals)]
const limit: u32 = 3;

#[device]
enum Level {
    Low = match 4 { limit => 1, _ => 2 },
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = Level::Low as u32;
}

fn main() {}
