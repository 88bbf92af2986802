//! Random index arithmetic on 64-bit integers must print the same once it is narrowed, and once it is split into words.

use crate::BinaryOp::*;
use crate::Scalar::{Bool, F32, F64, I32, I64, U32, U64};
use crate::optimize::interpret::{Interpreter, Surroundings};
use crate::*;
use fastrand::Rng;

const PARAMETERS: [Scalar; 6] = [U32, U32, U32, I32, F32, F64];

/// A number near one of the powers of two where widths matter.
fn edge(rng: &mut Rng) -> i64 {
    let size = match rng.u32(..10) {
        0..4 => 0,
        4 => rng.i64(..) >> rng.u32(..64),
        _ => 1 << [3, 5, 16, 31, 32, 32, 33, 63][rng.usize(..8)],
    };
    size.wrapping_add(rng.i64(-2..=4)).wrapping_mul(if rng.u32(..8) == 0 { -1 } else { 1 })
}

struct Generator {
    rng: Rng,
    /// The 64-bit values that are visible.
    values: Vec<Operand>,
    variables: Vec<VariableId>,
    array: MemoryId,
}

impl Generator {
    fn value(&mut self, b: &mut Builder, ty: Scalar) -> Operand {
        let value = self.values[self.rng.usize(..self.values.len()).max(self.rng.usize(..self.values.len()))];
        b.convert(value, ty)
    }

    fn operand(&mut self, b: &mut Builder, ty: Scalar) -> Operand {
        if self.rng.u32(..3) == 0 { Constant::new(ty, edge(&mut self.rng) as u64).into() } else { self.value(b, ty) }
    }

    fn binary(&mut self, b: &mut Builder, ops: &[BinaryOp]) -> Operand {
        let (op, ty) = (ops[self.rng.usize(..ops.len())], if self.rng.u32(..4) == 0 { I64 } else { U64 });
        let (x, y) = (self.value(b, ty), self.operand(b, if matches!(op, ShiftLeft | ShiftRight) { U32 } else { ty }));
        if b.scalar(y) == ty && self.rng.u32(..4) == 0 { b.binary(op, y, x) } else { b.binary(op, x, y) }
    }

    fn show(b: &mut Builder, value: Operand) {
        let piece = Piece::Argument { spec: "x?".to_owned(), bits: b.scalar(value).bits() as u8, half: false };
        let message = b.message(Message { pieces: vec![piece] });
        b.push(Op::Print { message, arguments: vec![value] });
    }

    fn block(&mut self, b: &mut Builder, depth: u32) {
        let visible = self.values.len();
        for _ in 0..self.rng.u32(3..10) {
            let value = self.statement(b, depth);
            self.values.extend(value);
        }
        // Often only the low word is shown, so that the high one is not demanded.
        let ty = [U64, I64, U32, U32, I32, F32, F64][self.rng.usize(..7)];
        let value = self.value(b, ty);
        Self::show(b, value);
        self.values.truncate(visible);
    }

    fn statement(&mut self, b: &mut Builder, depth: u32) -> Option<Operand> {
        let variable = self.variables[self.rng.usize(..self.variables.len())];
        match self.rng.u32(..if depth == 0 { 16 } else { 21 }) {
            0..5 => return Some(self.binary(b, &[Add, Add, Subtract, Subtract, Multiply])),
            5..8 => return Some(self.binary(b, &[Divide, Remainder, And, Or, Xor, ShiftLeft, ShiftRight, Min, Max])),
            8 => {
                let (condition, x, y) = (self.binary(b, &[Less, Equal]), self.value(b, U64), self.operand(b, U64));
                return Some(b.select(condition, x, y));
            }
            9 => {
                let [ty, to] = [[U32, I32], [U64, I64]].map(|types| types[self.rng.usize(..2)]);
                let word = self.value(b, ty);
                return Some(b.convert(word, to));
            }
            10 => {
                let value = self.value(b, I64);
                return Some(b.unary(if self.rng.bool() { UnaryOp::Not } else { UnaryOp::Negate }, value));
            }
            11 => return Some(b.get(variable)),
            12 => {
                let value = self.operand(b, U64);
                b.set(variable, value);
            }
            13 => {
                let condition = self.binary(b, &[Less, LessEqual, Equal]);
                Self::show(b, condition);
            }
            14 => {
                let (index, value) = (self.value(b, U32), self.value(b, U64));
                let index = b.binary(And, index, 2u32);
                b.store(Address::new(self.array, index), MemoryType::of(U64), value);
                return Some(b.load(Address::new(self.array, 2u32), MemoryType::of(U64)));
            }
            15 => {
                let ty = if self.rng.bool() { U64 } else { I64 };
                let (op, left, right) =
                    ([Add, Subtract, Multiply][self.rng.usize(..3)], self.value(b, ty), self.operand(b, ty));
                b.push(Op::Overflow { op, left, right, bits: 64 });
            }
            16..19 => {
                let condition = self.binary(b, &[Less, Less, LessEqual, Equal]);
                let [accept, reject] = [(); 2].map(|()| b.block(|b| self.block(b, depth - 1)));
                b.push(Op::If { condition, accept, reject });
            }
            _ => {
                // A counter that moves towards a bound, in a loop that is too long to unroll.
                let (bound, step) = (self.value(b, U64), self.operand(b, U64));
                let (op, is_rising) = [(Add, true), (Subtract, false), (Divide, false)][self.rng.usize(..3)];
                let count = self.value(b, U32);
                let count = b.binary(And, count, 3u32);
                b.for_loop(count, |b, _, label| {
                    let counter = b.get(variable);
                    let done = if is_rising {
                        b.binary(LessEqual, bound, counter)
                    } else {
                        b.binary(LessEqual, counter, bound)
                    };
                    b.break_if(done, label);
                    let next = b.binary(op, counter, step);
                    b.set(variable, next);
                    self.values.push(counter);
                    self.block(b, depth - 1);
                    self.values.pop();
                });
                return Some(b.get(variable));
            }
        }
        None
    }
}

