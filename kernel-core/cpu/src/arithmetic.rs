//! Loops over lanes for the common operations on 32 bits, written so that they vectorise.
//!
//! They run on lanes that take no part too, so none may panic. A test holds each to [`kernel_ir`]'s evaluation.

use crate::program::Operation;
use kernel_ir::{BinaryOp, Constant, Scalar, UnaryOp};
use std::cell::Cell;

type Words = [Cell<u32>];

/// Fills the first slice from the other three, which are as long.
pub(crate) type LaneLoop = fn(&Words, &Words, &Words, &Words);

trait Word: Copy {
    fn from_word(word: u32) -> Self;
    fn to_word(self) -> u32;
}

macro_rules! words {
    ($($type:ty: $from:expr, $to:expr;)*) => {$(
        impl Word for $type {
            #[inline(always)]
            fn from_word(word: u32) -> Self {
                $from(word)
            }

            #[inline(always)]
            fn to_word(self) -> u32 {
                $to(self)
            }
        }
    )*};
}

words! {
    u32: u32::from, u32::from;
    i32: u32::cast_signed, i32::cast_unsigned;
    f32: f32::from_bits, f32::to_bits;
    bool: |word| word != 0, u32::from;
}

#[inline(always)]
fn map<T: Word, R: Word>(result: &Words, [a, b, c]: [&Words; 3], operation: impl Fn(T, T, T) -> R) {
    let (a, b, c) = (&a[..result.len()], &b[..result.len()], &c[..result.len()]);
    let read = |word: &Cell<u32>| T::from_word(word.get());
    for lane in 0..result.len() {
        result[lane].set(operation(read(&a[lane]), read(&b[lane]), read(&c[lane])).to_word());
    }
}

macro_rules! over {
    ($type:ty, |$a:ident| $body:expr) => {
        over!($type, |$a, _b, _c| $body)
    };
    ($type:ty, |$a:ident, $b:ident| $body:expr) => {
        over!($type, |$a, $b, _c| $body)
    };
    ($type:ty, |$a:ident, $b:ident, $c:ident| $body:expr) => {
        |result, a, b, c| map(result, [a, b, c], |$a: $type, $b: $type, $c: $type| $body)
    };
}

/// The loop for an operation whose first operand has type `ty`, if there is one.
pub(crate) fn lane_loop(operation: Operation, ty: Scalar, result: Scalar) -> Option<LaneLoop> {
    match operation {
        _ if ty.bits() == 64 || result.bits() == 64 => None,
        Operation::Unary(op) => unary(op, ty),
        Operation::Binary(op) => binary(op, ty),
        Operation::Select => Some(over!(u32, |condition, a, b| if condition != 0 { a } else { b })),
        Operation::MulAdd => Some(mul_add),
    }
}

fn unary(op: UnaryOp, ty: Scalar) -> Option<LaneLoop> {
    use {Scalar::*, UnaryOp::*};
    Some(match (op, ty) {
        (Negate, F32) => over!(f32, |a| -a),
        (Negate, U32 | I32) => over!(u32, |a| a.wrapping_neg()),
        (Not, Bool) => over!(u32, |a| a ^ 1),
        (Not, U32 | I32) => over!(u32, |a| !a),
        (Bitcast(_), _) | (Convert(U32 | I32), Bool | U32 | I32) => over!(u32, |a| a),
        (Convert(F32), U32) => over!(u32, |a| a as f32),
        (Convert(F32), I32) => over!(i32, |a| a as f32),
        (Convert(U32) | FastConvert(U32), F32) => over!(f32, |a| a as u32),
        (Convert(I32) | FastConvert(I32), F32) => over!(f32, |a| a as i32),
        (HalfToFloat, U32) => over!(u32, |a| half::f16::from_bits(a as u16).to_f32()),
        (CountOnes, U32) => over!(u32, |a| a.count_ones()),
        (Abs, F32) => over!(f32, |a| a.abs()),
        (Sqrt, F32) => over!(f32, |a| a.sqrt()),
        _ => return None,
    })
}

