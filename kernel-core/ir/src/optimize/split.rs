//! Int64 emulation: splits each 64-bit integer that narrowing has left into a pair of words, for a device without them.

use super::range::is_int64;
use crate::BinaryOp::{Add, And, Divide, Equal, Less, LessEqual, Max, Min, Multiply, Or, Remainder};
use crate::BinaryOp::{ShiftLeft, ShiftRight, Subtract, Xor};
use crate::Scalar::{F32, F64, I32, U32};
use crate::{BinaryOp, Builder, Constant, Expression, Kernel, MemoryType, Message, MessageId, Op, Operand, Piece};
use crate::{Scalar, Space, Statement, UnaryOp, ValueId, VariableId, walk};

/// The low and the high word of a 64-bit integer of either sign, each a `U32`.
type Pair = [Operand; 2];

const TWO_TO_THE_32: f64 = (1u64 << 32) as f64;

/// Returns whether it split anything. A kernel that shares 64-bit integers with the host, in a buffer or a parameter,
/// or that has atomics on them, needs the device's own and is left as it is.
pub(super) fn split_int64(kernel: &mut Kernel) -> bool {
    if !kernel.values.iter().any(|ty| ty.is_int64()) || needs_native_int64(kernel) {
        return false;
    }
    let mut high_variables = Vec::new();
    for index in 0..kernel.variables.len() {
        let is_split = kernel.variables[index].ty.is_int64();
        if is_split {
            kernel.variables[index].ty = U32.into();
        }
        high_variables
            .push(is_split.then(|| kernel.add_variable(&format!("{}_high", kernel.variables[index].name), U32)));
    }
    let mut splitting = Splitting { pairs: vec![None; kernel.values.len()], high_variables };
    kernel.rewrite(|b, statement| splitting.statement(b, statement));
    true
}

fn needs_native_int64(kernel: &Kernel) -> bool {
    let mut needs = false;
    walk(&kernel.body, &mut |statement| {
        needs |= match statement.op {
            Op::Store { ref values, .. } if values.iter().all(|value| value.constant().is_some()) => false,
            Op::Load { address, cell, .. } | Op::Store { address, cell, .. } => {
                is_int64(cell.ty) && matches!(kernel.memories[address.memory.index()].space, Space::Buffer { .. })
            }
            Op::Let(result, Expression::Parameter(_)) | Op::Atomic { result, .. } => {
                kernel.values[result.index()].is_int64()
            }
            Op::Let(_, Expression::Unary(UnaryOp::Bitcast(to), a)) => (to == F64) != (kernel.scalar_of(a) == F64),
            _ => false,
        }
    });
    needs
}

struct Splitting {
    pairs: Vec<Option<Pair>>,
    /// For each 64-bit variable, which now holds its low word, the one that holds its high word.
    high_variables: Vec<Option<VariableId>>,
}

impl Splitting {
    fn pair(&self, operand: Operand) -> Pair {
        match operand {
            Operand::Constant(Constant { bits, .. }) => [bits as u32, (bits >> 32) as u32].map(Operand::from),
            Operand::Value(value) => self.pairs[value.index()].expect("a value is split where it is defined"),
        }
    }

    /// The operands, with two words in the place of each 64-bit one.
    fn spread(&self, b: &Builder, operands: &[Operand]) -> Vec<Operand> {
        let words =
            |&operand: &Operand| if is_int64(b.scalar(operand)) { self.pair(operand).to_vec() } else { vec![operand] };
        operands.iter().flat_map(words).collect()
    }

    /// The results, with two new words in the place of each 64-bit one.
    fn spread_results(&mut self, b: &mut Builder, results: &[ValueId]) -> Vec<ValueId> {
        let mut spread = Vec::new();
        for &result in results {
            if is_int64(b.scalar(result)) {
                let words = [(); 2].map(|()| b.kernel.add_value(U32));
                self.pairs[result.index()] = Some(words.map(Operand::from));
                spread.extend(words);
            } else {
                spread.push(result);
            }
        }
        spread
    }

