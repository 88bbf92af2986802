//! Value-range narrowing, the analysis: finds the operations on 64-bit integers that 32 bits serve, by what a rewrite
//! knows where each stands. [`narrow`](super::narrow) acts on that afterwards, since a comparison that was narrowed at
//! once would no longer teach the rewrite anything about its 64-bit operands.

use super::range::{Range, is_int64};
use super::rewrite::Rewriter;
use crate::BinaryOp::{Divide, Equal, Less, LessEqual, Min, Remainder, ShiftLeft, ShiftRight};
use crate::{BinaryOp, Expression, Op, Operand, Scalar, UnaryOp, ValueId, VariableId};

/// How many operations deep a value is taken apart to see what its low word can be.
const DEPTH: u32 = 3;

/// What an operation needs of its 64-bit operands.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Needs {
    /// All their bits.
    #[default]
    Everything,
    /// Their low words for the low word of its result, as for a sum or a product. Its high word needs all their bits.
    LowWords,
    /// Their low words, read as this type. So computed, the result is whole.
    Words(Scalar),
    /// The low word of its dividend, which fits one, and all of its divisor.
    Divisor,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Width {
    pub needs: Needs,
    /// The word that always holds the result.
    pub result: Option<Scalar>,
}

/// What one rewrite has found. The numbers are those of its output, before compaction.
#[derive(Default)]
pub(super) struct Widths {
    /// One entry for each value. Only the rewrite that precedes narrowing fills it.
    values: Vec<Width>,
    /// For each variable, all that is stored in it. Only rewrites that specialise fill it.
    stored: Vec<Option<Range>>,
}

impl Widths {
    pub fn of(&self, value: ValueId) -> Width {
        self.values.get(value.index()).copied().unwrap_or_default()
    }

    /// The word that holds all that a 64-bit variable is ever set to.
    pub fn word_for(&self, variable: VariableId, ty: Scalar) -> Option<Scalar> {
        word_holding((*self.stored.get(variable.index())?)?, ty)
    }
}

/// The word that holds a range of a 64-bit type, and that extends to the same numbers.
fn word_holding(range: Range, ty: Scalar) -> Option<Scalar> {
    [Scalar::U32, Scalar::I32].into_iter().find(|&word| is_int64(ty) && range.fits(word))
}

