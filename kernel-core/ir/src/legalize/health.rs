//! Tracks where an invocation may have panicked, so that code before the first check pays nothing for panics.

use super::contents::Contents;
use crate::{Builder, Op, Operand, VariableId};

/// What is known of the `healthy` flag at one point of a walk in source order.
#[derive(Clone, Copy)]
pub(super) struct Health {
    /// The flag: true until the invocation panics. `None` in a kernel that cannot panic.
    flag: Option<VariableId>,
    pub may_have_panicked: bool,
}

impl Health {
    /// What is known at the start of the kernel.
    pub fn new(flag: Option<VariableId>) -> Self {
        Self { flag, may_have_panicked: false }
    }

    /// Whether the invocation has not panicked.
    pub fn read(self, b: &mut Builder) -> Operand {
        match self.flag {
            Some(flag) if self.may_have_panicked => b.get(flag),
            _ => true.into(),
        }
    }

    /// Moves on to the next operation in source order, and gives what is known where it runs.
    pub fn advance(&mut self, op: &Op) -> Self {
        if self.may_have_panicked {
            return *self;
        }
        // An earlier iteration comes before every statement of a loop.
        let at_operation = match op {
            Op::Loop { .. } => true,
            Op::For { body, .. } => {
                matches!(Contents::of(body), Contents { checks: true, .. } | Contents { open_loops: true, .. })
            }
            _ => false,
        };
        self.may_have_panicked = at_operation || matches!(op, Op::Check { .. });
        Self { may_have_panicked: at_operation, ..*self }
    }
}
