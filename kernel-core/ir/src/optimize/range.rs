//! Intervals with known low zero bits, and what each operation does to them.

use crate::{BinaryOp, Constant, MemoryType, Scalar, Type, UnaryOp};

/// The values that a `Bool` or a 32-bit integer can have. For any other type it is [`Range::UNTRACKED`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range {
    pub min: i64,
    pub max: i64,
    /// How many of the low bits are zero: at most 32.
    pub zeros: u32,
}

/// Whether values of this type have ranges.
pub(super) fn is_tracked(ty: Scalar) -> bool {
    matches!(ty, Scalar::Bool | Scalar::U32 | Scalar::I32)
}

/// Whether this is `U32` or `I32`.
pub(super) fn is_word(ty: Scalar) -> bool {
    matches!(ty, Scalar::U32 | Scalar::I32)
}

impl Range {
    pub const UNTRACKED: Self = Self::between(i64::MIN, i64::MAX);

    pub const fn between(min: i64, max: i64) -> Self {
        Self { min, max, zeros: 0 }
    }

    pub fn of_scalar(ty: Scalar) -> Self {
        match ty {
            Scalar::Bool => Self::between(0, 1),
            Scalar::U32 => Self::between(0, u32::MAX as i64),
            Scalar::I32 => Self::between(i32::MIN as i64, i32::MAX as i64),
            _ => Self::UNTRACKED,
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
            Scalar::Bool | Scalar::U32 => Self::exactly(constant.bits as i64),
            Scalar::I32 => Self::exactly(constant.bits as i32 as i64),
            _ => Self::UNTRACKED,
        }
    }

    /// What a load can give.
    pub fn of_cell(cell: MemoryType) -> Self {
        match (cell.ty, 8 * u32::from(cell.bytes)) {
            (Scalar::U32, bits @ ..32) => Self::between(0, (1 << bits) - 1),
            (Scalar::I32, bits @ ..32) => Self::between(-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            (ty, _) => Self::of_scalar(ty),
        }
    }

    pub fn exactly(value: i64) -> Self {
        Self { min: value, max: value, zeros: (value as u32).trailing_zeros() }
    }

    /// The one value that it holds, if there is only one.
    pub fn single(self) -> Option<i64> {
        if self.min == self.max { Some(self.min) } else { None }
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max), zeros: self.zeros.min(other.zeros) }
    }

    /// The values in both, or `None` if there are none.
    pub fn intersection(self, other: Self) -> Option<Self> {
        let both =
            Self { min: self.min.max(other.min), max: self.max.min(other.max), zeros: self.zeros.max(other.zeros) };
        let both = both.aligned();
        if both.min <= both.max { Some(both) } else { None }
    }

    /// Moves the ends inwards to values that have the zero bits.
    fn aligned(self) -> Self {
        let low = (1i64 << self.zeros) - 1;
        let (min, max) = ((self.min + low) & !low, self.max & !low);
        if min == max { Self::exactly(min) } else { Self { min, max, zeros: self.zeros } }
    }

    /// Where the mathematical results from `min` to `max` land once they have wrapped to a 32-bit type.
    fn wrapping(ty: Scalar, min: i128, max: i128, zeros: u32) -> Self {
        let whole = Self::of_scalar(ty);
        let zeros = zeros.min(32);
        let turns = (min - whole.min as i128) >> 32;
        if turns == (max - whole.min as i128) >> 32 {
            Self { min: (min - (turns << 32)) as i64, max: (max - (turns << 32)) as i64, zeros }.aligned()
        } else {
            Self { zeros, ..whole }.aligned()
        }
    }

    /// The result of an operation on a value of type `ty`.
    pub fn unary(op: UnaryOp, ty: Scalar, a: Self) -> Self {
        let (min, max) = (a.min as i128, a.max as i128);
        match op {
            UnaryOp::Not if matches!(ty, Scalar::Bool) => Self::between(1 - a.max, 1 - a.min).aligned(),
            UnaryOp::Not if is_word(ty) => Self::wrapping(ty, -1 - max, -1 - min, 0),
            UnaryOp::Negate if is_word(ty) => Self::wrapping(ty, -max, -min, a.zeros),
            UnaryOp::Convert(to) | UnaryOp::Bitcast(to) if is_tracked(ty) && is_word(to) => {
                Self::wrapping(to, min, max, a.zeros)
            }
            UnaryOp::CountOnes => Self::between(0, bit_length(a.max).into()),
            UnaryOp::LeadingZeros => Self::between((32 - bit_length(a.max)).into(), (32 - bit_length(a.min)).into()),
            UnaryOp::TrailingZeros if a.min > 0 => Self::between(0, (bit_length(a.max) - 1).into()),
            UnaryOp::TrailingZeros => Self::between(0, 32),
            UnaryOp::FloatToHalf => Self::between(0, 0xffff),
            _ => Self::of_scalar(op.result(ty)),
        }
    }

    /// The result of an operation whose left operand has type `ty`.
    pub fn binary(op: BinaryOp, ty: Scalar, a: Self, b: Self) -> Self {
        if !is_tracked(ty) {
            return Self::of_scalar(op.result(ty));
        }
        let whole = Self::of_scalar(ty);
        let shared_zeros = a.zeros.min(b.zeros);
        let natural = a.min >= 0 && b.min >= 0;
        let range = match op {
            BinaryOp::Add => Self::wrapping(ty, (a.min + b.min).into(), (a.max + b.max).into(), shared_zeros),
            BinaryOp::Subtract => Self::wrapping(ty, (a.min - b.max).into(), (a.max - b.min).into(), shared_zeros),
            BinaryOp::Multiply => Self::product(ty, a, b),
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
                    (false, false) => Self { zeros, ..whole },
                }
            }
            BinaryOp::Or | BinaryOp::Xor if natural => Self {
                min: if matches!(op, BinaryOp::Or) { a.min.max(b.min) } else { 0 },
                max: (a.max + b.max).min((1 << bit_length(a.max | b.max)) - 1),
                zeros: shared_zeros,
            },
            BinaryOp::Or | BinaryOp::Xor => Self { zeros: shared_zeros, ..whole },
            BinaryOp::ShiftLeft => {
                let (least, most) = b.shift_amounts();
                Self::product(ty, a, Self { min: 1 << least, max: 1 << most, zeros: least })
            }
            BinaryOp::ShiftRight => {
                let (least, most) = b.shift_amounts();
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
            BinaryOp::FastDivide | BinaryOp::Pow | BinaryOp::DotU8 | BinaryOp::DotI8 => whole,
        };
        range.aligned()
    }

    fn truth(always: bool, never: bool) -> Self {
        Self::between(always as i64, !never as i64)
    }

    fn shift_amounts(self) -> (u32, u32) {
        if self.min >> 5 == self.max >> 5 { (self.min as u32 & 31, self.max as u32 & 31) } else { (0, 31) }
    }

    fn product(ty: Scalar, a: Self, b: Self) -> Self {
        let times = |x: i64, y: i64| x as i128 * y as i128;
        let [p, q, r, s] = [times(a.min, b.min), times(a.min, b.max), times(a.max, b.min), times(a.max, b.max)];
        Self::wrapping(ty, p.min(q).min(r.min(s)), p.max(q).max(r.max(s)), a.zeros + b.zeros)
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

fn bit_length(value: i64) -> u32 {
    64 - value.leading_zeros()
}
