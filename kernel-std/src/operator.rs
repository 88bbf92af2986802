//! The operators that scans and reductions combine elements with.

use kernel_core::prelude::*;

pub use operators::{Max, Min, Operator, Sum};

#[device]
mod operators {
    use super::*;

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
            let mut scanned = value;
            for step in 0..subgroup::size().ilog2() {
                let earlier = subgroup::shuffle_up(scanned, 1 << step);
                if subgroup::lane() >= 1 << step {
                    scanned = self.combine(earlier, scanned);
                }
            }
            scanned
        }
    }

    /// Addition of `u32`, `i32` or `f32`. Integers wrap.
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Sum;

    /// The lesser of two `u32`, `i32` or `f32`. NaN is passed over, as by [`f32::min`].
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Min;

    /// The greater of two `u32`, `i32` or `f32`. NaN is passed over, as by [`f32::max`].
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Max;

    /// What the built-in operators work on.
    pub trait Primitive: subgroup::Number {
        const ZERO: Self;
        const LEAST: Self;
        const GREATEST: Self;
        fn plus(self, other: Self) -> Self;
        fn lesser(self, other: Self) -> Self;
        fn greater(self, other: Self) -> Self;
    }

    impl<T: Primitive> Operator<T> for Sum {
        fn identity(self) -> T {
            T::ZERO
        }

        fn combine(self, earlier: T, later: T) -> T {
            earlier.plus(later)
        }

        fn scan_subgroup(self, value: T) -> T {
            subgroup::inclusive_add(value)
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

    impl Primitive for u32 {
        const ZERO: Self = 0;
        const LEAST: Self = u32::MIN;
        const GREATEST: Self = u32::MAX;
        fn plus(self, other: Self) -> Self {
            self.wrapping_add(other)
        }
        fn lesser(self, other: Self) -> Self {
            self.min(other)
        }
        fn greater(self, other: Self) -> Self {
            self.max(other)
        }
    }

    impl Primitive for i32 {
        const ZERO: Self = 0;
        const LEAST: Self = i32::MIN;
        const GREATEST: Self = i32::MAX;
        fn plus(self, other: Self) -> Self {
            self.wrapping_add(other)
        }
        fn lesser(self, other: Self) -> Self {
            self.min(other)
        }
        fn greater(self, other: Self) -> Self {
            self.max(other)
        }
    }

    impl Primitive for f32 {
        const ZERO: Self = 0.0;
        const LEAST: Self = f32::NEG_INFINITY;
        const GREATEST: Self = f32::INFINITY;
        fn plus(self, other: Self) -> Self {
            self + other
        }
        fn lesser(self, other: Self) -> Self {
            self.min(other)
        }
        fn greater(self, other: Self) -> Self {
            self.max(other)
        }
    }
}
