//! Random statements, branches and loops, in which each invocation goes its own way.

use super::Generator;
use crate::BinaryOp::*;
use crate::Scalar::U32;
use crate::{Block, Callee, CalleeId, Label, Op, Operand};
use fastrand::Rng;
use std::mem;

impl Generator {
    /// The statements that `write` makes. The values that it defines go out of scope.
    pub(super) fn block(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        let (outer, visible) = (mem::take(&mut self.b.kernel.body), self.visible.len());
        write(self);
        self.visible.truncate(visible);
        mem::replace(&mut self.b.kernel.body, outer)
    }

    fn if_else(&mut self, condition: Operand, accept: impl FnOnce(&mut Self), reject: impl FnOnce(&mut Self)) {
        let (accept, reject) = (self.block(accept), self.block(reject));
        self.b.push(Op::If { condition, accept, reject });
    }

    /// Some statements, nested at most `depth` deep.
    pub(super) fn statements(&mut self, depth: u32) {
        self.mark();
        for _ in 0..self.rng.u32(..4 + 4 * depth) {
            self.statement(depth);
        }
    }

    pub(super) fn statement(&mut self, depth: u32) {
        match self.rng.u32(..if depth > 0 { 27 } else { 20 }) {
            // Only the optimiser needs much arithmetic.
            3..=6 | 15..=19 if self.checksums.is_some() => self.region_access(),
            0..=6 => {
                let ty = self.ty();
                self.expression(ty);
            }
            7..=9 => {
                let (condition, ty) = (self.condition(), self.ty());
                let value = self.value(ty);
                self.observe(&[condition, value]);
            }
            10..=14 => {
                let variable = self.pick(&self.variables.clone());
                let old = self.b.get(variable);
                self.visible.push(old);
                let ty = self.b.scalar(old);
                if !self.chance(3) {
                    let new = if self.rng.bool() { self.expression(ty) } else { self.operand(ty) };
                    self.b.set(variable, new);
                }
            }
            15 if self.rng.bool() => self.b.barrier(),
            15 => self.assertion(),
            16..=19 => self.checked_access(),
            20 => self.assignments(2),
            21..=23 => {
                let (condition, inner) = (self.condition(), self.pick(&[0, depth - 1]));
                self.if_else(condition, |this| this.arm(inner), |this| this.arm(inner));
                // A second branch on the same condition may be joined to the first.
                if self.chance(4) {
                    self.statement(0);
                    self.if_else(condition, |this| this.arm(0), |this| this.arm(0));
                }
            }
            24 if self.chance(2) => self.calls(depth - 1),
            _ => self.labelled(depth - 1),
        }
    }

    fn arm(&mut self, depth: u32) {
        if !self.chance(4) {
            self.statements(depth);
        }
        if !self.labels.is_empty() && self.chance(4) {
            let label = self.pick(&self.labels.clone());
            self.b.push(Op::Break(label));
        }
    }

    /// Branches that are short enough to become selects.
    fn assignments(&mut self, depth: u32) {
        let condition = self.condition();
        let arm = |this: &mut Self| {
            for _ in 0..this.rng.u32(..3) {
                if depth > 0 && this.rng.bool() {
                    this.assignments(depth - 1);
                } else {
                    let (variable, value) = (this.variables[this.rng.usize(..2)], this.expression(U32));
                    this.b.set(variable, value);
                }
            }
        };
        self.if_else(condition, arm, arm);
    }

    /// A long run of early returns, which an emitter must not nest one inside the other.
    pub(super) fn early_returns(&mut self) {
        let label = self.b.kernel.add_label();
        self.labels.push(label);
        let body = self.block(|this| {
            for position in 0..120 {
                let condition = this.coin(100);
                this.b.break_if(condition, label);
                if position % 20 == 0 { this.statements(1) } else { this.mark() }
            }
        });
        self.labels.pop();
        self.b.push(Op::Scope { label, body, callee: None });
    }

    /// A long `else if`.
    pub(super) fn else_if_chain(&mut self, arms: u32) {
        let condition = self.coin(60);
        let accept = |this: &mut Self| if arms.is_multiple_of(20) { this.statements(1) } else { this.mark() };
        let reject = |this: &mut Self| if arms > 0 { this.else_if_chain(arms - 1) } else { this.statements(3) };
        self.if_else(condition, accept, reject);
    }

