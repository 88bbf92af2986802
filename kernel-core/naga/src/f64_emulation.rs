//! Division and square roots of `f64`, and conversion to it from `f32`, built from simpler operations.
//!
//! NVIDIA's driver mishandles these as it does those of [`int64`](super::int64). Each result here is correctly rounded on
//! a device that fuses `mul_add`.

use crate::builder::{Builder, Value};
use kernel_ir::{BinaryOp, Scalar, UnaryOp};

/// The bits of the fraction that are in an `f64`'s high word.
const FRACTION_BITS: u32 = 20;
const BIAS: i32 = 1023;
const TOP_FIELD: i32 = 2 * BIAS + 1;
const SIGN: u32 = 1 << 31;
/// The exponent given to infinity, and negated, to zero. Any quotient then overflows or vanishes as it should.
const BEYOND: i32 = 1 << 13;

/// A float as `mantissa · 2^exponent`.
struct Parts {
    /// The high word's sign bit.
    sign: Value,
    /// From 1 to under 2.
    mantissa: Value,
    exponent: Value,
    is_zero: Value,
    /// True for NaN too.
    is_infinite: Value,
}

impl Builder {
    pub fn f64_quotient(&mut self, dividend: Value, divisor: Value) -> Value {
        let (a, b) = (self.parts(dividend), self.parts(divisor));
        let is_less = self.less(a.mantissa, b.mantissa);
        let shift = self.unary(UnaryOp::Convert(Scalar::I32), is_less);
        let numerator = self.add_to_exponent(a.mantissa, shift);
        let mantissa = self.mantissa_quotient(numerator, b.mantissa);
        let exponent = self.subtract(a.exponent, b.exponent);
        let exponent = self.subtract(exponent, shift);
        let mantissa = self.off_false_tie(mantissa, exponent, [numerator, b.mantissa]);
        let mantissa = self.with_sign_of(mantissa, [a.sign, b.sign]);
        let quotient = self.scale(mantissa, exponent);

        let undefined = [
            self.is_nan(dividend),
            self.is_nan(divisor),
            self.and(a.is_zero, b.is_zero),
            self.and(a.is_infinite, b.is_infinite),
        ];
        let undefined = undefined.into_iter().fold(false.into(), |any, one| self.or(any, one));
        self.select(undefined, f64::NAN, quotient)
    }

    pub fn f64_root(&mut self, x: Value) -> Value {
        let parts = self.parts(x);
        let odd = self.and(parts.exponent, 1);
        let mantissa = self.add_to_exponent(parts.mantissa, odd);
        let (mantissa, exponent) = (self.mantissa_root(mantissa), self.shift_right(parts.exponent, 1u32));
        let root = self.add_to_exponent(mantissa, exponent);
        let root = self.select(parts.is_infinite, x, root);
        let is_positive = self.equal(parts.sign, 0u32);
        let root = self.select(is_positive, root, f64::NAN);
        self.select(parts.is_zero, x, root)
    }

    pub fn f32_to_f64(&mut self, x: Value) -> Value {
        let bits = self.bitcast(x, Scalar::U32);
        let (magnitude, sign) = (self.and(bits, !SIGN), self.and(bits, SIGN));
        let normal = self.widen_normal(magnitude);
        // Infinity's exponent moves as far again as that of a normal number does.
        let beyond = self.add_to_exponent(normal, (BIAS - 127).into());
        // A subnormal's bits count multiples of 2^-149.
        let count = self.unary(UnaryOp::Convert(Scalar::F64), magnitude);
        let subnormal = self.add_to_exponent(count, (-149).into());

        let mut result = beyond;
        for (end, value) in
            [(f32::INFINITY.to_bits(), normal), (f32::MIN_POSITIVE.to_bits(), subnormal), (1, 0f64.into())]
        {
            let is_below = self.less(magnitude, end);
            result = self.select(is_below, value, result);
        }
        self.with_sign_of(result, [sign])
    }

