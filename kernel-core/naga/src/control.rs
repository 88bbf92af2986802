//! Branches and labelled breaks, in a language that has no labels.
//!
//! A scope makes no construct of its own. A break out of one becomes the other side of its `if` where it can, and
//! otherwise sets the label's flag, which skips what follows. Some drivers miscompile deep nesting, so past
//! [`MAX_DEPTH`] blocks come one after another instead, each under the condition that control would have reached it.

use crate::builder::{Local, Nest, Value};
use crate::emitter::Emitter;
use kernel_ir::abi::FieldSource;
use kernel_ir::{BinaryOp, Label, Op, Scalar, Statement};

const MAX_DEPTH: u32 = 24;

/// An open scope or loop.
pub(crate) struct Frame {
    label: Label,
    is_loop: bool,
    /// True from a break until control reaches the end of the frame.
    flag: Option<Local>,
    /// For a loop: the outer frames whose flags may be set when it ends.
    leaving: Flagged,
}

/// The positions of the frames whose flags may be set here. All are scopes within the innermost loop.
type Flagged = Vec<usize>;

fn merge(into: &mut Flagged, more: Flagged) {
    into.extend(more);
    into.sort_unstable();
    into.dedup();
}

impl<'a> Emitter<'a> {
    /// Writes a block that nothing follows within any open scope.
    pub fn body(&mut self, block: &'a [Statement]) {
        self.block(block, self.own.frames.len());
    }

    /// The frames from `tail` on end where this block does, so a break to one of them needs only to stop.
    fn block(&mut self, block: &'a [Statement], tail: usize) -> Flagged {
        self.sequence(&block.iter().collect::<Vec<_>>(), tail)
    }

