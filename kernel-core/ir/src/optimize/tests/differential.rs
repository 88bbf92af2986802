//! Random kernels must do the same before and after the passes. `KERNEL_FUZZ=first..last` runs other seeds.

use super::launch::{Launch, random_settings, seeds};
use crate::optimize::range::Range;
use crate::random::{self, edge_value};
use crate::*;
use fastrand::Rng;

#[test]
fn random_kernels_do_the_same_once_optimised() {
    for seed in seeds() {
        let mut rng = Rng::with_seed(!seed);
        let original = random::for_passes(seed);
        let settings = random_settings(&mut rng, &original);
        let mut simplified = original.clone();
        simplify(&mut simplified);
        let specialized = specialize(&simplified, &settings).unwrap();
        let ranges = Ranges::of(&original);

        for _ in 0..12 {
            let mut launch = Launch::random(&mut rng, &original, &settings);
            let expected = compare(seed, &launch, &original, &[&simplified, &specialized]);
            assert_within_ranges(seed, &original, &ranges, &expected);
            // An unrolled loop cannot be left between iterations, so this way of going on is only the same without
            // them.
            launch.leaves_loops = true;
            compare(seed, &launch, &original, &[&simplified]);
            assert!(launch.run(&specialized).is_some(), "{specialized}\nseed {seed}: {launch:?} leaves a memory");
        }
    }
}

#[test]
fn random_comparisons_are_decided_rightly() {
    for seed in seeds().start * 4..seeds().end * 4 {
        let mut rng = Rng::with_seed(!seed);
        let original = random::comparisons(seed);
        let mut simplified = original.clone();
        simplify(&mut simplified);
        for _ in 0..48 {
            let launch = Launch::random(&mut rng, &original, &Specialization::default());
            compare(seed, &launch, &original, &[&simplified]);
        }
    }
}

fn compare(seed: u64, launch: &Launch, original: &Kernel, optimised: &[&Kernel]) -> Vec<Op> {
    let expected = launch.run(original).expect("a generated kernel ends, and stays inside its memories");
    for kernel in optimised {
        let actual = launch.run(kernel).unwrap_or_default();
        let same = expected.iter().zip(&actual).take_while(|(a, b)| as_shown(a) == as_shown(b)).count();
        let (wanted, got) = (expected.get(same), actual.get(same));
        assert!(wanted == got, "{original}\n{kernel}\nseed {seed}: {launch:?}\nwanted {wanted:?}\ngot {got:?}");
    }
    expected
}

/// An effect with each integer that its message shows at one width, since narrowing changes that.
fn as_shown(effect: &Op) -> Op {
    let mut effect = effect.clone();
    if let Op::Check { arguments, .. } | Op::Print { arguments, .. } = &mut effect {
        for argument in arguments {
            let number = argument.constant().filter(|number| number.ty.is_integer());
            *argument = number.map_or(*argument, |number| (number.integer() as u64).into());
        }
    }
    effect
}

fn assert_within_ranges(seed: u64, kernel: &Kernel, ranges: &Ranges, effects: &[Op]) {
    let mut printed = vec![&[][..]; kernel.messages.len()];
    walk(&kernel.body, &mut |statement| {
        if let Op::Print { message, arguments } = &statement.op {
            printed[message.index()] = arguments;
        }
    });
    for effect in effects {
        let Op::Print { message, arguments } = effect else { continue };
        for (&operand, value) in printed[message.index()].iter().zip(arguments) {
            let (range, value) = (ranges.range(operand), Range::of_constant(value.constant().unwrap()));
            assert_eq!(range.union(value), range, "{kernel}\nseed {seed}: {operand:?} was {value:?}");
        }
    }
}

#[test]
fn the_range_of_an_operation_holds_its_result() {
    use BinaryOp::*;
    let mut rng = Rng::with_seed(1);
    let around = |rng: &mut Rng, ty| {
        let [value, other] = [(); 2].map(|()| edge_value(rng, ty));
        let range = Range::of_constant(value);
        (value, if rng.u32(..4) == 0 { range } else { range.union(Range::of_constant(other)) })
    };
    for _ in 0..20_000 {
        let ty = [Scalar::U32, Scalar::I32, Scalar::U64, Scalar::I64][rng.usize(..4)];
        let (a, left) = around(&mut rng, ty);
        for op in [
            Add, Subtract, Multiply, Divide, Remainder, And, Or, Xor, Equal, Less, LessEqual, Min, Max, ShiftLeft,
            ShiftRight,
        ] {
            let (b, right) = around(&mut rng, if matches!(op, ShiftLeft | ShiftRight) { Scalar::U32 } else { ty });
            let range = Range::binary(op, ty, left, right);
            assert_eq!(range.union(Range::of_constant(op.apply(a, b))), range, "{op:?} {a:?} {left:?} {b:?} {right:?}");
        }
    }
}
