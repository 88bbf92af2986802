//! [`Sum`], [`Min`] and [`Max`] of any number type as one operator on [bits](crate::bits).

use crate::bits::Kind;
use crate::number::Number;
use crate::operator::{Max, Min, Sum};

pub use definitions::{Builtin, Operation};

#[kernel_core::device]
mod definitions {
    use crate::bits::{Bits, Kind};
    use crate::operator::{Operator, Primitive, scan_by_shuffles};
    use kernel_core::prelude::*;

    #[derive(Clone, Copy, PartialEq)]
    pub enum Operation {
        Sum,
        Min,
        Max,
    }

    /// An operation on numbers of one type, which it takes [widened](crate::bits::widen). Kernels specialise it.
    #[derive(Clone, Copy)]
    pub struct Builtin {
        pub operation: Operation,
        pub kind: Kind,
        /// The bits of the type, before it is widened.
        pub width: u32,
    }

    impl Builtin {
        fn apply<T: Primitive>(self, earlier: T, later: T) -> T {
            match self.operation {
                Operation::Sum => earlier.plus(later),
                Operation::Min => earlier.lesser(later),
                Operation::Max => earlier.greater(later),
            }
        }
    }

    impl<W: Bits> Operator<W> for Builtin {
        fn identity(self) -> W {
            let all = u64::MAX >> (64 - self.width);
            let infinity = if W::WIDTH == 32 { 0x7f80_0000 } else { 0x7ff0 << 48 };
            W::of(match (self.operation, self.kind) {
                (Operation::Sum, _) | (Operation::Max, Kind::Unsigned) => 0,
                (Operation::Min, Kind::Unsigned) => all,
                (Operation::Min, Kind::Signed) => all >> 1,
                (Operation::Max, Kind::Signed) => !(all >> 1),
                (Operation::Min, Kind::Float | Kind::Bf16) => infinity,
                (Operation::Max, Kind::Float | Kind::Bf16) => infinity | 1 << (W::WIDTH - 1),
            })
        }

        fn combine(self, earlier: W, later: W) -> W {
            let (a, b) = (earlier.value(), later.value());
            W::of(if W::WIDTH == 32 {
                let (a, b) = (a as u32, b as u32);
                let word = match self.kind {
                    Kind::Unsigned => self.apply(a, b),
                    Kind::Signed => self.apply(a as i32, b as i32) as u32,
                    Kind::Float | Kind::Bf16 => self.apply(f32::from_bits(a), f32::from_bits(b)).to_bits(),
                };
                word as u64
            } else {
                match self.kind {
                    Kind::Unsigned => self.apply(a, b),
                    Kind::Signed => self.apply(a as i64, b as i64) as u64,
                    Kind::Float | Kind::Bf16 => self.apply(f64::from_bits(a), f64::from_bits(b)).to_bits(),
                }
            })
        }

        fn scan_subgroup(self, value: W) -> W {
            let word = value.value() as u32;
            if W::WIDTH != 32 || self.operation != Operation::Sum {
                scan_by_shuffles(value, |earlier, later| self.combine(earlier, later))
            } else if matches!(self.kind, Kind::Float | Kind::Bf16) {
                W::of(subgroup::inclusive_add(f32::from_bits(word)).to_bits() as u64)
            } else {
                W::of(subgroup::inclusive_add(word) as u64)
            }
        }
    }
}

/// One of the built-in operators.
pub(crate) trait IsBuiltin {
    const OPERATION: Operation;
}

impl IsBuiltin for Sum {
    const OPERATION: Operation = Operation::Sum;
}

impl IsBuiltin for Min {
    const OPERATION: Operation = Operation::Min;
}

impl IsBuiltin for Max {
    const OPERATION: Operation = Operation::Max;
}

impl Builtin {
    pub(crate) fn new<T: Number, O: IsBuiltin>() -> Self {
        // Wrapping sums have the same bits with and without a sign, so they share their pipelines.
        let has_no_sign = O::OPERATION == Operation::Sum && T::KIND == Kind::Signed;
        let kind = if has_no_sign { Kind::Unsigned } else { T::KIND };
        Self { operation: O::OPERATION, kind, width: 8 * size_of::<T>() as u32 }
    }
}
