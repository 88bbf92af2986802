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

    pub fn square(side: u32) -> Square {
        Square(side)
    }
}

use shapes::{Shape, square};

impl shapes::Square {
    fn area(&self) -> u32 {
        0
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = square(3).area();
}

fn main() {}
