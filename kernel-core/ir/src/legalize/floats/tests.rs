use super::*;
use crate::abi::LaunchLayout;
use crate::{Address, Constant, MemoryType, ParameterId, verify};

/// A kernel that stores what `compute` makes of two `F32` parameters, after the pass.
fn exact(strict_floats: bool, compute: impl FnOnce(&mut Builder, Operand, Operand) -> Operand) -> Kernel {
    let mut b = Builder::new("floats", [1, 1, 1]);
    let out = b.buffer("out", true, 4);
    let [x, y] = ["x", "y"].map(|name| b.parameter(name, Scalar::F32, false));
    let result = compute(&mut b, x, y);
    b.store(Address::new(out, 0u32), MemoryType { ty: Scalar::F32, bytes: 4 }, result);
    let mut kernel = b.finish();
    let target = Target { strict_floats, ..Target::plain(LaunchLayout::plain(&kernel)) };
    make_floats_exact(&mut kernel, &target);
    verify(&kernel).unwrap();
    kernel
}

/// What such a kernel stores on a device whose estimates are `error` places off.
fn stored(kernel: &Kernel, parameters: [f32; 2], error: i64) -> f32 {
    let mut values = vec![Constant::from(false); kernel.values.len()];
    for statement in &kernel.body {
        let read = |operand| match operand {
            Operand::Value(id) => values[id.index()],
            Operand::Constant(constant) => constant,
        };
        let off = |exact: Constant| Constant::new(exact.ty, exact.bits.wrapping_add_signed(error));
        let (result, expression) = match statement.op {
            Op::Let(result, expression) => (result, expression),
            Op::Store { ref values, .. } => return f32::from_bits(read(values[0]).bits as u32),
            _ => unreachable!("the code is straight"),
        };
        values[result.index()] = match expression {
            Expression::Parameter(ParameterId(number)) => parameters[number as usize].into(),
            Expression::Unary(op @ UnaryOp::InverseSqrt, x) => off(op.apply(read(x))),
            Expression::Binary(op @ BinaryOp::FastDivide, x, y) => off(op.apply(read(x), read(y))),
            Expression::Unary(UnaryOp::Sqrt, _) | Expression::Binary(BinaryOp::Divide, ..) => panic!("not replaced"),
            Expression::Unary(op, x) => op.apply(read(x)),
            Expression::Binary(op, x, y) => op.apply(read(x), read(y)),
            Expression::Select(condition, x, y) => read(if read(condition).bits == 1 { x } else { y }),
            _ => unreachable!("{expression:?} is not used"),
        };
    }
    unreachable!("the kernel ends with a store")
}

/// Every kind of `f32`. Short significands make exact results, and ties among subnormal ones.
fn sample(rng: &mut fastrand::Rng) -> f32 {
    let unusual = [0.0, 1e-45, f32::MIN_POSITIVE, 1.0, 1.9999999, 3.9999998, f32::MAX, f32::INFINITY, f32::NAN];
    let size = match rng.u8(..6) {
        0 => unusual[rng.usize(..unusual.len())],
        1 => f32::from_bits(rng.u32(..) >> rng.u32(9..32)),
        2 => f32::from(rng.u8(..)),
        3 => f32::from_bits(rng.u32(..) >> 21 << 20),
        _ => f32::from_bits(rng.u32(..)),
    };
    if rng.u8(..4) == 0 { -size } else { size }
}

#[test]
fn quotients_and_roots_are_the_hosts_from_rough_estimates() {
    let quotient = exact(true, |b, x, y| b.binary(BinaryOp::Divide, x, y));
    let root = exact(true, |b, x, _| b.unary(UnaryOp::Sqrt, x));
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..60_000 {
        let (x, y, error) = (sample(&mut rng), sample(&mut rng), rng.i64(-10..=10));
        for (kernel, wanted) in [(&quotient, x / y), (&root, x.sqrt())] {
            let found = stored(kernel, [x, y], error);
            let same = found.to_bits() == wanted.to_bits() || found.is_nan() && wanted.is_nan();
            assert!(same, "{x:e} and {y:e} give {found:e}, not {wanted:e}, with estimates {error} off");
        }
    }
}

/// `if x < y { x * y - x } else { (-x).mul_add(y, 1.0) }`.
fn medley(b: &mut Builder, x: Operand, y: Operand) -> Operand {
    let (is_less, product, negated) =
        (b.binary(BinaryOp::Less, x, y), b.binary(BinaryOp::Multiply, x, y), b.unary(UnaryOp::Negate, x));
    let (difference, fused) = (b.binary(BinaryOp::Subtract, product, x), b.mul_add(negated, y, 1f32));
    b.select(is_less, difference, fused)
}

#[test]
fn operands_are_hidden_only_from_a_driver_that_cannot_be_strict() {
    insta::assert_snapshot!(format!("{}\n{}", exact(true, medley), exact(false, medley)));
}
