//! Flow-insensitive range analysis: the range of every value and variable, whatever the conditions around it.

use super::Specialization;
use super::inputs::Inputs;
use super::range::{Range, is_tracked};
use crate::{Expression, Kernel, Op, Operand, Scalar, Statement, Type, VariableId, walk};

/// After this many passes, a bound that still moves is widened to that of its type.
const PASSES_BEFORE_WIDENING: u32 = 3;
/// After this many passes, every variable is widened to the whole of its type.
const MAX_PASSES: u32 = 24;

/// What is true of a kernel's `U32` values wherever they are used, even after a failed check.
#[derive(Clone, Debug)]
pub struct Ranges {
    values: Vec<Range>,
    variables: Vec<Range>,
}

impl Ranges {
    /// Analyses a kernel, through its variables and loops.
    pub fn of(kernel: &Kernel) -> Self {
        Self::specialized(kernel, None)
    }

    /// The greatest power of two that is known to divide a `U32`.
    pub fn divisor(&self, operand: Operand) -> u32 {
        1 << self.range(operand).zeros.min(31)
    }

    /// A bound that a `U32`, such as a loop's count, never passes.
    pub fn max(&self, operand: Operand) -> u32 {
        u32::try_from(self.range(operand).max).unwrap_or(u32::MAX)
    }

    /// The ranges that follow from the types alone.
    pub(crate) fn of_types(kernel: &Kernel) -> Self {
        Self {
            values: kernel.values.iter().map(|&ty| Range::of_type(ty)).collect(),
            variables: kernel.variables.iter().map(|variable| Range::of_type(variable.ty)).collect(),
        }
    }

    pub(super) fn specialized(kernel: &Kernel, settings: Option<&Specialization>) -> Self {
        let mut ranges = Self::of_types(kernel);
        let widest = ranges.variables.clone();
        let steps = ranges.gather(kernel, &Inputs::new(kernel, settings));
        let zeroed = |range: &Range| if *range == Range::UNTRACKED { *range } else { Range::exactly(0) };
        let start: Vec<_> = widest.iter().map(zeroed).collect();

        // Start from the hope that every variable stays zero, and grow the ranges until they hold.
        ranges.variables.clone_from(&start);
        let mut passes = 0;
        while ranges.grow(kernel, &steps, (passes >= PASSES_BEFORE_WIDENING).then_some(&widest)) {
            passes += 1;
            if passes == MAX_PASSES {
                ranges.variables.clone_from(&widest);
            }
        }
        if passes > PASSES_BEFORE_WIDENING {
            // Widening overshoots, as for `stage = (stage + 1) % 5`. What is stored bounds a variable too.
            ranges.variables = start;
            for step in &steps {
                if let Op::Set(variable, value) = **step {
                    ranges.variables[variable.index()] = ranges.variable(variable).union(ranges.range(value));
                }
            }
            steps.iter().for_each(|step| ranges.define(kernel, step));
        }
        ranges
    }

    pub(super) fn variable(&self, variable: VariableId) -> Range {
        self.variables[variable.index()]
    }

    pub(super) fn range(&self, operand: Operand) -> Range {
        match operand {
            Operand::Value(value) => self.values[value.index()],
            Operand::Constant(constant) => Range::of_constant(constant),
        }
    }

    /// Fixes the values that depend on no variable, and lists the operations that make the rest.
    fn gather<'a>(&mut self, kernel: &'a Kernel, inputs: &Inputs) -> Vec<&'a Op> {
        let tracked = |ty| matches!(ty, Type::Scalar(scalar) if is_tracked(scalar));
        let (mut steps, mut varies) = (Vec::new(), vec![false; kernel.values.len()]);
        walk(&kernel.body, &mut |Statement { op, .. }| match *op {
            Op::Let(result, input @ (Expression::Builtin(_) | Expression::Length(_))) => {
                self.values[result.index()] = inputs.range(input, scalar(kernel, result.into()));
            }
            Op::Load { ref results, cell, .. } => {
                results.iter().for_each(|result| self.values[result.index()] = Range::of_cell(cell));
            }
            Op::Let(result, _) | Op::Get(result, _) | Op::For { index: result, .. }
                if tracked(kernel.values[result.index()]) =>
            {
                let mut depends = matches!(op, Op::Get(..));
                op.visit_operands(|operand| {
                    depends |= matches!(operand, Operand::Value(value) if varies[value.index()])
                });
                varies[result.index()] = depends;
                if depends { steps.push(op) } else { self.define(kernel, op) }
            }
            Op::Set(variable, _) if tracked(kernel.variables[variable.index()].ty) => steps.push(op),
            _ => {}
        });
        steps
    }

    /// One pass over the kernel. A bound that moves jumps to the one in `widest`, if given. Returns whether any moved.
    fn grow(&mut self, kernel: &Kernel, steps: &[&Op], widest: Option<&Vec<Range>>) -> bool {
        let mut grew = false;
        for step in steps {
            let Op::Set(variable, value) = **step else {
                self.define(kernel, step);
                continue;
            };
            let old = self.variable(variable);
            let mut new = old.union(self.range(value));
            if new == old {
                continue;
            }
            if let Some(widest) = widest.map(|widest| widest[variable.index()]) {
                new.min = if new.min < old.min { widest.min } else { new.min };
                new.max = if new.max > old.max { widest.max } else { new.max };
                new.zeros = if new.zeros < old.zeros && old.zeros < 32 { 0 } else { new.zeros };
            }
            self.variables[variable.index()] = new;
            grew = true;
        }
        grew
    }

    fn define(&mut self, kernel: &Kernel, op: &Op) {
        let (result, range) = match *op {
            Op::Get(result, variable) => (result, self.variable(variable)),
            Op::For { index, count, .. } => (index, Range::between(0, (self.range(count).max - 1).max(0))),
            Op::Let(result, Expression::Unary(op, a)) => (result, Range::unary(op, scalar(kernel, a), self.range(a))),
            Op::Let(result, Expression::Binary(op, a, b)) => {
                (result, Range::binary(op, scalar(kernel, a), self.range(a), self.range(b)))
            }
            Op::Let(result, Expression::Select(_, a, b)) => (result, self.range(a).union(self.range(b))),
            _ => return,
        };
        self.values[result.index()] = range;
    }
}

fn scalar(kernel: &Kernel, operand: Operand) -> Scalar {
    match operand {
        Operand::Constant(constant) => constant.ty,
        Operand::Value(value) => match kernel.values[value.index()] {
            Type::Scalar(scalar) => scalar,
            Type::Matrix(_) => unreachable!("scalar operations take no matrices"),
        },
    }
}
