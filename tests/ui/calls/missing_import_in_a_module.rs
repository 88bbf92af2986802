use kernel_core::prelude::*;

#[device]
mod shapes {
    pub struct Square(pub u32);
}

#[device]
mod scene {
    #[allow(unused_imports)]
    use super::*;

    pub fn side(square: Square) -> u32 {
        square.0
    }
}

fn main() {}
