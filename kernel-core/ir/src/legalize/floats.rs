//! Exact floats: makes float arithmetic give the host's bits on a device whose own would not.
//!
//! Shading languages let a device approximate `/` and `sqrt`, so [`correctly_rounded`] builds those. They also let a
//! driver fuse and regroup operations, and assume that there is no NaN, infinity or signed zero. Where the driver cannot
//! be told not to, each operand goes through [`UnaryOp::Opaque`], so that it sees one operation at a time.

mod correctly_rounded;
#[cfg(test)]
mod tests;

use crate::abi::Target;
use crate::{BinaryOp, Builder, Expression, Kernel, Op, Operand, Scalar, Statement, Type, UnaryOp};

pub(super) fn make_floats_exact(kernel: &mut Kernel, target: &Target) {
    let is_float = |ty: &Type| matches!(ty, Type::Scalar(scalar) if scalar.is_float());
    if kernel.fast_math || target.validation_only || !kernel.values.iter().any(is_float) {
        return;
    }
    let mut is_rounded = vec![false; kernel.values.len()];
    kernel.rewrite(|b, mut statement| {
        if !target.strict_floats {
            hide_operands(b, &mut statement.op, &is_rounded);
        }
        let Op::Let(result, expression) = statement.op else { return b.keep(statement) };
        is_rounded[result.index()] = rounds(expression);
        match exact_form(b, expression, target) {
            Some(exact) => b.replace(result, exact),
            None => b.keep(Statement { op: Op::Let(result, expression), ..statement }),
        }
    });
}

/// What computes an expression, if the device's own operation will not do.
fn exact_form(b: &mut Builder, expression: Expression, target: &Target) -> Option<Operand> {
    use BinaryOp::{Divide, Equal, Less, LessEqual};
    match expression {
        Expression::Binary(Divide, ..) | Expression::Unary(UnaryOp::Sqrt, _) if target.exact_division => None,
        Expression::Binary(Divide, x, y) if b.scalar(x) == Scalar::F32 => Some(correctly_rounded::quotient(b, x, y)),
        Expression::Unary(UnaryOp::Sqrt, x) if b.scalar(x) == Scalar::F32 => Some(correctly_rounded::root(b, x)),
        // NVIDIA's compilers for Vulkan and CUDA take `x.abs() >= 0.0` for true, even when told to keep NaN.
        Expression::Unary(UnaryOp::Abs, x) if target.strict_floats => {
            let size = b.unary(UnaryOp::Abs, x);
            Some(b.unary(UnaryOp::Opaque, size))
        }
        _ if target.strict_floats => None,
        // A driver may take `!(x < y)` for `x >= y`, and `x == x` for true.
        Expression::Binary(op @ (Equal | Less | LessEqual), x, y) if b.scalar(x).is_float() => {
            let (comparison, nans) = (b.binary(op, x, y), [x, y].map(|side| b.unary(UnaryOp::IsNan, side)));
            let unordered = b.or(nans[0], nans[1]);
            let ordered = b.not(unordered);
            Some(b.and(comparison, ordered))
        }
        // A driver may round twice from 2^31 up, as SwiftShader does. Here only the sum rounds, fused or not.
        Expression::Unary(UnaryOp::Convert(Scalar::F32), x) if b.scalar(x) == Scalar::U32 => {
            let halves = [b.binary(BinaryOp::ShiftRight, x, 16u32), b.binary(BinaryOp::And, x, 0xffffu32)];
            let [high, low] = halves.map(|half| b.convert(half, Scalar::F32));
            Some(b.mul_add(high, 65536f32, low))
        }
        // A driver may take `-x` for `0 - x`, which has the wrong sign for zero.
        Expression::Unary(UnaryOp::Negate, x) if b.scalar(x) == Scalar::F32 => {
            let bits = b.bitcast(x, Scalar::U32);
            let negated = b.binary(BinaryOp::Xor, bits, correctly_rounded::SIGN);
            Some(b.bitcast(negated, Scalar::F32))
        }
        _ => None,
    }
}

/// Whether a driver could merge the rounding of this result with that of a `mul_add` that uses it.
fn rounds(expression: Expression) -> bool {
    use BinaryOp::{Add, Divide, Multiply, Subtract};
    matches!(expression, Expression::Binary(Add | Subtract | Multiply | Divide, ..) | Expression::Unary(..))
}

fn hide_operands(b: &mut Builder, op: &mut Op, is_rounded: &[bool]) {
    match op {
        // A product of matrices is little else than `mul_add` on loaded values and sums, and those need no hiding.
        Op::Let(_, expression @ Expression::MulAdd(..)) => expression.visit_operands_mut(|operand| match *operand {
            Operand::Value(value) if is_rounded.get(value.index()) == Some(&false) => {}
            _ => hide(b, operand),
        }),
        // Hidden once each, the two sides of `x - x` would still be seen to be equal.
        Op::Let(_, Expression::Binary(BinaryOp::Subtract, x, y)) => {
            hide(b, x);
            hide(b, y);
            hide(b, y);
        }
        // A driver may take `x as i32 as f32` for `x.trunc()`, which keeps the sign of a zero.
        Op::Let(_, Expression::Unary(UnaryOp::Convert(to), x)) if to.is_float() && b.scalar(*x).is_integer() => {
            *x = b.unary(UnaryOp::Opaque, *x);
        }
        Op::Let(_, expression @ (Expression::Unary(..) | Expression::Binary(..))) => {
            expression.visit_operands_mut(|operand| hide(b, operand));
        }
        Op::Atomic { value, .. } | Op::Subgroup { value, .. } => hide(b, value),
        _ => {}
    }
}

fn hide(b: &mut Builder, operand: &mut Operand) {
    if b.scalar(*operand).is_float() {
        *operand = b.unary(UnaryOp::Opaque, *operand);
    }
}
