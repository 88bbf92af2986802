use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(output: &mut [u32]) {
    output[0] = 1;
    std::sync::atomic::fence(std::sync::atomic::Ordering::Release);
}

fn main() {}
