//! Code sinking: moves cheap values down past the loops that do not use them.
//!
//! Numbering values makes the code after a loop share `base + 1`, `base + 2` and so on with the code before it. Held
//! through the loop, each would take a register from it.

use crate::{Block, Expression, Kernel, Op, Operand, Statement, walk};

pub(super) fn sink_past_loops(kernel: &mut Kernel) {
    sink(&mut kernel.body, &mut vec![0; kernel.values.len()]);
}

/// `first_use` is room for the position in this block of the first statement that needs each value.
fn sink(block: &mut Block, first_use: &mut [usize]) {
    block.iter_mut().for_each(|statement| statement.op.visit_blocks_mut(|inner| sink(inner, first_use)));
    let is_loop = |statement: &Statement| matches!(statement.op, Op::Loop { .. } | Op::For { .. });
    if !block.iter().any(is_loop) {
        return;
    }
    for statement in block.iter() {
        if let Op::Let(result, _) = statement.op {
            first_use[result.index()] = block.len();
        }
    }
    let (mut placed, mut next_loop) = (Vec::with_capacity(block.len()), usize::MAX);
    for (position, statement) in std::mem::take(block).into_iter().enumerate().rev() {
        let place = match statement.op {
            // With one operand that is a value, moving it never makes more values live.
            Op::Let(result, Expression::Binary(_, _, Operand::Constant(_)))
                if first_use[result.index()] > next_loop =>
            {
                first_use[result.index()]
            }
            _ => position,
        };
        walk(std::slice::from_ref(&statement), &mut |Statement { op, .. }| {
            op.visit_operands(|operand| {
                if let Operand::Value(value) = operand {
                    first_use[value.index()] = first_use[value.index()].min(place);
                }
            });
        });
        if is_loop(&statement) {
            next_loop = position;
        }
        placed.push(((place, position), statement));
    }
    placed.sort_unstable_by_key(|(order, _)| *order);
    block.extend(placed.into_iter().map(|(_, statement)| statement));
}
