use kernel_core::prelude::*;

macro_rules! matches {
    ($value:expr, $pattern:pat) => {
        true
    };
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = u32::from(matches!(output[1], 7));
}

fn main() {}
