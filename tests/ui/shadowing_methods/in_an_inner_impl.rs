use kernel_core::prelude::*;

#[device]
mod shapes {
    pub trait Area {
        fn area(&self) -> u32 {
            1
        }
    }

    pub struct Dot;

    impl Area for Dot {}

    pub fn measure() -> u32 {
        struct Ruler;
        impl Ruler {
            fn measure(dot: Dot) -> u32 {
                dot.area()
            }
        }
        Ruler::measure(Dot)
    }
}

impl shapes::Dot {
    fn area(&self) -> u32 {
        0
    }
}

fn main() {}
