//! Integer narrowing: computes in 32 bits each 64-bit integer that fits a word, or of which only the low word is used.
//!
//! `usize` has 64 bits, as on the host, and nearly every one is a small index. This pass takes that cost away. It joins
//! the ranges that [`widths`](super::widths) found with a demanded-bits analysis of its own.

use super::range::is_int64;
use super::widths::{Needs, Widths};
use crate::{BinaryOp, Builder, Expression, Kernel, Op, Operand, Scalar, Statement, Type, UnaryOp, ValueId};
use crate::{VariableId, walk};

/// Makes a word of each 64-bit variable that never holds more, so that the next rewrite knows that of its reads.
/// Returns whether there was any.
pub(super) fn narrow_variables(kernel: &mut Kernel, widths: &Widths) -> bool {
    let mut words = vec![None; kernel.variables.len()];
    walk(&kernel.body, &mut |statement| {
        if let Op::Get(_, variable) = statement.op
            && let Type::Scalar(ty) = kernel.variables[variable.index()].ty
        {
            words[variable.index()] = widths.word_for(variable, ty);
        }
    });
    if words.iter().all(Option::is_none) {
        return false;
    }
    for (variable, word) in kernel.variables.iter_mut().zip(&words) {
        variable.ty = word.map_or(variable.ty, Type::Scalar);
    }
    kernel.rewrite(|b, statement| match statement.op {
        Op::Get(result, variable) if words[variable.index()].is_some() => {
            let word = b.get(variable);
            b.push(Op::Let(result, Expression::Unary(UnaryOp::Convert(b.scalar(result)), word)));
        }
        Op::Set(variable, value) if let Some(word) = words[variable.index()] => {
            let value = b.convert(value, word);
            b.set(variable, value);
        }
        _ => b.keep(statement),
    });
    true
}

/// Drops each assumption about 64-bit integers that words cannot state. It would keep their high words alive.
pub(super) fn drop_wide_assumptions(kernel: &mut Kernel, widths: &Widths) {
    let mut is_wide = vec![false; kernel.values.len()];
    kernel.rewrite(|b, statement| match statement.op {
        Op::Assume(Operand::Value(condition)) if is_wide[condition.index()] => {}
        Op::Let(result, Expression::Binary(_, a, _)) if is_int64(b.scalar(a)) => {
            is_wide[result.index()] = !matches!(widths.of(result).needs, Needs::Words(_));
            b.keep(statement);
        }
        _ => b.keep(statement),
    });
}

/// Narrows a kernel that has no dead code. It leaves some, and conversions that the next rewrite folds.
pub(super) fn narrow(kernel: &mut Kernel, widths: &Widths) {
    let demand = Demand::of(kernel, widths);
    for (variable, &is_demanded) in kernel.variables.iter_mut().zip(&demand.variables) {
        if variable.ty.is_int64() && !is_demanded {
            variable.ty = Scalar::U32.into();
        }
    }
    let mut narrowing = Narrowing { low_words: vec![None; kernel.values.len()], demand };
    kernel.rewrite(|b, statement| narrowing.statement(b, statement));
}

/// The 64-bit values and variables of which more than the low word is used.
struct Demand<'a> {
    widths: &'a Widths,
    sources: Vec<Source>,
    values: Vec<bool>,
    variables: Vec<bool>,
}

/// Where a value comes from.
#[derive(Clone, Copy)]
enum Source {
    Computed(Expression),
    Variable(VariableId),
    Elsewhere,
}

impl<'a> Demand<'a> {
    fn of(kernel: &Kernel, widths: &'a Widths) -> Self {
        let mut sources = vec![Source::Elsewhere; kernel.values.len()];
        let (mut stored, mut wanted) = (vec![Vec::new(); kernel.variables.len()], Vec::new());
        walk(&kernel.body, &mut |statement| match statement.op {
            Op::Let(result, expression) => {
                sources[result.index()] = Source::Computed(expression);
                match (widths.of(result).needs, expression) {
                    (Needs::Everything, _) => expression.visit_operands(|operand| wanted.push(*operand)),
                    (Needs::Divisor, Expression::Binary(_, _, divisor)) => wanted.push(divisor),
                    _ => {}
                }
            }
            Op::Get(result, variable) => sources[result.index()] = Source::Variable(variable),
            Op::Set(variable, value) => stored[variable.index()].push(value),
            ref op => op.visit_operands(|operand| wanted.push(*operand)),
        });
        let (mut values, mut variables) = (vec![false; kernel.values.len()], vec![false; kernel.variables.len()]);
        while let Some(operand) = wanted.pop() {
            let Operand::Value(value) = operand else { continue };
            if !kernel.values[value.index()].is_int64() || std::mem::replace(&mut values[value.index()], true) {
                continue;
            }
            let width = widths.of(value);
            match sources[value.index()] {
                Source::Computed(expression) if width.needs == Needs::LowWords && width.result.is_none() => {
                    expression.visit_operands(|operand| wanted.push(*operand));
                }
                Source::Variable(variable) => {
                    variables[variable.index()] = true;
                    wanted.append(&mut stored[variable.index()]);
                }
                _ => {}
            }
        }
        Self { widths, sources, values, variables }
    }
}

