//! Proves inequalities between integers, soundly under wrapping.
//!
//! A goal is a [`Linear`] sum that should be at most zero. If the ranges of its values do not show that, one value is
//! replaced by a bound on it, which comes from a known inequality or from its definition, and the search goes on. This
//! is Fourier-Motzkin elimination, depth first and with limited fuel: failing to prove something only keeps a check.

use super::facts::Facts;
use super::linear::Linear;
use super::range::{Range, is_integer, is_tracked};
use crate::{BinaryOp, Constant, Expression, Operand, Scalar, UnaryOp, ValueId};

/// The eliminations that one proof may try.
const FUEL: u32 = 96;
/// The inequalities tried for each value, newest first.
const CANDIDATES: usize = 6;
/// How far the operands of a condition or a choice are looked at again.
const DEPTH: u32 = 4;

struct Search {
    fuel: u32,
    /// The values that this branch has dealt with. Leaving them alone rules out cycles, and reorderings of one proof.
    settled: Vec<ValueId>,
}

impl Facts {
    /// An integer as a sum.
    pub fn sum(&self, operand: Operand) -> Linear {
        match self.resolve(operand) {
            Operand::Constant(constant) => Linear::constant(constant.integer()),
            Operand::Value(value) => match &self.values[value.index()].sum {
                Some(sum) => **sum,
                None => Linear::value(value),
            },
        }
    }

    /// The sum that an expression equals modulo 2^N, for its width N, if it is linear. `term` gives the sum for each
    /// operand, which for an extension to 64 bits must be exact.
    pub fn congruent(&self, expression: Expression, term: impl Fn(Operand) -> Linear) -> Option<Linear> {
        match expression {
            Expression::Binary(op, a, b) if is_integer(self.scalar(a)) => match (op, b) {
                (BinaryOp::Add, Operand::Constant(b)) => term(a).plus(as_signed(b).into()),
                (BinaryOp::Add, _) => term(a).combine(1, &term(b), 1),
                (BinaryOp::Subtract, _) => term(a).minus(&term(b)),
                (BinaryOp::Multiply, Operand::Constant(b)) => term(a).times(as_signed(b)),
                (BinaryOp::ShiftLeft, Operand::Constant(b)) => term(a).times(self.power_of_two(a, b)?),
                _ => None,
            },
            Expression::Unary(op, a) if is_integer(self.scalar(a)) => match op {
                UnaryOp::Negate => term(a).times(-1),
                UnaryOp::Convert(to) | UnaryOp::Bitcast(to) if is_integer(to) => Some(term(a)),
                _ => None,
            },
            _ => None,
        }
    }

    /// The factor that shifting `shifted` by `amount` stands for, unless that is 2^63.
    fn power_of_two(&self, shifted: Operand, amount: Constant) -> Option<i64> {
        let distance = amount.bits as u32 & (self.scalar(shifted).bits() - 1);
        if distance < 63 { Some(1 << distance) } else { None }
    }

    /// The least and the greatest that a sum can be, by the ranges of its values.
    pub fn bounds(&self, sum: &Linear) -> (i128, i128) {
        let (mut low, mut high) = (sum.constant, sum.constant);
        for &(value, coefficient) in sum.terms() {
            let range = self.values[value.0 as usize].range;
            let (least, most) = if coefficient > 0 { (range.min, range.max) } else { (range.max, range.min) };
            low += coefficient as i128 * least;
            high += coefficient as i128 * most;
        }
        (low, high)
    }

    /// The range of an operation here, and the sum that it equals if it cannot wrap.
    pub fn measure(&self, expression: Expression, ty: Scalar) -> (Range, Option<Linear>) {
        let range = match expression {
            _ if !is_tracked(ty) => return (Range::UNTRACKED, None),
            Expression::Unary(op, a) => Range::unary(op, self.scalar(a), self.range(a)),
            Expression::Binary(op, a, b) => Range::binary(op, self.scalar(a), self.range(a), self.range(b)),
            Expression::Select(_, a, b) => self.range(a).union(self.range(b)),
            _ => Range::of_scalar(ty),
        };
        let Some(sum) = self.congruent(expression, |operand| self.sum(operand)) else { return (range, None) };
        let (mut low, mut high) = self.bounds(&sum);
        // The operands themselves may be known more closely than the values that they are sums of.
        if let Some(direct) = self.congruent(expression, as_term) {
            let direct = self.bounds(&direct);
            (low, high) = (low.max(direct.0), high.min(direct.1));
        }
        let whole = Range::of_scalar(ty);
        if high > whole.max || low > high {
            return (range, None);
        }
        if low < whole.min {
            if high < whole.min || !self.proves(Linear::constant(whole.min).minus(&sum)) {
                return (range, None);
            }
            low = whole.min;
        }
        (range.intersection(Range::between(low, high)).unwrap_or(range), Some(sum))
    }

