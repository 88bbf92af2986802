//! Removes the statements that only the optimiser, the static checks and the executor look at.

use crate::{Block, CheckKind, Op, Operand};

pub(super) fn remove_hints(block: &mut Block) {
    block.retain_mut(|statement| match &mut statement.op {
        Op::Assume(_) | Op::Overflow { .. } | Op::Check { kind: CheckKind::UncheckedBounds, .. } => false,
        Op::Check { condition, .. } => *condition != Operand::from(true),
        op => {
            op.visit_blocks_mut(remove_hints);
            true
        }
    });
}
