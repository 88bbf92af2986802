//! Division of 64-bit integers, and conversion to them from floats, built from simpler operations.
//!
//! GPUs have no instruction for most of this, so drivers expand it too. But where a SPIR-V shader holds even one such
//! operation, NVIDIA's driver 580 miscompiles unrelated code in it, or fails and loses the device.
//! `tests/language/drivers.rs` has the cases.

use crate::builder::{Builder, Value};
use kernel_ir::{BinaryOp, Scalar, UnaryOp};

/// Keeps each estimate of a quotient below the truth, since the roundings in one add up to less than 2^-20.
const UNDERESTIMATE: f32 = 1.0 - 1.0 / (1 << 19) as f32;

impl Builder {
    /// The quotient of two `U64` or two `I64`. The divisor is not zero, and the quotient does not overflow.
    pub fn long_quotient(&mut self, dividend: Value, divisor: Value) -> Value {
        if dividend.ty() == Scalar::U64 {
            return self.unsigned_quotient(dividend, divisor);
        }
        let signs = [dividend, divisor].map(|x| self.shift_right(x, 63u32));
        let [dividend, divisor] = [(dividend, signs[0]), (divisor, signs[1])].map(|(x, sign)| {
            let magnitude = self.with_sign(x, sign);
            self.bitcast(magnitude, Scalar::U64)
        });
        let quotient = self.unsigned_quotient(dividend, divisor);
        let (quotient, sign) = (self.bitcast(quotient, Scalar::I64), self.binary(BinaryOp::Xor, signs[0], signs[1]));
        self.with_sign(quotient, sign)
    }

    /// A float as a `U64` or an `I64`. One that is out of range gives anything.
    pub fn float_to_long(&mut self, x: Value, to: Scalar) -> Value {
        let magnitude = self.whole_magnitude(x);
        if to == Scalar::U64 {
            return magnitude;
        }
        let top_word = *self.words(x).last().expect("a float has a word");
        let top_word = self.bitcast(top_word, Scalar::I32);
        let sign = self.shift_right(top_word, 31u32);
        let (magnitude, sign) = (self.bitcast(magnitude, to), self.unary(UnaryOp::Convert(to), sign));
        self.with_sign(magnitude, sign)
    }

    /// Negates `x` where `sign` is -1, and not where it is 0.
    fn with_sign(&mut self, x: Value, sign: Value) -> Value {
        let flipped = self.binary(BinaryOp::Xor, x, sign);
        self.subtract(flipped, sign)
    }

    /// Each of four estimates gives 18 more bits of the quotient, after which it is at most one short.
    fn unsigned_quotient(&mut self, dividend: Value, divisor: Value) -> Value {
        if let Some(divisor) = divisor.bits() {
            return self.quotient_by_constant(dividend, divisor);
        }
        let rough_divisor = self.roughly(divisor);
        let reciprocal = self.binary(BinaryOp::Divide, UNDERESTIMATE, rough_divisor);
        let (mut quotient, mut rest) = (Value::zero(Scalar::U64), dividend);
        for fits_a_word in [false, false, true, true] {
            let rough_rest = self.roughly(rest);
            let estimate = self.multiply(rough_rest, reciprocal);
            let part = if fits_a_word {
                let low = self.unary(UnaryOp::FastConvert(Scalar::U32), estimate);
                self.unary(UnaryOp::Convert(Scalar::U64), low)
            } else {
                self.whole_magnitude(estimate)
            };
            let taken = self.multiply(part, divisor);
            (quotient, rest) = (self.add(quotient, part), self.subtract(rest, taken));
        }
        let is_short = self.binary(BinaryOp::LessEqual, divisor, rest);
        let last = self.unary(UnaryOp::Convert(Scalar::U64), is_short);
        self.add(quotient, last)
    }

    /// After Granlund and Montgomery, "Division by Invariant Integers using Multiplication" (1994).
    fn quotient_by_constant(&mut self, dividend: Value, divisor: u64) -> Value {
        let shift = divisor.ilog2();
        if divisor.is_power_of_two() {
            return self.shift_right(dividend, shift);
        }
        let excess = (2u128 << shift) - u128::from(divisor);
        let multiplier = ((excess << 64) / u128::from(divisor)) as u64 + 1;
        let high = self.high_product(dividend, multiplier.into());
        let gap = self.subtract(dividend, high);
        let half_gap = self.shift_right(gap, 1u32);
        let middle = self.add(high, half_gap);
        self.shift_right(middle, shift)
    }

    /// The top 64 bits of the product of two `U64`.
    fn high_product(&mut self, a: Value, b: Value) -> Value {
        let ([a_low, a_high], [b_low, b_high]) = (self.halves(a), self.halves(b));
        let low = self.multiply(a_low, b_low);
        let carry = self.shift_right(low, 32u32);
        let first = self.multiply_add(a_high, b_low, carry);
        let [first_low, first_high] = self.halves(first);
        let second = self.multiply_add(a_low, b_high, first_low);
        let (high, second_high) = (self.multiply_add(a_high, b_high, first_high), self.shift_right(second, 32u32));
        self.add(high, second_high)
    }

    /// The low and the high word of a `U64`, each as a `U64`.
    fn halves(&mut self, x: Value) -> [Value; 2] {
        [self.and(x, u64::from(u32::MAX)), self.shift_right(x, 32u32)]
    }

    fn multiply_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        let product = self.multiply(a, b);
        self.add(product, c)
    }

    /// A `U64` as an `F32`, rounded twice.
    fn roughly(&mut self, x: Value) -> Value {
        let words = self.words(x);
        let [low, high] = [words[0], words[1]].map(|word| self.unary(UnaryOp::Convert(Scalar::F32), word));
        self.mul_add(high, ((1u64 << 32) as f32).into(), low)
    }

    /// The whole part of a float's magnitude, as a `U64`. It is read from the bits, since a driver could fuse float
    /// arithmetic here with the product that made `x`.
    fn whole_magnitude(&mut self, x: Value) -> Value {
        let words = self.words(x);
        let (low, high, exponent_bits) = match words[..] {
            [low, high] => (low, high, 11u32),
            _ => (0u32.into(), words[0], 8),
        };
        let bias = (1u32 << (exponent_bits - 1)) - 1;
        let bits = self.join_words([low, high], Scalar::U64);
        let fraction = self.shift_left(bits, exponent_bits);
        let mantissa = self.or(fraction, 1u64 << 63);
        let field = self.shift_right(high, 31 - exponent_bits);
        let field = self.and(field, 2 * bias + 1);
        let (places, is_under_one) = (self.subtract((bias + 63).into(), field), self.less(field, bias));
        let whole = self.shift_right(mantissa, places);
        self.select(is_under_one, 0u64, whole)
    }
}
