use kernel_core::prelude::*;

use std::sync::atomic::Ordering::Acquire;

#[kernel(workgroup_size = 64)]
fn example(flag: &AtomicU32, output: &mut [u32]) {
    output[0] = flag.load(Acquire);
}

fn main() {}