    /// The range that an operand has when a condition has the given value.
    pub fn range_given(&mut self, operand: Operand, condition: Operand, truth: bool) -> Range {
        if let Operand::Constant(constant) = operand {
            return Range::of_constant(constant);
        }
        self.given(condition, truth, |facts| {
            facts.measure_again(operand, DEPTH);
            facts.range(operand)
        })
    }

    fn measure_again(&mut self, operand: Operand, depth: u32) {
        if let Some(mut definition @ (Expression::Unary(..) | Expression::Binary(..))) = self.definition(operand)
            && depth > 0
            && is_integer(self.scalar(operand))
        {
            definition.visit_operands_mut(|inner| self.measure_again(*inner, depth - 1));
            self.restrict(operand, self.measure(definition, self.scalar(operand)).0);
        }
    }

    /// A condition as a constant, if it can be proved either way. It may have been computed before the facts were known.
    pub fn decide(&mut self, condition: Operand) -> Operand {
        self.decide_within(condition, DEPTH);
        self.resolve(condition)
    }

    fn decide_within(&mut self, condition: Operand, depth: u32) -> Option<bool> {
        if let Some(truth) = self.truth(condition) {
            return Some(truth);
        }
        let Operand::Value(id) = condition else { return None };
        if depth == 0 || self.values[id.index()].undecided_in == self.epoch {
            return None;
        }
        let truth = match self.definition(condition)? {
            Expression::Unary(UnaryOp::Not, a) => self.decide_within(a, depth).map(|truth| !truth),
            Expression::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let decisive = Some(matches!(op, BinaryOp::Or));
                match (self.decide_within(a, depth - 1), self.decide_within(b, depth - 1)) {
                    (a, b) if a == decisive || b == decisive => decisive,
                    (a, b) => a.and(b),
                }
            }
            Expression::Binary(op, a, b) => self.compare(op, a, b),
            _ => None,
        };
        match truth {
            Some(truth) => drop(self.restrict(condition, Range::exactly(truth.into()))),
            None => self.values[id.index()].undecided_in = self.epoch,
        }
        truth
    }

    /// The result of a comparison, if it can be proved.
    pub fn compare(&self, op: BinaryOp, a: Operand, b: Operand) -> Option<bool> {
        let ty = self.scalar(a);
        if !is_integer(ty) {
            return None;
        }
        if let Some(truth) = Range::binary(op, ty, self.range(a), self.range(b)).single() {
            return Some(truth != 0);
        }
        let difference = self.sum(a).minus(&self.sum(b))?;
        let opposite = difference.times(-1)?;
        let below = |sum: Linear, gap| self.proves(sum.plus(gap));
        match op {
            BinaryOp::Less if below(difference, 1) => Some(true),
            BinaryOp::Less if below(opposite, 0) => Some(false),
            BinaryOp::LessEqual if below(difference, 0) => Some(true),
            BinaryOp::LessEqual if below(opposite, 1) => Some(false),
            BinaryOp::Equal if below(difference, 0) && below(opposite, 0) => Some(true),
            BinaryOp::Equal if below(difference, 1) || below(opposite, 1) => Some(false),
            _ => None,
        }
    }

    /// Whether `a <= b` can be proved of two integers.
    pub fn is_at_most(&self, a: Operand, b: Operand) -> bool {
        self.range(a).max <= self.range(b).min || self.proves(self.sum(a).minus(&self.sum(b)))
    }

    /// Whether a sum can be proved to be at most zero.
    pub fn proves(&self, goal: Option<Linear>) -> bool {
        goal.is_some_and(|goal| self.search(&goal, &mut Search { fuel: FUEL, settled: Vec::new() }))
    }

    fn search(&self, goal: &Linear, search: &mut Search) -> bool {
        let (low, high) = self.bounds(goal);
        if high <= 0 || low > 0 {
            return high <= 0;
        }
        let depth = search.settled.len();
        let mut proved = false;
        for &(value, coefficient) in goal.terms() {
            if proved || search.fuel == 0 {
                break;
            }
            if !search.settled.contains(&value) {
                search.settled.push(value);
                proved = self.by_inequalities(goal, value, coefficient.signum(), search)
                    || self.by_definition(goal, value, coefficient.signum(), search);
            }
        }
        search.settled.truncate(depth);
        proved
    }

    /// Goes on with `value` eliminated by `known`, which is at most zero and has it with the same sign as `goal` does.
    fn eliminate(&self, goal: &Linear, value: ValueId, known: Option<Linear>, search: &mut Search) -> bool {
        let reduced = || {
            let known = known?;
            let (wanted, given) = (goal.coefficient(value), known.coefficient(value));
            if wanted.signum() != given.signum() {
                return None;
            }
            let (wanted, given) = (wanted.checked_abs()?, given.checked_abs()?);
            // The goal is a whole number, so it is enough that `given` times it is less than `given`.
            goal.combine(given, &known, -wanted)?.plus(1 - given as i128)
        };
        if search.fuel == 0 {
            return false;
        }
        search.fuel -= 1;
        reduced().is_some_and(|goal| self.search(&goal, search))
    }

    fn by_inequalities(&self, goal: &Linear, value: ValueId, sign: i64, search: &mut Search) -> bool {
        let known = self.values[value.index()].inequalities.iter().rev().map(|&position| &self.inequalities[position]);
        known
            .take(4 * CANDIDATES)
            .filter(|known| known.coefficient(value).signum() == sign)
            .take(CANDIDATES)
            .any(|known| self.eliminate(goal, value, Some(*known), search))
    }

    /// Bounds `value` from above if `sign` is 1, and from below if it is -1.
    fn by_definition(&self, goal: &Linear, value: ValueId, sign: i64, search: &mut Search) -> bool {
        let Some(definition) = self.values[value.index()].definition else { return false };
        let upper = sign > 0;
        // Uses `value * scale <= sum` or `value * scale >= sum`, whichever bounds it on the right side.
        let bound = |scale: i64, sum: Option<Linear>, search: &mut Search| {
            let known = sum.and_then(|sum| Linear::value(value).combine(scale * sign, &sum, -sign));
            self.eliminate(goal, value, known, search)
        };
        let by = |operand: Operand, search: &mut Search| bound(1, Some(self.sum(operand)), search);
        let natural = |operand: Operand| self.range(operand).min >= 0;
        let quotient = |a: Operand, divisor: i64, search: &mut Search| {
            bound(divisor, self.sum(a).plus(if upper { 0 } else { 1 - divisor as i128 }), search)
        };
        match definition {
            Expression::Select(condition, a, b) => match self.truth(condition) {
                Some(truth) => by(if truth { a } else { b }, search),
                None => by(a, search) && by(b, search),
            },
            Expression::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) => {
                if upper == matches!(op, BinaryOp::Min) {
                    return by(a, search) || by(b, search);
                }
                // It is one of the two, so each must do, unless it is known to lie beyond that one.
                let is_beyond = |operand: Operand, search: &mut Search| {
                    let gap = self.sum(operand).combine(sign, &Linear::value(value), -sign);
                    self.aside(gap.and_then(|gap| gap.plus(1)), search)
                };
                match (by(a, search), by(b, search)) {
                    (true, false) => is_beyond(b, search),
                    (false, true) => is_beyond(a, search),
                    (both, _) => both,
                }
            }
            Expression::Binary(BinaryOp::ShiftRight, a, Operand::Constant(amount)) => {
                self.power_of_two(a, amount).is_some_and(|divisor| quotient(a, divisor, search))
            }
            Expression::Binary(BinaryOp::Divide, a, Operand::Constant(divisor))
                if natural(a) && (1..1 << 63).contains(&divisor.integer()) =>
            {
                quotient(a, divisor.integer() as i64, search)
            }
            Expression::Binary(BinaryOp::Divide | BinaryOp::ShiftRight, a, b) => {
                upper && natural(a) && natural(b) && by(a, search)
            }
            Expression::Binary(BinaryOp::Remainder, a, b) if upper => {
                let positive = |search: &mut Search| self.aside(Linear::constant(1).minus(&self.sum(b)), search);
                (bound(1, self.sum(b).plus(-1), search) && positive(search)) || (natural(a) && by(a, search))
            }
            Expression::Binary(BinaryOp::And, a, b) if upper => {
                (natural(a) && by(a, search)) || (natural(b) && by(b, search))
            }
            Expression::Binary(BinaryOp::And, a, Operand::Constant(mask)) if natural(a) => {
                bound(1, self.sum(a).plus(-i128::from(UnaryOp::Not.apply(mask).bits)), search)
            }
            _ => {
                let Some(sum) = self.congruent(definition, |operand| self.sum(operand)) else { return false };
                // Wrapping moves a sum into the type's range, so it only raises one that is below that range, and only
                // lowers one that is above it.
                let whole = Range::of_scalar(self.scalar(value.into()));
                let inside = if upper { Linear::constant(whole.min).minus(&sum) } else { sum.plus(-whole.max) };
                bound(1, Some(sum), search) && self.aside(inside, search)
            }
        }
    }

    /// Proves a side condition, for which every value is open again.
    fn aside(&self, goal: Option<Linear>, search: &mut Search) -> bool {
        let settled = std::mem::take(&mut search.settled);
        let proved = goal.is_some_and(|goal| self.search(&goal, search));
        search.settled = settled;
        proved
    }
}

/// An integer as a sum of itself alone.
pub(super) fn as_term(operand: Operand) -> Linear {
    match operand {
        Operand::Value(value) => Linear::value(value),
        Operand::Constant(constant) => Linear::constant(constant.integer()),
    }
}

/// An integer's bits as a signed number, because `x + u32::MAX` is how `x - 1` is written.
pub(super) fn as_signed(constant: Constant) -> i64 {
    if matches!(constant.ty, Scalar::U32 | Scalar::I32) { constant.bits as i32 as i64 } else { constant.bits as i64 }
}
