//! Spells the exact conversions of `f16` and `bf16` as arithmetic on their bits, where the device's own may round any way.

use super::selected::rewrite_selected;
use crate::BinaryOp::{Add, And, Less, Min, Multiply, Or, ShiftLeft, ShiftRight};
use crate::abi::Target;
use crate::{Builder, Expression, Kernel, Op, Operand, Scalar, Type, UnaryOp};

/// The significand of an `f32` has this many bits more than that of an `f16`.
const DROPPED: u32 = 13;
/// The difference of their exponents' biases, in the place of an `f32`'s exponent.
const REBIAS: u32 = 112 << 23;
/// An `f16`'s subnormals count in units of the inverse of this.
const SUBNORMAL_UNITS: f32 = 16_777_216.0;

pub(super) fn convert_halves_exactly(kernel: &mut Kernel, target: &Target) {
    if !kernel.values.contains(&Type::Scalar(Scalar::F32)) {
        return;
    }
    type Conversion = fn(&mut Builder, Operand) -> Operand;
    let select = |op: &Op| {
        let Op::Let(result, Expression::Unary(op, x)) = *op else { return None };
        let convert: Conversion = match op {
            UnaryOp::WidenF16 if !target.exact_from_f16 => widen_f16,
            UnaryOp::NarrowToF16 if !target.exact_f16 => narrow_to_f16,
            UnaryOp::NarrowToF16 if !target.exact_from_f16 => narrow_out_of_sight,
            UnaryOp::NarrowToBf16 if !target.exact_bf16 => narrow_to_bf16,
            _ => return None,
        };
        Some((convert, result, x))
    };
    rewrite_selected(kernel, select, |b, (convert, result, x), _| {
        let converted = convert(b, x);
        b.replace(result, converted);
    });
}

/// NVIDIA's Vulkan driver takes its own two conversions in a row for none at all.
fn narrow_out_of_sight(b: &mut Builder, x: Operand) -> Operand {
    let bits = b.unary(UnaryOp::NarrowToF16, x);
    b.unary(UnaryOp::Opaque, bits)
}

fn widen_f16(b: &mut Builder, bits: Operand) -> Operand {
    let (size, sign) = (b.binary(And, bits, 0x7fffu32), b.binary(And, bits, 0x8000u32));
    let (is_finite, is_subnormal) = (b.binary(Less, size, 0x7c00u32), b.binary(Less, size, 0x0400u32));
    let (moved, bias) = (b.binary(ShiftLeft, size, DROPPED), b.select(is_finite, REBIAS, 2 * REBIAS));
    let (normal, count) = (b.binary(Add, moved, bias), b.bitcast(size, Scalar::I32));
    let count = b.convert(count, Scalar::F32);
    let subnormal = b.binary(Multiply, count, SUBNORMAL_UNITS.recip());
    let subnormal = b.bitcast(subnormal, Scalar::U32);
    let (size, sign) = (b.select(is_subnormal, subnormal, normal), b.binary(ShiftLeft, sign, 16u32));
    let bits = b.binary(Or, size, sign);
    b.bitcast(bits, Scalar::F32)
}

/// `bits >> dropped`, to the nearest and ties to even, after adding `bias`.
fn shift_rounding(b: &mut Builder, bits: Operand, dropped: u32, bias: u32) -> Operand {
    let kept = b.binary(ShiftRight, bits, dropped);
    let (is_odd, raised) =
        (b.binary(And, kept, 1u32), b.binary(Add, bits, bias.wrapping_add((1 << (dropped - 1)) - 1)));
    let raised = b.binary(Add, raised, is_odd);
    b.binary(ShiftRight, raised, dropped)
}

fn narrow_to_f16(b: &mut Builder, x: Operand) -> Operand {
    let bits = b.bitcast(x, Scalar::U32);
    let size = b.binary(And, bits, 0x7fff_ffffu32);
    let normal = shift_rounding(b, size, DROPPED, REBIAS.wrapping_neg());
    let (normal, magnitude) = (b.binary(Min, normal, 0x7c00u32), b.bitcast(size, Scalar::F32));
    let count = b.binary(Multiply, magnitude, SUBNORMAL_UNITS);
    let count = b.unary(UnaryOp::RoundTiesEven, count);
    let (subnormal, payload) = (b.unary(UnaryOp::FastConvert(Scalar::U32), count), b.binary(ShiftRight, size, DROPPED));
    let payload = b.binary(And, payload, 0x03ffu32);
    let (nan, is_nan) = (b.binary(Or, payload, 0x7e00u32), b.binary(Less, f32::INFINITY.to_bits(), size));
    let (large, is_subnormal) = (b.select(is_nan, nan, normal), b.binary(Less, size, 0x3880_0000u32));
    let (size, top) = (b.select(is_subnormal, subnormal, large), b.binary(ShiftRight, bits, 16u32));
    let sign = b.binary(And, top, 0x8000u32);
    b.binary(Or, size, sign)
}

fn narrow_to_bf16(b: &mut Builder, x: Operand) -> Operand {
    let bits = b.bitcast(x, Scalar::U32);
    let (size, top) = (b.binary(And, bits, 0x7fff_ffffu32), b.binary(ShiftRight, bits, 16u32));
    let (is_nan, quiet) = (b.binary(Less, f32::INFINITY.to_bits(), size), b.binary(Or, top, 0x40u32));
    let rounded = shift_rounding(b, bits, 16, 0);
    b.select(is_nan, quiet, rounded)
}
