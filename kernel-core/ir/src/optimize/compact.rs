//! Renumbering: drops the values, variables, labels and memories that nothing mentions, and numbers the rest and the
//! statements in source order.

use crate::{Expression, Kernel, MemoryId, Op, Operand, Space, Statement, walk, walk_mut};

/// Gives new numbers in the order that the old ones are first seen.
struct Numbering {
    new: Vec<Option<u32>>,
    old: Vec<usize>,
}

impl Numbering {
    fn new(len: usize) -> Self {
        Self { new: vec![None; len], old: Vec::new() }
    }

    fn renumber(&mut self, id: &mut u32) {
        let old = *id as usize;
        *id = *self.new[old].get_or_insert_with(|| {
            self.old.push(old);
            self.old.len() as u32 - 1
        });
    }

    fn select<T: Clone>(&self, table: &[T]) -> Vec<T> {
        self.old.iter().map(|&old| table[old].clone()).collect()
    }
}

pub(super) fn compact(kernel: &mut Kernel) {
    let mut memories = number_memories(kernel);
    let mut values = Numbering::new(kernel.values.len());
    let mut variables = Numbering::new(kernel.variables.len());
    let mut labels = Numbering::new(kernel.labels as usize);
    kernel.statements = 0;
    walk_mut(&mut kernel.body, &mut |Statement { id, op, .. }| {
        id.0 = kernel.statements;
        kernel.statements += 1;
        op.visit_operands_mut(|operand| {
            if let Operand::Value(value) = operand {
                values.renumber(&mut value.0);
            }
        });
        op.results_mut().iter_mut().for_each(|result| values.renumber(&mut result.0));
        for address in op.addresses_mut() {
            memories.renumber(&mut address.memory.0);
        }
        match op {
            Op::Let(_, Expression::Length(MemoryId(memory))) => memories.renumber(memory),
            Op::Get(_, variable) | Op::Set(variable, _) => variables.renumber(&mut variable.0),
            Op::Scope { label, .. } | Op::Loop { label, .. } | Op::For { label, .. } | Op::Break(label) => {
                labels.renumber(&mut label.0);
            }
            _ => {}
        }
    });
    kernel.values = values.select(&kernel.values);
    kernel.variables = variables.select(&kernel.variables);
    kernel.memories = memories.select(&kernel.memories);
    kernel.labels = labels.old.len() as u32;
}

/// Memories keep their order, and buffers stay even if they are unused.
fn number_memories(kernel: &Kernel) -> Numbering {
    let mut kept: Vec<_> = kernel.memories.iter().map(|memory| matches!(memory.space, Space::Buffer { .. })).collect();
    walk(&kernel.body, &mut |Statement { op, .. }| {
        for address in op.addresses() {
            kept[address.memory.index()] = true;
        }
    });
    let mut memories = Numbering::new(kept.len());
    (0..).zip(kept).filter(|(_, kept)| *kept).for_each(|(mut id, _)| memories.renumber(&mut id));
    memories
}
