//! Random kernels must do the same before and after the passes. `KERNEL_FUZZ=first..last` runs other seeds.

use super::generator::{SHARED_WORDS, edge_value, generate, generate_comparisons};
use super::well_formed::verify;
use crate::optimize::interpret::{Interpreter, Surroundings};
use crate::optimize::range::Range;
use crate::*;
use fastrand::Rng;

/// One launch, as one invocation sees it, and what that invocation did.
#[derive(Clone, Debug, Default, PartialEq)]
struct Launch {
    parameters: Vec<Constant>,
    local: u32,
    workgroup: u32,
    length: u32,
    debug_assertions: bool,
    leaves_loops: bool,
    effects: Vec<Action>,
    panicked: bool,
}

const SUBGROUP_SIZE: u32 = 8;

impl Surroundings for Launch {
    fn input(&mut self, input: Expression) -> Option<Constant> {
        Some(match input {
            Expression::Parameter(id) => self.parameters[id.index()],
            Expression::Length(_) => self.length.into(),
            Expression::Builtin(Builtin::LocalIndex | Builtin::LocalId(0)) => self.local.into(),
            Expression::Builtin(Builtin::WorkgroupId(0)) => self.workgroup.into(),
            Expression::Builtin(Builtin::SubgroupSize) => SUBGROUP_SIZE.into(),
            Expression::Builtin(Builtin::DebugAssertions) => self.debug_assertions.into(),
            _ => return None,
        })
    }

    fn effect(&mut self, mut action: Action) -> Option<()> {
        let known = |operand: Operand| operand.constant().expect("the interpreter reads operands").integer();
        let shows = match &mut action {
            // Only the first panic is reported.
            Action::Check { condition, .. } => known(*condition) == 0 && !std::mem::replace(&mut self.panicked, true),
            Action::Assume(condition) => return (known(*condition) == 1).then_some(()),
            Action::Overflow { op, left, right, bits } => {
                let (a, b) = (known(*left), known(*right));
                let exact = if *op == BinaryOp::Multiply {
                    a.saturating_mul(b)
                } else if *op == BinaryOp::Add {
                    a + b
                } else {
                    a - b
                };
                let least = if left.constant()?.ty.is_signed() { -(1 << (*bits - 1)) } else { 0 };
                !(least..least + (1 << *bits)).contains(&exact)
            }
            Action::Store { address, .. } => {
                address.index = (known(address.index) as u32 + std::mem::take(&mut address.offset)).into();
                address.memory = MemoryId(address.memory.0.min(1));
                true
            }
            _ => true,
        };
        self.effects.extend(shows.then_some(action));
        Some(())
    }

    fn leaves_loop(&mut self) -> bool {
        self.leaves_loops && self.panicked
    }
}

impl Launch {
    fn random(rng: &mut Rng, kernel: &Kernel, settings: &Specialization) -> Self {
        let size = kernel.fixed_workgroup_size().unwrap()[0];
        let value = |(id, parameter): (u32, &Parameter)| {
            settings.value(kernel, ParameterId(id)).unwrap_or_else(|| edge_value(rng, parameter.ty))
        };
        Self {
            parameters: (0..).zip(&kernel.parameters).map(value).collect(),
            local: rng.u32(..size),
            workgroup: edge_value(rng, Scalar::U32).bits as u32 & (u32::MAX / size),
            length: rng.u32(..12),
            debug_assertions: settings.debug_assertions,
            ..Self::default()
        }
    }

    fn run(&self, kernel: &Kernel) -> Option<Vec<Action>> {
        let mut launch = self.clone();
        let mut interpreter = Interpreter::new(kernel, &mut launch, 1 << 24);
        for (bytes, memory) in interpreter.memories.iter_mut().zip(&kernel.memories) {
            let words = if let Space::Buffer { .. } = memory.space { self.length } else { SHARED_WORDS };
            bytes.get_or_insert_with(|| (0..words).flat_map(|word| word.wrapping_sub(2).to_le_bytes()).collect());
        }
        interpreter.run()?;
        Some(launch.effects)
    }
}

fn seeds() -> std::ops::Range<u64> {
    let Ok(seeds) = std::env::var("KERNEL_FUZZ") else { return 0..600 };
    let (first, last) = seeds.split_once("..").expect("KERNEL_FUZZ is a range, such as 0..100000");
    first.parse().unwrap()..last.parse().unwrap()
}

#[test]
fn random_kernels_do_the_same_once_optimised() {
    for seed in seeds() {
        let mut rng = Rng::with_seed(!seed);
        let original = generate(seed);
        verify(&original);
        let specialized = original.parameters.iter().filter(|parameter| parameter.specialize);
        let settings = Specialization {
            values: specialized.map(|parameter| edge_value(&mut rng, parameter.ty).bits).collect(),
            subgroup_sizes: Some([(SUBGROUP_SIZE, SUBGROUP_SIZE), (4, 32)][rng.usize(..2)]),
            debug_assertions: rng.bool(),
            for_executor: rng.bool(),
            overflow_checks: true,
        };
        let mut simplified = original.clone();
        simplify(&mut simplified);
        verify(&simplified);
        let specialized = specialize(&simplified, &settings).unwrap();
        verify(&specialized);
        let ranges = Ranges::of(&original);

        for _ in 0..12 {
            let mut launch = Launch::random(&mut rng, &original, &settings);
            let expected = compare(seed, &launch, &original, &[&simplified, &specialized]);
            assert_within_ranges(seed, &original, &ranges, &expected);
            // An unrolled loop cannot be left between turns, so this way of going on is only the same without them.
            launch.leaves_loops = true;
            compare(seed, &launch, &original, &[&simplified]);
        }
    }
}

#[test]
fn random_comparisons_are_decided_rightly() {
    for seed in seeds().start * 4..seeds().end * 4 {
        let mut rng = Rng::with_seed(!seed);
        let original = generate_comparisons(seed);
        let mut simplified = original.clone();
        simplify(&mut simplified);
        for _ in 0..48 {
            let launch = Launch::random(&mut rng, &original, &Specialization::default());
            compare(seed, &launch, &original, &[&simplified]);
        }
    }
}

fn compare(seed: u64, launch: &Launch, original: &Kernel, optimised: &[&Kernel]) -> Vec<Action> {
    let expected = launch.run(original).expect("a generated kernel ends, and stays inside its memories");
    for kernel in optimised {
        let actual = launch.run(kernel).unwrap_or_default();
        let same = expected.iter().zip(&actual).take_while(|(a, b)| a == b).count();
        let (wanted, got) = (expected.get(same), actual.get(same));
        assert!(wanted == got, "{original}\n{kernel}\nseed {seed}: {launch:?}\nwanted {wanted:?}\ngot {got:?}");
    }
    expected
}

fn assert_within_ranges(seed: u64, kernel: &Kernel, ranges: &Ranges, effects: &[Action]) {
    let mut printed = vec![&[][..]; kernel.messages.len()];
    walk(&kernel.body, &mut |statement| {
        if let Action::Print { message, arguments } = &statement.action {
            printed[message.index()] = arguments;
        }
    });
    for effect in effects {
        let Action::Print { message, arguments } = effect else { continue };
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
        let ty = [Scalar::U32, Scalar::I32][rng.usize(..2)];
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
