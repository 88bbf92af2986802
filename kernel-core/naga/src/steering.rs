//! Finds the loops that an invocation may not leave alone after a panic.
//!
//! A loop steers if it holds a barrier or a cooperative matrix operation, or computes something that decides whether
//! one is reached. Were one invocation to leave it early, they would no longer all arrive together.

use kernel_ir::{Address, Expression, Kernel, Label, Op, Operand, Space, Statement, StatementId};
use rustc_hash::FxHashSet;

/// What decides whether barriers are reached.
#[derive(Default)]
pub(crate) struct Steering {
    /// By label. Those past the end do not steer.
    pub loops: Vec<bool>,
    /// Each `If` and `For` that steers.
    pub branches: FxHashSet<StatementId>,
    /// The memories that they depend on.
    pub memories: FxHashSet<usize>,
}

pub(crate) fn steering(kernel: &Kernel) -> Steering {
    let mut slice = Slice {
        kernel,
        values: vec![false; kernel.values.len()],
        variables: vec![false; kernel.variables.len()],
        steering: Steering { loops: vec![false; kernel.labels as usize], ..Steering::default() },
        enclosing: Vec::new(),
        found: 0,
    };
    loop {
        let before = std::mem::take(&mut slice.found);
        slice.block(&kernel.body);
        if slice.found == before {
            return slice.steering;
        }
    }
}

/// All that a barrier depends on. It grows by walks from the kernel's end to its start.
struct Slice<'a> {
    kernel: &'a Kernel,
    values: Vec<bool>,
    variables: Vec<bool>,
    steering: Steering,
    /// Each open label, and what `found` was at its end.
    enclosing: Vec<(Label, usize)>,
    /// The statements of the slice that this walk has met.
    found: usize,
}

impl Slice<'_> {
    /// Gives whether any statement of the block is in the slice.
    fn block(&mut self, block: &[Statement]) -> bool {
        let before = self.found;
        for statement in block.iter().rev() {
            if self.statement(&statement.op) {
                self.found += 1;
                if matches!(statement.op, Op::If { .. } | Op::For { .. }) {
                    self.steering.branches.insert(statement.id);
                }
            }
        }
        self.found > before
    }

    fn statement(&mut self, op: &Op) -> bool {
        match op {
            // A broadcast's results are the same everywhere, whatever went in.
            Op::Barrier | Op::Broadcast { .. } | Op::Let(_, Expression::MatrixMulAdd(..)) => {}
            Op::MatrixLoad { address, stride, .. } | Op::MatrixStore { address, stride, .. } => {
                self.address(address);
                self.operand(*stride);
            }
            Op::Let(value, expression) if self.values[value.index()] => {
                expression.visit_operands(|operand| self.operand(*operand));
            }
            Op::Get(value, variable) if self.values[value.index()] => self.variables[variable.index()] = true,
            Op::Set(variable, value) if self.variables[variable.index()] => self.operand(*value),
            Op::Load { results, address, .. } if results.iter().any(|result| self.values[result.index()]) => {
                self.steering.memories.insert(address.memory.index());
                self.address(address);
            }
            Op::Store { address, values, .. } if self.keeps_steering_data(address.memory.index()) => {
                self.address(address);
                values.iter().for_each(|&value| self.operand(value));
            }
            Op::Texture { results, operands, .. } if results.iter().any(|result| self.values[result.index()]) => {
                operands.iter().for_each(|&operand| self.operand(operand));
            }
            Op::If { condition, accept, reject } => {
                if !(self.block(reject) | self.block(accept)) {
                    return false;
                }
                self.operand(*condition);
            }
            Op::Scope { label, body } => return self.labelled(*label, body),
            Op::Loop { label, body } | Op::For { label, body, .. } => {
                if !self.labelled(*label, body) {
                    return false;
                }
                self.steering.loops[label.index()] = true;
                if let Op::For { count, .. } = op {
                    self.operand(*count);
                }
            }
            Op::Break(target) => return self.skips_some(*target),
            _ => return false,
        }
        true
    }

    /// What other invocations can write is never the same for all, so it cannot steer.
    fn keeps_steering_data(&self, memory: usize) -> bool {
        matches!(self.kernel.memories[memory].space, Space::Private { .. }) && self.steering.memories.contains(&memory)
    }

    fn labelled(&mut self, label: Label, body: &[Statement]) -> bool {
        self.enclosing.push((label, self.found));
        let any = self.block(body);
        self.enclosing.pop();
        any
    }

    /// Whether a break from here passes over part of the slice, later in the source or in a later turn.
    fn skips_some(&self, target: Label) -> bool {
        for &(label, found_at_end) in self.enclosing.iter().rev() {
            if self.steering.loops[label.index()] || self.found > found_at_end {
                return true;
            }
            if label == target {
                break;
            }
        }
        false
    }

    fn address(&mut self, address: &Address) {
        self.operand(address.index);
        self.operand(address.guard);
    }

    fn operand(&mut self, operand: Operand) {
        if let Operand::Value(value) = operand {
            self.values[value.index()] = true;
        }
    }
}
