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

trait Measure: Sized {
    fn area(self) -> u32 {
        0
    }
}

impl<T> Measure for T {}

#[device]
fn twice<S: shapes::Shape>(shape: S, scale: impl Fn(u32) -> u32) -> u32 {
    scale(shape.area())
}

fn main() {}