fn binary(op: BinaryOp, ty: Scalar) -> Option<LaneLoop> {
    use {BinaryOp::*, Scalar::*};
    Some(match (op, ty) {
        (Add, F32) => over!(f32, |a, b| a + b),
        (Subtract, F32) => over!(f32, |a, b| a - b),
        (Multiply, F32) => over!(f32, |a, b| a * b),
        (Divide, F32) => over!(f32, |a, b| a / b),
        (Equal, F32) => over!(f32, |a, b| a == b),
        (Less, F32) => over!(f32, |a, b| a < b),
        (LessEqual, F32) => over!(f32, |a, b| a <= b),
        (Min, F32) => over!(f32, |a, b| a.min(b)),
        (Max, F32) => over!(f32, |a, b| a.max(b)),
        (Add, U32 | I32) => over!(u32, |a, b| a.wrapping_add(b)),
        (Subtract, U32 | I32) => over!(u32, |a, b| a.wrapping_sub(b)),
        (Multiply, U32 | I32) => over!(u32, |a, b| a.wrapping_mul(b)),
        (Divide, U32) => over!(u32, |a, b| a.checked_div(b).unwrap_or(a)),
        (Divide, I32) => over!(i32, |a, b| a.checked_div(b).unwrap_or(a)),
        (Remainder, U32) => over!(u32, |a, b| a.checked_rem(b).unwrap_or(0)),
        (Remainder, I32) => over!(i32, |a, b| a.checked_rem(b).unwrap_or(0)),
        (And, Bool | U32 | I32) => over!(u32, |a, b| a & b),
        (Or, Bool | U32 | I32) => over!(u32, |a, b| a | b),
        (Xor, Bool | U32 | I32) => over!(u32, |a, b| a ^ b),
        (ShiftLeft, U32 | I32) => over!(u32, |a, b| a.wrapping_shl(b)),
        (ShiftRight, U32) => over!(u32, |a, b| a.wrapping_shr(b)),
        (ShiftRight, I32) => over!(i32, |a, b| a.wrapping_shr(b as u32)),
        (Equal, Bool | U32 | I32) => over!(u32, |a, b| a == b),
        (Less, U32) => over!(u32, |a, b| a < b),
        (Less, I32) => over!(i32, |a, b| a < b),
        (LessEqual, U32) => over!(u32, |a, b| a <= b),
        (LessEqual, I32) => over!(i32, |a, b| a <= b),
        (Min, U32) => over!(u32, |a, b| a.min(b)),
        (Min, I32) => over!(i32, |a, b| a.min(b)),
        (Max, U32) => over!(u32, |a, b| a.max(b)),
        (Max, I32) => over!(i32, |a, b| a.max(b)),
        _ => return None,
    })
}

/// Without the processor's own instruction, which x86-64 does not promise, each lane is a call to libm.
fn mul_add(result: &Words, a: &Words, b: &Words, c: &Words) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        #[target_feature(enable = "fma")]
        fn fused(result: &Words, operands: [&Words; 3]) {
            map(result, operands, f32::mul_add);
        }
        // SAFETY: the processor has the one feature that `fused` needs.
        return unsafe { fused(result, [a, b, c]) };
    }
    map(result, [a, b, c], f32::mul_add);
}

impl Operation {
    #[inline]
    pub(crate) fn apply(self, [a, b, c]: [Constant; 3]) -> Constant {
        match self {
            Self::Unary(op) => op.apply(a),
            Self::Binary(op) => op.apply(a, b),
            Self::Select if a.bits != 0 => b,
            Self::Select => c,
            Self::MulAdd => a.mul_add(b, c),
        }
    }
}