    fn statement(&mut self, b: &mut Builder, mut statement: Statement) {
        match &mut statement.op {
            &mut Op::Let(result, expression) => match self.expression(b, expression) {
                Some(Outcome::Pair(pair)) => return self.pairs[result.index()] = Some(pair),
                Some(Outcome::Single(value)) => return b.replace(result, value),
                None => {}
            },
            &mut Op::Get(result, low) if let Some(high) = self.high_variables[low.index()] => {
                return self.pairs[result.index()] = Some([b.get(low), b.get(high)]);
            }
            &mut Op::Set(low, value) if let Some(high) = self.high_variables[low.index()] => {
                return [low, high]
                    .into_iter()
                    .zip(self.pair(value))
                    .for_each(|(variable, word)| b.set(variable, word));
            }
            Op::Load { results, cell, .. } if is_int64(cell.ty) => {
                (*results, *cell) = (self.spread_results(b, results), MemoryType::U32);
            }
            Op::Store { values, cell, .. } if is_int64(cell.ty) => {
                (*values, *cell) = (self.spread(b, values), MemoryType::U32);
            }
            Op::Broadcast { results, values } => {
                (*results, *values) = (self.spread_results(b, results), self.spread(b, values));
            }
            Op::Check { message, arguments, .. } | Op::Print { message, arguments }
                if arguments.iter().any(|&argument| is_int64(b.scalar(argument))) =>
            {
                *message = split_message(b, *message, arguments);
                *arguments = self.spread(b, arguments);
            }
            &mut Op::Overflow { op, left, right, bits } if is_int64(b.scalar(left)) => {
                statement.op = if let ShiftLeft | ShiftRight = op {
                    Op::Overflow { op, left: self.pair(left)[0], right, bits }
                } else {
                    let overflows = overflows(b, op, self.pair(left), self.pair(right), b.scalar(left).is_signed());
                    Op::Overflow { op: Add, left: u32::MAX.into(), right: b.convert(overflows, U32), bits: 32 }
                };
            }
            _ => {}
        }
        b.keep(statement);
    }

    /// An expression on words, if it takes or gives a 64-bit integer.
    fn expression(&self, b: &mut Builder, expression: Expression) -> Option<Outcome> {
        Some(match expression {
            Expression::Unary(op, a) if is_int64(b.scalar(a)) => {
                let (x, signed) = (self.pair(a), b.scalar(a).is_signed());
                match op {
                    UnaryOp::Not => Outcome::Pair(x.map(|word| b.unary(op, word))),
                    UnaryOp::Negate => Outcome::Pair(subtract(b, ZERO, x)),
                    _ => match op.result(b.scalar(a)) {
                        to if is_int64(to) => Outcome::Pair(x),
                        to if to.is_float() => Outcome::Single(to_float(b, x, signed, to)),
                        to => Outcome::Single(b.bitcast(x[0], to)),
                    },
                }
            }
            Expression::Unary(UnaryOp::Convert(to) | UnaryOp::FastConvert(to), a) if is_int64(to) => {
                Outcome::Pair(match b.scalar(a) {
                    F32 | F64 => from_float(b, a, to.is_signed()),
                    I32 => {
                        let low = b.bitcast(a, U32);
                        [low, sign_of(b, low)]
                    }
                    _ => [b.convert(a, U32), ZERO[1]],
                })
            }
            Expression::Binary(op @ (ShiftLeft | ShiftRight), a, amount) if is_int64(b.scalar(a)) => {
                Outcome::Pair(shift(b, op, self.pair(a), amount, b.scalar(a).is_signed()))
            }
            Expression::Binary(op, x, y) if is_int64(b.scalar(x)) => {
                binary(b, op, self.pair(x), self.pair(y), b.scalar(x).is_signed())
            }
            Expression::Select(condition, x, y) if is_int64(b.scalar(x)) => {
                Outcome::Pair(select(b, condition, self.pair(x), self.pair(y)))
            }
            _ => return None,
        })
    }
}

enum Outcome {
    Pair(Pair),
    Single(Operand),
}

const ZERO: Pair = [Operand::Constant(Constant { ty: U32, bits: 0 }); 2];

/// A copy of a message that reads each of the 64-bit arguments from two words.
fn split_message(b: &mut Builder, message: MessageId, arguments: &[Operand]) -> MessageId {
    fn split(message: &mut Message, types: &mut impl Iterator<Item = Scalar>) {
        for piece in &mut message.pieces {
            match piece {
                Piece::Text(_) | Piece::Words { .. } => {}
                Piece::Character { .. } => _ = types.next(),
                Piece::Int128 { .. } => _ = types.nth(3),
                Piece::Argument { spec, .. } => {
                    if let Some(ty) = types.next().filter(|&ty| is_int64(ty)) {
                        *piece = Piece::Words { spec: std::mem::take(spec), ty };
                    }
                }
                Piece::Variants(variants) => {
                    types.next();
                    variants.iter_mut().for_each(|variant| split(variant, types));
                }
            }
        }
    }
    let mut message = b.kernel.messages[message.index()].clone();
    split(&mut message, &mut arguments.iter().map(|&argument| b.scalar(argument)));
    let known = b.kernel.messages.iter().rposition(|known| *known == message);
    known.map_or_else(|| b.message(message), |position| MessageId(position as u32))
}

