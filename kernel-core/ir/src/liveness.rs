//! Liveness of variables: which of the variables that a region assigns are read afterwards, or in its next iteration.

use crate::{Kernel, Label, Op, Statement, StatementId, VariableId};
use rustc_hash::FxHashMap;

/// What a branch, a scope or a loop does to variables. Each list is in order.
#[derive(Clone, Default)]
pub struct Assignments {
    /// The variables that it assigns.
    pub all: Vec<VariableId>,
    /// The assigned variables that are live just past the region.
    pub live_after: Vec<VariableId>,
    /// For a loop, the assigned variables that are live at the start of an iteration.
    pub live_at_head: Vec<VariableId>,
    /// For a marked scope, the variables that it may read before it assigns them, or fail to assign though they are live after.
    pub inputs: Vec<VariableId>,
}

/// What each region of a kernel and of its functions does to variables.
pub fn assignments(kernel: &Kernel) -> FxHashMap<StatementId, Assignments> {
    let none = Set(vec![0; kernel.variables.len().div_ceil(64)]);
    let mut analysis = Analysis { none: none.clone(), targets: Vec::new(), regions: FxHashMap::default() };
    kernel.bodies().for_each(|body| _ = analysis.block(body, none.clone(), Some(&mut none.clone())));
    analysis.regions
}

#[derive(Clone)]
struct Set(Vec<u64>);

impl Set {
    fn put(&mut self, variable: VariableId, is_member: bool) {
        let (word, bit) = (&mut self.0[variable.index() / 64], variable.index() % 64);
        *word = *word & !(1 << bit) | u64::from(is_member) << bit;
    }

    fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word |= other);
    }

    fn shared_with(&self, other: &Self) -> Vec<VariableId> {
        let words = (0..).zip(self.0.iter().zip(&other.0).map(|(a, b)| a & b)).filter(|&(_, word)| word != 0);
        let members =
            |(at, word): (u32, u64)| (0..64).filter(move |bit| word >> bit & 1 == 1).map(move |bit| 64 * at + bit);
        words.flat_map(members).map(VariableId).collect()
    }
}

struct Analysis {
    none: Set,
    /// For each scope and loop around a statement, what is live past its end.
    targets: Vec<(Label, Set)>,
    regions: FxHashMap<StatementId, Assignments>,
}

impl Analysis {
    /// What is live before a block, given what is live after it.
    ///
    /// Given a set, it also adds to that what the block assigns, and records the block's regions.
    fn block(&mut self, block: &[Statement], mut live: Set, mut assigned: Option<&mut Set>) -> Set {
        for statement in block.iter().rev() {
            match statement.op {
                Op::Get(_, variable) => live.put(variable, true),
                Op::Set(variable, _) => {
                    live.put(variable, false);
                    assigned.iter_mut().for_each(|assigned| assigned.put(variable, true));
                }
                Op::Break(label) => {
                    let target = self.targets.iter().rfind(|(other, _)| *other == label);
                    live = target.expect("a break is inside what it leaves").1.clone();
                }
                Op::If { .. } | Op::Scope { .. } | Op::Loop { .. } | Op::For { .. } => {
                    let mut inner = assigned.is_some().then(|| self.none.clone());
                    let before = self.region(&statement.op, &live, inner.as_mut());
                    if let Some((assigned, inner)) = assigned.as_mut().zip(inner) {
                        assigned.add(&inner);
                        let [all, live_after, live_at_head] = [&inner, &live, &before].map(|it| inner.shared_with(it));
                        let inputs = self.inputs(&statement.op, &live_after);
                        self.regions.insert(statement.id, Assignments { all, live_after, live_at_head, inputs });
                    }
                    live = before;
                }
                _ => {}
            }
        }
        live
    }

    fn inputs(&mut self, op: &Op, outputs: &[VariableId]) -> Vec<VariableId> {
        let Op::Scope { callee: Some(_), .. } = op else { return Vec::new() };
        let mut after = self.none.clone();
        outputs.iter().for_each(|&output| after.put(output, true));
        let before = self.region(op, &after, None);
        before.shared_with(&before)
    }

    fn region(&mut self, op: &Op, after: &Set, mut assigned: Option<&mut Set>) -> Set {
        let (label, body) = match op {
            Op::If { accept, reject, .. } => {
                let mut live = self.block(accept, after.clone(), assigned.as_deref_mut());
                live.add(&self.block(reject, after.clone(), assigned));
                return live;
            }
            Op::Scope { label, body, .. } | Op::Loop { label, body } | Op::For { label, body, .. } => (*label, body),
            _ => unreachable!("it is no region"),
        };
        self.targets.push((label, after.clone()));
        let before = if let Op::Scope { .. } = op {
            self.block(body, after.clone(), assigned)
        } else {
            // What a later iteration reads before assigning it, the first does too. So one pass finds what is live at the head.
            let mut head = self.block(body, self.none.clone(), None);
            if let Op::For { .. } = op {
                head.add(after);
            }
            if assigned.is_some() {
                self.block(body, head.clone(), assigned);
            }
            head
        };
        self.targets.pop();
        before
    }
}
