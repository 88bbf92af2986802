//! Device code sees what is imported around it, and globs hide nothing that they do not have.
#![allow(clippy::wildcard_imports)]

use crate::assert_writes;
use kernel_core::prelude::*;
use numbers::Twice;
use std::fmt::Write as _;

#[device]
mod numbers {
    pub trait Twice {
        fn twice(self) -> u32;
    }

    impl Twice for u32 {
        fn twice(self) -> u32 {
            self * 2
        }
    }

    pub trait Plus<T> {
        fn plus(self, other: T) -> u32;
    }

    impl Plus<u8> for u32 {
        fn plus(self, other: u8) -> u32 {
            self + Self::from(other)
        }
    }
}

mod host {
    pub trait Describe {
        fn describe(&self) -> usize {
            7
        }
    }

    impl Describe for u32 {}
}

#[device]
mod user {
    use super::host::Describe;
    use super::numbers::{Plus as _, Twice};
    use std::ops::Not;

    pub struct Counter(pub u32);

    impl Counter {
        pub fn next(&self) -> u32 {
            self.0.twice().plus(1u8).not().not()
        }

        pub fn only_for_the_host(&self) -> usize {
            self.0.describe()
        }
    }
}

#[device]
fn four_times(x: u32) -> u32 {
    x.twice().twice()
}

#[test]
fn traits_imported_by_a_device_module_and_by_the_file() {
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        output[0] = user::Counter(x).next();
    }
    #[kernel(workgroup_size = 1)]
    fn alone(x: u32, output: &mut [u32]) {
        output[0] = x.twice();
    }
    #[kernel(workgroup_size = 1)]
    fn through_a_function(x: u32, output: &mut [u32]) {
        output[0] = four_times(x);
    }
    assert_writes(&[7], |output| run(3, output));
    assert_writes(&[6], |output| alone(3, output));
    assert_writes(&[12], |output| through_a_function(3, output));
    let mut text = String::new();
    write!(text, "{}", user::Counter(0).only_for_the_host()).unwrap();
    assert_eq!(text, "7");
}

mod inner {
    use super::*;
    use kernel_workspace::upstream::Unmarked;

    #[test]
    fn a_trait_imported_by_the_module_around_and_one_that_is_unmarked() {
        #[device]
        fn helper(x: u32) -> u32 {
            x.twice()
        }
        #[kernel(workgroup_size = 1, instances(<2>))]
        fn run<const N: u32>(output: &mut [u32]) {
            output[0] = N.twice() + helper(10);
        }
        assert_writes(&[24], |output| run::<2>(output));
        assert_eq!(1.on_the_host(), 1);
    }
}

mod cases {
    use kernel_core::prelude::*;
    use std::f32;

    #[device]
    #[allow(clippy::legacy_numeric_constants, clippy::cast_possible_truncation, clippy::cast_sign_loss)]
    pub fn members_of_a_primitive_beside_its_standard_module(x: u32) -> u32 {
        let is_special = f32::NAN.is_nan() && f32::MAX > f32::consts::PI && f32::from_bits(x) < f32::EPSILON;
        let class = match x {
            u32::MIN => 0,
            1..=u32::MAX => 1,
        };
        [u8::MAX].map(u32::from)[0] + u32::from(is_special) + class + f32::floor(2.5) as u32
    }

    #[device]
    #[allow(clippy::items_after_statements)]
    pub fn globs_that_hide_nothing(x: u32) -> u32 {
        use core::mem::swap;
        const STEP: u32 = 2;
        fn tripled(x: u32) -> u32 {
            x * 3
        }
        let (mut low, mut high) = (x, 10);
        {
            use core::cmp::*;
            use core::f32::consts::*;
            swap(&mut low, &mut high);
            let order = if low.cmp(&high) == Ordering::Greater && PI > 3.0 { Some(STEP) } else { None };
            max(tripled(high), low) + order.unwrap_or(0) + super::four_times(x)
        }
    }

    #[device]
    pub mod lengths {
        pub struct Row(
            pub  [u32; Self::LEN
                + match 2 {
                    0 => 0,
                    other => other,
                }],
        );

        impl Row {
            const LEN: usize = 1;

            pub fn spare() -> [u32; match Self::LEN {
                0 => 0,
                len => len + 1,
            }] {
                [5; _]
            }
        }
    }

    #[device]
    pub fn variables_in_the_patterns_of_a_length(x: u32) -> u32 {
        lengths::Row([x; _]).0.iter().chain(&lengths::Row::spare()).sum::<u32>()
    }
}

mod standard {
    pub use core::cmp::min;
}

#[test]
fn a_standard_function_that_comes_by_way_of_another_module() {
    use standard::*;
    #[kernel(workgroup_size = 1)]
    fn run(x: u32, output: &mut [u32]) {
        output[0] = min(x, 2);
    }
    assert_writes(&[2], |output| run(3, output));
}

agree_on! {
    members_of_a_primitive_beside_its_standard_module => 259,
    globs_that_hide_nothing => 24,
    variables_in_the_patterns_of_a_length => 19,
}