fn binary(b: &mut Builder, op: BinaryOp, x: Pair, y: Pair, signed: bool) -> Outcome {
    Outcome::Pair(match op {
        Equal => return Outcome::Single(equal(b, x, y)),
        Less | LessEqual => return Outcome::Single(compare(b, op, x, y, signed)),
        Min | Max => {
            let ascends = compare(b, Less, x, y, signed);
            if op == Min { select(b, ascends, x, y) } else { select(b, ascends, y, x) }
        }
        Add => add(b, x, y),
        Subtract => subtract(b, x, y),
        Multiply => multiply(b, x, y),
        Divide => divide(b, x, y, signed)[0],
        Remainder => divide(b, x, y, signed)[1],
        And | Or | Xor => [0, 1].map(|word| b.binary(op, x[word], y[word])),
        _ => unreachable!("{op:?} takes no two 64-bit integers"),
    })
}

fn select(b: &mut Builder, condition: Operand, x: Pair, y: Pair) -> Pair {
    [0, 1].map(|word| b.select(condition, x[word], y[word]))
}

fn equal(b: &mut Builder, x: Pair, y: Pair) -> Operand {
    let [low, high] = [0, 1].map(|word| b.binary(Equal, x[word], y[word]));
    b.and(low, high)
}

/// `op` is `Less` or `LessEqual`.
fn compare(b: &mut Builder, op: BinaryOp, x: Pair, y: Pair, signed: bool) -> Operand {
    let [left, right] = [x[1], y[1]].map(|high| b.bitcast(high, if signed { I32 } else { U32 }));
    let (below, level, low) = (b.binary(Less, left, right), b.binary(Equal, left, right), b.binary(op, x[0], y[0]));
    let by_low = b.and(level, low);
    b.or(below, by_low)
}

fn add(b: &mut Builder, x: Pair, y: Pair) -> Pair {
    let (low, high) = (b.binary(Add, x[0], y[0]), b.binary(Add, x[1], y[1]));
    let carries = b.binary(Less, low, x[0]);
    let carry = b.convert(carries, U32);
    [low, b.binary(Add, high, carry)]
}

fn subtract(b: &mut Builder, x: Pair, y: Pair) -> Pair {
    let (low, high) = (b.binary(Subtract, x[0], y[0]), b.binary(Subtract, x[1], y[1]));
    let borrows = b.binary(Less, x[0], y[0]);
    let borrow = b.convert(borrows, U32);
    [low, b.binary(Subtract, high, borrow)]
}

fn multiply(b: &mut Builder, x: Pair, y: Pair) -> Pair {
    if let [Operand::Constant(factor), high] = y
        && high == ZERO[1]
        && factor.bits.is_power_of_two()
    {
        return shift(b, ShiftLeft, x, factor.bits.trailing_zeros().into(), false);
    }
    let mut high = high_product(b, x[0], y[0]);
    for word in [0, 1] {
        let cross = b.binary(Multiply, x[word], y[1 - word]);
        high = b.binary(Add, high, cross);
    }
    [b.binary(Multiply, x[0], y[0]), high]
}

/// The high word of the full product of two words, from the products of their halves.
fn high_product(b: &mut Builder, x: Operand, y: Operand) -> Operand {
    let halves = |b: &mut Builder, word: Operand| [b.binary(And, word, 0xffffu32), b.binary(ShiftRight, word, 16u32)];
    let multiply_add = |b: &mut Builder, x: Operand, y: Operand, addend: Operand| {
        let product = b.binary(Multiply, x, y);
        b.binary(Add, product, addend)
    };
    let (x, y) = (halves(b, x), halves(b, y));
    let lowest = b.binary(Multiply, x[0], y[0]);
    let carry = b.binary(ShiftRight, lowest, 16u32);
    let first = multiply_add(b, x[1], y[0], carry);
    let first = halves(b, first);
    let second = multiply_add(b, x[0], y[1], first[0]);
    let (high, carry) = (multiply_add(b, x[1], y[1], first[1]), b.binary(ShiftRight, second, 16u32));
    b.binary(Add, high, carry)
}

