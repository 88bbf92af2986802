//! Structured control flow as branches, and the mask of lanes that goes with it.
//!
//! Diverged lanes need not reconverge by themselves, so each subgroup operation must name its lanes, and `activemask`
//! would name only those that happen to be there. Instead the mask is carried through the structure. A ballot splits it
//! at a branch. A lane that breaks out comes first to the join of each region that it leaves, where a ballot tells the
//! others that it has gone. Regions that have no bearing on a subgroup operation are plain branches.

use crate::code::{Value, instruction};
use crate::divergence::Region;
use crate::emitter::Emitter;
use crate::joins::Join;
use crate::load_merging::lets_loads_pass;
use kernel_ir::liveness::Assignments;
use kernel_ir::{Block, Label, Op, Operand, Statement, StatementId, ValueId, always_breaks};

/// A branch, a scope or a loop that is being written.
#[derive(Clone)]
pub(crate) struct Frame {
    label: Option<Label>,
    /// Just past the region.
    end: Join,
    /// Where its lanes meet, if it keeps up the mask: at its end, or for a loop at the end of each iteration.
    join: Option<Join>,
}

/// What the code that writes a region's body is given. It must prepare for `end` each path that falls off the body.
struct Inside {
    /// What is known of the region, if it must keep up the mask.
    tracked: Option<Region>,
    assignments: Assignments,
    end: Join,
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
                Op::Scope { label, ref body, .. } => {
                    self.region(statement.id, Some(label), |this, it| {
                        this.block_then(body, |this| this.prepare(&it.end))
                    });
                }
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

    fn region(&mut self, id: StatementId, label: Option<Label>, inside: impl FnOnce(&mut Self, Inside)) {
        let (region, entered) = (self.divergence.region(id), self.lanes);
        let matters = region.needs_mask || region.leaks_to.is_some_and(|label| self.frame(label).join.is_some());
        let is_tracked = matters && (region.has_divergent_test || region.has_divergent_exit);
        let assignments = self.assignments.remove(&id).expect("each region is written once");
        // A lane that only passes through a join, on its way further out, may need any variable there.
        let end = self.join(if is_tracked { &assignments.all } else { &assignments.live_after });
        self.frames.push(Frame { label, end: end.clone(), join: is_tracked.then(|| end.clone()) });
        inside(self, Inside { tracked: is_tracked.then_some(region), assignments, end: end.clone() });
        self.frames.pop();
        self.mark(&end);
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
            self.jump_unless(stays, &self.innermost_join());
        }
    }

    /// Writes a block, and then `end` unless the block always breaks out.
    fn block_then(&mut self, block: &Block, end: impl FnOnce(&mut Self)) {
        self.block(block);
        if !always_breaks(block) {
            end(self);
        }
    }

    fn branch(
        &mut self,
        Inside { tracked, assignments, end }: Inside,
        condition: Operand,
        [accept, reject]: [&Block; 2],
    ) {
        let (condition, entered) = (self.operand(condition), self.lanes);
        if tracked.is_some_and(|region| region.has_divergent_test) {
            let accepting = self.ballot(condition);
            let rejecting = self.code.bitwise("xor", &[accepting, entered]);
            self.lanes = self.code.select(condition, accepting, rejecting);
        }
        if reject.is_empty() {
            self.jump_unless(condition, &end);
            return self.block_then(accept, |this| this.prepare(&end));
        }
        let (own_lanes, otherwise) = (self.lanes, self.code.place());
        let before: Vec<_> = assignments.all.iter().map(|it| self.variables[it.index()].clone()).collect();
        self.code.jump_unless(condition, otherwise);
        self.block_then(accept, |this| this.jump_to(&end));
        self.code.mark(otherwise);
        self.lanes = own_lanes;
        assignments.all.iter().zip(before).for_each(|(it, registers)| self.variables[it.index()] = registers);
        self.block_then(reject, |this| this.prepare(&end));
    }

    /// A loop, with its index and its count if it has them.
    fn repeat(
        &mut self,
        Inside { tracked, assignments, end }: Inside,
        counted: Option<(ValueId, Operand)>,
        body: &Block,
    ) {
        let (head, join) = (self.join(&assignments.live_at_head), tracked.map(|_| self.join(&assignments.all)));
        if tracked.is_some() {
            self.lanes = self.code.copy(self.lanes);
            self.frames.last_mut().expect("the loop has a frame").join.clone_from(&join);
        }
        let staying = self.lanes;
        let go_on_if = |this: &mut Self, condition: Value, is_divergent: bool| {
            if is_divergent {
                this.lanes = staying;
                let lanes = this.ballot(condition);
                this.code.assign(staying, lanes);
            }
            // The copies go on the way out alone. Inside the loop they would cost an instruction for each register.
            let stay = this.code.place();
            this.code.jump_if(condition, stay);
            this.jump_to(&end);
            this.code.mark(stay);
        };
        let counter = counted.map(|(index, count)| (index, self.code.copy(0u32.into()), self.operand(count)));
        self.arrive_at(&head);
        if let Some((index, counter, count)) = counter {
            let is_unfinished = self.code.compare("lt", counter, count);
            go_on_if(self, is_unfinished, tracked.is_some_and(|region| region.has_divergent_test));
            self.define(index, counter);
        }
        self.block(body);
        if let Some(join) = join.filter(|_| tracked.is_some_and(|region| region.has_divergent_exit)) {
            self.arrive_at(&join);
            let stays = self.code.compare("eq", self.leaving, 0u32.into());
            go_on_if(self, stays, true);
        }
        // A variable may hold the index, so the counter changes last.
        self.prepare(&head);
        if let Some((_, counter, _)) = counter {
            instruction!(self.code, "add.u32 {counter}, {counter}, 1");
        }
        self.code.jump(head.place);
    }

    fn leave(&mut self, id: StatementId, label: Label) {
        let frame = self.frame(label).clone();
        if frame.join.is_some() && self.divergence.is_divergent_break(id) {
            self.code.assign(self.leaving, (label.0 + 1).into());
            self.jump_to(&self.innermost_join());
        } else {
            self.jump_to(&frame.end);
        }
    }

    fn frame(&self, label: Label) -> &Frame {
        self.frames.iter().rfind(|frame| frame.label == Some(label)).expect("a break is inside what it leaves")
    }

    fn innermost_join(&self) -> Join {
        self.frames.iter().rev().find_map(|frame| frame.join.clone()).expect("the region that is left has a join")
    }
}
