use kernel_core::prelude::*;

macro_rules! add_one {
    ($x:ident) => {
        #[device]
        fn add_one($x: u32) -> u32 {
            let x = 1;
            $x + x
        }
    };
}

add_one!(x);

fn main() {}
