//! Loops, and how each kind is sure to end.
//!
//! An invocation that has panicked leaves a loop at its next turn, unless the loop [steers](super::steering). One that
//! holds a barrier is left by the whole workgroup at once, at the end of a period. Any other steering loop runs on.

use crate::builder::{Local, Nest, Value};
use crate::emitter::Emitter;
use kernel_ir::abi::report::Cause;
use kernel_ir::{BinaryOp, Label, LocationId, Op, Scalar, Statement, ValueId};

/// The turns between two looks at whether the launch has panicked. A loop of no more is never cut short.
const PERIOD: u32 = 1024;

/// The count of a steering loop that was given up. It stays, so that an outer loop does not start it afresh.
const GIVEN_UP: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Alone,
    Together,
    Never,
}

impl<'a> Emitter<'a> {
    pub fn write_loop(&mut self, statement: &'a Statement) {
        match &statement.op {
            Op::For { label, index, count, body } => {
                let is_short = self.survey.max(*count) <= PERIOD;
                let count = self.test(statement, *count);
                self.counted(*label, *index, count, is_short, body);
            }
            Op::Loop { label, body } => self.open_ended(statement.location, *label, body),
            _ => unreachable!("not a loop"),
        }
    }

    fn enter(&mut self, label: Label) -> Exit {
        let contents = self.survey.loops[label.index()];
        if contents.panics {
            self.expect_panics();
        }
        if !self.steering.loops.get(label.index()).is_some_and(|&steers| steers) {
            Exit::Alone
        } else if contents.barrier && self.can_broadcast() {
            Exit::Together
        } else {
            Exit::Never
        }
    }

    fn counted(&mut self, label: Label, index: ValueId, count: Value, is_short: bool, body: &'a [Statement]) {
        let mut exit = self.enter(label);
        if !self.may_have_panicked() || is_short {
            exit = Exit::Never;
        }
        let counter = self.b.local("turn", Scalar::U32);
        self.b.set(counter, 0u32);
        self.repeat(|this| {
            let turn = this.b.get(counter);
            let mut done = this.b.binary(BinaryOp::LessEqual, count, turn);
            if exit == Exit::Alone {
                let panicked = this.panicked();
                done = this.b.or(done, panicked);
            }
            this.b.break_if(done);
            if exit == Exit::Together {
                this.at_end_of_period(turn, |this| this.leave_together_if_panicked(None));
            }
            this.define(index, turn);
            this.body(body);
            let next = this.b.add(turn, 1u32);
            this.b.set(counter, next);
        });
    }

    fn open_ended(&mut self, location: LocationId, label: Label, body: &'a [Statement]) {
        let exit = self.enter(label);
        let limit = self.target.iteration_limit.clamp(1, GIVEN_UP - PERIOD).next_multiple_of(PERIOD);
        let counter = self.b.local("turns", Scalar::U32);
        let mut first = 0u32.into();
        if exit != Exit::Alone {
            let before = self.b.get(counter);
            let given_up = self.b.equal(before, GIVEN_UP);
            first = self.b.select(given_up, GIVEN_UP, 0u32);
        }
        self.b.set(counter, first);
        self.repeat(|this| {
            let turn = this.b.get(counter);
            this.at_end_of_period(turn, |this| {
                let may_go_on = this.b.less(turn, limit);
                this.check(location, may_go_on, Cause::Exhausted(limit), &[]);
                if exit == Exit::Alone {
                    // What this loop waits for may never come from an invocation that has panicked.
                    let reported = this.reported_panics();
                    let (stop, healthy) = (this.b.less(0u32, reported), this.expect_panics());
                    return this.b.when(stop, |b| b.set(healthy, false));
                }
                let exhausted = this.b.not(may_go_on);
                this.when(exhausted, |this| this.give_up(Some(counter)));
                if exit == Exit::Together {
                    this.leave_together_if_panicked(Some(counter));
                }
            });
            if exit == Exit::Alone {
                let panicked = this.panicked();
                this.b.break_if(panicked);
            }
            let next = this.b.add(turn, 1u32);
            this.b.set(counter, next);
            this.body(body);
        });
    }

    fn panicked(&mut self) -> Value {
        let healthy = self.healthy();
        self.b.not(healthy)
    }

    fn at_end_of_period(&mut self, turn: Value, write: impl FnOnce(&mut Self)) {
        let phase = self.b.and(turn, PERIOD - 1);
        let is_last = self.b.equal(phase, PERIOD - 1);
        self.when(is_last, write);
    }

    /// A panic that another invocation reports too late for this look is seen at the next.
    fn leave_together_if_panicked(&mut self, counter: Option<Local>) {
        self.report_panic();
        let reported = self.broadcast_words(false, |this| vec![this.reported_panics()])[0];
        let stop = self.b.less(0u32, reported);
        self.when(stop, |this| this.give_up(counter));
    }

    fn give_up(&mut self, counter: Option<Local>) {
        let healthy = self.expect_panics();
        self.b.set(healthy, false);
        if let Some(counter) = counter {
            self.b.set(counter, GIVEN_UP);
        }
        self.b.push(naga::Statement::Break);
    }
}
