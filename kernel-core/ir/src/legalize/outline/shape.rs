//! Splits a marked scope into its shape, which a function can stand for, and what a call of that function must supply.

use crate::legalize::{Alignments, Uses};
use crate::liveness::Assignments;
use crate::{Constant, Kernel, Label, LocationId, MemoryId, Op, Operand, Space, Statement, StatementId, Type};
use crate::{ValueId, VariableId, walk_mut};
use rustc_hash::FxHashMap;
use std::hash::Hash;

/// All that an emitter reads when it writes a scope. Ids are numbered in the order in which they first appear.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Shape {
    /// The scope, with zero for each constant that may vary.
    scope: Statement,
    values: Vec<Type>,
    /// The type of each variable, and whether it is an input and an output.
    variables: Vec<(Type, bool, bool)>,
    /// The space, the unit and the uses of each private memory, which settle its type in a shading language.
    memories: Vec<(Space, u32, Uses)>,
    /// What each address is known to be a multiple of.
    alignments: Vec<u32>,
}

/// What one scope has in the places that its shape leaves open.
pub(super) struct Instance {
    pub scope: StatementId,
    /// The values that it uses from outside.
    pub arguments: Vec<Operand>,
    /// The constants that may vary, in source order.
    pub constants: Vec<Constant>,
    pub variables: Vec<VariableId>,
    /// The variables whose values on entry matter.
    pub inputs: Vec<VariableId>,
    /// The variables that it assigns, and that are read later.
    pub outputs: Vec<VariableId>,
    /// Its private memories. Buffers and shared memories are part of the shape.
    pub memories: Vec<MemoryId>,
}

/// Visits each operand, with whether a parameter could stand for a constant there. An emitter makes too much of a
/// constant in an address.
pub(super) fn visit_operands(op: &mut Op, mut visit: impl FnMut(&mut Operand, bool)) {
    let mut fixed = 2 * op.addresses().len();
    op.visit_operands_mut(|operand| {
        visit(operand, fixed == 0);
        fixed = fixed.saturating_sub(1);
    });
}

pub(super) fn describe(
    kernel: &Kernel,
    known: &Alignments,
    uses: &[Uses],
    scope: &Statement,
    assignments: &Assignments,
) -> (Shape, Instance) {
    let (mut values, mut variables) = (Numbering::<ValueId>::default(), Numbering::<VariableId>::default());
    let (mut labels, mut memories) = (Numbering::<Label>::default(), Numbering::<MemoryId>::default());
    let (mut arguments, mut constants, mut alignments) = (Vec::new(), Vec::new(), Vec::new());
    let mut copy = scope.clone();
    walk_mut(std::slice::from_mut(&mut copy), &mut |Statement { id, location, op }| {
        (*id, *location) = (StatementId(0), LocationId(0));
        alignments.extend(op.address().map(|address| known.of(kernel, address, 1).align));
        visit_operands(op, |operand, may_vary| match operand {
            Operand::Value(value) => {
                if !values.numbers.contains_key(value) {
                    arguments.push(Operand::Value(*value));
                }
                value.0 = values.number(*value);
            }
            Operand::Constant(constant) if may_vary => {
                constants.push(std::mem::replace(constant, Constant::new(constant.ty, 0)));
            }
            Operand::Constant(_) => {}
        });
        op.results_mut().iter_mut().for_each(|result| result.0 = values.number(*result));
        let mut renumber = |memory: &mut MemoryId| {
            if let Space::Private { .. } = kernel.memories[memory.index()].space {
                memory.0 = kernel.memories.len() as u32 + memories.number(*memory);
            }
        };
        op.address_mut().into_iter().for_each(|address| renumber(&mut address.memory));
        match op {
            Op::Get(_, variable) | Op::Set(variable, _) => variable.0 = variables.number(*variable),
            Op::Scope { label, .. } | Op::Loop { label, .. } | Op::For { label, .. } | Op::Break(label) => {
                label.0 = labels.number(*label);
            }
            Op::Call { memories, .. } => memories.iter_mut().for_each(renumber),
            _ => {}
        }
    });

    let (variables, memories) = (variables.order, memories.order);
    let is_input = |variable: &VariableId| assignments.inputs.binary_search(variable).is_ok();
    let is_output = |variable: &VariableId| assignments.live_after.binary_search(variable).is_ok();
    let variable = |it: &VariableId| (kernel.variables[it.index()].ty, is_input(it), is_output(it));
    let memory =
        |it: &MemoryId| (kernel.memories[it.index()].space, kernel.memories[it.index()].unit, uses[it.index()]);
    let shape = Shape {
        scope: copy,
        values: values.order.iter().map(|value| kernel.values[value.index()]).collect(),
        variables: variables.iter().map(variable).collect(),
        memories: memories.iter().map(memory).collect(),
        alignments,
    };
    let (inputs, outputs) =
        (variables.iter().copied().filter(is_input).collect(), variables.iter().copied().filter(is_output).collect());
    (shape, Instance { scope: scope.id, arguments, constants, variables, inputs, outputs, memories })
}

#[derive(Default)]
struct Numbering<T> {
    numbers: FxHashMap<T, u32>,
    order: Vec<T>,
}

impl<T: Copy + Eq + Hash> Numbering<T> {
    fn number(&mut self, id: T) -> u32 {
        *self.numbers.entry(id).or_insert_with(|| {
            self.order.push(id);
            self.order.len() as u32 - 1
        })
    }
}
