use kernel_core::prelude::*;

#[kernel(workgroup_size = 64)]
fn example(next: &AtomicU32, jobs: u32) {
    while next.fetch_add(1, Relaxed) < jobs {
        barrier();
    }
}

fn main() {}