struct Narrowing<'a> {
    demand: Demand<'a>,
    /// For each 64-bit value, its low word as a `U32`.
    low_words: Vec<Option<Operand>>,
}

impl Narrowing<'_> {
    fn statement(&mut self, b: &mut Builder, statement: Statement) {
        match statement.op {
            Op::Let(result, expression) if let Some((word, extends_as)) = self.compute(b, result, expression) => {
                let ty = b.scalar(result);
                if !is_int64(ty) {
                    let word = b.bitcast(word, ty);
                    return b.replace(result, word);
                }
                self.low_words[result.index()] = Some(b.bitcast(word, Scalar::U32));
                if let Some(extends_as) = extends_as.filter(|_| self.demand.values[result.index()]) {
                    let word = b.bitcast(word, extends_as);
                    b.push(Op::Let(result, Expression::Unary(UnaryOp::Convert(ty), word)));
                }
            }
            Op::Get(result, variable) if b.kernel.values[result.index()] != b.kernel.variables[variable.index()].ty => {
                self.low_words[result.index()] = Some(b.get(variable));
            }
            Op::Set(variable, value) if b.kernel.type_of(value) != b.kernel.variables[variable.index()].ty => {
                b.set(variable, self.low_word(value));
            }
            // The index of a `For` is a word, and is not visible after the loop.
            Op::For { .. } => b.keep(statement),
            _ => {
                let mut results = statement.op.results().to_vec();
                results.retain(|result| b.kernel.values[result.index()].is_int64());
                b.keep(statement);
                for result in results {
                    self.low_words[result.index()] = Some(b.convert(result.into(), Scalar::U32));
                }
            }
        }
    }

    /// Computes an expression on words, if they give all that is used of it. With the result comes the word as which it
    /// extends to the whole value, if it does.
    fn compute(&self, b: &mut Builder, result: ValueId, expression: Expression) -> Option<(Operand, Option<Scalar>)> {
        let width = self.demand.widths.of(result);
        match (width.needs, expression) {
            (Needs::LowWords, _) if self.demand.values[result.index()] && width.result.is_none() => None,
            (Needs::LowWords, _) => {
                let word = match expression {
                    Expression::Unary(op @ (UnaryOp::Not | UnaryOp::Negate), a) => b.unary(op, self.low_word(a)),
                    Expression::Unary(_, a) => self.low_word(a),
                    Expression::Binary(op, x, y) => b.binary(op, self.low_word(x), self.low_word(y)),
                    Expression::Select(condition, x, y) => b.select(condition, self.low_word(x), self.low_word(y)),
                    _ => return None,
                };
                Some((word, width.result))
            }
            (Needs::Words(word), Expression::Unary(UnaryOp::Convert(to), a)) => {
                let a = self.whole_word(b, a, word);
                Some((b.convert(a, to), None))
            }
            (Needs::Words(word), Expression::Binary(op, x, y)) => {
                let [x, y] = [x, y].map(|x| if is_int64(b.scalar(x)) { self.whole_word(b, x, word) } else { x });
                Some((b.binary(op, x, y), Some(word)))
            }
            (Needs::Divisor, Expression::Binary(op, x, y)) => {
                let (dividend, is_word) = (self.low_word(x), b.binary(BinaryOp::LessEqual, y, u64::from(u32::MAX)));
                let by_word = b.binary(op, dividend, self.low_word(y));
                let by_more = if op == BinaryOp::Divide { 0u32.into() } else { dividend };
                Some((b.select(is_word, by_word, by_more), Some(Scalar::U32)))
            }
            _ => None,
        }
    }

    /// The low word of a 64-bit operand. Any other operand is itself.
    fn low_word(&self, operand: Operand) -> Operand {
        match operand {
            Operand::Constant(constant) => UnaryOp::Convert(Scalar::U32).apply(constant).into(),
            Operand::Value(value) => self.low_words.get(value.index()).copied().flatten().unwrap_or(operand),
        }
    }

    /// The word that stands for all of a 64-bit operand. A float converts straight to it, and saturates there.
    fn whole_word(&self, b: &mut Builder, operand: Operand, word: Scalar) -> Operand {
        if let Operand::Value(value) = operand
            && let Source::Computed(Expression::Unary(UnaryOp::Convert(_), float)) = self.demand.sources[value.index()]
            && b.scalar(float).is_float()
        {
            return b.convert(float, word);
        }
        b.bitcast(self.low_word(operand), word)
    }
}