impl Rewriter<'_> {
    /// The range of a 64-bit operand here, cut down to a `U32`'s if that can be proved.
    fn proved_range(&self, operand: Operand) -> Range {
        let range = self.facts.range(operand);
        let fits = range.min >= 0 && self.facts.is_at_most(operand, u32::MAX.into());
        if fits { Range { max: range.max.min(u32::MAX.into()), ..range } } else { range }
    }

    pub fn note_stored(&mut self, variable: VariableId, value: Operand) {
        if self.plan.settings.is_none() || !self.kernel.variables[variable.index()].ty.is_int64() {
            return;
        }
        self.widths.stored.resize(self.kernel.variables.len(), None);
        let earlier = self.widths.stored[variable.index()].unwrap_or(Range::exactly(0));
        if earlier.max <= u32::MAX.into() {
            self.widths.stored[variable.index()] = Some(earlier.union(self.proved_range(value)));
        }
    }

    /// Notes what a new value needs of its operands.
    pub fn choose_width(&mut self, value: ValueId, expression: Expression) {
        let ty = self.facts.scalar(value.into());
        // Most sums and products are only truncated, so a proof that one fits would seldom repay its time.
        let result = word_holding(self.facts.range(value.into()), ty);
        let needs = match expression {
            Expression::Unary(op, a) if is_int64(self.facts.scalar(a)) => {
                let word = word_holding(self.facts.range(a), self.facts.scalar(a));
                match (op, word) {
                    (UnaryOp::Convert(to), Some(word)) if !is_int64(to) => Needs::Words(word),
                    _ if ty.is_integer() => Needs::LowWords,
                    _ => Needs::Everything,
                }
            }
            Expression::Binary(op, a, b) if is_int64(self.facts.scalar(a)) => self.needs(op, a, b),
            Expression::Select(..) if is_int64(ty) => Needs::LowWords,
            _ => return,
        };
        self.widths.values.resize(value.index(), Width::default());
        self.widths.values.push(Width { needs, result });
    }

    fn needs(&self, op: BinaryOp, a: Operand, b: Operand) -> Needs {
        use BinaryOp::{Add, And, Multiply, Or, Subtract, Xor};
        let ty = self.facts.scalar(a);
        match op {
            Add | Subtract | Multiply | And | Or | Xor => return Needs::LowWords,
            // A word masks the amount to 5 bits.
            ShiftLeft | ShiftRight if self.facts.range(b).max >= 32 => return Needs::Everything,
            ShiftLeft => return Needs::LowWords,
            ShiftRight => return word_holding(self.proved_range(a), ty).map_or(Needs::Everything, Needs::Words),
            _ => {}
        }
        let (left, right) = (self.proved_range(a), self.proved_range(b));
        match (word_holding(left.union(right), ty), op) {
            // `i32::MIN / -1` fits only the wider type.
            (Some(Scalar::I32), Divide) if right.min < 0 && left.min == i32::MIN.into() => Needs::Everything,
            (Some(word), _) => Needs::Words(word),
            _ if ty.is_signed() => Needs::Everything,
            (None, Divide | Remainder) if left.fits(Scalar::U32) => Needs::Divisor,
            (None, Less | LessEqual | Equal | Min) => {
                // `a < b` is false for an `a` that only reaches `b`, but `a <= b` needs one that is beyond it.
                let (left_gap, right_gap) = (matches!(op, LessEqual | Equal), matches!(op, Less | Equal));
                if self.stays_above(a, right, left_gap) || self.stays_above(b, left, right_gap) {
                    Needs::Words(Scalar::U32)
                } else {
                    Needs::Everything
                }
            }
            _ => Needs::Everything,
        }
    }

    /// Whether the word that stands for a `U64` is at least all of `other` whenever the `U64` fits no word, and with
    /// `gap` more than that. Then the word compares with `other` as the whole number does.
    fn stays_above(&self, operand: Operand, other: Range, gap: bool) -> bool {
        let least = match self.facts.definition(operand) {
            // A float converts straight to a word, which saturates.
            Some(Expression::Unary(UnaryOp::Convert(_), x)) if self.facts.scalar(x).is_float() => u32::MAX.into(),
            _ => self.least_low_word_if_large(operand, DEPTH),
        };
        other.max + i128::from(gap) <= least
    }

    /// The least low word that a `U64` can have when it fits no word. It is high for one that has wrapped only a little
    /// below zero, as in `i - 1 < len`, and for one that is small or else `usize::MAX`.
    fn least_low_word_if_large(&self, operand: Operand, depth: u32) -> i128 {
        match (operand, self.facts.definition(operand)) {
            _ if self.facts.range(operand).fits(Scalar::U32) => u32::MAX.into(),
            (Operand::Constant(constant), _) => (constant.bits as u32).into(),
            (_, Some(Expression::Select(_, a, b))) if depth > 0 => {
                self.least_low_word_if_large(a, depth - 1).min(self.least_low_word_if_large(b, depth - 1))
            }
            _ => match self.facts.bounds(&self.modular(operand, DEPTH)) {
                (low @ ..0, high) if high <= u32::MAX.into() => (low + (1 << 32)).max(0),
                _ => 0,
            },
        }
    }

    /// Makes words of the 64-bit numbers that a message shows, where they fit. They read the same.
    pub fn narrow_arguments(&mut self, op: &mut Op) {
        let (Op::Check { arguments, .. } | Op::Print { arguments, .. }) = op else { return };
        for argument in arguments {
            if let Some(word) = self.word_for(*argument) {
                *argument = self.unary(UnaryOp::Convert(word), *argument);
            }
        }
    }

    /// A broadcast, which passes on as words the 64-bit values that fit them. What is known here holds in invocation 0
    /// too, since the whole workgroup is at one barrier.
    pub fn narrow_broadcast(&mut self, results: &[ValueId], mut values: Vec<Operand>) {
        let mut received = Vec::new();
        for value in &mut values {
            if let Some(word) = self.word_for(*value) {
                *value = self.unary(UnaryOp::Convert(word), *value);
            }
            let ty = self.facts.scalar(*value);
            received.push(self.facts.opaque(ty.into(), Range::of_scalar(ty)));
        }
        self.effort.operations += 1;
        self.effort.stalls += 1;
        self.emit(Op::Broadcast { results: received.clone(), values });
        for (&result, received) in results.iter().zip(received) {
            let ty = self.kernel.scalar_of(result.into());
            self.renamed[result.index()] = self.unary(UnaryOp::Convert(ty), received.into());
        }
    }

    fn word_for(&self, operand: Operand) -> Option<Scalar> {
        let ty = self.facts.scalar(operand);
        if is_int64(ty) { word_holding(self.proved_range(operand), ty) } else { None }
    }
}
