//! What is known of each value at the current point of a rewrite.
//!
//! A value never changes, so a fact about it holds in all the code that its source dominates. Facts go on a trail, and
//! leaving a block takes back those made inside. What is recorded when a value is defined holds wherever it is visible.

use super::linear::Linear;
use super::range::{Range, is_int64, is_integer, is_tracked, is_word};
use crate::{Address, BinaryOp, Constant, Expression, MemoryType, Operand, Scalar, Type, UnaryOp, ValueId};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::{Hash, Hasher};

/// How deep into a condition's `&&` and `||` its consequences are followed.
const CONDITION_DEPTH: u32 = 32;

/// What a variable held at the end of one arm of an `If`, which a later read equals if that arm ran.
#[derive(Clone, Copy)]
pub(super) struct Arm {
    pub condition: Operand,
    pub truth: bool,
    pub held: Operand,
}

pub(super) struct Value {
    pub ty: Type,
    pub definition: Option<Expression>,
    /// What one arm of an earlier `If` left in the variable, if this value is a read of one.
    pub arm: Option<Arm>,
    pub range: Range,
    /// The sum that the value equals, if its operation is linear and cannot wrap.
    pub sum: Option<Box<Linear>>,
    /// The same number at the other width: the word that this value extends, or this word's latest extension.
    other_width: Option<ValueId>,
    /// The positions in [`Facts::inequalities`] that mention the value.
    pub inequalities: Vec<usize>,
    /// Whether a check on the value has run.
    checked: bool,
    /// The [`Facts::epoch`] in which an attempt to decide the value failed.
    pub undecided_in: u32,
}

/// A load from memory that nothing writes, with the number of its cells.
pub(super) type Read = (Address, MemoryType, usize);

enum Undo {
    Range(ValueId, Range),
    Checked(ValueId),
    Number(Expression),
    Read(Box<Read>),
    Inequality,
}

/// An expression as a key. A derived hash makes a dozen calls, which would be a tenth of an unoptimised rewrite.
#[derive(PartialEq, Eq)]
struct Key(Expression);

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let number = |operand| match operand {
            Operand::Value(value) => value.0 as u64,
            Operand::Constant(constant) => !constant.bits,
        };
        match self.0 {
            Expression::Unary(_, a) => state.write_u64(number(a)),
            Expression::Binary(op, a, b) => state.write_u64(number(a) << 24 ^ number(b) ^ (op as u64) << 48),
            other => other.hash(state),
        }
    }
}

pub(super) struct Facts {
    pub values: Vec<Value>,
    /// The sums that are known to be at most zero.
    pub inequalities: Vec<Linear>,
    /// Grows with every assumption, so that a failed proof is only tried again when there is more to go on.
    pub epoch: u32,
    /// The visible value that computes each expression.
    numbers: FxHashMap<Key, ValueId>,
    /// The first result of each visible read. Its other results have the numbers that follow.
    reads: FxHashMap<Read, ValueId>,
    trail: Vec<Undo>,
}

impl Facts {
    /// Knows nothing yet, and has room for about this many values.
    pub fn with_capacity(values: usize) -> Self {
        Self {
            values: Vec::with_capacity(values),
            inequalities: Vec::new(),
            epoch: 0,
            numbers: FxHashMap::with_capacity_and_hasher(values, FxBuildHasher),
            reads: FxHashMap::default(),
            trail: Vec::with_capacity(values),
        }
    }

    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn roll_back(&mut self, mark: usize) {
        for undo in self.trail.drain(mark..).rev() {
            match undo {
                Undo::Range(value, range) => self.values[value.index()].range = range,
                Undo::Checked(value) => self.values[value.index()].checked = false,
                Undo::Number(expression) => drop(self.numbers.remove(&Key(expression))),
                Undo::Read(read) => drop(self.reads.remove(&read)),
                Undo::Inequality => {
                    let inequality = self.inequalities.pop().expect("the trail has an entry for each");
                    for (value, _) in inequality.terms() {
                        self.values[value.index()].inequalities.pop();
                    }
                }
            }
        }
    }

    /// The number that the next value will have. Those below it were defined earlier.
    pub fn next_value(&self) -> ValueId {
        ValueId(self.values.len() as u32)
    }

    /// A new value of which only the range is known.
    pub fn opaque(&mut self, ty: Type, range: Range) -> ValueId {
        let value = self.next_value();
        let undecided_in = u32::MAX;
        self.values.push(Value {
            ty,
            definition: None,
            arm: None,
            range,
            sum: None,
            other_width: None,
            inequalities: Vec::new(),
            checked: false,
            undecided_in,
        });
        value
    }

