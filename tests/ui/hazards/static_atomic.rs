use kernel_core::prelude::*;

#[device]
static COUNT: AtomicU32 = AtomicU32::new(0);

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = COUNT.load(Relaxed);
}

fn main() {}
