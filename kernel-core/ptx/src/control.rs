//! Structured control flow as branches, and the mask of lanes that goes with it.
//!
//! Lanes that part need not rejoin of themselves, so each subgroup operation must name its lanes, and `activemask`
//! would name only those that happen to be there. Instead the mask is carried through the structure. A ballot splits it
//! at a branch. A lane that breaks out comes first to the join of each region that it leaves, where a ballot tells the
//! others that it has gone. Regions that have no bearing on a subgroup operation are plain branches.

use crate::code::{Place, Value, instruction};
use crate::divergence::Region;
use crate::emitter::Emitter;
use crate::load_merging::lets_loads_pass;
use kernel_ir::{Block, Label, Op, Operand, Statement, StatementId, ValueId};

/// A branch, a scope or a loop that is being written.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    label: Option<Label>,
    /// Just past the region.
    end: Place,
    /// Where its lanes meet, if it keeps up the mask: at its end, or for a loop at the end of each iteration.
    join: Option<Place>,
}

impl Emitter<'_> {
    pub fn block(&mut self, block: &[Statement]) {
        for run in block.split_inclusive(|statement| !lets_loads_pass(statement)) {
            self.plan_loads(run);
            self.run(run);
        }
    }

    fn run(&mut self, run: &[Statement]) {
        for statement in run {
            match statement.op {
                Op::If { condition, ref accept, ref reject } => {
                    self.region(statement.id, None, |this, region| this.branch(region, condition, [accept, reject]));
                }
                Op::Scope { label, ref body } => self.region(statement.id, Some(label), |this, _| this.block(body)),
                Op::Loop { label, ref body } => {
                    self.region(statement.id, Some(label), |this, region| this.repeat(region, None, body));
                }
                Op::For { label, index, count, ref body } => {
                    self.region(statement.id, Some(label), |this, region| {
                        this.repeat(region, Some((index, count)), body)
                    });
                }
                Op::Break(label) => self.leave(statement.id, label),
                _ => self.statement(statement),
            }
        }
    }

    /// `inside` gets what is known of the region if it must keep up the mask, and otherwise `None`.
    fn region(&mut self, id: StatementId, label: Option<Label>, inside: impl FnOnce(&mut Self, Option<Region>)) {
        let (region, end, entered) = (self.divergence.region(id), self.code.place(), self.lanes);
        let matters = region.needs_mask || region.leaks_to.is_some_and(|label| self.frame(label).join.is_some());
        let is_tracked = matters && (region.has_divergent_test || region.has_divergent_exit);
        self.frames.push(Frame { label, end, join: is_tracked.then_some(end) });
        inside(self, is_tracked.then_some(region));
        self.frames.pop();
        self.code.mark(end);
        self.lanes = entered;
        if !is_tracked {
            return;
        }
        if let Some(label) = label {
            let has_arrived = self.code.compare("eq", self.leaving, (label.0 + 1).into());
            instruction!(self.code, "@{has_arrived} mov.u32 {}, 0", self.leaving);
        }
        if region.leaks_to.is_some_and(|label| self.frame(label).join.is_some()) {
            let stays = self.code.compare("eq", self.leaving, 0u32.into());
            self.lanes = self.ballot(stays);
            self.code.jump_unless(stays, self.innermost_join());
        }
    }

    fn branch(&mut self, tracked: Option<Region>, condition: Operand, [accept, reject]: [&Block; 2]) {
        let (condition, entered, end) = (self.operand(condition), self.lanes, self.innermost().end);
        if tracked.is_some_and(|region| region.has_divergent_test) {
            let accepting = self.ballot(condition);
            let rejecting = self.code.bitwise("xor", &[accepting, entered]);
            self.lanes = self.code.select(condition, accepting, rejecting);
        }
        let (own_lanes, otherwise) = (self.lanes, if reject.is_empty() { end } else { self.code.place() });
        self.code.jump_unless(condition, otherwise);
        self.block(accept);
        if !reject.is_empty() {
            self.code.jump(end);
            self.code.mark(otherwise);
            self.lanes = own_lanes;
            self.block(reject);
        }
    }

    /// A loop, with its index and its count if it has them.
    fn repeat(&mut self, tracked: Option<Region>, counted: Option<(ValueId, Operand)>, body: &Block) {
        let (head, join, end) = (self.code.place(), self.code.place(), self.innermost().end);
        if tracked.is_some() {
            self.lanes = self.code.copy(self.lanes);
            self.frames.last_mut().expect("the loop has a frame").join = Some(join);
        }
        let staying = self.lanes;
        let go_on_if = |this: &mut Self, condition: Value, is_divergent: bool| {
            if is_divergent {
                this.lanes = staying;
                let lanes = this.ballot(condition);
                this.code.assign(staying, lanes);
            }
            this.code.jump_unless(condition, end);
        };
        let counter = counted.map(|(index, count)| (index, self.code.copy(0u32.into()), self.operand(count)));
        self.code.mark(head);
        if let Some((index, counter, count)) = counter {
            let is_unfinished = self.code.compare("lt", counter, count);
            go_on_if(self, is_unfinished, tracked.is_some_and(|region| region.has_divergent_test));
            self.define(index, counter);
        }
        self.block(body);
        if tracked.is_some_and(|region| region.has_divergent_exit) {
            self.code.mark(join);
            let stays = self.code.compare("eq", self.leaving, 0u32.into());
            go_on_if(self, stays, true);
        }
        if let Some((_, counter, _)) = counter {
            instruction!(self.code, "add.u32 {counter}, {counter}, 1");
        }
        self.code.jump(head);
    }

    fn leave(&mut self, id: StatementId, label: Label) {
        let frame = self.frame(label);
        if frame.join.is_some() && self.divergence.is_divergent_break(id) {
            self.code.assign(self.leaving, (label.0 + 1).into());
            self.code.jump(self.innermost_join());
        } else {
            self.code.jump(frame.end);
        }
    }

    fn frame(&self, label: Label) -> Frame {
        *self.frames.iter().rfind(|frame| frame.label == Some(label)).expect("a break is inside what it leaves")
    }

    fn innermost(&self) -> Frame {
        *self.frames.last().expect("a region is being written")
    }

    fn innermost_join(&self) -> Place {
        self.frames.iter().rev().find_map(|frame| frame.join).expect("the region that is left has a join")
    }
}
