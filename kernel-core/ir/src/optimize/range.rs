//! Interval arithmetic: ranges with known low zero bits, and what each operation does to them.

use crate::{BinaryOp, Constant, MemoryType, Scalar, Type, UnaryOp};

/// The values that a `Bool` or an integer can have. For any other type it is [`Range::UNTRACKED`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range {
    pub min: i128,
    pub max: i128,
    /// How many of the low bits are known to be zero. The count stops at 32.
    pub zeros: u32,
}

/// Whether values of this type have ranges.
pub(super) fn is_tracked(ty: Scalar) -> bool {
    !matches!(ty, Scalar::F32 | Scalar::F64)
}

/// Whether this is an integer of either width. It is one test, which matters in an unoptimised macro.
pub(super) fn is_integer(ty: Scalar) -> bool {
    matches!(ty, Scalar::U32 | Scalar::I32 | Scalar::U64 | Scalar::I64)
}

/// Whether this is `U32` or `I32`.
pub(super) fn is_word(ty: Scalar) -> bool {
    matches!(ty, Scalar::U32 | Scalar::I32)
}

/// Whether this is `U64` or `I64`.
pub(super) fn is_int64(ty: Scalar) -> bool {
    matches!(ty, Scalar::U64 | Scalar::I64)
}

impl Range {
    pub const UNTRACKED: Self = Self::between(i128::MIN, i128::MAX);

    pub const fn between(min: i128, max: i128) -> Self {
        Self { min, max, zeros: 0 }
    }

    pub fn of_scalar(ty: Scalar) -> Self {
        match ty {
            Scalar::Bool => const { Self::between(0, 1) },
            Scalar::U32 => const { Self::between(0, u32::MAX as i128) },
            Scalar::I32 => const { Self::between(i32::MIN as i128, i32::MAX as i128) },
            Scalar::U64 => const { Self::between(0, u64::MAX as i128) },
            Scalar::I64 => const { Self::between(i64::MIN as i128, i64::MAX as i128) },
            Scalar::F32 | Scalar::F64 => Self::UNTRACKED,
        }
    }

    pub fn of_type(ty: Type) -> Self {
        match ty {
            Type::Scalar(scalar) => Self::of_scalar(scalar),
            Type::Matrix(_) => Self::UNTRACKED,
        }
    }

    pub fn of_constant(constant: Constant) -> Self {
        match constant.ty {
            Scalar::Bool | Scalar::U32 | Scalar::U64 => Self::exactly(constant.bits as i128),
            Scalar::I32 => Self::exactly(constant.bits as i32 as i128),
            Scalar::I64 => Self::exactly(constant.bits as i64 as i128),
            Scalar::F32 | Scalar::F64 => Self::UNTRACKED,
        }
    }

    /// The values that a load can give.
    pub fn of_cell(cell: MemoryType) -> Self {
        match (cell.ty, 8 * u32::from(cell.bytes)) {
            (Scalar::U32, bits @ ..32) => Self::between(0, (1 << bits) - 1),
            (Scalar::I32, bits @ ..32) => Self::between(-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            (ty, _) => Self::of_scalar(ty),
        }
    }

    pub fn exactly(value: i128) -> Self {
        Self { min: value, max: value, zeros: (value as u32).trailing_zeros() }
    }

    /// The one value that the range holds, if there is only one.
    pub fn single(self) -> Option<i128> {
        if self.min == self.max { Some(self.min) } else { None }
    }

    /// Whether an integer type holds every value of the range.
    pub fn fits(self, ty: Scalar) -> bool {
        let whole = Self::of_scalar(ty);
        whole.min <= self.min && self.max <= whole.max
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            min: if self.min < other.min { self.min } else { other.min },
            max: if self.max > other.max { self.max } else { other.max },
            zeros: if self.zeros < other.zeros { self.zeros } else { other.zeros },
        }
    }

    /// The values in both ranges, or `None` if there are none.
    pub fn intersection(self, other: Self) -> Option<Self> {
        let both = Self {
            min: if self.min > other.min { self.min } else { other.min },
            max: if self.max < other.max { self.max } else { other.max },
            zeros: if self.zeros > other.zeros { self.zeros } else { other.zeros },
        };
        let both = both.aligned();
        if both.min <= both.max { Some(both) } else { None }
    }

    /// Moves the ends inwards to values that have the zero bits.
    fn aligned(self) -> Self {
        let low = (1i128 << self.zeros) - 1;
        let (min, max) = ((self.min + low) & !low, self.max & !low);
        if min == max { Self::exactly(min) } else { Self { min, max, zeros: self.zeros } }
    }

    /// Where the mathematical results from `min` to `max` land once they have wrapped to an integer type.
    fn wrapping(ty: Scalar, min: i128, max: i128, zeros: u32) -> Self {
        let (whole, bits) = (Self::of_scalar(ty), ty.bits());
        let zeros = if zeros < 32 { zeros } else { 32 };
        let wraps = (min - whole.min) >> bits;
        if wraps == (max - whole.min) >> bits {
            Self { min: min - (wraps << bits), max: max - (wraps << bits), zeros }.aligned()
        } else {
            Self { zeros, ..whole }.aligned()
        }
    }

