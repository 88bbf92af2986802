//! Correctly rounded division and square roots of `F32`, subnormals included.
//!
//! The device's own operation estimates the significand, and the remainder, which is exact in integers, corrects it.
//! So neither needs a fused `mul_add`, and both allow the device four times the error that Vulkan and WebGPU do.

use crate::BinaryOp::{
    Add, And, Equal, FastDivide, Less, LessEqual, Max, Min, Multiply, Or, ShiftLeft, ShiftRight, Subtract, Xor,
};
use crate::Scalar::{F32, I32, U32};
use crate::{Builder, Operand, UnaryOp};

pub(super) const SIGN: u32 = 1 << 31;
const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
const LEADING_ONE: u32 = 1 << FRACTION_BITS;
const BIAS: i32 = 127;
const INFINITY: u32 = f32::INFINITY.to_bits();
const NAN: u32 = f32::NAN.to_bits();

/// A float taken apart. Only `bits` and `magnitude` mean anything for zero, infinity and NaN.
struct Parts {
    bits: Operand,
    /// The bits without the sign.
    magnitude: Operand,
    /// The 23 bits after the leading one.
    fraction: Operand,
    /// An `I32` with the usual bias. A subnormal's is below one.
    exponent: Operand,
}

impl Parts {
    fn of(b: &mut Builder, x: Operand) -> Self {
        let bits = b.bitcast(x, U32);
        let magnitude = b.binary(And, bits, !SIGN);
        let zeros = b.unary(UnaryOp::LeadingZeros, magnitude);
        let zeros = b.binary(Max, zeros, 31 - FRACTION_BITS);
        let shift = b.binary(Subtract, zeros, 31 - FRACTION_BITS);
        let normal = b.binary(ShiftLeft, magnitude, shift);
        let field = b.binary(ShiftRight, normal, FRACTION_BITS);
        let exponent = b.binary(Subtract, field, shift);
        Self { bits, magnitude, fraction: b.binary(And, normal, LEADING_ONE - 1), exponent: b.bitcast(exponent, I32) }
    }

    /// The significand as an `I32` of 24 bits.
    fn significand(&self, b: &mut Builder) -> Operand {
        let significand = b.binary(Or, self.fraction, LEADING_ONE);
        b.bitcast(significand, I32)
    }

    /// The `F32` that has this fraction, and the exponent that is in `power`'s bits.
    fn scaled(&self, b: &mut Builder, power: impl Into<Operand>) -> Operand {
        let bits = b.binary(Or, self.fraction, power);
        b.bitcast(bits, F32)
    }
}

pub(super) fn quotient(b: &mut Builder, dividend: Operand, divisor: Operand) -> Operand {
    let (x, y) = (Parts::of(b, dividend), Parts::of(b, divisor));
    let digits = quotient_digits(b, &x, &y);
    let exponent = b.binary(Subtract, x.exponent, y.exponent);
    let size = round_quotient(b, digits, exponent);

    let [x_zero, y_zero] = [&x, &y].map(|parts| b.binary(Equal, parts.magnitude, 0u32));
    let [x_infinite, y_infinite] = [&x, &y].map(|parts| b.binary(LessEqual, INFINITY, parts.magnitude));
    let (vanishes, overflows) = (b.or(x_zero, y_infinite), b.or(x_infinite, y_zero));
    let greater = b.binary(Max, x.magnitude, y.magnitude);
    let (has_nan, is_indeterminate) = (b.binary(Less, INFINITY, greater), b.and(vanishes, overflows));
    let is_nan = b.or(has_nan, is_indeterminate);
    let cases = [(vanishes, 0), (overflows, INFINITY), (is_nan, NAN)];
    let size = cases.into_iter().fold(size, |size, (applies, special)| b.select(applies, special, size));

    let signs = b.binary(Xor, x.bits, y.bits);
    let sign = b.binary(And, signs, SIGN);
    let bits = b.binary(Or, size, sign);
    b.bitcast(bits, F32)
}

/// The quotient of the significands with 25 bits after the point, and then a sticky bit, set if anything remains.
fn quotient_digits(b: &mut Builder, x: &Parts, y: &Parts) -> Operand {
    const PLACES: u32 = 25;
    let (top, bottom) = (x.scaled(b, ((1 << PLACES) as f32).to_bits()), y.scaled(b, 1f32.to_bits()));
    let reciprocal = b.binary(FastDivide, 1f32, bottom);
    let estimate = b.binary(Multiply, top, reciprocal);
    let estimate = b.unary(UnaryOp::FastConvert(I32), estimate);

    // The shift and the products wrap, but each remainder is small enough to come out right.
    let (dividend, divisor) = (x.significand(b), y.significand(b));
    let dividend = b.binary(ShiftLeft, dividend, PLACES);
    let rest = remainder(b, dividend, estimate, divisor);
    let step = correction(b, rest, reciprocal, FRACTION_BITS, UnaryOp::RoundTiesEven);
    let (nearest, rest) = (b.binary(Add, estimate, step), remainder(b, rest, step, divisor));

    let borrow = b.binary(ShiftRight, rest, 31u32);
    let floor = b.binary(Add, nearest, borrow);
    let (floor, rest) = (b.bitcast(floor, U32), b.bitcast(rest, U32));
    let (doubled, sticky) = (b.binary(ShiftLeft, floor, 1u32), b.binary(Min, rest, 1u32));
    b.binary(Or, doubled, sticky)
}

