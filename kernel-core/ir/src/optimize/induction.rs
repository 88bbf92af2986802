//! Induction variables: finds those that a loop moves only one way, such as a countdown or the ends of a binary search.
//!
//! That shows only at the end of the body, too late for the checks in it. So it is written down as an `Assume` at the
//! start of the body, where the next round finds it.

use super::range::{Range, is_int64, is_integer};
use super::rewrite::Rewriter;
use super::variables::Held;
use crate::{BinaryOp, CheckKind, Expression, Label, Op, Operand, Scalar, Statement, Type, VariableId, walk};

/// A loop that sets more integers than this is summing into them rather than counting with them.
const MAX_COUNTERS: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Counter {
    variable: VariableId,
    before_loop: Operand,
    before_iteration: Operand,
}

impl Rewriter<'_> {
    /// Reads a loop's integer variables before it starts.
    pub fn counters(&mut self, label: Label) -> Vec<Counter> {
        let mut variables = self.loops[label.index()].written.clone();
        variables.retain(|id| matches!(self.kernel.variables[id.index()].ty, Type::Scalar(ty) if is_integer(ty)));
        if variables.len() > MAX_COUNTERS || !self.plan.loop_ranges || self.plan.narrow || self.plan.finish {
            return Vec::new();
        }
        let read = |variable| {
            let value = self.get(variable);
            Counter { variable, before_loop: value, before_iteration: value }
        };
        variables.into_iter().map(read).collect()
    }

    /// Reads the counters again at the start of an iteration.
    pub fn start_iteration(&mut self, counters: &mut [Counter]) {
        counters.iter_mut().for_each(|counter| counter.before_iteration = self.get(counter.variable));
    }

    /// Ends an iteration whose statements begin at `start`, and inserts there what holds at the start of every one.
    pub fn end_iteration(&mut self, counters: &[Counter], start: usize) {
        if counters.is_empty() {
            return;
        }
        let checks_bounds = checks_bounds(&self.output[start..]);
        for &Counter { variable, before_loop, before_iteration } in counters {
            let Held::Known(after_iteration) = self.variables.get(variable) else { continue };
            // A 64-bit variable that only falls from a small start can be narrowed.
            let may_narrow = self.plan.settings.is_some() && is_int64(self.facts.scalar(before_loop));
            if !checks_bounds && !may_narrow {
                continue;
            }
            let (low, high) = if self.facts.is_at_most(after_iteration, before_iteration) {
                (before_iteration, before_loop)
            } else if checks_bounds && self.facts.is_at_most(before_iteration, after_iteration) {
                (before_loop, before_iteration)
            } else {
                continue;
            };
            if self.facts.is_at_most(low, high) {
                continue;
            }
            let holds = self.facts.opaque(Scalar::Bool.into(), Range::of_scalar(Scalar::Bool));
            let ops = [Op::Let(holds, Expression::Binary(BinaryOp::LessEqual, low, high)), Op::Assume(holds.into())];
            let statements = ops.map(|op| self.statement(op));
            self.output.splice(start..start, statements);
            self.effort.has_news = true;
        }
    }
}

fn checks_bounds(block: &[Statement]) -> bool {
    let mut found = false;
    walk(block, &mut |Statement { op, .. }| found |= matches!(op, Op::Check { kind: CheckKind::Bounds, .. }));
    found
}
