//! The barrier slice: a backward program slice from every barrier and cooperative matrix operation.
//!
//! It holds all that decides whether one of those is reached. Were a panicked invocation to leave a loop of the slice
//! alone, the invocations would no longer arrive together.

use crate::{Access, Convergence, Kernel, Label, Op, Operand, Space, Statement, StatementId, Type};
use rustc_hash::FxHashSet;

/// The parts of the slice that passes ask about.
#[derive(Default)]
pub(super) struct BarrierSlice {
    /// For each label, whether it is in the slice. Labels past the end are not.
    loops: Vec<bool>,
    /// Each `If` and `For` in the slice.
    pub branches: FxHashSet<StatementId>,
    /// The memories that the slice reads.
    pub memories: FxHashSet<usize>,
}

impl BarrierSlice {
    pub fn of(kernel: &Kernel) -> Self {
        let mut slicer = Slicer {
            kernel,
            values: vec![false; kernel.values.len()],
            variables: vec![false; kernel.variables.len()],
            slice: Self { loops: vec![false; kernel.labels as usize], ..Self::default() },
            enclosing: Vec::new(),
            found: 0,
        };
        loop {
            let before = std::mem::take(&mut slicer.found);
            slicer.block(&kernel.body);
            if slicer.found == before {
                return slicer.slice;
            }
        }
    }

    pub fn has_loop(&self, label: Label) -> bool {
        matches!(self.loops.get(label.index()), Some(true))
    }
}

/// Grows the slice by walks from the kernel's end to its start.
struct Slicer<'a> {
    kernel: &'a Kernel,
    values: Vec<bool>,
    variables: Vec<bool>,
    slice: BarrierSlice,
    /// Each open label, and what `found` was at its end.
    enclosing: Vec<(Label, usize)>,
    /// How many statements of the slice this walk has met.
    found: usize,
}

impl Slicer<'_> {
    /// Gives whether any statement of the block is in the slice.
    fn block(&mut self, block: &[Statement]) -> bool {
        let (before, mut rest) = (self.found, block);
        while let [earlier @ .., statement] = rest {
            if self.statement(&statement.op) {
                self.found += 1;
                if matches!(statement.op, Op::If { .. } | Op::For { .. }) {
                    self.slice.branches.insert(statement.id);
                }
            }
            rest = earlier;
        }
        self.found > before
    }

    /// Gives whether the operation is in the slice, and if so adds what it depends on.
    fn statement(&mut self, op: &Op) -> bool {
        let is_in_slice = match *op {
            // A broadcast's results are the same everywhere, whatever went in.
            Op::Broadcast { .. } => return true,
            Op::Scope { label, ref body, .. } => return self.labelled(label, body),
            Op::Break(target) => return self.skips_some(target),
            Op::If { ref accept, ref reject, .. } => self.block(reject) | self.block(accept),
            Op::Loop { label, ref body } | Op::For { label, ref body, .. } => {
                let any = self.labelled(label, body);
                self.slice.loops[label.index()] |= any;
                any
            }
            Op::Get(value, variable) => {
                self.variables[variable.index()] |= self.values[value.index()];
                return self.values[value.index()];
            }
            Op::Set(variable, _) => self.variables[variable.index()],
            _ => self.simple_statement(op),
        };
        if is_in_slice {
            // No branch or address depends on what a matrix holds.
            op.visit_operands(|operand| match *operand {
                Operand::Value(value) if matches!(self.kernel.values[value.index()], Type::Scalar(_)) => {
                    self.values[value.index()] = true;
                }
                _ => {}
            });
        }
        is_in_slice
    }

    fn simple_statement(&mut self, op: &Op) -> bool {
        let effects = op.effects();
        match effects.convergence {
            Some(Convergence::Subgroup | Convergence::Workgroup) => return true,
            // A result that the subgroup shares is shared whatever went in.
            Some(Convergence::ActiveLanes) => return false,
            None => {}
        }
        let mut is_needed = false;
        for result in op.results() {
            is_needed |= self.values[result.index()];
        }
        let Some(address) = op.address() else { return is_needed };
        let memory = address.memory.index();
        if is_needed {
            self.slice.memories.insert(memory);
        }
        // What other invocations can write is never the same for all, so only private data can decide a barrier.
        let is_private = matches!(self.kernel.memories[memory].space, Space::Private { .. });
        is_needed || (is_private && effects.memory.is_some_and(Access::writes) && self.slice.memories.contains(&memory))
    }

    fn labelled(&mut self, label: Label, body: &[Statement]) -> bool {
        self.enclosing.push((label, self.found));
        let any = self.block(body);
        self.enclosing.pop();
        any
    }

    /// Whether a break from here passes over part of the slice, later in the source or in a later iteration.
    fn skips_some(&self, target: Label) -> bool {
        for &(label, found_at_end) in self.enclosing.iter().rev() {
            if self.slice.loops[label.index()] || self.found > found_at_end {
                return true;
            }
            if label == target {
                break;
            }
        }
        false
    }
}