/// The bits of the float nearest to `digits · 2^(exponent - 26)`, with ties to even. `digits` has 26 or 27 bits.
fn round_quotient(b: &mut Builder, digits: Operand, exponent: Operand) -> Operand {
    let extra_bit = b.binary(ShiftRight, digits, 26u32);
    let extra_bit = b.bitcast(extra_bit, I32);
    // The field is one short, since the significand's leading one is added to it below.
    let field = b.binary(Add, exponent, BIAS - 2);
    let field = b.binary(Add, field, extra_bit);
    // A subnormal result keeps fewer digits.
    let normal_field = b.binary(Max, field, 0);
    let lost = b.binary(Subtract, normal_field, field);
    let dropped = b.binary(Add, lost, extra_bit);
    let dropped = b.binary(Add, dropped, 2);
    let dropped = b.binary(Min, dropped, 29);
    let (dropped, field) = (b.bitcast(dropped, U32), b.bitcast(normal_field, U32));

    let kept = b.binary(ShiftRight, digits, dropped);
    let is_odd = b.binary(And, kept, 1u32);
    let unit = b.binary(ShiftLeft, 1u32, dropped);
    let nearly_unit = b.binary(Subtract, unit, 1u32);
    let nearly_half = b.binary(ShiftRight, nearly_unit, 1u32);
    let bias = b.binary(Add, nearly_half, is_odd);
    let raised = b.binary(Add, digits, bias);
    let (significand, field) = (b.binary(ShiftRight, raised, dropped), b.binary(ShiftLeft, field, FRACTION_BITS));
    let bits = b.binary(Add, field, significand);
    b.binary(Min, bits, INFINITY)
}

pub(super) fn root(b: &mut Builder, x: Operand) -> Operand {
    let x = Parts::of(b, x);
    // An odd exponent gives a factor of two to the significand, which then lies from 1 to under 4.
    let exponent = b.binary(Subtract, x.exponent, BIAS);
    let odd = b.binary(And, exponent, 1);
    let odd = b.bitcast(odd, U32);
    let power = b.binary(ShiftLeft, odd, FRACTION_BITS);
    let power = b.binary(Add, power, 1f32.to_bits());
    let scaled = x.scaled(b, power);
    let reciprocal = b.unary(UnaryOp::InverseSqrt, scaled);
    let estimate = b.binary(Multiply, scaled, reciprocal);
    let estimate = b.binary(Multiply, estimate, LEADING_ONE as f32);
    let estimate = b.unary(UnaryOp::FastConvert(I32), estimate);

    let (significand, places) = (x.significand(b), b.binary(Add, odd, FRACTION_BITS));
    let square = b.binary(ShiftLeft, significand, places);
    let rest = remainder(b, square, estimate, estimate);
    let step = correction(b, rest, reciprocal, FRACTION_BITS + 1, UnaryOp::Floor);
    let floor = b.binary(Add, estimate, step);
    // The root passes `floor + 1/2` where the square passes `floor² + floor`. It is never a tie.
    let rest = remainder(b, square, floor, floor);
    let rounds_up = b.binary(Less, floor, rest);
    let rounds_up = b.convert(rounds_up, I32);
    let nearest = b.binary(Add, floor, rounds_up);

    let half = b.binary(ShiftRight, exponent, 1u32);
    let field = b.binary(Add, half, BIAS - 1);
    let field = b.binary(ShiftLeft, field, FRACTION_BITS);
    let bits = b.binary(Add, field, nearest);
    let bits = b.bitcast(bits, U32);

    // As unsigned numbers, the bits of NaN and of everything negative are above infinity's.
    let is_nan = b.binary(Less, INFINITY, x.bits);
    let bits = b.select(is_nan, NAN, bits);
    let (is_zero, is_infinite) = (b.binary(Equal, x.magnitude, 0u32), b.binary(Equal, x.bits, INFINITY));
    let is_own_root = b.or(is_zero, is_infinite);
    let bits = b.select(is_own_root, x.bits, bits);
    b.bitcast(bits, F32)
}

/// `whole - x * y`.
fn remainder(b: &mut Builder, whole: Operand, x: Operand, y: Operand) -> Operand {
    let product = b.binary(Multiply, x, y);
    b.binary(Subtract, whole, product)
}

/// `rest * reciprocal / 2^shift`, rounded to an `I32`: how far an estimate is from the truth.
fn correction(b: &mut Builder, rest: Operand, reciprocal: Operand, shift: u32, rounding: UnaryOp) -> Operand {
    let (rest, factor) = (b.convert(rest, F32), b.binary(Multiply, reciprocal, 1.0 / (1 << shift) as f32));
    let step = b.binary(Multiply, rest, factor);
    let step = b.unary(rounding, step);
    b.unary(UnaryOp::FastConvert(I32), step)
}
