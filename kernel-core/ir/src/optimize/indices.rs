//! The algebra of indices: sums that cancel, indices split into rows and columns, and the constant part of an address.

use super::linear::Linear;
use super::prove::{as_signed, as_term};
use super::range::is_int64;
use super::rewrite::Rewriter;
use crate::BinaryOp::{Add, And, Divide, Less, Max, Multiply, Or, Remainder, ShiftLeft, ShiftRight, Subtract, Xor};
use crate::{Address, BinaryOp, Constant, Expression, Operand, Scalar, UnaryOp};

/// How many operations deep a sum is taken apart to see whether its terms cancel.
const CANCEL_DEPTH: u32 = 3;
/// How many operations deep the constant part of an address is looked for.
const OFFSET_DEPTH: u32 = 7;

impl Rewriter<'_> {
    /// A sum or difference whose terms cancel, such as the length `(start + 4) - start`.
    pub fn cancel(&mut self, op: BinaryOp, a: Operand, b: Operand, ty: Scalar) -> Option<Operand> {
        let subtracts = |operand| matches!(self.facts.definition(operand), Some(Expression::Binary(Subtract, ..)));
        if !(op == Subtract || (op == Add && (subtracts(a) || subtracts(b)))) {
            return None;
        }
        if op == Subtract
            && let Some(length) = self.span(a, b, ty)
        {
            return Some(length);
        }
        let sum = self.facts.congruent(Expression::Binary(op, a, b), |operand| self.modular(operand, CANCEL_DEPTH))?;
        let constant = Constant::new(ty, sum.constant as u64).into();
        match *sum.terms() {
            [] => Some(constant),
            [(value, 1)] if self.facts.scalar(value.into()) == ty => Some(self.binary(Add, value.into(), constant)),
            _ => None,
        }
    }

    /// The length of `start..start + 4`, which is `max(end, start) - start`. It is 4, unless the end wrapped.
    fn span(&mut self, top: Operand, start: Operand, ty: Scalar) -> Option<Operand> {
        let Expression::Binary(Max, x, y) = self.facts.definition(top)? else { return None };
        let end = if x == start {
            y
        } else if y == start {
            x
        } else {
            return None;
        };
        let length = self.modular(end, CANCEL_DEPTH).minus(&self.modular(start, CANCEL_DEPTH))?;
        if !length.terms().is_empty() {
            return None;
        }
        let ascends = self.binary(Less, start, end);
        Some(self.select(ascends, Constant::new(ty, length.constant as u64).into(), Constant::new(ty, 0).into()))
    }

    /// The sum that an integer of N bits equals modulo 2^N.
    pub fn modular(&self, operand: Operand, depth: u32) -> Linear {
        match self.facts.definition(operand) {
            // What a word equals modulo 2^32 says too little of its extension.
            Some(Expression::Unary(UnaryOp::Convert(to), _)) if is_int64(to) => as_term(operand),
            Some(definition) if depth > 0 => self
                .facts
                .congruent(definition, |inner| self.modular(inner, depth - 1))
                .unwrap_or_else(|| as_term(operand)),
            _ => as_term(operand),
        }
    }

    /// Masks, shifts and divisions of an integer by a constant, where some part of it cannot matter.
    pub fn on_digits(&mut self, op: BinaryOp, a: Operand, b: Constant, ty: Scalar) -> Option<Operand> {
        let range = self.facts.range(a);
        if range.min < 0 {
            return None;
        }
        let bits = b.bits as i128;
        // The bits that may be set in `a`.
        let possible = ((range.max as u128 + 1).next_power_of_two() as i128 - 1) >> range.zeros << range.zeros;
        let (divisor, quotient) = match op {
            And if possible & !bits == 0 => return Some(a),
            // A sum says more of an index, but setting bits in the high word alone is cheaper than adding them.
            Or | Xor if possible & bits == 0 && b.bits as u32 != 0 => return Some(self.binary(Add, a, b.into())),
            And if bits & (bits + 1) == 0 => (bits + 1, false),
            Multiply => {
                let Expression::Binary(ShiftRight, x, Operand::Constant(shift)) = self.facts.definition(a)? else {
                    return None;
                };
                return (bits == 1 << shift.bits && u64::from(self.facts.range(x).zeros) >= shift.bits).then_some(x);
            }
            ShiftRight => (1 << bits, true),
            Divide | Remainder if b.integer() > 0 => (bits, op == Divide),
            _ => return None,
        };
        if !quotient && range.max < divisor {
            return Some(a);
        }
        if ty.is_signed() {
            return None;
        }
        // Wrapping keeps the remainder by a power of two, and nothing else.
        let Operand::Value(value) = a else { return None };
        if self.facts.values[value.index()].sum.is_none() && op != And {
            return None;
        }
        match self.facts.definition(a)? {
            Expression::Binary(Add, x, y) => {
                let (multiple, rest) = if self.is_multiple(y, divisor) { (y, x) } else { (x, y) };
                // A sum that does not wrap reads such a constant as negative, and division does not.
                let negative = matches!(y, Operand::Constant(constant) if as_signed(constant) < 0);
                if !self.is_multiple(multiple, divisor) || (negative && op != And) {
                    return None;
                }
                if !quotient {
                    return Some(self.binary(op, rest, b.into()));
                }
                if multiple.constant().is_none() && self.facts.range(rest).max >= divisor {
                    return None;
                }
                let [multiple, rest] = [multiple, rest].map(|part| self.binary(op, part, b.into()));
                Some(self.binary(Add, multiple, rest))
            }
            _ => {
                let (x, factor) = self.scaled(a).filter(|(_, factor)| factor % divisor == 0)?;
                let of = |number: i128| Operand::from(Constant::new(ty, number as u64));
                Some(if quotient { self.binary(Multiply, x, of(factor / divisor)) } else { of(0) })
            }
        }
    }

    /// The parts of `x * factor`, if that does not wrap.
    fn scaled(&self, operand: Operand) -> Option<(Operand, i128)> {
        let Operand::Value(value) = operand else { return None };
        self.facts.values[value.index()].sum.as_ref()?;
        match self.facts.definition(operand)? {
            Expression::Binary(Multiply, x, Operand::Constant(c)) if as_signed(c) > 0 => Some((x, c.bits.into())),
            Expression::Binary(ShiftLeft, x, Operand::Constant(amount)) => Some((x, 1 << amount.bits)),
            _ => None,
        }
    }

    fn is_multiple(&self, operand: Operand, divisor: i128) -> bool {
        match operand {
            Operand::Constant(constant) => constant.bits as i128 % divisor == 0,
            Operand::Value(_) => {
                (1i128 << self.facts.range(operand).zeros) % divisor == 0
                    || self.scaled(operand).is_some_and(|(_, factor)| factor % divisor == 0)
            }
        }
    }

    /// Moves the constant part of an index into the offset, so that neighbouring accesses share one base and the driver
    /// can put the rest in the instruction.
    pub fn separate_offset(&mut self, address: &mut Address) {
        let addend = self.addend(address.index, OFFSET_DEPTH);
        let Some(offset) = address.offset.checked_add(addend) else { return };
        if addend == 0 || offset > i32::MAX as u32 {
            return;
        }
        let base = self.without_addend(address.index, OFFSET_DEPTH);
        // The two add up to the index modulo 2^32, so they do exactly unless that sum wraps.
        let limit = Operand::from(u32::MAX - addend);
        if self.facts.is_at_most(base, limit) || self.facts.is_at_most(addend.into(), address.index) {
            (address.index, address.offset) = (base, offset);
        }
    }

    /// The constant that a `U32` exceeds [`without_addend`](Self::without_addend) by, modulo 2^32.
    fn addend(&self, operand: Operand, depth: u32) -> u32 {
        if let Operand::Constant(constant) = operand {
            return constant.bits as u32;
        }
        let Some(Expression::Binary(op, a, b)) = self.facts.definition(operand).filter(|_| depth > 0) else { return 0 };
        match (op, b) {
            (Add, _) => self.addend(a, depth - 1).wrapping_add(self.addend(b, depth - 1)),
            (Subtract, _) if a.constant().is_none() => self.addend(a, depth - 1),
            (Multiply | ShiftLeft, Operand::Constant(b)) => op.apply(self.addend(a, depth - 1).into(), b).bits as u32,
            _ => 0,
        }
    }

    fn without_addend(&mut self, operand: Operand, depth: u32) -> Operand {
        if self.addend(operand, depth) == 0 {
            return operand;
        }
        let Some(Expression::Binary(op, a, b)) = self.facts.definition(operand) else { return 0u32.into() };
        let a = self.without_addend(a, depth - 1);
        let b = if op == Add { self.without_addend(b, depth - 1) } else { b };
        self.binary(op, a, b)
    }
}
