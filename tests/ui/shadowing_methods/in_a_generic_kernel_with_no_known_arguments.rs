use kernel_core::prelude::*;

#[device]
mod cells {
    pub trait Weight {
        fn weight(&self) -> u32 {
            1
        }
    }

    pub trait Content: Default {}

    pub struct Cell<T: Content>(pub T);

    impl<T: Content> Weight for Cell<T> {}
}

#[kernel(workgroup_size = 1)]
fn run<T: cells::Content>(output: &mut [u32]) {
    use cells::Weight;
    output[0] = cells::Cell(T::default()).weight();
}

#[device]
mod contents {
    #[derive(Default)]
    pub struct Air;

    impl super::cells::Content for Air {}
}

instantiate!(run::<contents::Air>);

fn main() {}
