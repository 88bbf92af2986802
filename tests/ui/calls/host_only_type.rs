use kernel_core::prelude::*;

#[device]
mod mixed {
    pub struct Guard(pub u32);

    impl Drop for Guard {
        fn drop(&mut self) {}
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = mixed::Guard(1).0;
}

fn main() {}
