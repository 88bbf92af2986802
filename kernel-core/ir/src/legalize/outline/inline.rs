//! Inlining: undoes outlining, so that the executor can test it without knowing of functions.

use crate::{Block, Builder, Function, Kernel, Label, MemoryId, Op, Operand, ValueId, VariableId};
use rustc_hash::FxHashMap;

impl Kernel {
    /// Replaces each call by a copy of its function, with new variables.
    pub fn inline_functions(&mut self) {
        let functions = std::mem::take(&mut self.functions);
        if !functions.is_empty() {
            self.rewrite(|b, statement| match statement.op {
                Op::Call { function, arguments, memories, results } => {
                    let returned = inline(b, &functions, &functions[function.index()], arguments, memories);
                    results.into_iter().zip(returned).for_each(|(result, value)| b.replace(result, value));
                }
                _ => b.keep(statement),
            });
        }
    }
}

fn inline(
    b: &mut Builder,
    functions: &[Function],
    function: &Function,
    arguments: Vec<Operand>,
    memories: Vec<MemoryId>,
) -> Vec<Operand> {
    let fresh = |&old: &VariableId| (old, b.kernel.add_variable("", b.kernel.variables[old.index()].ty));
    let mut copy = Inlining {
        functions,
        values: function.parameters.iter().copied().zip(arguments).collect(),
        memories: function.memories.iter().copied().zip(memories).collect(),
        variables: function.variables.iter().map(fresh).collect(),
        labels: FxHashMap::default(),
    };
    copy.block(b, function.body.clone());
    function.results.iter().map(|&result| copy.operand(result)).collect()
}

/// What the function's ids stand for in one copy of it.
struct Inlining<'a> {
    functions: &'a [Function],
    values: FxHashMap<ValueId, Operand>,
    memories: FxHashMap<MemoryId, MemoryId>,
    variables: FxHashMap<VariableId, VariableId>,
    labels: FxHashMap<Label, Label>,
}

impl Inlining<'_> {
    fn block(&mut self, b: &mut Builder, block: Block) {
        for statement in block {
            let mut op = statement.op;
            op.visit_operands_mut(|operand| *operand = self.operand(*operand));
            if let Op::Call { function, arguments, memories, results } = op {
                let memories = memories.iter().map(|memory| self.memories[memory]).collect();
                let returned = inline(b, self.functions, &self.functions[function.index()], arguments, memories);
                self.values.extend(results.into_iter().zip(returned));
                continue;
            }
            for result in op.results_mut() {
                let new = b.kernel.add_value(b.kernel.values[result.index()]);
                self.values.insert(std::mem::replace(result, new), new.into());
            }
            if let Some(address) = op.address_mut() {
                address.memory = self.memories.get(&address.memory).copied().unwrap_or(address.memory);
            }
            match &mut op {
                Op::Get(_, variable) | Op::Set(variable, _) => *variable = self.variables[variable],
                Op::Scope { label, .. } | Op::Loop { label, .. } | Op::For { label, .. } | Op::Break(label) => {
                    *label = *self.labels.entry(*label).or_insert_with(|| b.kernel.add_label());
                }
                _ => {}
            }
            op.visit_blocks_mut(|inner| *inner = b.block(|b| self.block(b, std::mem::take(inner))));
            b.location = statement.location;
            b.push(op);
        }
    }

    fn operand(&self, operand: Operand) -> Operand {
        if let Operand::Value(value) = operand { self.values[&value] } else { operand }
    }
}
