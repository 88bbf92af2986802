//! Makes every loop end: a `Loop` panics at its iteration limit, and a long loop is cut short after a panic.
//!
//! Each invocation counts each run of a `Loop` afresh, and panics on finishing the iteration whose number is the limit.
//! The executor counts in the same way.
//!
//! An invocation that has panicked leaves a loop at its next iteration, unless the loop is in the [`BarrierSlice`]. One
//! that holds a barrier is left by the whole workgroup at once, at the end of a period. Any other in the slice runs on.

use super::Alignments;
use super::barrier_slice::BarrierSlice;
use super::contents::Contents;
use super::health::Health;
use super::reporter::Reporter;
use super::selected::rewrite_selected;
use crate::BinaryOp::{Add, And, Equal, Less, LessEqual};
use crate::{Block, Builder, Kernel, Label, Op, Operand, Scalar, Statement, ValueId, VariableId, always_breaks};

/// The iterations between two looks at whether the launch has panicked. A `For` of no more is never cut short.
const PERIOD: u32 = 1024;

#[derive(Clone, Copy)]
pub(super) struct Settings {
    /// The iteration limit.
    pub limit: u32,
    /// Whether invocations must reach some operations together.
    pub converges: bool,
    /// Whether shared memory has room for the mailbox of a broadcast.
    pub may_broadcast: bool,
}

/// How a loop is left after a panic.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Alone,
    Together,
    Never,
}

pub(super) fn bound_loops(
    kernel: &mut Kernel,
    alignments: &Alignments,
    settings: Settings,
    reporter: &mut Reporter<'_>,
) {
    let slice = if settings.converges { BarrierSlice::of(kernel) } else { BarrierSlice::default() };
    let exit = |label: Label, body: &[Statement]| match slice.has_loop(label) {
        false => Exit::Alone,
        true if settings.may_broadcast && Contents::of(body).barriers => Exit::Together,
        true => Exit::Never,
    };
    let mut health = Health::new(Some(reporter.healthy));
    let select = |op: &Op| {
        let may_have_panicked = health.advance(op).may_have_panicked;
        match op {
            Op::Loop { label, body } => Some(exit(*label, body)),
            // Cut short, a pipeline would leave copies in flight.
            Op::For { body, .. } if settings.converges && Contents::of(body).tiles => None,
            Op::For { label, count, body, .. } if may_have_panicked && alignments.max(*count) > PERIOD => {
                Some(exit(*label, body))
            }
            _ => None,
        }
    };
    rewrite_selected(kernel, select, |b, exit, statement| match (statement.op, exit) {
        (Op::Loop { label, body }, _) => bound(b, reporter, exit, settings.limit.max(1), label, body),
        (Op::For { label, index, count, body }, Exit::Alone) => {
            count_while_healthy(b, reporter.healthy, label, index, count, body)
        }
        (Op::For { label, index, count, body }, Exit::Together) => {
            count_together(b, reporter, label, index, count, body)
        }
        (op, _) => b.keep(Statement { op, ..statement }),
    });
}

/// Rewrites a `For` so that one test covers both its count and a panic.
fn count_while_healthy(
    b: &mut Builder,
    healthy: VariableId,
    label: Label,
    index: ValueId,
    count: Operand,
    body: Block,
) {
    let counter = b.variable("iteration", 0u32);
    let body = b.block(|b| {
        b.push(Op::Get(index, counter));
        let (is_done, panicked) = (b.binary(LessEqual, count, index), has_panicked(b, healthy));
        let leaves = b.or(is_done, panicked);
        b.break_if(leaves, label);
        then(b, body, |b| {
            let next = b.binary(Add, index, 1u32);
            b.set(counter, next);
        });
    });
    b.push(Op::Loop { label, body });
}

fn count_together(
    b: &mut Builder,
    reporter: &mut Reporter<'_>,
    label: Label,
    index: ValueId,
    count: Operand,
    body: Block,
) {
    let body = b.block(|b| {
        once_a_period(b, index.into(), PERIOD - 1, |b| leave_together_if_panicked(b, reporter, label, |_| {}));
        b.keep_all(body);
    });
    b.push(Op::For { label, index, count, body });
}

fn bound(b: &mut Builder, reporter: &mut Reporter<'_>, exit: Exit, limit: u32, label: Label, body: Block) {
    let counter = b.kernel.add_variable("iterations", Scalar::U32);
    let mut first = 0u32.into();
    if exit != Exit::Alone {
        // A loop that was given up stops after one more iteration, each time that an outer loop starts it again.
        let before = b.get(counter);
        let was_given_up = b.binary(Equal, before, limit);
        first = b.select(was_given_up, limit - 1, 0u32);
    }
    b.set(counter, first);
    let body = b.block(|b| {
        if exit == Exit::Alone {
            let panicked = has_panicked(b, reporter.healthy);
            b.break_if(panicked, label);
        }
        then(b, body, |b| {
            let before = b.get(counter);
            let finished = b.binary(Add, before, 1u32);
            b.set(counter, finished);
            once_a_period(b, finished, limit % PERIOD, |b| {
                let is_within_limit = b.binary(Less, finished, limit);
                reporter.check_iterations(b, is_within_limit, limit);
                if exit == Exit::Alone {
                    // What this loop waits for may never come from an invocation that has panicked.
                    let claimed = reporter.read_claim(b);
                    let launch_panicked = b.binary(Less, 0u32, claimed);
                    return b.if_then(launch_panicked, |b| b.set(reporter.healthy, false));
                }
                b.if_else(is_within_limit, |_| {}, |b| b.push(Op::Break(label)));
                if exit == Exit::Together {
                    leave_together_if_panicked(b, reporter, label, |b| b.set(counter, limit));
                }
            });
        });
    });
    b.push(Op::Loop { label, body });
}

/// Appends a loop's body and then `end`, unless no iteration gets that far.
fn then(b: &mut Builder, body: Block, end: impl FnOnce(&mut Builder)) {
    let reaches_end = !always_breaks(&body);
    b.keep_all(body);
    if reaches_end {
        end(b);
    }
}

fn has_panicked(b: &mut Builder, healthy: VariableId) -> Operand {
    let healthy = b.get(healthy);
    b.not(healthy)
}

fn once_a_period(b: &mut Builder, iteration: Operand, phase: u32, write: impl FnOnce(&mut Builder)) {
    let within_period = b.binary(And, iteration, PERIOD - 1);
    let is_due = b.binary(Equal, within_period, phase);
    b.if_then(is_due, write);
}

/// A panic that another invocation reports too late for this look is seen at the next.
fn leave_together_if_panicked(
    b: &mut Builder,
    reporter: &mut Reporter<'_>,
    label: Label,
    give_up: impl FnOnce(&mut Builder),
) {
    reporter.report_noted_panic(b);
    let claimed = reporter.read_claim(b);
    let claimed = b.broadcast(claimed);
    let launch_panicked = b.binary(Less, 0u32, claimed);
    b.if_then(launch_panicked, |b| {
        b.set(reporter.healthy, false);
        give_up(b);
        b.push(Op::Break(label));
    });
}