/// Whether an operator on 32-bit words is sound in every lane, running or not. It spares most calls to [`overflow`].
pub(crate) fn never_overflows(op: BinaryOp, ty: Scalar, bits: u8, left: &Words, right: &Words) -> bool {
    let pairs = left.iter().zip(right).map(|(a, b)| (a.get(), b.get()));
    match (op, ty, bits) {
        (BinaryOp::Add, Scalar::U32, 32) => pairs.fold(true, |all, (a, b)| all & (a <= !b)),
        (BinaryOp::Subtract, Scalar::U32, 32) => pairs.fold(true, |all, (a, b)| all & (a >= b)),
        (BinaryOp::Multiply, Scalar::U32, 32) => pairs.fold(true, |all, (a, b)| all & a.checked_mul(b).is_some()),
        (BinaryOp::ShiftLeft | BinaryOp::ShiftRight, _, 32) => pairs.fold(true, |all, (_, b)| all & (b < 32)),
        _ => false,
    }
}

/// What a debug build says if this operator overflows an integer of `bits` bits.
pub(crate) fn overflow(op: BinaryOp, left: Constant, right: Constant, bits: u8) -> Option<String> {
    let (a, b) = (left.integer(), right.integer());
    let range = if left.ty.is_signed() { -(1 << (bits - 1))..1 << (bits - 1) } else { 0..1i128 << bits };
    let fits = |exact: Option<i128>| exact.is_some_and(|exact| range.contains(&exact));
    let (verb, symbol, sound) = match op {
        BinaryOp::Add => ("add", "+", fits(a.checked_add(b))),
        BinaryOp::Subtract => ("subtract", "-", fits(a.checked_sub(b))),
        BinaryOp::Multiply => ("multiply", "*", fits(a.checked_mul(b))),
        BinaryOp::ShiftLeft => ("shift left", "<<", (0..bits.into()).contains(&b)),
        BinaryOp::ShiftRight => ("shift right", ">>", (0..bits.into()).contains(&b)),
        _ => return None,
    };
    (!sound).then(|| format!("attempt to {verb} with overflow: {a} {symbol} {b}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_loop_agrees_with_the_evaluator() {
        use {BinaryOp::*, Scalar::*, UnaryOp::*};
        let unary = [Negate, Not, Convert(U32), Convert(I32), Convert(F32), FastConvert(I32), HalfToFloat, CountOnes];
        let unary = unary.into_iter().chain([Abs, Sqrt, Bitcast(F32)]).map(Operation::Unary);
        let binary = [Add, Subtract, Multiply, Divide, Remainder, And, Or, Xor, ShiftLeft, ShiftRight, Equal, Less];
        let binary = binary.into_iter().chain([LessEqual, Min, Max]).map(Operation::Binary);
        let edges = [0, 1, 7, 31, 32, 33, 0x3fc0_0000, 0x7f80_0000, 0x7fff_ffff, 1 << 31, 0xcf80_0000, u32::MAX];
        let mut tried = 0;
        for operation in unary.chain(binary).chain([Operation::MulAdd]) {
            for ty in [Bool, U32, I32, F32] {
                let typed = ty == F32 || !matches!(operation, Operation::MulAdd);
                let Some(run) = lane_loop(operation, ty, ty).filter(|_| typed) else { continue };
                tried += 1;
                for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
                    let operands = [a, b, a].map(|word| Constant::new(ty, word.into()));
                    let ([a, b, c], result) = (operands.map(|x| [Cell::new(x.bits as u32)]), [Cell::new(0)]);
                    run(&result, &a, &b, &c);
                    let expected = operation.apply(operands);
                    let found = Constant { ty: expected.ty, bits: result[0].get().into() };
                    let same_float = |x: f64, y: f64| x == y || x.is_nan() && y.is_nan();
                    let same = found == expected || found.ty == F32 && same_float(found.float(), expected.float());
                    assert!(same, "{operation:?} on {operands:?} gave {found:?}");
                }
            }
        }
        assert!(tried > 60);
    }
}
