use kernel_core::prelude::*;

#[allow(non_upper_case_globals)]
const limit: u32 = 3;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    macro_rules! is_limit {
        ($x:expr) => {
            matches!($x, limit)
        };
    }
    output[0] = is_limit!(output[0]) as u32;
}

fn main() {}
