//! Values that are uniform across lanes, or affine in the lane's position.
//!
//! Most indices are affine, and most tests of them come out the same in every lane. Kept in this form they cost one
//! step for a whole workgroup, and a load or a store sees at once that its lanes are consecutive.

use crate::shape::Shape;
use kernel_ir::{BinaryOp, Scalar};

/// The bits `base + Σ steps[axis] * position[axis]`. As an unsigned number of its type's width, no lane's sum wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Affine {
    pub base: u64,
    /// Zero for an axis that has only one position.
    pub steps: [u32; 4],
    /// How far the last lane's value is above `base`. It is less than `u32::MAX`.
    pub reach: u32,
}

impl Affine {
    #[inline(always)]
    pub fn uniform(bits: u64) -> Self {
        Self { base: bits, steps: [0; 4], reach: 0 }
    }

    #[inline]
    pub fn at(self, shape: &Shape, lane: usize) -> u64 {
        self.base + (0..4).map(|axis| u64::from(self.steps[axis] * shape.positions[axis][lane])).sum::<u64>()
    }

    #[inline(always)]
    pub fn highest(self) -> u64 {
        self.base.wrapping_add(self.reach.into())
    }

    #[inline(always)]
    fn constant(self) -> Option<u64> {
        (self.reach == 0).then_some(self.base)
    }

    /// The form with `base` wrapped to `ty`, unless the lanes then lie on both sides of a wrap.
    #[inline(always)]
    fn wrapped(ty: Scalar, base: u64, steps: [u32; 4], reach: u64) -> Option<Self> {
        let max = u64::MAX >> (64 - ty.bits());
        let base = base & max;
        (reach < u32::MAX.into() && reach <= max - base).then_some(Self { base, steps, reach: reach as u32 })
    }

    /// Whether the bits of every lane order as the numbers do, which those of a negative number do not.
    #[inline(always)]
    fn is_natural(self, ty: Scalar) -> bool {
        !ty.is_signed() || self.highest() >> (ty.bits() - 1) == 0
    }

    #[inline(always)]
    fn times(self, ty: Scalar, factor: u64) -> Option<Self> {
        let small = u32::try_from(factor).ok()?;
        let steps = self.steps.map(|step| step.wrapping_mul(small));
        Self::wrapped(ty, self.base.wrapping_mul(factor), steps, u64::from(self.reach).wrapping_mul(factor))
    }

    /// The quotient and the remainder, if every lane has the same quotient.
    #[inline(always)]
    fn divided(self, divisor: u64) -> Option<(Self, Self)> {
        let (quotient, base) = (self.base.checked_div(divisor)?, self.base % divisor);
        (u64::from(self.reach) < divisor - base).then_some((Self::uniform(quotient), Self { base, ..self }))
    }

    /// The form of an integer after `as`, if it has one.
    #[inline(always)]
    pub fn convert(self, from: Scalar, to: Scalar) -> Option<Self> {
        let keeps_bits = from.is_integer() && to.is_integer() && (to.bits() <= from.bits() || self.is_natural(from));
        Self::wrapped(to, self.base, self.steps, self.reach.into()).filter(|_| keeps_bits)
    }

    /// The form of an operator's result, if it has one. `ty` is the left operand's type.
    #[inline(always)]
    pub fn binary(op: BinaryOp, ty: Scalar, a: Self, b: Self) -> Option<Self> {
        use BinaryOp::*;
        let power = || Some(1 << (b.constant()? & u64::from(ty.bits() - 1)));
        let verdict = |yes: bool, no: bool| (yes || no).then_some(Self::uniform(yes.into()));
        match op {
            _ if !ty.is_integer() => None,
            Add => {
                let steps = std::array::from_fn(|axis| a.steps[axis].wrapping_add(b.steps[axis]));
                Self::wrapped(ty, a.base.wrapping_add(b.base), steps, u64::from(a.reach) + u64::from(b.reach))
            }
            Subtract => Self::wrapped(ty, a.base.wrapping_sub(b.constant()?), a.steps, a.reach.into()),
            Multiply if a.reach == 0 => b.times(ty, a.base),
            Multiply => a.times(ty, b.constant()?),
            ShiftLeft => a.times(ty, power()?),
            And => Some(a.divided(b.constant()?.checked_add(1).filter(|above| above.is_power_of_two())?)?.1),
            Equal => verdict(false, a.highest() < b.base || b.highest() < a.base),
            _ if !a.is_natural(ty) || !b.is_natural(ty) => None,
            ShiftRight => Some(a.divided(power()?)?.0),
            Divide => Some(a.divided(b.constant()?)?.0),
            Remainder => Some(a.divided(b.constant()?)?.1),
            Less => verdict(a.highest() < b.base, b.highest() <= a.base),
            LessEqual => verdict(a.highest() <= b.base, b.highest() < a.base),
            Min | Max if a.highest() <= b.base => Some(if op == Min { a } else { b }),
            Min | Max if b.highest() <= a.base => Some(if op == Min { b } else { a }),
            _ => None,
        }
    }
}
