//! Removes the statements that only the optimiser, the static checks and the executor look at.

use crate::{Block, CheckKind, Op, Operand};

pub(super) fn remove_hints(block: &mut Block) {
    block.retain_mut(|statement| {
        match &mut statement.op {
            Op::Assume(_) | Op::Overflow { .. } | Op::Check { kind: CheckKind::UncheckedBounds, .. } => return false,
            Op::Check { condition, .. } => return *condition != Operand::from(true),
            Op::If { accept, reject, .. } => [accept, reject].into_iter().for_each(remove_hints),
            Op::Scope { body, .. } | Op::Loop { body, .. } | Op::For { body, .. } => remove_hints(body),
            _ => {}
        }
        true
    });
}