/// All ones if a word's top bit is set, and otherwise zero.
fn sign_of(b: &mut Builder, word: Operand) -> Operand {
    shift_word_right(b, word, 31u32.into(), true)
}

fn shift_word_right(b: &mut Builder, word: Operand, amount: Operand, signed: bool) -> Operand {
    let word = b.bitcast(word, if signed { I32 } else { U32 });
    let shifted = b.binary(ShiftRight, word, amount);
    b.bitcast(shifted, U32)
}

/// A word's shift masks the amount to 5 bits, so the sixth bit picks between the two ways that the words can land.
fn shift(b: &mut Builder, op: BinaryOp, x: Pair, amount: Operand, signed: bool) -> Pair {
    let sixth_bit = b.binary(And, amount, 32u32);
    let (is_near, rest) = (b.binary(Equal, sixth_bit, 0u32), b.unary(UnaryOp::Not, amount));
    // The bits that cross between the words move by `32 - amount`. That takes two steps, as it may be 32.
    let crossing = |b: &mut Builder, op: BinaryOp, word: Operand| {
        let first_step = b.binary(op, word, 1u32);
        b.binary(op, first_step, rest)
    };
    if op == ShiftLeft {
        let (low, high, crossed) =
            (b.binary(op, x[0], amount), b.binary(op, x[1], amount), crossing(b, ShiftRight, x[0]));
        let high = b.binary(Or, high, crossed);
        select(b, is_near, [low, high], [ZERO[0], low])
    } else {
        let (low, high) = (b.binary(op, x[0], amount), shift_word_right(b, x[1], amount, signed));
        let (crossed, fill) = (crossing(b, ShiftLeft, x[1]), if signed { sign_of(b, x[1]) } else { ZERO[1] });
        let low = b.binary(Or, low, crossed);
        select(b, is_near, [low, high], [high, fill])
    }
}

/// Negates `x` where `sign` is all ones, and not where it is zero.
fn with_sign(b: &mut Builder, x: Pair, sign: Operand) -> Pair {
    let flipped = x.map(|word| b.binary(Xor, word, sign));
    subtract(b, flipped, [sign; 2])
}

/// The quotient and the remainder.
fn divide(b: &mut Builder, x: Pair, y: Pair, signed: bool) -> [Pair; 2] {
    if signed {
        let signs = [x, y].map(|pair| sign_of(b, pair[1]));
        let (x, y) = (with_sign(b, x, signs[0]), with_sign(b, y, signs[1]));
        let ([quotient, remainder], sign) = (divide(b, x, y, false), b.binary(Xor, signs[0], signs[1]));
        return [with_sign(b, quotient, sign), with_sign(b, remainder, signs[0])];
    }
    // Dividing by zero gives the dividend and no remainder, as dividing by one does.
    let is_zero = equal(b, y, ZERO);
    let y = [b.select(is_zero, 1u32, y[0]), y[1]];
    // The four words are one register. The dividend shifts up out of its low half, and the quotient shifts in behind.
    let register = [x[0], x[1], ZERO[0], ZERO[1]].map(|word| b.variable("division", word));
    let high_words = b.binary(Or, x[1], y[1]);
    let both_fit = b.binary(Equal, high_words, 0u32);
    let at_once = |b: &mut Builder| {
        let [quotient, remainder] = [Divide, Remainder].map(|op| b.binary(op, x[0], y[0]));
        b.set(register[0], quotient);
        b.set(register[2], remainder);
    };
    b.if_else(both_fit, at_once, |b| b.for_loop(64u32, |b, _, _| division_step(b, register, y)));
    let words = register.map(|variable| b.get(variable));
    [[words[0], words[1]], [words[2], words[3]]]
}

