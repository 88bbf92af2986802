//! Turns early returns and `continue`s into `else` branches, where that needs neither a flag nor a copy.

use super::visit::{always_breaks, visit_actions, visit_actions_mut, visit_blocks_mut};
use crate::{Action, Block, Kernel, Label, Statement};

/// Each break removed nests the code after it one level deeper, which some drivers bear only so far.
const MOST_BREAKS: u32 = 12;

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
        for Statement { action, .. } in block.iter_mut() {
            match action {
                Action::Break(label) => self.breaks[label.index()] += 1,
                Action::Scope { .. } => has_scope = true,
                _ => {}
            }
            visit_blocks_mut(action, |inner| self.block(inner));
        }
        if !has_scope {
            return;
        }
        for statement in std::mem::take(block) {
            match statement.action {
                Action::Scope { label, mut body } if self.is_removable(label, &body) => {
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
            breaks => breaks <= MOST_BREAKS && can_remove_breaks(body, label, false),
        }
    }
}

fn breaks_to(statement: &Statement, label: Label) -> bool {
    let mut found = false;
    visit_actions(std::slice::from_ref(statement), &mut |action| {
        found |= matches!(action, Action::Break(target) if target.0 == label.0);
    });
    found
}

/// `followed` says that more of the scope comes after this block.
fn can_remove_breaks(block: &[Statement], label: Label, followed: bool) -> bool {
    block.iter().enumerate().filter(|(_, statement)| breaks_to(statement, label)).all(|(position, statement)| {
        let followed = followed || position + 1 < block.len();
        match &statement.action {
            Action::Break(_) => true,
            Action::If { accept, reject, .. } => {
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
    match &mut block[position].action {
        Action::If { accept, reject, .. } => {
            for arm in [accept, reject] {
                if !always_breaks(arm) {
                    arm.append(&mut rest);
                }
                remove_breaks(arm, label);
            }
        }
        // Nothing follows it, so leaving it is leaving the scope.
        Action::Scope { label: inner, body }
        | Action::Loop { label: inner, body }
        | Action::For { label: inner, body, .. } => {
            visit_actions_mut(body, &mut |action| {
                if *action == Action::Break(label) {
                    *action = Action::Break(*inner);
                }
            });
        }
        _ => drop(block.pop()),
    }
}