    /// A new value, which stands for its expression until the current block ends.
    pub fn define(&mut self, expression: Expression, ty: Scalar, range: Range, sum: Option<Linear>) -> ValueId {
        let value = self.opaque(ty.into(), range);
        let entry = &mut self.values[value.index()];
        entry.definition = Some(expression);
        entry.sum = sum.map(Box::new);
        if let Expression::Unary(UnaryOp::Convert(_), Operand::Value(word)) = expression
            && is_int64(ty)
            && matches!(self.scalar(word.into()), from if from == Scalar::U32 || (is_word(from) && ty.is_signed()))
        {
            self.values[value.index()].other_width = Some(word);
            self.values[word.index()].other_width = Some(value);
        }
        self.numbers.insert(Key(expression), value);
        self.trail.push(Undo::Number(expression));
        value
    }

    /// The visible value that computes this expression.
    pub fn find(&self, expression: &Expression) -> Option<ValueId> {
        self.numbers.get(&Key(*expression)).copied()
    }

    /// The first result of an equal read that is visible. Without one, the next value is taken to be that result.
    pub fn find_read(&mut self, read: Read) -> Option<ValueId> {
        let earlier = self.reads.get(&read).copied();
        if earlier.is_none() {
            self.reads.insert(read, self.next_value());
            self.trail.push(Undo::Read(Box::new(read)));
        }
        earlier
    }

    pub fn range(&self, operand: Operand) -> Range {
        match operand {
            Operand::Value(value) => self.values[value.index()].range,
            Operand::Constant(constant) => Range::of_constant(constant),
        }
    }

    pub fn scalar(&self, operand: Operand) -> Scalar {
        match operand {
            Operand::Constant(constant) => constant.ty,
            Operand::Value(value) => match self.values[value.index()].ty {
                Type::Scalar(scalar) => scalar,
                Type::Matrix(_) => unreachable!("scalar operations take no matrices"),
            },
        }
    }

    pub fn definition(&self, operand: Operand) -> Option<Expression> {
        match operand {
            Operand::Value(value) => self.values[value.index()].definition,
            Operand::Constant(_) => None,
        }
    }

    /// The word that a 64-bit value extends without changing its number, or else the operand itself.
    pub fn unextended(&self, operand: Operand) -> Operand {
        let Operand::Value(id) = operand else { return operand };
        match self.values[id.index()] {
            Value { other_width: Some(word), ty: Type::Scalar(Scalar::U64 | Scalar::I64), .. } => word.into(),
            _ => operand,
        }
    }

    pub fn arm(&self, operand: Operand) -> Option<Arm> {
        match operand {
            Operand::Value(value) => self.values[value.index()].arm,
            Operand::Constant(_) => None,
        }
    }

    /// Whether a condition is already known to be true or false.
    pub fn truth(&self, condition: Operand) -> Option<bool> {
        self.range(condition).single().map(|value| value != 0)
    }

    /// The simplest operand that equals this one here.
    pub fn resolve(&self, mut operand: Operand) -> Operand {
        while let Operand::Value(id) = operand {
            let value = &self.values[id.0 as usize];
            if value.range.min == value.range.max {
                return Constant::new(self.scalar(operand), value.range.min as u64).into();
            }
            operand = match value.definition {
                Some(Expression::Select(condition, a, b)) => match self.truth(condition) {
                    Some(true) => a,
                    Some(false) => b,
                    None => break,
                },
                _ => match value.arm {
                    Some(arm) if self.truth(arm.condition) == Some(arm.truth) => arm.held,
                    _ => break,
                },
            };
        }
        operand
    }

    /// Whether an earlier check has reported this condition, if it is false.
    pub fn is_checked(&self, condition: ValueId) -> bool {
        self.values[condition.index()].checked
    }

    pub fn set_checked(&mut self, condition: ValueId) {
        self.values[condition.index()].checked = true;
        self.trail.push(Undo::Checked(condition));
    }

    /// Takes a condition's value as given.
    pub fn assume(&mut self, condition: Operand, truth: bool) {
        self.epoch += 1;
        self.follow(condition, truth, CONDITION_DEPTH);
    }

    /// Asks a question as if a condition had the given value.
    pub fn given<T>(&mut self, condition: Operand, truth: bool, ask: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.mark();
        self.assume(condition, truth);
        let answer = ask(self);
        self.roll_back(mark);
        answer
    }

    /// Takes `index < count` as given.
    pub fn assume_less(&mut self, index: Operand, count: Operand) {
        self.epoch += 1;
        self.order(index, count, true, CONDITION_DEPTH);
    }

