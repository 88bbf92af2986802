//! How a panel lies in shared memory.

use super::{PANEL_ALIGNMENT, RUN_BYTES, TileShape};
use crate::{Address, BinaryOp, Builder, MemoryId, Operand};

#[derive(Clone, Copy, Debug)]
pub(super) struct PanelLayout {
    pub memory: MemoryId,
    /// The shape as stored.
    pub shape: TileShape,
    /// Whether it is stored as the transpose of what the kernel sees, because its source is.
    pub is_transposed: bool,
    /// Whether its runs are permuted. A cooperative matrix takes only a stride, so otherwise each row has a spare run.
    pub is_swizzled: bool,
}

impl PanelLayout {
    pub fn run_elements(self) -> u32 {
        RUN_BYTES / self.shape.element.bytes()
    }

    pub fn runs_in_row(self) -> u32 {
        self.shape.columns / self.run_elements()
    }

    pub fn runs(self) -> u32 {
        self.shape.rows * self.runs_in_row()
    }

    /// The elements from one padded row to the next.
    pub fn pitch(self) -> u32 {
        self.shape.columns + self.run_elements()
    }

    fn stage_elements(self) -> u32 {
        self.shape.rows * if self.is_swizzled { self.shape.columns } else { self.pitch() }
    }

    pub fn bytes(self, stages: u32) -> u32 {
        let bytes = stages * self.stage_elements() * self.shape.element.bytes();
        if self.is_swizzled { bytes.next_multiple_of(PANEL_ALIGNMENT) } else { bytes }
    }

    /// The address of the element `within` a run of a stored row. See [`TileShape::swizzled_byte`].
    pub fn in_run(self, b: &mut Builder, stage: Operand, [row, run, within]: [Operand; 3]) -> Address {
        let run = if self.is_swizzled {
            let across = self.shape.strip_bytes() / RUN_BYTES;
            let (strip, run, turn) = (b.quotient(run, across), b.remainder(run, across), b.quotient(row, 8 / across));
            let turn = b.remainder(turn, across);
            let (row, run) = (b.affine(strip, self.shape.rows, row), b.binary(BinaryOp::Xor, run, turn));
            b.affine(row, across, run)
        } else {
            b.affine(row, self.runs_in_row() + 1, run)
        };
        let element = b.affine(run, self.run_elements(), within);
        let element = b.affine(stage, self.stage_elements(), element);
        b.element(Address::new(self.memory, 0u32), element, self.shape.element.bytes())
    }

    /// The address of the element at a stored row and column.
    pub fn at(self, b: &mut Builder, stage: Operand, row: Operand, column: Operand) -> Address {
        if self.is_swizzled {
            let (run, within) = (b.quotient(column, self.run_elements()), b.remainder(column, self.run_elements()));
            return self.in_run(b, stage, [row, run, within]);
        }
        self.in_run(b, stage, [row, 0u32.into(), column])
    }
}
