use kernel_core::prelude::*;

#[device]
mod shapes {
    pub struct Square(pub u32);

    pub trait Shape {
        fn area(&self) -> u32;
    }

    impl Shape for Square {
        fn area(&self) -> u32 {
            self.0 * self.0
        }
    }
}

#[allow(unused_imports)]
use shapes::Shape;

trait Measure: Sized {
    fn area(self) -> u32 {
        0
    }
}

impl<T> Measure for T {}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    assert!(shapes::Square(output[0]).area() > 0);
}

fn main() {}
