use kernel_core::prelude::*;

#[device]
mod shapes {
    pub struct Square(pub u32);

    pub trait Shape {
        fn area(&self) -> u32 {
            super::report::UNIT
        }
    }

    impl Shape for Square {}
}

#[device]
mod report {
    #[allow(unused_imports)]
    use super::shapes::{Shape, Square};

    pub const UNIT: u32 = 1;

    pub fn total() -> u32 {
        Square(1).area()
    }
}

impl shapes::Square {
    fn area(&self) -> u32 {
        2
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = report::total();
}

fn main() {}
