//! A factor of a product, as lines (the rows of A, or the columns of B) that run along the inner dimension, K.
//!
//! Seen so, the two factors are alike, and each is stored in one of two orders.

use crate::matrix::Checked;
use crate::strided::{Access, StridedInputHost};
use kernel_core::prelude::*;
use kernel_core::tile::MatrixHost;

pub(super) use definitions::{BLOCK, Order, Panel, Steps, read_block};

pub struct Factor<'a, T: Pod> {
    pub source: StridedInputHost<'a, T>,
    /// Whether each line is a stored row.
    pub by_lines: bool,
}

impl<'a, T: Pod> Factor<'a, T> {
    /// The factor whose lines are the rows of a matrix.
    pub(super) fn new(matrix: Checked<View<'a, T>>) -> Self {
        Self { by_lines: !matrix.is_transposed(), source: matrix.source() }
    }

    pub fn lines(&self) -> usize {
        if self.by_lines { self.source.shape.rows } else { self.source.shape.columns }
    }

    pub fn k_len(&self) -> usize {
        if self.by_lines { self.source.shape.columns } else { self.source.shape.rows }
    }

    /// How to read the factor in vectors of `vector_width` elements, with no branch.
    pub fn order(&self, vector_width: usize) -> Order {
        let access = if self.source.access(vector_width) == Access::Wide { Access::Wide } else { Access::Scalar };
        Order { by_lines: self.by_lines, access }
    }

    /// The factor for a kernel on tiles, with a row for each line, as a batch of `batches`.
    pub fn by_rows(&self, batches: usize) -> MatrixHost<'a, T> {
        let stored = self.source.for_tiles(batches);
        if self.by_lines { stored } else { stored.transposed() }
    }
}

#[device]
mod definitions {
    use crate::float::Widen;
    use crate::index::index32;
    use crate::strided::{Access, StridedInput};
    use kernel_core::prelude::*;

    /// The side of the square block that `read_block` reads.
    pub const BLOCK: usize = 4;

    /// How a factor is stored.
    #[derive(Clone, Copy)]
    pub struct Order {
        /// Whether each line is a stored row.
        pub by_lines: bool,
        pub access: Access,
    }

    impl Order {
        /// Turns a line and a `k` into a stored row and column, or the other way round.
        pub fn arrange(self, line: usize, k: usize) -> (usize, usize) {
            if self.by_lines { (line, k) } else { (k, line) }
        }
    }

    /// Reads a block by line and `k`, from a corner at multiples of `BLOCK`. Positions outside the factor are clamped.
    pub fn read_block<T: Widen>(from: &StridedInput<'_, T>, order: Order, corner: [usize; 3]) -> [[f32; BLOCK]; BLOCK] {
        let (row, column) = order.arrange(corner[1], corner[2]);
        let mut block = [[0.0; BLOCK]; BLOCK];
        for i in 0..BLOCK {
            let vector = from.read::<BLOCK>(order.access, [corner[0], row + i, column], BLOCK);
            for j in 0..BLOCK {
                let (line, k) = order.arrange(i, j);
                block[line][k] = vector[j].widen();
            }
        }
        block
    }

    /// The order in which a workgroup takes the panels of its split of K.
    ///
    /// If the last panel is short, it is taken first. So the loop over the others has no edge to mind.
    #[derive(Clone, Copy)]
    pub struct Steps {
        pub count: usize,
        /// Where the panel that is taken first starts.
        pub first: usize,
        /// Where the remaining panels start.
        pub second: usize,
        /// Where the whole panels end.
        pub whole_end: usize,
    }

    impl Steps {
        pub fn new(start: usize, end: usize, k_len: usize) -> Steps {
            let (count, whole_end) = (index32(end - start).div_ceil(k_len), index32(end - (end - start) % k_len));
            let (first, second) = if whole_end < end { (whole_end, start) } else { (start, index32(start + k_len)) };
            Steps { count, first, second, whole_end }
        }
    }

    /// The part of a factor that a workgroup stages in one step, and how its invocations share the reading of it.
    #[derive(Clone, Copy)]
    pub struct Panel {
        pub order: Order,
        /// The panel's rows, as stored.
        pub rows: usize,
        /// The panel's columns, as stored.
        pub columns: usize,
        /// The elements that one invocation reads at once.
        pub vector_width: usize,
        /// The rows that the workgroup reads at once.
        pub sweep: usize,
        /// This invocation's place among those that read.
        pub reader: usize,
    }

    impl Panel {
        /// A panel of `lines` by `k_len`. There must be enough invocations to read a stored row at once.
        pub fn new(order: Order, lines: usize, k_len: usize, wide: usize, invocations: usize) -> Panel {
            let ((rows, columns), vector_width) = (order.arrange(lines, k_len), order.access.vector_width(wide));
            Panel {
                order,
                rows,
                columns,
                vector_width,
                sweep: invocations * vector_width / columns,
                reader: local_index(),
            }
        }

        /// How many vectors each invocation reads.
        pub fn fetches(self) -> usize {
            self.rows.div_ceil(self.sweep)
        }

        /// Whether this invocation has a vector in each fetch. Some have none in a small panel.
        pub fn takes_part(self) -> bool {
            self.reader / (self.columns / self.vector_width) < self.rows
        }

        /// The row and the column in the panel of this invocation's vector in one fetch.
        pub fn position(self, iteration: usize) -> (usize, usize) {
            let across = self.columns / self.vector_width;
            (self.reader / across % self.rows + iteration * self.sweep, self.reader % across * self.vector_width)
        }

        /// This invocation's vectors of the panel whose corner is `[batch, line, k]`.
        pub fn fetch<T: Widen, const VECTOR_WIDTH: usize, const VECTORS: usize>(
            self,
            from: &StridedInput<'_, T>,
            corner: [usize; 3],
        ) -> [[T; VECTOR_WIDTH]; VECTORS] {
            let (top, left) = self.order.arrange(corner[1], corner[2]);
            let mut vectors = [[T::narrow(0.0); VECTOR_WIDTH]; VECTORS];
            for iteration in 0..self.fetches() {
                let (row, column) = self.position(iteration);
                vectors[iteration] = from.read::<VECTOR_WIDTH>(
                    self.order.access,
                    [corner[0], top + row, left + column],
                    self.vector_width,
                );
            }
            vectors
        }

        /// The vectors of a panel that starts at `k = start`, with zeros for those from `end` on.
        pub fn cut<T: Widen, const VECTOR_WIDTH: usize, const VECTORS: usize>(
            self,
            mut vectors: [[T; VECTOR_WIDTH]; VECTORS],
            start: usize,
            end: usize,
        ) -> [[T; VECTOR_WIDTH]; VECTORS] {
            for iteration in 0..self.fetches() {
                let (row, column) = self.position(iteration);
                let (_, k) = self.order.arrange(row, column);
                if index32(start + k) >= end {
                    vectors[iteration] = [T::narrow(0.0); VECTOR_WIDTH];
                }
            }
            vectors
        }
    }
}
