use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(flag: &std::sync::atomic::AtomicBool) {
    flag.store(true, Relaxed);
}

fn main() {}
