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

    pub trait Unit {
        fn unit_area() -> u32 {
            Square(1).area()
        }
    }
}

impl shapes::Square {
    fn area(&self) -> u32 {
        0
    }
}

fn main() {}
