//! Holds every routine to the evaluator, on uniform, affine and varying operands.

use super::*;
use crate::lanes::Mask;
use crate::shape::Shape;
use crate::simd::at_each_width;
use fastrand::Rng;
use std::sync::Arc;
use {BinaryOp::*, Scalar::*, UnaryOp::*};

const TYPES: [Scalar; 7] = [Bool, U32, I32, F32, U64, I64, F64];

/// Each operation that the verifier accepts, with the types of its operands and of its result.
fn signatures() -> Vec<(Operation, [Scalar; 3], Scalar)> {
    let mut all = Vec::new();
    for ty in TYPES {
        let (mut unary, mut binary) = (vec![Opaque], vec![Equal]);
        unary.extend(TYPES[1..].iter().map(|&to| Convert(to)));
        unary.extend(TYPES[1..].iter().filter(|to| to.bits() == ty.bits()).map(|&to| Bitcast(to)));
        if ty != Bool {
            unary.push(Negate);
            binary.extend([Add, Subtract, Multiply, Divide, Less, LessEqual, Min, Max]);
        }
        if ty.is_float() {
            unary.extend([Abs, Floor, Ceil, Trunc, RoundTiesEven, Sqrt, IsNan, FastConvert(I32), FastSqrt]);
            all.push((Operation::MulAdd, [ty; 3], ty));
        } else {
            unary.push(Not);
            binary.extend([And, Or, Xor]);
        }
        if ty.is_integer() {
            binary.extend([Remainder, ShiftLeft, ShiftRight]);
        }
        if ty == U32 {
            unary.extend([HalfToFloat, CountOnes, LeadingZeros, TrailingZeros, ReverseBits]);
        }
        all.push((Operation::Select, [Bool, ty, ty], ty));
        all.extend(unary.into_iter().map(|op| (Operation::Unary(op), [ty; 3], op.result(ty))));
        for op in binary {
            let right = if matches!(op, ShiftLeft | ShiftRight) { U32 } else { ty };
            all.push((Operation::Binary(op), [ty, right, right], op.result(ty)));
        }
    }
    all
}

/// Bits near zero, near a power of two, near the ends of the type, or anywhere.
fn edge(random: &mut Rng, ty: Scalar) -> u64 {
    let anchor = match random.u8(..6) {
        0 | 1 => 0,
        2 => 1 << random.u32(..ty.bits()),
        3 => 1 << (ty.bits() - 1),
        4 if ty == F32 => f32::INFINITY.to_bits().into(),
        4 if ty == F64 => f64::INFINITY.to_bits(),
        _ => random.u64(..),
    };
    let spread = [1, 3, 70][random.usize(..3)];
    Constant::new(ty, anchor.wrapping_add_signed(random.i64(-spread..=spread))).bits
}

fn randomise(random: &mut Rng, registers: &Registers, register: Register) {
    let (shape, ty) = (&registers.shape, register.ty);
    let scaled = |form, factor: u64| Affine::binary(Multiply, U32, form, Affine::uniform(factor)).unwrap();
    let (x, y) = (scaled(shape.local_id(0), random.u64(..4)), scaled(shape.local_id(1), random.u64(..3) << 5));
    let affine = Affine::binary(Add, ty, Affine::binary(Add, U32, x, y).unwrap(), Affine::uniform(edge(random, ty)));
    match (random.u8(..5), affine) {
        (0, _) => (0..shape.lanes()).for_each(|lane| registers.set(register, lane, edge(random, ty))),
        (1 | 2, Some(form)) => registers.set_affine(register, form),
        _ => registers.fill(register, edge(random, ty)),
    }
}

#[test]
fn every_routine_agrees_with_the_evaluator() {
    let (mut random, mut folded) = (Rng::with_seed(1), 0);
    let shape = Arc::new(Shape::new([7, 3, 1], 1));
    let register = |number: u32, ty| Register { words: 21, number, ty, is_matrix: false };
    at_each_width(|| {
        for (operation, types, result) in signatures() {
            let registers = Registers::new(&[0, 64, 128, 192], 256, shape.clone());
            let arity = match operation {
                Operation::Unary(_) => 1,
                Operation::Binary(_) => 2,
                _ => 3,
            };
            let operands = [0, 1, 2].map(|position: u32| register(position.min(arity - 1), types[position as usize]));
            let compute = Compute::new(operation, register(3, result), operands);
            for _ in 0..400 {
                operands.iter().for_each(|&operand| randomise(&mut random, &registers, operand));
                let inputs: Vec<_> = (0..21).map(|lane| operands.map(|operand| registers.get(operand, lane))).collect();
                let span = [0..21, 3..9, 17..20][random.usize(..3)].clone();
                compute.run(&registers, &Lanes::new(Mask::of(span.clone())));
                folded += usize::from(registers.affine(register(3, result)).is_some_and(|form| form.reach > 0));
                for lane in span {
                    let (expected, found) = (operation.apply(inputs[lane]), registers.get(register(3, result), lane));
                    let is_unspecified = result.is_float() && {
                        let (x, y) = (found.float(), expected.float());
                        x.is_nan() && y.is_nan() || x == y && matches!(operation, Operation::Binary(Min | Max))
                    };
                    assert!(found == expected || is_unspecified, "{operation:?} on {:?} gave {found:?}", inputs[lane]);
                }
            }
        }
    });
    assert!(folded > 1000);
}
