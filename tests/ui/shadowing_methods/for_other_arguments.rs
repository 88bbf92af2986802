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
}

impl cells::Cell<u32> {
    fn weight(&self) -> u32 {
        3
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    #[allow(unused_imports)]
    use cells::Weight;
    output[0] = cells::Cell(output[0]).weight();
}

fn main() {}