    /// Records a condition's value, and what that says of its operands.
    fn follow(&mut self, condition: Operand, truth: bool, depth: u32) {
        if depth == 0 || !self.restrict(condition, Range::exactly(truth.into())) {
            return;
        }
        let depth = depth - 1;
        match self.definition(condition) {
            Some(Expression::Unary(UnaryOp::Not, a)) => self.follow(a, !truth, depth),
            Some(Expression::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b)) => {
                let both = truth == matches!(op, BinaryOp::And);
                if both || self.truth(b) == Some(!truth) {
                    self.follow(a, truth, depth);
                }
                if both || self.truth(a) == Some(!truth) {
                    self.follow(b, truth, depth);
                }
            }
            Some(Expression::Binary(op, a, b)) if is_integer(self.scalar(a)) => match (op, truth) {
                (BinaryOp::Less, true) => self.order(a, b, true, depth),
                (BinaryOp::Less, false) => self.order(b, a, false, depth),
                (BinaryOp::LessEqual, true) => self.order(a, b, false, depth),
                (BinaryOp::LessEqual, false) => self.order(b, a, true, depth),
                (BinaryOp::Equal, true) => self.equate(a, b, depth),
                (BinaryOp::Equal, false) if self.is_at_most(a, b) => self.order(a, b, true, depth),
                (BinaryOp::Equal, false) if self.is_at_most(b, a) => self.order(b, a, true, depth),
                _ => {}
            },
            _ => {}
        }
    }

    fn equate(&mut self, a: Operand, b: Operand, depth: u32) {
        self.order(a, b, false, depth);
        self.order(b, a, false, depth);
        if let Some(Expression::Binary(BinaryOp::And, x, Operand::Constant(mask))) = self.definition(a)
            && self.range(b).single() == Some(0)
        {
            self.restrict(x, Range { zeros: (mask.bits as u32).trailing_ones(), ..self.range(x) });
        }
    }

    /// Records `a < b` or `a <= b`.
    fn order(&mut self, a: Operand, b: Operand, strict: bool, depth: u32) {
        let (left, right) = (self.range(a), self.range(b));
        // Multiples of a power of two that differ do so by at least that much.
        let gap = if strict { 1 << left.zeros.min(right.zeros) } else { 0 };
        self.refine(a, Range::between(left.min, right.max - gap), depth);
        self.refine(b, Range::between(left.min + gap, right.max), depth);

        let Some(inequality) = self.sum(a).minus(&self.sum(b)).and_then(|sum| sum.plus(gap)) else { return };
        match *inequality.terms() {
            [] => {}
            [(value, coefficient)] => {
                let range = self.range(value.into());
                let limit = (-inequality.constant).div_euclid(coefficient.abs().into());
                let (min, max) = if coefficient > 0 { (range.min, limit) } else { (-limit, range.max) };
                self.refine(value.into(), Range::between(min, max), depth);
            }
            ref terms => {
                for (value, _) in terms {
                    self.values[value.index()].inequalities.push(self.inequalities.len());
                }
                self.inequalities.push(inequality);
                self.trail.push(Undo::Inequality);
            }
        }
    }

    /// Restricts a value, and draws what follows for the values that it was made from.
    fn refine(&mut self, operand: Operand, range: Range, depth: u32) {
        if !self.restrict(operand, range) || depth == 0 {
            return;
        }
        let (range, operand) = (self.range(operand), self.unextended(operand));
        match self.definition(operand) {
            Some(Expression::Select(condition, a, b)) if self.range(a).intersection(range).is_none() => {
                self.follow(condition, false, depth - 1);
                self.refine(b, range, depth - 1);
            }
            Some(Expression::Select(condition, a, b)) if self.range(b).intersection(range).is_none() => {
                self.follow(condition, true, depth - 1);
                self.refine(a, range, depth - 1);
            }
            None => {
                if let Some(arm) = self.arm(operand)
                    && self.range(arm.held).intersection(range).is_none()
                {
                    self.follow(arm.condition, !arm.truth, depth - 1);
                }
            }
            // These bits mean the same number with either sign.
            Some(Expression::Unary(UnaryOp::Bitcast(_), source))
                if is_integer(self.scalar(source)) && range.fits(self.scalar(source)) =>
            {
                self.equate(source, operand, depth - 1);
            }
            _ => {}
        }
    }

    /// Records that a value lies in a range, and returns whether that is news. A contradiction means that the code is
    /// never run, and is ignored.
    pub fn restrict(&mut self, operand: Operand, range: Range) -> bool {
        let Operand::Value(id) = operand else { return false };
        let is_news = self.restrict_one(id, range);
        // A word's extension may lie in a block that has ended, so nothing that is known of it comes back.
        if is_news && let Some(other) = self.values[id.index()].other_width {
            self.restrict_one(other, self.values[id.index()].range);
        }
        is_news
    }

    fn restrict_one(&mut self, id: ValueId, range: Range) -> bool {
        let value = &mut self.values[id.index()];
        if !matches!(value.ty, Type::Scalar(scalar) if is_tracked(scalar)) {
            return false;
        }
        match value.range.intersection(range) {
            Some(narrower) if narrower != value.range => {
                self.trail.push(Undo::Range(id, value.range));
                value.range = narrower;
                true
            }
            _ => false,
        }
    }
}
