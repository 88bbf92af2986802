use kernel_core::prelude::*;

#[device]
mod cells {
    pub struct Cell<T>(pub T);

    pub trait Weight {
        fn weight(&self) -> u32 {
            1
        }
    }

    impl<T> Weight for Cell<T> {}

    pub trait Whole {}

    impl Whole for u32 {}

    impl Cell<f32> {
        pub fn weight(&self) -> u32 {
            2
        }
    }

    impl Cell<f64> {
        pub fn weight(&self) -> u32 {
            4
        }
    }

    pub fn weigh<T: Whole>(value: T) -> u32 {
        Cell(value).weight()
    }
}

impl<T: cells::Whole> cells::Cell<T> {
    fn weight(&self) -> u32 {
        3
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = cells::weigh(1u32);
}

fn main() {}
