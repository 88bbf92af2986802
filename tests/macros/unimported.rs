//! A marked trait that is not in scope takes no part in a lookup.

use kernel_core::prelude::*;

#[device]
mod numbers {
    pub trait Inverse {
        fn inverse(self) -> u32;
    }

    pub trait Cast {
        fn from(x: u32) -> Self;
    }

    #[derive(Clone, Copy)]
    pub struct Number(pub u32);

    impl Number {
        #[allow(clippy::trivially_copy_pass_by_ref)]
        pub fn inverse(&self) -> u32 {
            10 - self.0
        }
    }

    impl Inverse for Number {
        fn inverse(self) -> u32 {
            100 - self.0
        }
    }

    impl From<u32> for Number {
        fn from(x: u32) -> Self {
            Self(x)
        }
    }

    impl Cast for Number {
        fn from(x: u32) -> Self {
            Self(x + 1)
        }
    }
}

#[device]
fn without_the_traits(x: u32) -> u32 {
    numbers::Number::from(x).inverse()
}

mod importing {
    use super::numbers::{Inverse, Number};

    #[kernel_core::device]
    pub fn with_the_trait(x: u32) -> u32 {
        Number(x).inverse()
    }
}

#[test]
fn each_place_finds_what_is_in_its_scope() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        output[0] = numbers::Number::from(x).inverse();
        output[1] = without_the_traits(x);
        output[2] = importing::with_the_trait(x);
    }
    assert_eq!(<numbers::Number as numbers::Cast>::from(3).0, 4);
    assert_eq!((without_the_traits(3), importing::with_the_trait(3)), (7, 97));
    crate::assert_writes(&[7, 7, 97], |output| run(3, output));
}
