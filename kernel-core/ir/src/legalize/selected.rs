//! Rewrites a few statements of a kernel, and moves the rest in bulk. The macro runs the passes unoptimised, where
//! [`Kernel::rewrite`] would spend most of a pass on the statements that it keeps.

use crate::{Block, Builder, Kernel, Op, Statement};

/// `select` sees every operation in source order. `pass` then writes what takes the place of each one that it gave
/// `Some` for, after those nested in it.
pub(super) fn rewrite_selected<T>(
    kernel: &mut Kernel,
    mut select: impl FnMut(&Op) -> Option<T>,
    mut pass: impl FnMut(&mut Builder, T, Statement),
) {
    kernel.rebuild(|b, mut body| {
        rewrite_block(b, &mut body, &mut select, &mut pass);
        b.kernel.body = body;
    });
}

fn rewrite_block<T>(
    b: &mut Builder,
    block: &mut Block,
    select: &mut impl FnMut(&Op) -> Option<T>,
    pass: &mut impl FnMut(&mut Builder, T, Statement),
) {
    let (mut selected, mut position, mut rest) = (Vec::new(), 0, &mut block[..]);
    while let [statement, later @ ..] = rest {
        if let Some(choice) = select(&statement.op) {
            selected.push((position, choice));
        }
        statement.op.visit_blocks_mut(|inner| rewrite_block(b, inner, select, pass));
        (position, rest) = (position + 1, later);
    }
    if selected.is_empty() {
        return;
    }
    // Each selected statement with those that follow it, from the last to the first.
    let mut pieces = Vec::new();
    while let Some((position, choice)) = selected.pop() {
        let following = block.split_off(position + 1);
        pieces.push((choice, block.remove(position), following));
    }
    std::mem::swap(&mut b.kernel.body, block);
    while let Some((choice, statement, mut following)) = pieces.pop() {
        b.location = statement.location;
        pass(b, choice, statement);
        b.kernel.body.append(&mut following);
    }
    std::mem::swap(&mut b.kernel.body, block);
}
