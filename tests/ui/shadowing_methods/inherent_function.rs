use kernel_core::prelude::*;

#[device]
#[derive(Default)]
struct Gain<T: Copy>(T);

impl Gain<u32> {
    fn default() -> Self {
        Self(1)
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = Gain::<u32>::default().0;
}

fn main() {}
