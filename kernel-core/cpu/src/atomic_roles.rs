//! Works out from the code what each atomic operation on shared memory is for, and so which need a barrier between
//! them.
//!
//! Atomics never race, and some algorithms are right in any order: a loop that polls, or a load that only decides how
//! to update the same memory. Any other load means to see a finished value, and a store to start a new one.

use kernel_ir::{AtomicOp, Convergence, Kernel, MemoryId, Op, Operand, Space, Statement, StatementId, ValueId};
use kernel_ir::{VariableId, walk};
use rustc_hash::{FxHashMap, FxHashSet};

/// What an atomic operation is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Reads a value that others have finished.
    Observe,
    /// Replaces the value, whatever others have added to it: a store or a swap.
    Reset,
    /// Combines something into the value.
    Accumulate,
    /// Writes in a loop until it succeeds, as when taking a lock.
    Retry,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Observe, Self::Reset, Self::Accumulate, Self::Retry];

    /// Whether two invocations need a barrier between operations with these roles on one word.
    pub fn conflicts_with(self, other: Self) -> bool {
        use Role::{Accumulate, Observe, Reset};
        (self == Observe) != (other == Observe) || matches!((self, other), (Reset, Accumulate) | (Accumulate, Reset))
    }
}

/// The role of each atomic operation that may need a barrier between it and another.
pub(crate) fn roles(kernel: &Kernel) -> FxHashMap<StatementId, Role> {
    let mut by_memory = vec![Vec::new(); kernel.memories.len()];
    walk(&kernel.body, &mut |statement| {
        if let Op::Atomic { result, op, address, .. } = statement.op
            && let Space::Shared { racy: false, .. } = kernel.memories[address.memory.index()].space
        {
            by_memory[address.memory.index()].push((statement.id, result, op));
        }
    });
    let mut roles = FxHashMap::default();
    if by_memory.iter().all(Vec::is_empty) {
        return roles;
    }
    let polled = polled_values(kernel);
    for (memory, atomics) in (0..).map(MemoryId).zip(by_memory).filter(|(_, atomics)| atomics.len() > 1) {
        let feedback = values_that_decide_updates(kernel, memory);
        for (id, result, op) in atomics {
            let role = match op {
                AtomicOp::Load if polled.contains(&result) || feedback.contains(&result) => continue,
                AtomicOp::Load => Role::Observe,
                _ if polled.contains(&result) => Role::Retry,
                AtomicOp::Store | AtomicOp::Swap => Role::Reset,
                _ => Role::Accumulate,
            };
            roles.insert(id, role);
        }
    }
    roles
}

/// The values that are computed inside a loop without barriers, and decide whether it goes on.
fn polled_values(kernel: &Kernel) -> FxHashSet<ValueId> {
    let mut polled = FxHashSet::default();
    walk(&kernel.body, &mut |statement| {
        let (Op::Loop { body, .. } | Op::For { body, .. }) = &statement.op else { return };
        let (mut atomics, mut inner_labels, mut has_barrier) = (Vec::new(), Vec::new(), false);
        walk(body, &mut |Statement { op, .. }| {
            has_barrier |= op.effects().convergence == Some(Convergence::Workgroup);
            if let Op::Atomic { result, .. } = op {
                atomics.push(*result);
            } else if let Op::Scope { label, .. } | Op::Loop { label, .. } | Op::For { label, .. } = op {
                inner_labels.push(*label);
            }
        });
        if !has_barrier && !atomics.is_empty() {
            let leaves =
                |op: &Op| matches!(op, Op::Break(label) if !inner_labels.contains(label)).then_some(Need::Reach);
            let slice = BackwardSlice::of(kernel, body, &leaves);
            polled.extend(atomics.into_iter().filter(|result| slice.contains(result)));
        }
    });
    polled
}

/// The values that decide whether an atomic writes to a memory, or how one updates it.
fn values_that_decide_updates(kernel: &Kernel, memory: MemoryId) -> FxHashSet<ValueId> {
    BackwardSlice::of(kernel, &kernel.body, &|op| match *op {
        Op::Atomic { op: AtomicOp::Load, .. } => None,
        // What is stored is often computed from finished values, as when counts become offsets.
        Op::Atomic { op: AtomicOp::Store, address, .. } => (address.memory == memory).then_some(Need::Reach),
        Op::Atomic { address, .. } => (address.memory == memory).then_some(Need::Operands),
        _ => None,
    })
}

/// What a slice must explain of an operation.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    /// Whether it is reached.
    Reach,
    /// That, and its operands.
    Operands,
}

/// All that some operations depend on within one invocation, by data and by control.
struct BackwardSlice<'a> {
    kernel: &'a Kernel,
    criterion: &'a dyn Fn(&Op) -> Option<Need>,
    values: FxHashSet<ValueId>,
    variables: FxHashSet<VariableId>,
    private: FxHashSet<MemoryId>,
    /// Whether the walk, which goes from the end to the start, has met any of the slice. A break may skip that.
    met: bool,
}

impl<'a> BackwardSlice<'a> {
    fn of(kernel: &'a Kernel, block: &[Statement], criterion: &'a dyn Fn(&Op) -> Option<Need>) -> FxHashSet<ValueId> {
        let (values, variables, private) = Default::default();
        let mut slice = Self { kernel, criterion, values, variables, private, met: false };
        loop {
            let before = (slice.values.len(), slice.variables.len(), slice.private.len());
            slice.met = false;
            slice.block(block);
            if before == (slice.values.len(), slice.variables.len(), slice.private.len()) {
                return slice.values;
            }
        }
    }

    /// Returns whether any statement of the block is in the slice.
    fn block(&mut self, block: &[Statement]) -> bool {
        block.iter().rev().fold(false, |any, statement| self.op(&statement.op) | any)
    }

    fn op(&mut self, op: &Op) -> bool {
        let private = op.address().map(|address| address.memory);
        let private =
            private.filter(|memory| matches!(self.kernel.memories[memory.index()].space, Space::Private { .. }));
        let mut feeds = match op {
            Op::Set(variable, _) => self.variables.contains(variable),
            Op::Break(_) => self.met,
            _ if op.effects().writes_memory()
                && let Some(memory) = private =>
            {
                self.private.contains(&memory)
            }
            _ => op.results().iter().any(|result| self.values.contains(result)),
        };
        op.visit_blocks(|inner| feeds |= self.block(inner));
        let need = if feeds { Some(Need::Operands) } else { (self.criterion)(op) };
        if need == Some(Need::Operands) {
            op.visit_operands(|operand| {
                if let Operand::Value(value) = operand {
                    self.values.insert(*value);
                }
            });
            self.private.extend(private);
            if let Op::Get(_, variable) = op {
                self.variables.insert(*variable);
            }
        }
        self.met |= need.is_some();
        need.is_some()
    }
}
