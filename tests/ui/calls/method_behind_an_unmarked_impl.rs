use kernel_core::prelude::*;

#[device]
mod cells {
    pub trait Small {}

    pub struct Cell<T>(pub T);

    impl<T: Small> Cell<T> {
        pub fn size(&self) -> u32 {
            1
        }
    }
}

impl cells::Small for u32 {}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = cells::Cell(1u32).size();
}

fn main() {}
