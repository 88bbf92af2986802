//! Aggressive dead code elimination (ADCE), with dead store elimination: removes unused values, stores that nothing
//! reads, and the control flow around them.

use crate::{Block, Kernel, Label, Op, Operand, Space, TextureOp, VariableId};

/// A set of variables.
#[derive(Clone, Default)]
struct Live(Vec<u64>);

impl Live {
    fn insert(&mut self, variable: VariableId) {
        self.0[variable.index() / 64] |= 1 << (variable.0 % 64);
    }

    /// Returns whether it was there.
    fn remove(&mut self, variable: VariableId) -> bool {
        let (word, bit) = (&mut self.0[variable.index() / 64], 1 << (variable.0 % 64));
        let present = *word & bit != 0;
        *word &= !bit;
        present
    }

    /// Returns whether anything was new.
    fn extend(&mut self, other: &Self) -> bool {
        let mut grew = false;
        for (own, &word) in self.0.iter_mut().zip(&other.0) {
            grew |= word & !*own != 0;
            *own |= word;
        }
        grew
    }
}

struct Liveness {
    used: Vec<bool>,
    /// For each memory, whether its stores matter.
    observed: Vec<bool>,
    /// For each memory, whether a load stays even if nothing uses it.
    watched: Vec<bool>,
    /// For each label, the variables read from the head of a loop on.
    at_head: Vec<Live>,
    /// For each label, the variables read after a scope or a loop.
    at_exit: Vec<Live>,
    /// Whether this walk has learnt something that the next may build on.
    grew: bool,
    /// Whether this is the last walk, which drops what is still not needed.
    removing: bool,
}

/// `keep_accesses` spares loads from shared and buffer memory, which the race checks look at.
pub(super) fn remove_dead_code(kernel: &mut Kernel, keep_accesses: bool) {
    let observed: Vec<_> =
        kernel.memories.iter().map(|memory| !matches!(memory.space, Space::Private { .. })).collect();
    let mut liveness = Liveness {
        used: vec![false; kernel.values.len()],
        watched: observed.iter().map(|&shared| shared && keep_accesses).collect(),
        observed,
        at_head: vec![Live::default(); kernel.labels as usize],
        at_exit: vec![Live::default(); kernel.labels as usize],
        grew: true,
        removing: false,
    };
    // Everything is taken for dead until shown otherwise, so a variable that only feeds itself goes too.
    while !liveness.removing {
        liveness.removing = !std::mem::take(&mut liveness.grew);
        liveness.block(&mut kernel.body, &mut Live(vec![0; kernel.variables.len().div_ceil(64)]));
    }
}

impl Liveness {
    /// Turns the variables live after a block into those live before it, and returns whether it does anything.
    fn block(&mut self, block: &mut Block, live: &mut Live) -> bool {
        let mut first_kept = block.len();
        for position in (0..block.len()).rev() {
            let op = &mut block[position].op;
            if self.is_needed(op, live) {
                op.visit_operands(|operand| {
                    if let Operand::Value(value) = operand {
                        self.used[value.0 as usize] = true;
                    }
                });
                first_kept -= 1;
                if self.removing && position != first_kept {
                    block.swap(position, first_kept);
                }
            }
        }
        let any = first_kept < block.len();
        if self.removing {
            block.drain(..first_kept);
        }
        any
    }

    fn is_needed(&mut self, op: &mut Op, live: &mut Live) -> bool {
        match op {
            Op::Let(result, _) => self.used[result.0 as usize],
            Op::Get(result, variable) => {
                if self.used[result.index()] {
                    live.insert(*variable);
                }
                self.used[result.index()]
            }
            Op::Set(variable, _) => live.remove(*variable),
            Op::Load { address, .. } | Op::MatrixLoad { address, .. } | Op::Atomic { address, .. } => {
                let memory = address.memory.index();
                let needed = matches!(op, Op::Atomic { .. }) || self.watched[memory] || self.is_used(op);
                self.grew |= needed && !self.observed[memory];
                self.observed[memory] |= needed;
                needed
            }
            Op::Store { address, .. } => self.observed[address.memory.index()],
            Op::Tile { addresses, .. } => {
                let needed = addresses.first().is_none_or(|written| self.observed[written.memory.index()]);
                for read in addresses.iter().filter(|_| needed) {
                    self.grew |= !std::mem::replace(&mut self.observed[read.memory.index()], true);
                }
                needed
            }
            Op::Texture { op: TextureOp::Store, .. } => true,
            Op::Subgroup { .. } | Op::Texture { .. } => self.is_used(op),
            Op::If { accept, reject, .. } => {
                let mut otherwise = live.clone();
                let needed = self.block(accept, live) | self.block(reject, &mut otherwise);
                live.extend(&otherwise);
                needed
            }
            Op::Scope { label, body, .. } => {
                self.at_exit[label.index()].clone_from(live);
                self.block(body, live)
            }
            Op::For { label, body, .. } => self.repeat(*label, body, live),
            Op::Loop { label, body } => {
                // Even an empty one may never end.
                self.repeat(*label, body, live);
                true
            }
            Op::Break(label) => {
                live.clone_from(&self.at_exit[label.index()]);
                true
            }
            Op::Barrier
            | Op::Broadcast { .. }
            | Op::Call { .. }
            | Op::MatrixStore { .. }
            | Op::Check { .. }
            | Op::Assume(_)
            | Op::Overflow { .. }
            | Op::Print { .. } => true,
        }
    }

    fn is_used(&self, op: &Op) -> bool {
        op.results().iter().any(|result| self.used[result.index()])
    }

    /// Any loop can end between two iterations, as a GPU leaves it there after a panic.
    fn repeat(&mut self, label: Label, body: &mut Block, live: &mut Live) -> bool {
        self.at_exit[label.index()].clone_from(live);
        live.extend(&self.at_head[label.index()]);
        let mut before_iteration = live.clone();
        let needed = self.block(body, &mut before_iteration);
        self.grew |= live.extend(&before_iteration);
        self.at_head[label.index()].clone_from(live);
        needed
    }
}
