//! Gives each marked scope the boundary of a function: control leaves only at its end, and it reads the ids itself.

use crate::legalize::Alignments;
use crate::{BinaryOp, Block, Builder, Expression, Kernel, Label, Op, Operand, Scalar, ValueId, VariableId, walk};
use rustc_hash::{FxHashMap, FxHashSet};

/// Also unmarks the scopes that earlier passes have made unfit to be functions.
pub(super) fn seal_calls(kernel: &mut Kernel, alignments: &mut Alignments) {
    let (mut inputs, mut has_textures) = (FxHashMap::default(), false);
    walk(&kernel.body, &mut |statement| match statement.op {
        Op::Let(value, input @ (Expression::Builtin(_) | Expression::Parameter(_))) => _ = inputs.insert(value, input),
        Op::Texture { .. } => has_textures = true,
        _ => {}
    });
    // A texture is known by the parameter that names it. Any other parameter can be an argument.
    inputs.retain(|_, input| has_textures || matches!(input, Expression::Builtin(_)));
    kernel.rewrite(|b, mut statement| {
        let Op::Scope { label, body, callee: callee @ Some(_) } = &mut statement.op else { return b.keep(statement) };
        if !b.kernel.could_be_function(body) {
            *callee = None;
            return b.keep(statement);
        }
        let mut seal = Seal {
            label: *label,
            inputs: &inputs,
            copies: Vec::new(),
            inner_labels: FxHashSet::from_iter([*label]),
            exit: None,
            targets: Vec::new(),
        };
        let sealed = seal.block(b, std::mem::take(body));
        *body = b.block(|b| {
            for &(original, copy) in &seal.copies {
                b.push(Op::Let(copy, inputs[&original]));
                alignments.add_copy(copy, original);
            }
            seal.exit.into_iter().for_each(|exit| b.set(exit, 0u32));
            b.keep_all(sealed);
        });
        b.keep(statement);
        let Some(exit) = seal.exit.map(|exit| b.get(exit)) else { return };
        for (number, &target) in (1u32..).zip(&seal.targets) {
            let is_taken = b.binary(BinaryOp::Equal, exit, number);
            b.break_if(is_taken, target);
        }
    });
}

struct Seal<'a> {
    label: Label,
    /// The values that a function reads for itself, so that its shape is the same whether or not its caller has.
    inputs: &'a FxHashMap<ValueId, Expression>,
    /// One of those for each input that the scope uses, and the scope's own copy of it.
    copies: Vec<(ValueId, ValueId)>,
    inner_labels: FxHashSet<Label>,
    /// Holds zero, or one more than the position among `targets` of the label that the caller must break to.
    exit: Option<VariableId>,
    targets: Vec<Label>,
}

impl Seal<'_> {
    fn block(&mut self, b: &mut Builder, block: Block) -> Block {
        b.rewrite_block(block, |b, mut statement| {
            match statement.op {
                // It is sealed already.
                Op::Scope { callee: Some(_), .. } => return b.keep(statement),
                Op::Let(value, _) if self.inputs.contains_key(&value) => return,
                Op::Break(target) if !self.inner_labels.contains(&target) => return self.leave(b, target),
                Op::Scope { label, .. } | Op::Loop { label, .. } | Op::For { label, .. } => {
                    self.inner_labels.insert(label);
                }
                _ => {}
            }
            statement.op.visit_operands_mut(|operand| match *operand {
                Operand::Value(value) if self.inputs.contains_key(&value) => *operand = self.copy(b, value).into(),
                _ => {}
            });
            statement.op.visit_blocks_mut(|inner| *inner = self.block(b, std::mem::take(inner)));
            b.keep(statement);
        })
    }

    fn copy(&mut self, b: &mut Builder, value: ValueId) -> ValueId {
        let known = self.copies.iter().find(|(original, _)| self.inputs[original] == self.inputs[&value]);
        known.map(|&(_, copy)| copy).unwrap_or_else(|| {
            let copy = b.kernel.add_value(b.kernel.values[value.index()]);
            self.copies.push((value, copy));
            copy
        })
    }

    fn leave(&mut self, b: &mut Builder, target: Label) {
        let position = self.targets.iter().position(|&known| known == target).unwrap_or_else(|| {
            self.targets.push(target);
            self.targets.len() - 1
        });
        let exit = *self.exit.get_or_insert_with(|| b.kernel.add_variable("exit", Scalar::U32));
        b.set(exit, position as u32 + 1);
        b.push(Op::Break(self.label));
    }
}
