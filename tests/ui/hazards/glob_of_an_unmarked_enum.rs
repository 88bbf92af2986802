use kernel_core::prelude::*;

enum Level {
    LOW = 1,
}

#[device]
const LOW: u8 = 0;

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    use Level::*;
    output[0] = LOW as u32;
}

fn main() {}
