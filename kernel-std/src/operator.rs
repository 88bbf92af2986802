//! The operators that scans and reductions combine elements with.

use kernel_core::prelude::*;

pub use operators::{Max, Min, Operator, Sum};
pub(crate) use operators::{Primitive, scan_by_shuffles};

#[device]
mod operators {
    use super::*;
    use core::ops::Add;

    /// An associative way to combine two `T`. It need not commute.
    ///
    /// It is passed by value, so it may carry settings, such as a modulus. Implement it in a `#[device] mod`.
    pub trait Operator<T: Copy>: Copy {
        /// The value that leaves any other as it is, on either side.
        fn identity(self) -> T;

        /// Combines `earlier` with what comes after it.
        fn combine(self, earlier: T, later: T) -> T;

        /// The inclusive scan across a subgroup. Override it where the hardware has an instruction for it.
        fn scan_subgroup(self, value: T) -> T {
            scan_by_shuffles(value, |earlier, later| self.combine(earlier, later))
        }
    }

    /// Hillis and Steele's inclusive scan across a subgroup.
    pub fn scan_by_shuffles<T: Copy>(value: T, combine: impl Fn(T, T) -> T) -> T {
        let mut scanned = value;
        for step in 0..subgroup::size().ilog2() {
            let earlier = subgroup::shuffle_up(scanned, 1 << step);
            if subgroup::lane() >= 1 << step {
                scanned = combine(earlier, scanned);
            }
        }
        scanned
    }

    /// Addition of any [`Number`](crate::Number). Integers wrap.
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Sum;

    /// The lesser of two of any [`Number`](crate::Number). NaN is passed over, as by [`f32::min`].
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Min;

    /// The greater of two of any [`Number`](crate::Number). NaN is passed over, as by [`f32::max`].
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Max;

    /// What the built-in operators work on.
    pub trait Primitive: Copy {
        const ZERO: Self;
        const LEAST: Self;
        const GREATEST: Self;
        fn plus(self, other: Self) -> Self;
        fn lesser(self, other: Self) -> Self;
        fn greater(self, other: Self) -> Self;
        /// The sum over the lanes up to and including this one.
        fn running_sum(self) -> Self;
    }

    impl<T: Primitive> Operator<T> for Sum {
        fn identity(self) -> T {
            T::ZERO
        }

        fn combine(self, earlier: T, later: T) -> T {
            earlier.plus(later)
        }

        fn scan_subgroup(self, value: T) -> T {
            value.running_sum()
        }
    }

    impl<T: Primitive> Operator<T> for Min {
        fn identity(self) -> T {
            T::GREATEST
        }

        fn combine(self, earlier: T, later: T) -> T {
            earlier.lesser(later)
        }
    }

    impl<T: Primitive> Operator<T> for Max {
        fn identity(self) -> T {
            T::LEAST
        }

        fn combine(self, earlier: T, later: T) -> T {
            earlier.greater(later)
        }
    }

    macro_rules! primitives {
        ($($number:ident, $zero:expr, $least:ident, $greatest:ident, $plus:ident, $scan:ident;)*) => {$(
            impl Primitive for $number {
                const ZERO: Self = $zero;
                const LEAST: Self = <$number>::$least;
                const GREATEST: Self = <$number>::$greatest;
                fn plus(self, other: Self) -> Self {
                    self.$plus(other)
                }
                fn lesser(self, other: Self) -> Self {
                    self.min(other)
                }
                fn greater(self, other: Self) -> Self {
                    self.max(other)
                }
                fn running_sum(self) -> Self {
                    $scan(self)
                }
            }
        )*};
    }

    primitives! {
        u8, 0, MIN, MAX, wrapping_add, by_shuffles;
        i8, 0, MIN, MAX, wrapping_add, by_shuffles;
        u16, 0, MIN, MAX, wrapping_add, by_shuffles;
        i16, 0, MIN, MAX, wrapping_add, by_shuffles;
        u32, 0, MIN, MAX, wrapping_add, by_hardware;
        i32, 0, MIN, MAX, wrapping_add, by_hardware;
        u64, 0, MIN, MAX, wrapping_add, by_shuffles;
        i64, 0, MIN, MAX, wrapping_add, by_shuffles;
        f16, f16::ZERO, NEG_INFINITY, INFINITY, add, by_shuffles;
        bf16, bf16::ZERO, NEG_INFINITY, INFINITY, add, by_shuffles;
        f32, 0.0, NEG_INFINITY, INFINITY, add, by_hardware;
        f64, 0.0, NEG_INFINITY, INFINITY, add, by_shuffles;
    }

    fn by_hardware<T: subgroup::Number>(value: T) -> T {
        subgroup::inclusive_add(value)
    }

    fn by_shuffles<T: Primitive>(value: T) -> T {
        scan_by_shuffles(value, |earlier: T, later: T| earlier.plus(later))
    }
}
