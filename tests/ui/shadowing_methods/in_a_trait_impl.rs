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

    impl From<&Square> for u32 {
        fn from(square: &Square) -> Self {
            square.area()
        }
    }
}

impl shapes::Square {
    fn area(&self) -> u32 {
        0
    }
}

fn main() {}