    fn sequence(&mut self, statements: &[&'a Statement], tail: usize) -> Flagged {
        if self.b.depth >= MAX_DEPTH {
            return self.flat(statements, true.into());
        }
        for (position, statement) in statements.iter().enumerate() {
            let rest = &statements[position + 1..];
            let own_tail = if rest.is_empty() { tail } else { self.own.frames.len() };
            let mut flagged = match &statement.op {
                Op::If { condition, accept, reject } => {
                    let condition = self.operand(*condition);
                    let mut sides = [accept, reject].map(|side| side.iter().collect::<Vec<_>>());
                    if let Some(leaving) = [accept, reject].iter().position(|side| self.ends_by_leaving_scope(side)) {
                        sides[1 - leaving].extend(rest);
                        return self.two_ways(condition, &sides, tail);
                    }
                    self.two_ways(condition, &sides, own_tail)
                }
                Op::Scope { label, body, .. } => self.scope(*label, |this| this.block(body, own_tail)),
                Op::Break(label) => return self.leave(*label, tail),
                _ => self.undivided(statement),
            };
            if !flagged.is_empty() {
                if !rest.is_empty() {
                    let goes_on = self.unless_flagged(true.into(), &flagged);
                    self.when(goes_on, |this| merge(&mut flagged, this.sequence(rest, tail)));
                }
                return flagged;
            }
        }
        Flagged::new()
    }

    fn two_ways(&mut self, condition: Value, sides: &[Vec<&'a Statement>; 2], tail: usize) -> Flagged {
        let condition = self.b.expr(condition);
        let (accept, mut flagged) = self.nested(|this| this.sequence(&sides[0], tail));
        let (reject, more) = self.nested(|this| this.sequence(&sides[1], tail));
        self.b.push(naga::Statement::If { condition, accept, reject });
        merge(&mut flagged, more);
        flagged
    }

    /// Writes statements without nesting, to run where `active` is true.
    fn flat(&mut self, statements: &[&'a Statement], mut active: Value) -> Flagged {
        let divides = |statement: &Statement| matches!(statement.op, Op::If { .. } | Op::Scope { .. });
        let is_simple = |statement: &Statement| statement.op.blocks().next().is_none();
        let mut all = Flagged::new();
        for run in statements.chunk_by(|a, b| is_simple(a) && !divides(b)) {
            let mut flagged = Flagged::new();
            match &run[0].op {
                Op::If { condition, accept, reject } => {
                    let taken = self.operand(*condition);
                    let not_taken = self.b.not(taken);
                    let sides = [(accept, self.b.and(active, taken)), (reject, self.b.and(active, not_taken))];
                    for (side, active) in sides {
                        merge(&mut flagged, self.flat(&side.iter().collect::<Vec<_>>(), active));
                    }
                }
                Op::Scope { label, body, .. } => {
                    flagged = self.scope(*label, |this| this.flat(&body.iter().collect::<Vec<_>>(), active));
                }
                _ => self.when(active, |this| {
                    for statement in run {
                        flagged = match statement.op {
                            Op::Break(label) => this.leave(label, this.own.frames.len()),
                            _ => this.undivided(statement),
                        };
                        if is_simple(statement) {
                            this.spill_results(&statement.op);
                        }
                    }
                }),
            }
            active = self.unless_flagged(active, &flagged);
            merge(&mut all, flagged);
        }
        all
    }

    /// Writes a loop, or a statement that has no blocks.
    fn undivided(&mut self, statement: &'a Statement) -> Flagged {
        let (Op::Loop { label, .. } | Op::For { label, .. }) = statement.op else {
            self.statement(statement);
            return Flagged::new();
        };
        self.own.frames.push(Frame { label, is_loop: true, flag: None, leaving: Flagged::new() });
        self.write_loop(statement);
        let leaving = self.end_frame().leaving;
        let innermost = self.innermost_loop();
        let (further, scopes): (Flagged, Flagged) = leaving.iter().partition(|&&frame| Some(frame) <= innermost);
        if let Some(innermost) = innermost
            && !further.is_empty()
        {
            let flagged = self.any_flag(&further);
            self.b.break_if(flagged);
            merge(
                &mut self.own.frames[innermost].leaving,
                further.into_iter().filter(|&frame| frame < innermost).collect(),
            );
        }
        scopes
    }

    fn write_loop(&mut self, statement: &'a Statement) {
        match statement.op {
            Op::Loop { ref body, .. } => self.repeat(|this| this.body(body)),
            Op::For { index, count, ref body, .. } => {
                let (mut count, counter) = (self.operand(count), self.b.local("iteration", Scalar::U32));
                // NVIDIA's driver unrolls a loop whose count it knows, whatever it is told.
                if self.kernel.keeps_loops && count.bits().is_some() {
                    let zero = self.field(FieldSource::Zero);
                    count = self.b.add(count, zero);
                }
                self.b.set(counter, 0u32);
                self.repeat(|this| {
                    let iteration = this.b.get(counter);
                    let done = this.b.binary(BinaryOp::LessEqual, count, iteration);
                    this.b.break_if(done);
                    this.define(index, iteration);
                    this.body(body);
                    let next = this.b.add(iteration, 1u32);
                    this.b.set(counter, next);
                });
            }
            _ => unreachable!("not a loop"),
        }
    }

    fn scope(&mut self, label: Label, body: impl FnOnce(&mut Self) -> Flagged) -> Flagged {
        self.own.frames.push(Frame { label, is_loop: false, flag: None, leaving: Flagged::new() });
        let mut flagged = body(self);
        self.end_frame();
        flagged.retain(|&frame| frame < self.own.frames.len());
        flagged
    }

    fn end_frame(&mut self) -> Frame {
        let frame = self.own.frames.pop().expect("a frame is open");
        if let Some(flag) = frame.flag {
            self.b.set(flag, false);
        }
        frame
    }

    fn leave(&mut self, label: Label, tail: usize) -> Flagged {
        let (target, innermost) = (self.frame_of(label), self.innermost_loop());
        if target >= tail {
            return Flagged::new();
        }
        if Some(target) != innermost {
            let flag = *self.own.frames[target].flag.get_or_insert_with(|| self.b.local("leaving", Scalar::Bool));
            self.b.set(flag, true);
        }
        let Some(innermost) = innermost.filter(|&innermost| target <= innermost) else { return vec![target] };
        if target < innermost {
            merge(&mut self.own.frames[innermost].leaving, vec![target]);
        }
        self.b.push(naga::Statement::Break);
        Flagged::new()
    }

    fn ends_by_leaving_scope(&self, block: &[Statement]) -> bool {
        matches!(block.last(), Some(Statement { op: Op::Break(label), .. })
            if Some(self.frame_of(*label)) > self.innermost_loop())
    }

    fn any_flag(&mut self, frames: &[usize]) -> Value {
        let mut any = false.into();
        for flag in frames.iter().filter_map(|&frame| self.own.frames[frame].flag) {
            let set = self.b.get(flag);
            any = self.b.or(any, set);
        }
        any
    }

    fn unless_flagged(&mut self, condition: Value, frames: &[usize]) -> Value {
        let flagged = self.any_flag(frames);
        let clear = self.b.not(flagged);
        self.b.and(condition, clear)
    }

    fn frame_of(&self, label: Label) -> usize {
        self.own.frames.iter().rposition(|frame| frame.label == label).expect("a break is inside what it leaves")
    }

    fn innermost_loop(&self) -> Option<usize> {
        self.own.frames.iter().rposition(|frame| frame.is_loop)
    }
}
