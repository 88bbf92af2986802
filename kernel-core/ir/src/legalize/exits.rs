//! Lowers checks to early exits, in a kernel whose invocations never wait for each other.
//!
//! An invocation that runs on after a panic pays at every check, for its note, its `healthy` flag and its guards. One
//! that may leave pays a comparison and a branch that is not taken. Each check then has its own code to report it.

use super::reporter::{PANIC_WORDS, Reporter, lay_out};
use crate::abi::report::Event;
use crate::{BinaryOp, Block, Builder, Expression, Kernel, Label, Op, Operand, Statement, ValueId, walk};

/// With more checks than this, their reports would take the driver too long to compile.
const MAX_CHECKS: usize = 128;

pub(super) fn has_few_checks(kernel: &Kernel) -> bool {
    let mut checks = 0;
    walk(&kernel.body, &mut |statement| checks += usize::from(matches!(statement.op, Op::Check { .. })));
    checks <= MAX_CHECKS
}

pub(super) fn exit_at_panics(kernel: &mut Kernel, reporter: &mut Reporter<'_>) {
    let mut facts = Facts::new(kernel);
    kernel.rebuild(|b, body| {
        b.scope(|b, end| {
            let body = lower(b, body, end, reporter, &mut facts);
            b.keep_all(body);
        });
    });
}

/// `end` is the scope that holds the whole kernel.
fn lower(b: &mut Builder, block: Block, end: Label, reporter: &mut Reporter<'_>, facts: &mut Facts) -> Block {
    let known_before = facts.learnt.len();
    let lowered = b.rewrite_block(block, |b, mut statement| match statement.op {
        Op::Check { condition, kind, message, ref arguments } => {
            let (kind, (arguments, payload, _)) =
                (reporter.panic_kind(kind, message), lay_out(b, arguments, PANIC_WORDS));
            let number = reporter.add_event(Event { location: statement.location, kind, message, arguments });
            let failed = b.not(condition);
            b.if_then(failed, |b| {
                reporter.claim_slot(b, |_, _| (number, payload));
                b.push(Op::Break(end));
            });
            facts.learn(condition);
        }
        // The pass for loops reads the flag, and clears it on seeing that another invocation has panicked.
        Op::Get(value, variable) if variable == reporter.healthy => b.replace(value, true),
        Op::Set(variable, _) if variable == reporter.healthy => b.break_if(true.into(), end),
        _ => {
            if let Some(address) = statement.op.address_mut().filter(|address| facts.hold(address.guard, MAX_DEPTH)) {
                address.guard = true.into();
            }
            statement.op.visit_blocks_mut(|inner| *inner = lower(b, std::mem::take(inner), end, reporter, facts));
            b.keep(statement);
        }
    });
    facts.forget_since(known_before);
    lowered
}

/// How many conjunctions deep to look into a guard.
const MAX_DEPTH: u32 = 8;

/// The conditions of the checks that every path to a statement has passed.
struct Facts {
    /// For each value, its two sides if it is a conjunction.
    conjunctions: Vec<Option<[Operand; 2]>>,
    is_true: Vec<bool>,
    learnt: Vec<ValueId>,
}

impl Facts {
    fn new(kernel: &Kernel) -> Self {
        let mut conjunctions = vec![None; kernel.values.len()];
        walk(&kernel.body, &mut |Statement { op, .. }| {
            if let Op::Let(value, Expression::Binary(BinaryOp::And, left, right)) = *op {
                conjunctions[value.index()] = Some([left, right]);
            }
        });
        Self { is_true: vec![false; conjunctions.len()], conjunctions, learnt: Vec::new() }
    }

    fn learn(&mut self, condition: Operand) {
        let mut pending = vec![condition];
        while let Some(next) = pending.pop() {
            if let Operand::Value(value) = next
                && !std::mem::replace(&mut self.is_true[value.index()], true)
            {
                self.learnt.push(value);
                pending.extend(self.conjunctions[value.index()].into_iter().flatten());
            }
        }
    }

    fn forget_since(&mut self, count: usize) {
        self.learnt.drain(count..).for_each(|value| self.is_true[value.index()] = false);
    }

    fn hold(&self, condition: Operand, depth: u32) -> bool {
        let Operand::Value(value) = condition else { return condition == true.into() };
        let both_hold = |sides: [Operand; 2]| depth > 0 && sides.into_iter().all(|side| self.hold(side, depth - 1));
        self.is_true[value.index()] || self.conjunctions[value.index()].is_some_and(both_hold)
    }
}