    /// For a quotient from 1 to under 2. Newton's method comes within a place, and the remainder settles that.
    fn mantissa_quotient(&mut self, a: Value, b: Value) -> Value {
        let minus_b = self.unary(UnaryOp::Negate, b);
        let rough = self.in_single_precision(b, |this, b| this.binary(BinaryOp::Divide, 1f32, b));
        let error = self.mul_add(minus_b, rough, 1f64.into());
        let reciprocal = self.mul_add(rough, error, rough);
        let first = self.multiply(a, reciprocal);
        let rest = self.mul_add(minus_b, first, a);
        let quotient = self.mul_add(rest, reciprocal, first);

        let rest = self.mul_add(minus_b, quotient, a);
        let half_place = self.add_to_exponent(b, (-53).into());
        let minus_half_place = self.unary(UnaryOp::Negate, half_place);
        let (is_low, is_high) = (self.less(half_place, rest), self.less(rest, minus_half_place));
        self.nudge(quotient, is_low, is_high)
    }

    /// A subnormal quotient is rounded a second time. If the first rounding has put it just between two subnormals,
    /// this moves it a place towards the true quotient of `a` and `b`, so that the second goes the right way.
    fn off_false_tie(&mut self, quotient: Value, exponent: Value, [a, b]: [Value; 2]) -> Value {
        let places = self.add(exponent, f64::MANTISSA_DIGITS as i32 - f64::MIN_EXP);
        let places = self.binary(BinaryOp::Min, places, 64);
        let places = self.binary(BinaryOp::Max, places, -64);
        let subnormals = self.add_to_exponent(quotient, places);
        let whole = self.unary(UnaryOp::Floor, subnormals);
        let fraction = self.subtract(subnormals, whole);
        let (is_tie, minus_b) = (self.equal(fraction, 0.5f64), self.unary(UnaryOp::Negate, b));
        let rest = self.mul_add(minus_b, quotient, a);
        let [up, down] = [self.less(0f64, rest), self.less(rest, 0f64)].map(|side| self.and(is_tie, side));
        self.nudge(quotient, up, down)
    }

    /// For `x` from 1 to under 4. The last step is Tuckerman's test: the rounded root `r` is the one for which `x` lies
    /// between the products of `r` with its two neighbours.
    fn mantissa_root(&mut self, x: Value) -> Value {
        let inverse = self.in_single_precision(x, |this, x| this.unary(UnaryOp::InverseSqrt, x));
        let (mut root, half_inverse) = (self.multiply(x, inverse), self.add_to_exponent(inverse, (-1).into()));
        let minus_x = self.unary(UnaryOp::Negate, x);
        let slope = self.unary(UnaryOp::Negate, half_inverse);
        // Each step gains 20 bits.
        for _ in 0..2 {
            let excess = self.mul_add(root, root, minus_x);
            root = self.mul_add(excess, slope, root);
        }

        let [above, below] = [f64::EPSILON, -f64::EPSILON].map(|step| {
            let neighbour = self.add(root, step);
            self.mul_add(root, neighbour, minus_x)
        });
        let (is_low, is_high) = (self.less(above, 0f64), self.binary(BinaryOp::LessEqual, 0f64, below));
        self.nudge(root, is_low, is_high)
    }

    /// Moves a number from 1 to 2 by its last place.
    fn nudge(&mut self, x: Value, up: Value, down: Value) -> Value {
        let step = self.select(down, -f64::EPSILON, 0f64);
        let step = self.select(up, f64::EPSILON, step);
        self.add(x, step)
    }

    /// Applies a function whose argument and result are positive and of moderate size.
    fn in_single_precision(&mut self, x: Value, function: impl FnOnce(&mut Self, Value) -> Value) -> Value {
        let narrow = self.unary(UnaryOp::Convert(Scalar::F32), x);
        let result = function(self, narrow);
        let bits = self.bitcast(result, Scalar::U32);
        self.widen_normal(bits)
    }

    /// The `F64` with the value of a positive normal `F32`, given as its bits.
    fn widen_normal(&mut self, bits: Value) -> Value {
        let (low, high) = (self.shift_left(bits, 29u32), self.shift_right(bits, 3u32));
        let high = self.add(high, ((BIAS - 127) as u32) << FRACTION_BITS);
        self.join_words([low, high], Scalar::F64)
    }

