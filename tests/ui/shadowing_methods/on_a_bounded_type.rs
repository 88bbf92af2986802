use kernel_core::prelude::*;

#[device]
mod cells {
    pub trait Weight {
        fn weight(&self) -> u32 {
            1
        }
    }

    pub struct Cell<T: Copy, const IS_WIDE: bool>(pub T);

    impl<T: Copy, const IS_WIDE: bool> Weight for Cell<T, IS_WIDE> {}

    pub fn weigh<T: Copy + core::ops::Neg>(value: T) -> u32 {
        Cell::<T, true>(value).weight()
    }
}

impl<T: Copy + core::ops::Neg> cells::Cell<T, true> {
    fn weight(&self) -> u32 {
        2
    }
}

fn main() {}