    /// A few marked scopes from the same random numbers, on other values. They are alike, or differ in some detail.
    fn calls(&mut self, depth: u32) {
        let callee = Some(CalleeId(self.b.kernel.callees.len() as u32));
        self.b.kernel.callees.push(Callee { name: "helper".to_owned(), is_never_inlined: self.rng.bool() });
        let seed = self.rng.u64(..);
        for _ in 0..self.rng.u32(1..4) {
            let (label, outer) = (self.b.kernel.add_label(), self.visible.clone());
            for _ in 0..self.rng.u32(..3) {
                let position = self.visible.len() - 1 - self.rng.usize(..self.visible.len().min(8));
                let ty = self.b.scalar(self.visible[position]);
                let other = self.operand(ty);
                self.visible[position] = other;
            }
            let rng = mem::replace(&mut self.rng, Rng::with_seed(seed));
            self.labels.push(label);
            let body = self.block(|this| this.statements(depth));
            self.labels.pop();
            (self.rng, self.visible) = (rng, outer);
            self.b.push(Op::Scope { label, body, callee });
        }
    }

    fn labelled(&mut self, depth: u32) {
        let label = self.b.kernel.add_label();
        self.labels.push(label);
        let op = match self.rng.u32(..5) {
            0 | 1 => Op::Scope { label, body: self.block(|this| this.statements(depth)), callee: None },
            2 => self.range_loop(label, depth),
            3 => self.stepping_loop(label, depth),
            _ => self.dividing_loop(label, depth),
        };
        self.labels.pop();
        self.b.push(op);
    }

    /// A loop over the first few items of `start..end`, with the assumptions that the compiler writes for one.
    fn range_loop(&mut self, label: Label, depth: u32) -> Op {
        let (start, end, limit) = (self.operand(U32), self.operand(U32), self.rng.u32(..5));
        let start = self.pick(&[start, 0u32.into()]);
        let near = self.b.binary(Add, start, limit);
        let end = [end, near, self.b.binary(Min, near, end)][self.rng.usize(..3)];
        let top = self.b.binary(Max, end, start);
        let all = [self.saturating_sub(end, start), self.b.binary(Subtract, top, start)][self.rng.usize(..2)];
        let (count, index) = (self.b.binary(Min, all, limit), self.b.kernel.add_value(U32));
        let body = self.block(|this| {
            let item = this.b.binary(Add, start, index);
            for fact in [this.b.binary(Less, item, end), this.b.binary(LessEqual, start, item)] {
                this.b.push(Op::Assume(fact));
            }
            this.visible.extend([index.into(), item]);
            this.statements(depth);
        });
        Op::For { label, index, count, body }
    }

    /// A loop that stays rolled, and indexes by a variable that each iteration may or may not move the same way.
    fn stepping_loop(&mut self, label: Label, depth: u32) -> Op {
        let (start, iterations) = (self.operand(U32), self.value(U32));
        let start = if self.rng.bool() { self.b.binary(Remainder, start, super::checked::SHARED_WORDS) } else { start };
        let (position, count) = (self.b.variable("position", start), self.b.binary(And, iterations, 7u32));
        let index = self.b.kernel.add_value(U32);
        let body = self.block(|this| {
            let (old, step) = (this.b.get(position), this.operand(U32));
            this.visible.extend([index.into(), old]);
            if this.rng.bool() {
                let done = this.condition();
                this.b.break_if(done, label);
            }
            this.use_as_index(old);
            let op = this.pick(&[Add, Subtract, Multiply, Divide, Remainder, ShiftRight, And, Min, Max]);
            let new = if this.chance(4) { this.expression(U32) } else { this.b.binary(op, old, step) };
            this.b.set(position, new);
            this.statements(depth);
        });
        Op::For { label, index, count, body }
    }

    /// A loop with no count, which divides a small number until it is zero.
    fn dividing_loop(&mut self, label: Label, depth: u32) -> Op {
        let start = if self.rng.bool() { self.operand(U32) } else { 11u32.into() };
        let start = self.b.binary(Remainder, start, 12u32);
        let left = self.b.variable("left", start);
        let body = self.block(|this| {
            let old = this.b.get(left);
            let done = this.b.binary(Equal, old, 0u32);
            this.b.break_if(done, label);
            let new = this.b.binary(Divide, old, 3u32);
            this.b.set(left, new);
            this.visible.push(old);
            this.statements(depth);
        });
        Op::Loop { label, body }
    }
}