fn generate(seed: u64) -> Kernel {
    let (mut b, mut rng) = (Builder::new("sizes", [1; 3]), Rng::with_seed(seed));
    let mut values: Vec<_> = PARAMETERS
        .map(|ty| {
            let parameter = b.parameter("", ty, false);
            b.convert(parameter, if ty != U32 && rng.bool() { I64 } else { U64 })
        })
        .into();
    rng.shuffle(&mut values);
    let variables = [0, 1].map(|position| {
        let start = b.convert(values[position], U64);
        b.variable("", start)
    });
    let array = b.memory("", Space::Private { bytes: 16 }, 4);
    Generator { rng, values, variables: variables.into(), array }.block(&mut b, 2);
    b.finish()
}

/// What a kernel prints, with a line for each overflow.
struct Output<'a> {
    kernel: &'a Kernel,
    parameters: &'a [Constant],
    lines: Vec<String>,
}

impl Surroundings for Output<'_> {
    fn input(&mut self, input: Expression) -> Option<Constant> {
        let Expression::Parameter(id) = input else { return None };
        Some(self.parameters[id.index()])
    }

    fn effect(&mut self, op: Op) -> Option<()> {
        match op {
            Op::Print { message, arguments } => {
                let arguments: Option<Vec<_>> = arguments.into_iter().map(Operand::constant).collect();
                self.lines.push(self.kernel.messages[message.index()].render(&arguments?));
            }
            Op::Overflow { op, left, right, .. } => {
                let (a, b) = (left.constant()?, right.constant()?);
                let (x, y) = (a.integer(), b.integer());
                let exact = if op == Multiply {
                    x.saturating_mul(y)
                } else if op == Add {
                    x + y
                } else {
                    x - y
                };
                self.lines.extend((exact != op.apply(a, b).integer()).then(|| "overflow".to_owned()));
            }
            Op::Assume(condition) => assert_eq!(condition, Constant::new(Bool, 1).into()),
            _ => return None,
        }
        Some(())
    }
}

fn run(kernel: &Kernel, parameters: &[Constant]) -> Vec<String> {
    let mut output = Output { kernel, parameters, lines: Vec::new() };
    Interpreter::new(kernel, &mut output, 1 << 20).run().expect("a generated kernel ends");
    output.lines
}

#[test]
fn narrowed_and_split_integers_print_the_same() {
    for seed in super::launch::seeds() {
        let (original, mut rng) = (generate(seed), Rng::with_seed(!seed));
        let mut simplified = original.clone();
        simplify(&mut simplified);
        let [narrowed, split] = [false, true].map(|emulate_int64| {
            let settings =
                Specialization { emulate_int64, overflow_checks: seed % 4 == 0, ..Specialization::default() };
            specialize(&simplified, &settings).unwrap()
        });
        assert!(!split.values.iter().any(|ty| ty.is_int64()), "{split}\nseed {seed}");
        for _ in 0..24 {
            let parameters = PARAMETERS.map(|ty| match ty {
                F32 | F64 => UnaryOp::Convert(ty)
                    .apply((edge(&mut rng) as f64 * [1.0, 0.75, 2.5, f64::NAN][rng.usize(..4)]).into()),
                _ => Constant::new(ty, edge(&mut rng) as u64),
            });
            let mut expected = run(&original, &parameters);
            expected.retain(|line| line != "overflow" || seed % 4 == 0);
            for kernel in [&narrowed, &split] {
                assert_eq!(run(kernel, &parameters), expected, "{original}\n{kernel}\nseed {seed}: {parameters:?}");
            }
        }
    }
}