    /// The result of an operation on a value of type `ty`.
    pub fn unary(op: UnaryOp, ty: Scalar, a: Self) -> Self {
        match op {
            UnaryOp::Not if matches!(ty, Scalar::Bool) => Self::between(1 - a.max, 1 - a.min).aligned(),
            UnaryOp::Not if is_integer(ty) => Self::wrapping(ty, -1 - a.max, -1 - a.min, 0),
            UnaryOp::Negate if is_integer(ty) => Self::wrapping(ty, -a.max, -a.min, a.zeros),
            UnaryOp::Convert(to) | UnaryOp::Bitcast(to) if is_tracked(ty) && is_integer(to) => {
                Self::wrapping(to, a.min, a.max, a.zeros)
            }
            UnaryOp::CountOnes => Self::between(0, bit_length(a.max)),
            UnaryOp::LeadingZeros => Self::between(32 - bit_length(a.max), 32 - bit_length(a.min)),
            UnaryOp::TrailingZeros if a.min > 0 => Self::between(0, bit_length(a.max) - 1),
            UnaryOp::TrailingZeros => Self::between(0, 32),
            UnaryOp::FloatToHalf | UnaryOp::NarrowToF16 | UnaryOp::NarrowToBf16 => Self::between(0, 0xffff),
            _ => Self::of_scalar(op.result(ty)),
        }
    }

    /// The result of an operation whose left operand has type `ty`.
    pub fn binary(op: BinaryOp, ty: Scalar, a: Self, b: Self) -> Self {
        if !is_tracked(ty) {
            return Self::of_scalar(op.result(ty));
        }
        let shared_zeros = if a.zeros < b.zeros { a.zeros } else { b.zeros };
        let natural = a.min >= 0 && b.min >= 0;
        let range = match op {
            BinaryOp::Add => return Self::wrapping(ty, a.min + b.min, a.max + b.max, shared_zeros),
            BinaryOp::Subtract => return Self::wrapping(ty, a.min - b.max, a.max - b.min, shared_zeros),
            BinaryOp::Multiply => return Self::product(ty, a, b),
            BinaryOp::Divide => Self::quotient(ty, a, b),
            BinaryOp::Remainder => {
                let limit = (b.max.max(-b.min) - 1).max(0);
                Self { min: a.min.min(0).max(-limit), max: a.max.max(0).min(limit), zeros: shared_zeros }
            }
            BinaryOp::And => {
                let zeros = a.zeros.max(b.zeros);
                match (a.min >= 0, b.min >= 0) {
                    _ if matches!(ty, Scalar::Bool) => Self::between(a.min & b.min, a.max & b.max),
                    (true, true) => Self { min: 0, max: a.max.min(b.max), zeros },
                    (true, false) => Self { min: 0, max: a.max, zeros },
                    (false, true) => Self { min: 0, max: b.max, zeros },
                    (false, false) => Self { zeros, ..Self::of_scalar(ty) },
                }
            }
            BinaryOp::Or | BinaryOp::Xor if natural => Self {
                min: if matches!(op, BinaryOp::Or) { a.min.max(b.min) } else { 0 },
                max: (a.max + b.max).min((1 << bit_length(a.max | b.max)) - 1),
                zeros: shared_zeros,
            },
            BinaryOp::Or | BinaryOp::Xor => Self { zeros: shared_zeros, ..Self::of_scalar(ty) },
            BinaryOp::ShiftLeft => {
                let (least, most) = b.shift_amounts(ty);
                Self::product(ty, a, Self { min: 1 << least, max: 1 << most, zeros: least })
            }
            BinaryOp::ShiftRight => {
                let (least, most) = b.shift_amounts(ty);
                Self {
                    min: (a.min >> least).min(a.min >> most),
                    max: (a.max >> least).max(a.max >> most),
                    zeros: a.zeros.saturating_sub(most),
                }
            }
            BinaryOp::Equal => Self::truth(a.min == b.max && a.max == b.min, a.intersection(b).is_none()),
            BinaryOp::Less => Self::truth(a.max < b.min, a.min >= b.max),
            BinaryOp::LessEqual => Self::truth(a.max <= b.min, a.min > b.max),
            BinaryOp::Min => Self { min: a.min.min(b.min), max: a.max.min(b.max), zeros: shared_zeros },
            BinaryOp::Max => Self { min: a.min.max(b.min), max: a.max.max(b.max), zeros: shared_zeros },
            BinaryOp::FastDivide | BinaryOp::Pow | BinaryOp::DotU8 | BinaryOp::DotI8 => Self::of_scalar(ty),
        };
        range.aligned()
    }

    fn truth(always: bool, never: bool) -> Self {
        Self::between(always as i128, !never as i128)
    }

    /// The least and the greatest distance by which these amounts shift a `ty`, which masks them.
    fn shift_amounts(self, ty: Scalar) -> (u32, u32) {
        let mask = ty.bits() - 1;
        let (least, most) = (self.min as u32, self.max as u32);
        if least & !mask == most & !mask { (least & mask, most & mask) } else { (0, mask) }
    }

    fn product(ty: Scalar, a: Self, b: Self) -> Self {
        // Only two large `U64` have a product that an `i128` may not hold, and that product wraps.
        let (min, max) = if a.min < 0 || b.min < 0 {
            let [p, q, r, s] = [a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max];
            (p.min(q).min(r.min(s)), p.max(q).max(r.max(s)))
        } else if a.max >> 62 == 0 || b.max >> 62 == 0 {
            (a.min * b.min, a.max * b.max)
        } else {
            (0, 1 << 64)
        };
        Self::wrapping(ty, min, max, a.zeros + b.zeros)
    }

    fn quotient(ty: Scalar, a: Self, b: Self) -> Self {
        if b.min < 0 {
            return Self::of_scalar(ty);
        }
        // Dividing by zero gives the dividend, as dividing by one does.
        let (least, most) = (b.min.max(1), b.max.max(1));
        Self::between((a.min / least).min(a.min / most), (a.max / least).max(a.max / most))
    }
}

fn bit_length(value: i128) -> i128 {
    (128 - value.leading_zeros()).into()
}
