use kernel_core::prelude::*;

fn outer() {
    #[device]
    struct Scale(u32);

    #[device]
    impl Scale {}
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = 1;
}

fn main() {}
