//! Control-flow simplification: turns early returns and `continue`s into `else` branches, where that needs neither a
//! flag nor a copy.

use crate::{Block, Kernel, Label, Op, Statement, always_breaks, walk, walk_mut};

/// Each break removed nests the code after it one level deeper, which some drivers bear only so far.
const MAX_BREAKS: u32 = 12;

/// Returns whether any scope went.
pub(super) fn remove_scopes(kernel: &mut Kernel) -> bool {
    let mut pass = Scopes { breaks: vec![0; kernel.labels as usize], changed: false };
    pass.block(&mut kernel.body);
    pass.changed
}

struct Scopes {
    /// How many breaks to each label have been seen.
    breaks: Vec<u32>,
    changed: bool,
}

impl Scopes {
    fn block(&mut self, block: &mut Block) {
        let mut has_scope = false;
        for Statement { op, .. } in block.iter_mut() {
            match op {
                Op::Break(label) => self.breaks[label.index()] += 1,
                Op::Scope { .. } => has_scope = true,
                _ => {}
            }
            op.visit_blocks_mut(|inner| self.block(inner));
        }
        if !has_scope {
            return;
        }
        for statement in std::mem::take(block) {
            match statement.op {
                Op::Scope { label, mut body, callee: None } if self.is_removable(label, &body) => {
                    if self.breaks[label.index()] > 0 {
                        remove_breaks(&mut body, label);
                    }
                    self.changed = true;
                    let ends = always_breaks(&body);
                    block.append(&mut body);
                    if ends {
                        return;
                    }
                }
                _ => block.push(statement),
            }
        }
    }

    fn is_removable(&self, label: Label, body: &[Statement]) -> bool {
        match self.breaks[label.index()] {
            0 => true,
            breaks => breaks <= MAX_BREAKS && can_remove_breaks(body, label, false),
        }
    }
}

fn breaks_to(statement: &Statement, label: Label) -> bool {
    let mut found = false;
    walk(std::slice::from_ref(statement), &mut |Statement { op, .. }| {
        found |= matches!(op, Op::Break(target) if target.0 == label.0);
    });
    found
}

/// `followed` says that more of the scope comes after this block.
fn can_remove_breaks(block: &[Statement], label: Label, followed: bool) -> bool {
    block.iter().enumerate().filter(|(_, statement)| breaks_to(statement, label)).all(|(position, statement)| {
        let followed = followed || position + 1 < block.len();
        match &statement.op {
            Op::Break(_) => true,
            Op::If { accept, reject, .. } => {
                (!followed || always_breaks(accept) || always_breaks(reject))
                    && [accept, reject].iter().all(|arm| can_remove_breaks(arm, label, followed && !always_breaks(arm)))
            }
            _ => !followed,
        }
    })
}

/// The block ends its scope, and [`can_remove_breaks`] has passed it.
fn remove_breaks(block: &mut Block, label: Label) {
    let Some(position) = block.iter().position(|statement| breaks_to(statement, label)) else { return };
    let mut rest = block.split_off(position + 1);
    match &mut block[position].op {
        Op::If { accept, reject, .. } => {
            for arm in [accept, reject] {
                if !always_breaks(arm) {
                    arm.append(&mut rest);
                }
                remove_breaks(arm, label);
            }
        }
        // Nothing follows it, so leaving it is leaving the scope.
        Op::Scope { label: inner, body, .. } | Op::Loop { label: inner, body } | Op::For { label: inner, body, .. } => {
            walk_mut(body, &mut |Statement { op, .. }| {
                if *op == Op::Break(label) {
                    *op = Op::Break(*inner);
                }
            });
        }
        _ => drop(block.pop()),
    }
}
