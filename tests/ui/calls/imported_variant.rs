use kernel_core::prelude::*;

#[device]
enum Choice {
    A,
    B(u32),
}

use Choice::A;

#[kernel(workgroup_size = 1)]
fn example(choice: Choice, output: &mut [u32]) {
    output[0] = match choice {
        A => 0,
        Choice::B(value) => value,
    };
}

fn main() {}
