use kernel_core::prelude::*;

use std::sync::atomic::Ordering;

#[kernel(workgroup_size = 64)]
fn example(count: &AtomicU32) {
    count.fetch_add(1, Ordering::SeqCst);
}

fn main() {}
