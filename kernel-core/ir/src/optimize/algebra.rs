//! Algebraic simplification and constant folding: builds each operation in its simplest form. No rule changes a float's
//! result.
//!
//! A constant stands on the right of a commutative operator, and subtracting one is adding its negation.

use super::range::{Range, is_int64, is_integer, is_word};
use super::rewrite::Rewriter;
use crate::BinaryOp::{Add, And, Divide, Equal, Less, LessEqual, Max, Min, Multiply, Or, ShiftLeft, ShiftRight};
use crate::BinaryOp::{Remainder, Subtract, Xor};
use crate::{BinaryOp, Constant, Expression, Op, Operand, Scalar, UnaryOp};

/// How many choices deep a comparison is moved, to turn a test of an enum's tag into the conditions that set it.
const TAG_DEPTH: u32 = 4;

impl Rewriter<'_> {
    /// The value of an expression that no rule simplifies: a constant, an earlier value, or a new one.
    fn intern(&mut self, expression: Expression, ty: Scalar) -> Operand {
        let constant = |value: i128| Constant::new(ty, value as u64).into();
        if let Some(earlier) = self.facts.find(&expression) {
            return if ty == Scalar::Bool {
                self.facts.decide(earlier.into())
            } else {
                self.facts.resolve(earlier.into())
            };
        }
        let (range, sum) = match expression {
            Expression::Select(condition, a, b) if is_integer(ty) => {
                (self.facts.range_given(a, condition, true).union(self.facts.range_given(b, condition, false)), None)
            }
            Expression::Binary(op @ (Equal | Less | LessEqual), a, b) => {
                (self.facts.compare(op, a, b).map_or(Range::between(0, 1), |truth| Range::exactly(truth.into())), None)
            }
            _ => self.facts.measure(expression, ty),
        };
        if let Some(value) = range.single() {
            return constant(value);
        }
        let value = self.facts.define(expression, ty, range, sum);
        self.facts.values[value.index()].undecided_in = self.facts.epoch;
        // Narrowing removes most conversions between the widths of integers.
        let resizes = matches!(expression, Expression::Unary(UnaryOp::Convert(_), a) if is_integer(ty) && is_integer(self.facts.scalar(a)));
        self.effort.operations += usize::from(!resizes);
        if self.plan.narrow {
            self.choose_width(value, expression);
        }
        self.emit(Op::Let(value, expression));
        value.into()
    }

    /// `x`, if this is `!x`.
    pub fn negated(&self, operand: Operand) -> Option<Operand> {
        match self.facts.definition(operand) {
            Some(Expression::Unary(UnaryOp::Not, inner)) => Some(inner),
            _ => None,
        }
    }

    pub fn unary(&mut self, op: UnaryOp, a: Operand) -> Operand {
        let a = self.facts.resolve(a);
        if let Operand::Constant(a) = a {
            return op.apply(a).into();
        }
        let from = self.facts.scalar(a);
        let op = match op {
            UnaryOp::Convert(to) | UnaryOp::Bitcast(to) if to == from => return a,
            UnaryOp::Convert(to) if from.is_integer() && to.is_integer() && from.bits() == to.bits() => {
                UnaryOp::Bitcast(to)
            }
            op => op,
        };
        if let Some(Expression::Unary(inner, x)) = self.facts.definition(a) {
            match (op, inner) {
                (UnaryOp::Not, UnaryOp::Not) | (UnaryOp::Negate, UnaryOp::Negate) => return x,
                (UnaryOp::Bitcast(_), UnaryOp::Bitcast(_)) => return self.unary(op, x),
                // Widening an integer and cutting it back.
                (UnaryOp::Convert(to), UnaryOp::Convert(Scalar::U64 | Scalar::I64))
                    if is_word(to) && !self.facts.scalar(x).is_float() =>
                {
                    return self.unary(op, x);
                }
                // Cutting an integer that loses nothing by it, and widening it again.
                (UnaryOp::Convert(to), UnaryOp::Convert(word))
                    if is_int64(to)
                        && is_word(word)
                        && self.facts.scalar(x) == to
                        && self.facts.range(x).fits(word) =>
                {
                    return x;
                }
                _ => {}
            }
        }
        // A choice between constants stays one, since unrolling looks for it in a loop's count.
        if let UnaryOp::Convert(_) = op
            && is_int64(from)
            && let Some((condition, Operand::Constant(x), Operand::Constant(y))) = self.choice(a)
        {
            return self.select(condition, op.apply(x).into(), op.apply(y).into());
        }
        self.intern(Expression::Unary(op, a), op.result(from))
    }

    pub fn mul_add(&mut self, a: Operand, b: Operand, c: Operand) -> Operand {
        match (a, b, c) {
            (Operand::Constant(a), Operand::Constant(b), Operand::Constant(c)) => a.mul_add(b, c).into(),
            _ => self.intern(Expression::MulAdd(a, b, c), self.facts.scalar(a)),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        let (a, b) = (self.facts.resolve(a), self.facts.resolve(b));
        if let (Operand::Constant(a), Operand::Constant(b)) = (a, b) {
            return op.apply(a, b).into();
        }
        let ty = self.facts.scalar(a);
        let commutes =
            matches!(op, Add | Multiply | And | Or | Xor | Equal) || (matches!(op, Min | Max) && !ty.is_float());
        let (a, b) = if commutes && b < a { (b, a) } else { (a, b) };
        let simpler = match ty {
            Scalar::F32 | Scalar::F64 => self.on_floats(op, a, b),
            Scalar::Bool => self.on_conditions(op, a, b),
            _ => self.on_integers(op, a, b, ty),
        };
        match simpler {
            Some(simpler) => simpler,
            None => self.intern(Expression::Binary(op, a, b), op.result(ty)),
        }
    }

    fn on_floats(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Option<Operand> {
        let constant = b.constant()?;
        let number = constant.float();
        match op {
            Multiply | Divide if number == 1.0 => Some(a),
            Add if number == 0.0 && number.is_sign_negative() => Some(a),
            Subtract if number == 0.0 && number.is_sign_positive() => Some(a),
            // The reciprocal of a power of two is exact, and in this span it is a normal number of either type.
            Divide if number.to_bits() << 12 == 0 && (1e-30..1e30).contains(&number.abs()) => {
                Some(self.binary(Multiply, a, UnaryOp::Convert(constant.ty).apply(number.recip().into()).into()))
            }
            _ => None,
        }
    }

    fn on_conditions(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Option<Operand> {
        if let Operand::Constant(Constant { bits, .. }) = b {
            return match (op, bits != 0) {
                (And | Equal, true) | (Or | Xor, false) => Some(a),
                (And, false) | (Or, true) => Some(b),
                (Xor, true) | (Equal, false) => Some(self.unary(UnaryOp::Not, a)),
                _ => None,
            };
        }
        let opposite = self.negated(b) == Some(a);
        match op {
            And | Or if a == b => Some(a),
            And | Or | Xor | Equal if opposite => Some(matches!(op, Or | Xor).into()),
            Xor | Equal if a == b => Some((op == Equal).into()),
            // `b` is the newer value, so only it can be made of the other.
            And | Or => match self.facts.definition(b) {
                Some(Expression::Binary(inner @ (And | Or), x, y)) if x == a || y == a => {
                    Some(if inner == op { b } else { a })
                }
                _ => self.on_related(op, a, b),
            },
            _ => None,
        }
    }

    /// `a & b` or `a | b` of two comparisons of one value, where one settles the other. `Ordering` makes many.
    fn on_related(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Option<Operand> {
        let compared = |condition| match self.facts.definition(self.negated(condition).unwrap_or(condition)) {
            Some(Expression::Binary(Equal | Less | LessEqual, x, y)) => Some([x, y]),
            _ => None,
        };
        let (left, right) = (compared(a)?, compared(b)?);
        if !left.iter().any(|x| x.constant().is_none() && right.contains(x)) {
            return None;
        }
        // The other matters only when one has this value.
        let open = op == And;
        [(a, b), (b, a)].into_iter().find_map(|(one, other)| {
            let settled = self.facts.given(one, open, |facts| facts.decide(other)).constant()?;
            Some(if (settled.bits != 0) == open { one } else { settled.into() })
        })
    }

    fn on_integers(&mut self, op: BinaryOp, a: Operand, b: Operand, ty: Scalar) -> Option<Operand> {
        if a == b {
            match op {
                Subtract | Xor | Remainder => return Some(Constant::new(ty, 0).into()),
                And | Or | Min | Max => return Some(a),
                Equal | LessEqual | Less => return Some((op != Less).into()),
                _ => {}
            }
        }
        match op {
            Equal | Less | LessEqual => self.on_tag(op, a, b),
            Min | Max if self.facts.is_at_most(a, b) => Some(if op == Min { a } else { b }),
            Min | Max if self.facts.is_at_most(b, a) => Some(if op == Min { b } else { a }),
            _ => match b {
                Operand::Constant(constant) => self.with_constant(op, a, constant, ty),
                Operand::Value(_) => self.cancel(op, a, b, ty),
            },
        }
    }

    fn with_constant(&mut self, op: BinaryOp, a: Operand, b: Constant, ty: Scalar) -> Option<Operand> {
        let of = |bits: u64| Operand::from(Constant::new(ty, bits));
        let ones = u64::MAX >> (64 - ty.bits());
        let natural = !ty.is_signed() || self.facts.range(a).min >= 0;
        let power = b.integer() > 0 && b.bits.is_power_of_two();
        let width = u64::from(ty.bits());
        Some(match (op, b.bits) {
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight, 0) | (Multiply | Divide, 1) => a,
            (Multiply | And, 0) | (Remainder, 1) => of(0),
            (And, bits) if bits == ones => a,
            (Or, bits) if bits == ones => b.into(),
            (ShiftLeft | ShiftRight, bits) if bits >= width => self.binary(op, a, ((bits % width) as u32).into()),
            (Subtract, bits) => self.binary(Add, a, of(bits.wrapping_neg())),
            (Divide, bits) if natural && power => self.binary(ShiftRight, a, bits.trailing_zeros().into()),
            (Remainder, bits) if natural && power => self.binary(And, a, of(bits - 1)),
            _ => return self.merge_constants(op, a, b, ty).or_else(|| self.on_digits(op, a, b, ty)),
        })
    }

    /// `(x op c) op d` as `x op e`.
    fn merge_constants(&mut self, op: BinaryOp, a: Operand, d: Constant, ty: Scalar) -> Option<Operand> {
        match (op, self.facts.definition(a)?) {
            (Add | Multiply | And | Or | Xor, Expression::Binary(inner, x, Operand::Constant(c))) if inner == op => {
                Some(self.binary(op, x, op.apply(c, d).into()))
            }
            (ShiftLeft | ShiftRight, Expression::Binary(inner, x, Operand::Constant(c)))
                if inner == op && c.bits + d.bits < ty.bits().into() =>
            {
                Some(self.binary(op, x, Add.apply(c, d).into()))
            }
            (Add, Expression::Binary(Subtract, Operand::Constant(c), x)) => {
                Some(self.binary(Subtract, Add.apply(c, d).into(), x))
            }
            _ => None,
        }
    }

    /// A comparison of a constant with a choice among constants, as a condition on that choice.
    fn on_tag(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Option<Operand> {
        let (tag, flipped) = match (a, b) {
            (tag, Operand::Constant(_)) => (tag, false),
            (Operand::Constant(_), tag) => (tag, true),
            _ => return None,
        };
        let (condition, first, second) = self.choice(tag).filter(|_| self.is_tag(tag, TAG_DEPTH))?;
        let [first, second] =
            [first, second].map(|x| if flipped { self.binary(op, a, x) } else { self.binary(op, x, b) });
        Some(self.select(condition, first, second))
    }

    /// The condition and the two arms of a value that is one or the other.
    pub fn choice(&self, operand: Operand) -> Option<(Operand, Operand, Operand)> {
        match self.facts.definition(operand)? {
            Expression::Select(condition, a, b) => Some((condition, a, b)),
            Expression::Unary(UnaryOp::Convert(to), condition) if self.facts.scalar(condition) == Scalar::Bool => {
                Some((condition, Constant::new(to, 1).into(), Constant::new(to, 0).into()))
            }
            _ => None,
        }
    }

    fn is_tag(&self, operand: Operand, depth: u32) -> bool {
        operand.constant().is_some()
            || (depth > 0
                && self.choice(operand).is_some_and(|(_, a, b)| self.is_tag(a, depth - 1) && self.is_tag(b, depth - 1)))
    }

    /// The simplest operand that equals this one when a condition has the given value.
    fn chosen_given(&mut self, operand: Operand, condition: Operand, truth: bool) -> Operand {
        match self.facts.definition(operand) {
            _ if operand == condition => truth.into(),
            Some(Expression::Select(..)) => self.facts.given(condition, truth, |facts| facts.resolve(operand)),
            _ => self.facts.resolve(operand),
        }
    }

    pub fn select(&mut self, condition: Operand, a: Operand, b: Operand) -> Operand {
        let condition = match self.facts.decide(condition) {
            Operand::Constant(known) => return if known.bits != 0 { a } else { b },
            condition => condition,
        };
        if let Some(inner) = self.negated(condition) {
            return self.select(inner, b, a);
        }
        let (a, b) = (self.chosen_given(a, condition, true), self.chosen_given(b, condition, false));
        if a == b {
            return a;
        }
        // A variable that the same condition left holding the other arm, as in `get(i).copied().unwrap_or(0)`.
        for (read, truth, other) in [(a, false, b), (b, true, a)] {
            if self.facts.arm(read).is_some_and(|arm| (arm.condition, arm.truth, arm.held) == (condition, truth, other))
            {
                return read;
            }
        }
        let ty = self.facts.scalar(a);
        if ty == Scalar::Bool {
            match (self.facts.truth(a), self.facts.truth(b)) {
                (Some(true), _) => return self.binary(Or, condition, b),
                (_, Some(false)) => return self.binary(And, condition, a),
                (Some(false), _) | (_, Some(true)) => {
                    let otherwise = self.unary(UnaryOp::Not, condition);
                    return if a == false.into() {
                        self.binary(And, otherwise, b)
                    } else {
                        self.binary(Or, otherwise, a)
                    };
                }
                (None, None) => {}
            }
        } else if ty.is_integer()
            && let Some(Expression::Binary(op, x, y)) = self.facts.definition(condition)
            && ((x, y) == (a, b) || (x, y) == (b, a))
        {
            match op {
                Less | LessEqual => return self.binary(if x == a { Min } else { Max }, a, b),
                Equal => return b,
                _ => {}
            }
        }
        self.intern(Expression::Select(condition, a, b), ty)
    }
}