/// One bit of a restoring division. The remainder has no more bits than have been shifted in, so it cannot overflow.
fn division_step(b: &mut Builder, register: [VariableId; 4], divisor: Pair) {
    let mut carry = ZERO[0];
    let shifted = register.map(|variable| {
        let word = b.get(variable);
        let (doubled, top_bit) = (b.binary(ShiftLeft, word, 1u32), b.binary(ShiftRight, word, 31u32));
        b.binary(Or, doubled, std::mem::replace(&mut carry, top_bit))
    });
    let remainder = [shifted[2], shifted[3]];
    let (goes_in, reduced) = (compare(b, LessEqual, divisor, remainder, false), subtract(b, remainder, divisor));
    let (bit, remainder) = (b.convert(goes_in, U32), select(b, goes_in, reduced, remainder));
    let words = [b.binary(Or, shifted[0], bit), shifted[1], remainder[0], remainder[1]];
    register.into_iter().zip(words).for_each(|(variable, word)| b.set(variable, word));
}

/// Whether a sum, a difference or a product overflows.
fn overflows(b: &mut Builder, op: BinaryOp, x: Pair, y: Pair, signed: bool) -> Operand {
    if op == Multiply {
        // Dividing an exact product by a factor gives the other. So it does for `-1 * MIN`, but not in both orders.
        let product = multiply(b, x, y);
        let [first, second] = [(x, y), (y, x)].map(|(factor, other)| {
            let quotient = divide(b, product, factor, signed)[0];
            let (returns, is_zero) = (equal(b, quotient, other), equal(b, factor, ZERO));
            b.or(returns, is_zero)
        });
        let is_exact = b.and(first, second);
        return b.not(is_exact);
    }
    // Without overflow, the result lies on the side of `x` that the sign of `y` says.
    let (low, high) = if op == Add { (add(b, x, y), x) } else { (x, subtract(b, x, y)) };
    let (went_back, is_negative) = (compare(b, Less, low, high, signed), compare(b, Less, y, ZERO, signed));
    b.binary(Xor, went_back, is_negative)
}

fn float(ty: Scalar, number: f64) -> Operand {
    UnaryOp::Convert(ty).apply(number.into()).into()
}

/// Converts with one rounding, as Rust does.
fn to_float(b: &mut Builder, x: Pair, signed: bool, to: Scalar) -> Operand {
    if signed {
        let sign = sign_of(b, x[1]);
        let magnitude = with_sign(b, x, sign);
        let (magnitude, is_natural) = (to_float(b, magnitude, false, to), b.binary(Equal, sign, 0u32));
        let negated = b.unary(UnaryOp::Negate, magnitude);
        return b.select(is_natural, magnitude, negated);
    }
    if to == F64 {
        let [low, high] = x.map(|word| b.convert(word, to));
        let high = b.binary(Multiply, high, float(to, TWO_TO_THE_32));
        return b.binary(Add, high, low);
    }
    // The top 32 bits round as the whole number does, if the last of them notes whether any below is set.
    let spare = b.unary(UnaryOp::LeadingZeros, x[1]);
    let [below, top] = shift(b, ShiftLeft, x, spare, false);
    let sticky = b.binary(Min, below, 1u32);
    let top = b.binary(Or, top, sticky);
    let exponent = b.binary(Subtract, 127u32 + 32, spare);
    let scale = b.binary(ShiftLeft, exponent, 23u32);
    let (top, scale) = (b.convert(top, to), b.bitcast(scale, to));
    b.binary(Multiply, top, scale)
}

/// Converts as Rust's `as` does: towards zero, saturating, and NaN gives zero. Every step on floats is exact.
fn from_float(b: &mut Builder, x: Operand, signed: bool) -> Pair {
    let ty = b.scalar(x);
    if signed {
        let magnitude = b.unary(UnaryOp::Abs, x);
        let (magnitude, is_negative) = (from_float(b, magnitude, false), b.binary(Less, x, float(ty, 0.0)));
        let sign = b.select(is_negative, u32::MAX, 0u32);
        let (exact, fits) = (with_sign(b, magnitude, sign), b.binary(Less, magnitude[1], 1u32 << 31));
        let limit = [u32::MAX, u32::MAX >> 1].map(|word| b.binary(Xor, sign, word));
        return select(b, fits, exact, limit);
    }
    let scaled = b.binary(Multiply, x, float(ty, TWO_TO_THE_32.recip()));
    let high = b.convert(scaled, U32);
    let taken = b.convert(high, ty);
    let taken = b.binary(Multiply, taken, float(ty, TWO_TO_THE_32));
    let rest = b.binary(Subtract, x, taken);
    let (low, saturates) = (b.convert(rest, U32), b.binary(LessEqual, float(ty, TWO_TO_THE_32), scaled));
    [b.select(saturates, u32::MAX, low), high]
}
