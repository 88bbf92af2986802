//! Every exact operation, on every pair of edge values, gives what the IR says.

use super::gpu::gpus;
use kernel_ir::abi::{LaunchLayout, Target, ViewRange, required_features};
use kernel_ir::{
    Address, BinaryOp, Builder, Builtin, Constant, Expression, Kernel, MemoryType, Op, Operand, Scalar, UnaryOp,
};
use kernel_naga::Dialect;

const INTEGERS: [Scalar; 4] = [Scalar::U32, Scalar::I32, Scalar::U64, Scalar::I64];
const FLOATS: [Scalar; 2] = [Scalar::F32, Scalar::F64];

fn edges(ty: Scalar) -> Vec<Constant> {
    if ty.is_float() {
        let sizes =
            [0.0, 0.5, 2.5, 2147483520.0, 2147483648.0, 4294967296.0, 2f64.powi(63), 2f64.powi(64), f64::INFINITY];
        let floats = sizes.into_iter().flat_map(|size| [size, -size]).chain([f64::NAN]);
        return floats.map(|float| UnaryOp::Convert(ty).apply(float.into())).collect();
    }
    let top = 1 << (ty.bits() - 1);
    [0, 1, 7, 32, 65, 0x80ff_017f, top - 1, top, -7i64 as u64, u64::MAX].map(|bits| Constant::new(ty, bits)).to_vec()
}

/// The operations on `a` and `b`, and with each edge value as a constant. `amount` is `b` as a `U32`.
fn operations(ty: Scalar, a: Operand, b: Operand, amount: Operand) -> Vec<Expression> {
    use {BinaryOp::*, UnaryOp::*};
    let mut unary = vec![Negate];
    unary.extend(INTEGERS.map(Convert));
    let (mut binary, mut shifts) = (vec![Equal, Less, LessEqual], vec![]);
    if ty.is_float() {
        unary.extend([Abs, Floor, Ceil, Trunc, RoundTiesEven]);
    } else {
        unary.push(Not);
        binary.extend([Add, Subtract, Multiply, Divide, Remainder, And, Or, Xor, Min, Max]);
        shifts.extend([ShiftLeft, ShiftRight]);
    }
    if ty == Scalar::U32 {
        unary.extend([CountOnes, LeadingZeros, TrailingZeros, ReverseBits, Convert(Scalar::F32)]);
        binary.push(DotU8);
    } else if ty == Scalar::I32 {
        binary.push(DotI8);
    }
    let constants = |ty| edges(ty).into_iter().map(Operand::from);
    let mut all: Vec<_> = unary.into_iter().map(|op| Expression::Unary(op, a)).collect();
    for op in binary {
        all.extend(constants(ty).chain([b]).map(|right| Expression::Binary(op, a, right)));
        all.extend(constants(ty).map(|left| Expression::Binary(op, left, b)));
    }
    for op in shifts {
        all.extend(constants(Scalar::U32).chain([amount]).map(|right| Expression::Binary(op, a, right)));
    }
    all
}

/// Each workgroup reads two values from 16 bytes, and writes each result to 8.
fn table(ty: Scalar) -> (Kernel, Vec<Expression>, [Operand; 3]) {
    let mut builder = Builder::new("operations", [1; 3]);
    let (input, output) = (builder.buffer("input", false, 4), builder.buffer("output", true, 4));
    let id = builder.builtin(Builtin::WorkgroupId(0));
    let start = builder.binary(BinaryOp::Multiply, id, 4u32);
    let cell = |ty: Scalar| MemoryType { ty, bytes: (ty.bits() / 8).max(4) as u8 };
    let operands @ [a, b, amount] = [(ty, 0), (ty, 2), (Scalar::U32, 2)].map(|(ty, offset)| {
        let value = builder.kernel.add_value(ty);
        builder.push(Op::Load {
            results: vec![value],
            address: Address { offset, ..Address::new(input, start) },
            cell: cell(ty),
        });
        value.into()
    });
    let operations = operations(ty, a, b, amount);
    let start = builder.binary(BinaryOp::Multiply, id, 2 * operations.len() as u32);
    for (offset, &operation) in (0..).step_by(2).zip(&operations) {
        let result_type = evaluate(operation, |_| Constant::new(ty, 0)).ty;
        let mut value = builder.compute(result_type, operation);
        if result_type == Scalar::Bool {
            value = builder.convert(value, Scalar::U32);
        }
        let cell = cell(if result_type == Scalar::Bool { Scalar::U32 } else { result_type });
        builder.push(Op::Store {
            address: Address { offset, ..Address::new(output, start) },
            cell,
            values: vec![value],
        });
    }
    (builder.finish(), operations, operands)
}

fn evaluate(operation: Expression, value: impl Fn(Operand) -> Constant) -> Constant {
    let known = |operand: Operand| operand.constant().unwrap_or_else(|| value(operand));
    match operation {
        Expression::Unary(op, a) => op.apply(known(a)),
        Expression::Binary(op, a, b) => op.apply(known(a), known(b)),
        _ => unreachable!(),
    }
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn operations_agree_with_the_ir() {
    for gpu in gpus() {
        for ty in INTEGERS.into_iter().chain(FLOATS) {
            let (kernel, operations, [first, second, _]) = table(ty);
            if required_features(&kernel).iter().any(|feature| !gpu.features().contains(feature)) {
                kernel_workspace::skip(&format!("an adapter lacks {ty:?}"));
                continue;
            }
            let pairs: Vec<_> =
                edges(ty).into_iter().flat_map(|a| edges(ty).into_iter().map(move |b| [a, b])).collect();
            let input = pairs.iter().flatten().flat_map(|value| value.bits.to_le_bytes()).collect();
            let mut buffers = [input, vec![0; 8 * pairs.len() * operations.len()]];
            let target = Target { features: gpu.features(), ..Dialect::SpirV.target(LaunchLayout::plain(&kernel)) };
            gpu.run(&kernel, (&target, Dialect::SpirV), &mut buffers, &[ViewRange::default(); 2], pairs.len() as u32);

            let mut results = buffers[1].as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
            for [a, b] in pairs {
                for (&operation, bits) in operations.iter().zip(&mut results) {
                    let expected = evaluate(operation, |operand| match operand {
                        _ if operand == first => a,
                        _ if operand == second => b,
                        _ => Constant::new(Scalar::U32, b.bits),
                    });
                    let found = Constant::new(expected.ty, bits);
                    // Devices need keep neither a NaN's bits nor the sign of zero.
                    let [x, y] = [found, expected].map(Constant::float);
                    let same = found == expected || (expected.ty.is_float() && (x == y || (x.is_nan() && y.is_nan())));
                    assert!(same, "{operation:?} of {a:x?} and {b:x?} gave {found:x?}, not {expected:x?}");
                }
            }
        }
    }
}