    fn parts(&mut self, x: Value) -> Parts {
        let field = self.exponent_field(x);
        let is_small = self.equal(field, 0);
        let raised = self.multiply(x, 2f64.powi(64));
        let (x, bias) = (self.select(is_small, raised, x), self.select(is_small, BIAS + 64, BIAS));

        let (field, words) = (self.exponent_field(x), self.words(x));
        let (is_zero, is_infinite) = (self.equal(field, 0), self.equal(field, TOP_FIELD));
        let exponent = self.subtract(field, bias);
        let exponent = self.select(is_zero, -BEYOND, exponent);
        let exponent = self.select(is_infinite, BEYOND, exponent);
        let fraction = self.and(words[1], (1u32 << FRACTION_BITS) - 1);
        let high = self.or(fraction, (BIAS as u32) << FRACTION_BITS);
        let mantissa = self.join_words([words[0], high], Scalar::F64);
        Parts { sign: self.and(words[1], SIGN), mantissa, exponent, is_zero, is_infinite }
    }

    fn exponent_field(&mut self, x: Value) -> Value {
        let high = self.words(x)[1];
        let shifted = self.shift_right(high, FRACTION_BITS);
        let shifted = self.bitcast(shifted, Scalar::I32);
        self.and(shifted, TOP_FIELD)
    }

    /// `mantissa · 2^exponent`, with one product to round it, or to make it zero or infinite.
    fn scale(&mut self, mantissa: Value, exponent: Value) -> Value {
        let exponent = self.binary(BinaryOp::Min, exponent, 1200);
        let exponent = self.binary(BinaryOp::Max, exponent, -1200);
        let half = self.shift_right(exponent, 1u32);
        let rest = self.subtract(exponent, half);
        let (scaled, power) = (self.add_to_exponent(mantissa, half), self.add_to_exponent(1f64.into(), rest));
        self.multiply(scaled, power)
    }

    /// Multiplies by a power of two, where the number is normal before and after.
    fn add_to_exponent(&mut self, x: Value, exponent: Value) -> Value {
        let (words, step) = (self.words(x), self.shift_left(exponent, FRACTION_BITS));
        let step = self.bitcast(step, Scalar::U32);
        let high = self.add(words[1], step);
        self.join_words([words[0], high], Scalar::F64)
    }

    /// Negates `x` for each sign bit that is set.
    fn with_sign_of<const N: usize>(&mut self, x: Value, signs: [Value; N]) -> Value {
        let words = self.words(x);
        let high = signs.into_iter().fold(words[1], |high, sign| self.binary(BinaryOp::Xor, high, sign));
        self.join_words([words[0], high], Scalar::F64)
    }
}

/// Known operands are folded with the host's arithmetic, which keeps the subnormals that software drivers flush.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::Dialect;

    /// Every kind of `f64`, with a quarter of them subnormal.
    fn samples(seed: u64) -> impl Iterator<Item = f64> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let unusual = [0.0, -0.0, 5e-324, f64::MIN_POSITIVE, 1.0, f64::MAX, f64::INFINITY, f64::NAN];
        (0..20_000).map(move |_| match rng.u8(..4) {
            0 => unusual[rng.usize(..unusual.len())],
            1 => f64::from_bits(rng.u64(..) >> rng.u32(12..64)),
            _ => f64::from_bits(rng.u64(..)),
        })
    }

    #[track_caller]
    fn assert_same(found: Value, expected: f64) {
        let bits = found.bits().expect("it is folded");
        let both_nan = f64::from_bits(bits).is_nan() && expected.is_nan();
        assert!(both_nan || bits == expected.to_bits(), "{bits:#x} is not {expected:e}");
    }

    #[test]
    fn results_are_the_hosts() {
        let mut b = Builder::new(Dialect::SpirV);
        for (x, y) in samples(1).zip(samples(2)) {
            assert_same(b.f64_quotient(x.into(), y.into()), x / y);
            // These quotients are just subnormal, where rounding twice would go wrong most often.
            let [small, large] =
                [(x, 1), (y, 1024)].map(|(x, field)| f64::from_bits(x.to_bits() << 12 >> 12 | field << 52));
            assert_same(b.f64_quotient(small.into(), large.into()), small / large);
            assert_same(b.f64_root(x.into()), x.sqrt());
            for single in [x as f32, f32::from_bits(x.to_bits() as u32)] {
                assert_same(b.f32_to_f64(single.into()), single.into());
            }
        }
    }
}
