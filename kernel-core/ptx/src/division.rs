//! Integer division. The assembler spells out a long division even for a constant divisor, so that is a multiplication here.
//!
//! The method is Granlund and Montgomery's, from "Division by invariant integers using multiplication".

use crate::code::{Code, Value};
use kernel_ir::{BinaryOp, Constant, Scalar};

/// How to divide unsigned numbers of some width by one that is no power of two.
#[derive(Clone, Copy, Debug)]
struct Reciprocal {
    /// The high half of the product with this, shifted right, is the quotient.
    multiplier: u64,
    shift: u32,
    /// Whether the true multiplier has one more bit at its top, which adds the dividend to that high half.
    overflows: bool,
}

impl Reciprocal {
    fn of(divisor: u64, bits: u32) -> Self {
        let (shift, divisor) = (divisor.ilog2(), u128::from(divisor));
        let scale = 1u128 << (bits + shift);
        let (rounded_up, excess) = (scale / divisor + 1, divisor - scale % divisor);
        if excess <= 1 << shift {
            return Self { multiplier: rounded_up as u64, shift, overflows: false };
        }
        let low_bits = (((2 << shift) - divisor) << bits) / divisor + 1;
        Self { multiplier: low_bits as u64, shift, overflows: true }
    }
}

impl Code {
    /// `Divide` or `Remainder`, with the IR's meaning.
    pub fn divide(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let ty = a.ty();
        let Value::Immediate(divisor @ Constant { bits: 1.., .. }) = b else {
            let divisor = self.safe_divisor(a, b);
            return self.typed(if op == BinaryOp::Divide { "div" } else { "rem" }, &[a, divisor]);
        };
        let size = divisor.integer().unsigned_abs() as u64;
        let quotient = if ty.is_signed() {
            // The absolute value of `MIN` wraps, but is right when it is read as unsigned.
            let (zero, unsigned) = (Value::zero(ty), if ty.bits() == 32 { Scalar::U32 } else { Scalar::U64 });
            let (is_negative, negated) = (self.compare("lt", a, zero), self.typed("sub", &[zero, a]));
            let dividend = self.select(is_negative, negated, a).cast(unsigned);
            let positive = self.unsigned_quotient(dividend, size).cast(ty);
            let negative = self.typed("sub", &[zero, positive]);
            let [of_negative, of_positive] =
                if divisor.integer() < 0 { [positive, negative] } else { [negative, positive] };
            self.select(is_negative, of_negative, of_positive)
        } else {
            self.unsigned_quotient(a, size)
        };
        if op == BinaryOp::Divide {
            return quotient;
        }
        let product = self.typed("mul.lo", &[quotient, b]);
        self.typed("sub", &[a, product])
    }

    fn unsigned_quotient(&mut self, dividend: Value, divisor: u64) -> Value {
        if divisor.is_power_of_two() {
            return self.typed("shr", &[dividend, divisor.ilog2().into()]);
        }
        let Reciprocal { multiplier, shift, overflows } = Reciprocal::of(divisor, dividend.ty().bits());
        let mut high = self.typed("mul.hi", &[dividend, Constant::new(dividend.ty(), multiplier).into()]);
        if overflows {
            // The mean of the two, without the carry that their sum would have.
            let difference = self.typed("sub", &[dividend, high]);
            let half = self.typed("shr", &[difference, 1u32.into()]);
            high = self.typed("add", &[high, half]);
        }
        self.typed("shr", &[high, shift.into()])
    }

    /// PTX leaves a zero divisor and `MIN / -1` unspecified. Dividing by one instead gives what the IR wants.
    fn safe_divisor(&mut self, a: Value, b: Value) -> Value {
        let ty = a.ty();
        let [one, minus_one, least] = [1, u64::MAX, 1 << (ty.bits() - 1)].map(|bits| Constant::new(ty, bits).into());
        if !ty.is_signed() {
            return self.typed("max", &[b, one]);
        }
        let (is_least, is_minus_one) = (self.compare("eq", a, least), self.compare("eq", b, minus_one));
        let overflows = self.bitwise("and", &[is_least, is_minus_one]);
        let is_zero = self.compare("eq", b, Value::zero(ty));
        let is_bad = self.or(overflows, is_zero);
        self.select(is_bad, one, b)
    }
}

#[cfg(test)]
mod tests {
    use super::Reciprocal;

    #[test]
    fn a_reciprocal_divides_exactly_beside_the_last_multiple() {
        for bits in [32, 64] {
            let max = u64::MAX >> (64 - bits);
            let near_powers = (2..bits).flat_map(|power| [(1 << power) - 1, (1 << power) + 1]);
            let divisors = (3..3000).chain(near_powers).chain([1_000_000_007, max - 1, max]);
            for divisor in divisors.filter(|divisor: &u64| !divisor.is_power_of_two()) {
                let Reciprocal { multiplier, shift, overflows } = Reciprocal::of(divisor, bits);
                assert!(multiplier <= max);
                let last = max / divisor * divisor;
                for dividend in [0, divisor - 1, divisor, last - 1, last, max] {
                    let high = ((u128::from(dividend) * u128::from(multiplier)) >> bits) as u64;
                    let high = if overflows { high + (dividend - high) / 2 } else { high };
                    assert_eq!(high >> shift, dividend / divisor, "{dividend} / {divisor}");
                }
            }
        }
    }
}
