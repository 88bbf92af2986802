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

trait Measure {
    fn area(&self) -> u32 {
        0
    }
}

impl Measure for shapes::Square {}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = shapes::Square(3).area();
}

fn main() {}
