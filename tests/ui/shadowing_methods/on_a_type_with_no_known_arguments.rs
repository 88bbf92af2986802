use kernel_core::prelude::*;

#[device]
mod cells {
    pub trait Weight {
        fn weight(&self) -> u32 {
            1
        }
    }

    pub trait Content {}

    pub struct Cell<T: Content>(pub T);

    impl<T: Content> Weight for Cell<T> {}

    pub fn weigh<T: Content>(value: T) -> u32 {
        Cell(value).weight()
    }
}

#[device]
mod contents {
    pub struct Air;

    impl super::cells::Content for Air {}
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = cells::weigh(contents::Air);
}

fn main() {}
