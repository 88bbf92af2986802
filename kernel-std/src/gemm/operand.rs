//! A factor of a product, as lines (the rows of A, or the columns of B) that run along the inner dimension, the depth.
//!
//! Seen so, the two factors are alike, and each is stored in one of two orders.

use crate::matrix::Checked;
use crate::strided::{Access, SourceHost};
use kernel_core::Result;
use kernel_core::prelude::*;

pub(super) use definitions::{BLOCK, Order, Panel, Steps, read_block};

pub(super) struct Factor<'a, T: Pod> {
    pub source: SourceHost<'a, T>,
    /// Whether each line is a stored row.
    pub by_lines: bool,
}

impl<'a, T: Pod> Factor<'a, T> {
    /// The factor whose lines are the rows of a matrix.
    pub fn new(matrix: Checked<View<'a, T>>) -> Self {
        Self { by_lines: !matrix.is_transposed(), source: matrix.source() }
    }

    pub fn lines(&self) -> usize {
        if self.by_lines { self.source.shape.rows } else { self.source.shape.columns }
    }

    pub fn depth(&self) -> usize {
        if self.by_lines { self.source.shape.columns } else { self.source.shape.rows }
    }

    /// How to read it in runs of `run` elements, with no branch.
    pub fn order(&self, run: usize) -> Order {
        let access = if self.source.access(run) == Access::Wide { Access::Wide } else { Access::Scalar };
        Order { by_lines: self.by_lines, access }
    }

    pub fn cast<U: Pod>(self) -> Result<Factor<'a, U>> {
        Ok(Factor { source: self.source.cast()?, by_lines: self.by_lines })
    }
}

#[device]
mod definitions {
    use crate::float::Widen;
    use crate::index::index32;
    use crate::strided::{Access, Source};
    use kernel_core::prelude::*;

    /// The side of what `read_block` reads.
    pub const BLOCK: usize = 4;

    /// How a factor is stored.
    #[derive(Clone, Copy)]
    pub struct Order {
        /// Whether each line is a stored row.
        pub by_lines: bool,
        pub access: Access,
    }

    impl Order {
        /// The stored row and column of a line and a depth, and the other way round.
        pub fn arrange(self, line: usize, k: usize) -> (usize, usize) {
            if self.by_lines { (line, k) } else { (k, line) }
        }
    }

    /// A block by line and depth, from a corner at multiples of its side. What is outside the factor repeats the inside.
    pub fn read_block<T: Widen>(from: &Source<'_, T>, order: Order, corner: [usize; 3]) -> [[f32; BLOCK]; BLOCK] {
        let (row, column) = order.arrange(corner[1], corner[2]);
        let mut block = [[0.0; BLOCK]; BLOCK];
        for i in 0..BLOCK {
            let run = from.read::<BLOCK>(order.access, [corner[0], row + i, column], BLOCK);
            for j in 0..BLOCK {
                let (line, k) = order.arrange(i, j);
                block[line][k] = run[j].widen();
            }
        }
        block
    }

    /// The order in which a workgroup takes the panels of its part of the depth.
    ///
    /// If the last is short, it is taken first. So the loop over the others has no edge to mind.
    #[derive(Clone, Copy)]
    pub struct Steps {
        pub count: usize,
        /// Where the panel that is taken first starts.
        pub first: usize,
        /// Where the others start.
        pub second: usize,
        /// Where they end.
        pub whole_end: usize,
    }

    impl Steps {
        pub fn new(start: usize, end: usize, depth: usize) -> Steps {
            let (count, whole_end) = (index32(end - start).div_ceil(depth), index32(end - (end - start) % depth));
            let (first, second) = if whole_end < end { (whole_end, start) } else { (start, index32(start + depth)) };
            Steps { count, first, second, whole_end }
        }
    }

    /// The part of a factor that a workgroup stages in one step, and how its invocations share the reading of it.
    #[derive(Clone, Copy)]
    pub struct Panel {
        pub order: Order,
        /// Its stored rows.
        pub rows: usize,
        /// Its stored columns.
        pub columns: usize,
        /// The elements that one invocation reads at once.
        pub run: usize,
        /// The rows that the workgroup reads at once.
        pub sweep: usize,
        /// This invocation's place among those that read.
        pub reader: usize,
    }

    impl Panel {
        /// There must be enough invocations to read a stored row at once.
        pub fn new(order: Order, lines: usize, depth: usize, wide: usize, invocations: usize) -> Panel {
            let ((rows, columns), run) = (order.arrange(lines, depth), order.access.run(wide));
            Panel { order, rows, columns, run, sweep: invocations * run / columns, reader: local_index() }
        }

        /// How many runs each invocation reads.
        pub fn turns(self) -> usize {
            self.rows.div_ceil(self.sweep)
        }

        /// Whether this invocation has a run in each turn. Some have none in a small panel.
        pub fn takes_part(self) -> bool {
            self.reader / (self.columns / self.run) < self.rows
        }

        /// The row and the column in the panel of this invocation's run.
        pub fn position(self, turn: usize) -> (usize, usize) {
            let across = self.columns / self.run;
            (self.reader / across % self.rows + turn * self.sweep, self.reader % across * self.run)
        }

        /// This invocation's runs of the panel whose corner is `[batch, line, depth]`.
        pub fn fetch<T: Widen, const RUN: usize, const TURNS: usize>(
            self,
            from: &Source<'_, T>,
            corner: [usize; 3],
        ) -> [[T; RUN]; TURNS] {
            let (top, left) = self.order.arrange(corner[1], corner[2]);
            let mut runs = [[T::narrow(0.0); RUN]; TURNS];
            for turn in 0..self.turns() {
                let (row, column) = self.position(turn);
                runs[turn] = from.read::<RUN>(self.order.access, [corner[0], top + row, left + column], self.run);
            }
            runs
        }

        /// The runs of a panel that starts at the depth `start`, with zeros for those from `end` on.
        pub fn cut<T: Widen, const RUN: usize, const TURNS: usize>(
            self,
            mut runs: [[T; RUN]; TURNS],
            start: usize,
            end: usize,
        ) -> [[T; RUN]; TURNS] {
            for turn in 0..self.turns() {
                let (row, column) = self.position(turn);
                let (_, k) = self.order.arrange(row, column);
                if index32(start + k) >= end {
                    runs[turn] = [T::narrow(0.0); RUN];
                }
            }
            runs
        }
    }
}
