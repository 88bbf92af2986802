//! Which kinds of statement a block holds.

use crate::{Op, Operand, Statement};

/// Each field says whether the block, or one nested in it, has such a statement.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Contents {
    pub checks: bool,
    pub prints: bool,
    /// Stores and atomic operations whose address has a guard.
    pub guards: bool,
    /// `For` and `Loop`.
    pub loops: bool,
    /// `Loop` alone.
    pub open_loops: bool,
    /// Barriers and broadcasts.
    pub barriers: bool,
    pub broadcasts: bool,
    /// Loads and stores of cooperative matrices.
    pub matrices: bool,
    /// Asynchronous copies and products, and their waits.
    pub tiles: bool,
}

impl Contents {
    pub fn of(block: &[Statement]) -> Self {
        let mut contents = Self::default();
        contents.add(block);
        contents
    }

    fn add(&mut self, block: &[Statement]) {
        for Statement { op, .. } in block {
            match op {
                Op::Check { .. } => self.checks = true,
                Op::Print { .. } => self.prints = true,
                Op::Store { address, .. } | Op::Atomic { address, .. } => {
                    self.guards |= address.guard != Operand::from(true);
                }
                Op::For { .. } => self.loops = true,
                Op::Loop { .. } => (self.loops, self.open_loops) = (true, true),
                Op::Barrier => self.barriers = true,
                Op::Broadcast { .. } => (self.barriers, self.broadcasts) = (true, true),
                Op::MatrixLoad { .. } | Op::MatrixStore { .. } => self.matrices = true,
                Op::Tile { .. } => self.tiles = true,
                _ => {}
            }
            op.visit_blocks(|inner| self.add(inner));
        }
    }
}
