//! Loop analysis: what a rewrite must know of a loop before it enters it.

use super::variables::distinct;
use crate::{Kernel, Label, Op, Operand, Space, Statement, Type, VariableId};

/// An array of more bytes than this would not fit in registers, so nothing is gained by unrolling the loops over it.
const REGISTER_BYTES: u32 = 2048;

#[derive(Clone, Default)]
pub(super) struct Loop {
    /// The variables that its body sets.
    pub written: Vec<VariableId>,
    /// Whether the address of a small private array, or the choice of a cooperative matrix, changes from one iteration
    /// to the next.
    pub indexes_registers: bool,
    /// Whether one of those arrays is a tile.
    pub indexes_tile: bool,
}

/// Describes each loop, by label.
pub(super) fn analyze(kernel: &Kernel, for_unrolling: bool) -> Vec<Loop> {
    let mut loops = vec![Loop::default(); kernel.labels as usize];
    find_writes(&kernel.body, &mut Vec::new(), &mut loops);
    if for_unrolling {
        let varies = vec![0; kernel.values.len()];
        let variables = vec![Varying::default(); kernel.variables.len()];
        Indexing { kernel, loops: &mut loops, enclosing: Vec::new(), varies, variables, deciding: 0 }
            .block(&kernel.body);
    }
    loops
}

fn find_writes(block: &[Statement], written: &mut Vec<VariableId>, loops: &mut [Loop]) {
    for statement in block {
        match &statement.op {
            Op::Set(variable, _) => written.push(*variable),
            Op::If { accept, reject, .. } => {
                find_writes(accept, written, loops);
                find_writes(reject, written, loops);
            }
            Op::Scope { body, .. } => find_writes(body, written, loops),
            Op::Loop { label, body } | Op::For { label, body, .. } => {
                let start = written.len();
                find_writes(body, written, loops);
                loops[label.index()].written = distinct(written[start..].iter().copied());
            }
            _ => {}
        }
    }
}

/// The loops with whose iterations a variable changes, a bit for each.
#[derive(Clone, Copy, Default)]
struct Varying {
    varies: u64,
    /// The loops that write it, and have not yet done so in this iteration.
    carried: u64,
}

/// Finds which loops have [`Loop::indexes_registers`]. It steers unrolling alone, so a wrong answer costs only speed.
struct Indexing<'a> {
    kernel: &'a Kernel,
    loops: &'a mut [Loop],
    enclosing: Vec<Label>,
    /// For each value, a bit for each enclosing loop with whose iterations it changes.
    varies: Vec<u64>,
    variables: Vec<Varying>,
    /// A bit for each loop with whose iterations the condition of an enclosing branch changes.
    deciding: u64,
}

impl Indexing<'_> {
    fn block(&mut self, block: &[Statement]) {
        for Statement { op, .. } in block {
            let mut varies = 0;
            match op {
                Op::Get(_, variable) => {
                    let held = &mut self.variables[variable.index()];
                    held.varies |= held.carried;
                    varies = held.varies;
                }
                Op::Set(variable, value) => {
                    let varies = self.variables[variable.index()].varies | self.varies(*value);
                    self.variables[variable.index()] = Varying { varies, carried: 0 };
                }
                Op::Let(..) => op.visit_operands(|operand| varies |= self.varies(*operand)),
                Op::For { count, .. } => varies = bit(self.enclosing.len()) | self.varies(*count),
                _ => varies = self.access(op),
            }
            op.results().iter().for_each(|result| self.varies[result.index()] = varies);
            // An array of cooperative matrices is a variable for each, and an index into it is a branch.
            if let Op::Get(_, variable) | Op::Set(variable, _) = op
                && matches!(self.kernel.variables[variable.index()].ty, Type::Matrix(_))
            {
                self.mark(self.deciding, false);
            }

            if let Op::Loop { label, body } | Op::For { label, body, .. } = op {
                self.iteration(*label, body);
            } else {
                let outer = self.deciding;
                if let Op::If { condition, .. } = op {
                    self.deciding |= self.varies(*condition);
                }
                op.blocks().for_each(|inner| self.block(inner));
                self.deciding = outer;
            }
        }
    }

    fn iteration(&mut self, label: Label, body: &[Statement]) {
        let own = bit(self.enclosing.len());
        self.loops[label.index()].written.iter().for_each(|variable| self.variables[variable.index()].carried |= own);
        self.enclosing.push(label);
        self.block(body);
        self.enclosing.pop();
        for variable in &self.loops[label.index()].written {
            self.variables[variable.index()].varies &= !own;
        }
    }

    /// Marks the loops that move an access to a small private array, and returns them.
    fn access(&mut self, op: &Op) -> u64 {
        let Some(address) = op.address() else { return 0 };
        let Space::Private { bytes: ..=REGISTER_BYTES } = self.kernel.memories[address.memory.index()].space else {
            return 0;
        };
        let varies = self.varies(address.index);
        self.mark(varies, self.kernel.memories[address.memory.index()].tile.is_some());
        varies
    }

    fn mark(&mut self, varies: u64, is_tile: bool) {
        for (depth, label) in self.enclosing.iter().enumerate() {
            let (its, moves) = (&mut self.loops[label.index()], varies & bit(depth) != 0);
            its.indexes_registers |= moves;
            its.indexes_tile |= moves && is_tile;
        }
    }

    fn varies(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Value(value) => self.varies[value.index()],
            Operand::Constant(_) => 0,
        }
    }
}

/// The bit of the loop at this depth. The deepest share one.
fn bit(depth: usize) -> u64 {
    1 << depth.min(63)
}
