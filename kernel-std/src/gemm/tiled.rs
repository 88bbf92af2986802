//! The product on ordinary arithmetic units.
//!
//! A workgroup makes one tile of C, and each invocation a block of that in registers. Panels of A and B pass through
//! two stages of shared memory: while one is multiplied, the next is on its way.

use super::operand::{Factor, Order, Panel, Steps};
use super::output::{Epilogue, Output, Prepared};
use crate::float::{Float, Widen};
use crate::index::index32;
use crate::strided::{Access, StridedInput};
use kernel_core::prelude::*;
use kernel_core::{Instance, Result};
use staging::{MAX_FETCHES, MAX_OWN, STAGED, Stages, VECTOR_WIDTH, add_outer_product, load_factors};

pub use staging::Tiling;

impl Tiling {
    /// A tiling that the kernel has no room for does not compile.
    pub(crate) const fn new(tile: [usize; 3], own: [usize; 2]) -> Self {
        let invocations = tile[0] / own[0] * (tile[1] / own[1]);
        let lines = if tile[0] > tile[1] { tile[0] } else { tile[1] };
        assert!(own[0] <= MAX_OWN && own[1] <= MAX_OWN && 2 * tile[2] * (lines + VECTOR_WIDTH) <= STAGED);
        assert!(lines <= invocations && lines * tile[2] <= MAX_FETCHES * invocations);
        Self { rows: tile[0], columns: tile[1], k_len: tile[2], own_rows: own[0], own_columns: own[1] }
    }

    pub(crate) fn shared_bytes(self) -> usize {
        2 * self.k_len * (self.rows + self.columns + 2 * VECTOR_WIDTH) * size_of::<f32>()
    }
}

pub(super) fn multiply<T: Float>(
    recorder: &impl Recorder,
    tiling: Tiling,
    [a, b]: [Factor<T>; 2],
    output: Prepared<T>,
) -> Result<()>
where
    multiply_tiles<T>: Instance<T>,
{
    let grid = output.grid([b.lines().div_ceil(tiling.columns), a.lines().div_ceil(tiling.rows)]);
    let (orders, k_lens) = ([a.order(VECTOR_WIDTH), b.order(VECTOR_WIDTH)], [a.k_len(), output.split_len(a.k_len())]);
    let (invocations, (epilogue, output)) = (tiling.invocations(), output.for_vectors(VECTOR_WIDTH));
    let launch = multiply_tiles::<T>(invocations, tiling, orders, epilogue, k_lens, a.source, b.source, output);
    recorder.dispatch(grid, launch)
}

/// `k_lens` holds the factors' K, and how much of it one split covers.
#[kernel(workgroup_size = invocations, instances(<f32>, <f16>))]
pub(super) fn multiply_tiles<T: Widen>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] orders: [Order; 2],
    #[specialize] epilogue: Epilogue,
    k_lens: [usize; 2],
    a: StridedInput<'_, T>,
    b: StridedInput<'_, T>,
    mut output: Output<'_, T>,
) {
    let [batch, start, end] = output.own_split(k_lens[0], k_lens[1]);
    let (top, left) = (workgroup_id().y * tiling.rows, workgroup_id().x * tiling.columns);
    let (y, x) = tiling.own_position();
    let mut rows = Stages {
        cells: shared::<[f32; STAGED]>(),
        panel: Panel::new(orders[0], tiling.rows, tiling.k_len, VECTOR_WIDTH, invocations),
        own: tiling.own_rows,
        position: y,
    };
    let mut columns = Stages {
        cells: shared::<[f32; STAGED]>(),
        panel: Panel::new(orders[1], tiling.columns, tiling.k_len, VECTOR_WIDTH, invocations),
        own: tiling.own_columns,
        position: x,
    };
    let steps = Steps::new(start, end, tiling.k_len);
    rows.store(0, rows.panel.cut(rows.fetch(&a, [batch, top, steps.first]), steps.first, end));
    columns.store(0, columns.panel.cut(columns.fetch(&b, [batch, left, steps.first]), steps.first, end));
    barrier();

    let mut sums = [[0.0; MAX_OWN]; MAX_OWN];
    let mut factors = load_factors(&rows, &columns, 0, 0);
    for step in 0..steps.count {
        let (stage, next_stage) = (step % 2, (step + 1) % 2);
        let next_start = steps.second + step * tiling.k_len;
        let (from_a, from_b) = (rows.fetch(&a, [batch, top, next_start]), columns.fetch(&b, [batch, left, next_start]));
        for k in 1..tiling.k_len {
            let next = load_factors(&rows, &columns, stage, k);
            add_outer_product(&mut sums, tiling, factors);
            factors = next;
        }
        rows.store(next_stage, from_a);
        columns.store(next_stage, from_b);
        barrier();
        // The panel's last product comes after the barrier, where it hides the wait for the next panel's first factors.
        let next = load_factors(&rows, &columns, next_stage, 0);
        add_outer_product(&mut sums, tiling, factors);
        factors = next;
    }

    // Many writes take a driver long to compile, so for those the loop has a length that is known only at run time.
    // The rows move up through it, since an index would put them in memory.
    let has_many_writes = tiling.own_columns > VECTOR_WIDTH || epilogue.access == Access::Scalar;
    let inside = (0..tiling.own_rows).filter(|&i| index32(top + rows.line(i)) < output.c.shape.rows).count();
    for i in 0..if has_many_writes { inside } else { tiling.own_rows } {
        for j in 0..tiling.own_columns / VECTOR_WIDTH {
            let at = [workgroup_id().z, top + rows.line(i), left + columns.line(j * VECTOR_WIDTH)];
            output.write(epilogue, at, sums[0].as_chunks::<VECTOR_WIDTH>().0[j]);
        }
        for row in 1..tiling.own_rows {
            sums[row - 1] = sums[row];
        }
    }
}

#[device]
mod staging {
    use super::super::operand::Panel;
    use crate::float::Widen;
    use crate::strided::StridedInput;
    use kernel_core::prelude::*;

    pub const VECTOR_WIDTH: usize = 4;
    /// The longest side of an invocation's block.
    pub const MAX_OWN: usize = 16;
    /// The most vectors of a panel that an invocation reads.
    pub const MAX_FETCHES: usize = 16;
    /// Room for two of the largest panel. A pipeline takes only as much as its tiling reaches.
    pub const STAGED: usize = 2 * 16 * (128 + VECTOR_WIDTH);

    /// The shape of a workgroup's tile, and of an invocation's block. All are powers of two.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Tiling {
        pub rows: usize,
        pub columns: usize,
        pub k_len: usize,
        pub own_rows: usize,
        pub own_columns: usize,
    }

    impl Tiling {
        pub fn invocations(self) -> usize {
            self.rows / self.own_rows * (self.columns / self.own_columns)
        }

        /// Where this invocation is among the others. Each 32 form a patch of 4×8, in which pairs of neighbours read
        /// the same cells, so that a wide read of shared memory takes the fewest cycles.
        pub fn own_position(self) -> (usize, usize) {
            let (patch, lane) = (local_index() / 32, local_index() % 32);
            let across = self.columns / self.own_columns / 8;
            (patch / across * 4 + lane / 16 * 2 + lane % 2, patch % across * 8 + lane / 2 % 8)
        }
    }

    /// Two panels of one factor in shared memory, each with the lines of one `k` side by side.
    pub struct Stages<'a> {
        pub cells: &'a mut [f32; STAGED],
        pub panel: Panel,
        /// How many lines this invocation multiplies.
        pub own: usize,
        /// This invocation's place among those that multiply other lines.
        pub position: usize,
    }

    impl Stages<'_> {
        /// The panel's line that is this invocation's `i`th. Its lines come in vectors, between those of other
        /// invocations.
        pub fn line(&self, i: usize) -> usize {
            let (lines, _) = self.panel.order.arrange(self.panel.rows, self.panel.columns);
            (i / VECTOR_WIDTH * (lines / self.own) + self.position) * VECTOR_WIDTH + i % VECTOR_WIDTH
        }

        /// A spare vector after each `k` spreads the stores of a line over the banks.
        fn index(&self, stage: usize, line: usize, k: usize) -> usize {
            let (lines, k_len) = self.panel.order.arrange(self.panel.rows, self.panel.columns);
            (stage * k_len + k) * (lines + VECTOR_WIDTH) + line
        }

        /// This invocation's vectors of the panel at `[batch, line, k]`.
        pub fn fetch<T: Widen>(
            &self,
            from: &StridedInput<'_, T>,
            corner: [usize; 3],
        ) -> [[T; VECTOR_WIDTH]; MAX_FETCHES] {
            self.panel.fetch::<T, VECTOR_WIDTH, MAX_FETCHES>(from, corner)
        }

        /// Stages what `fetch` read.
        pub fn store<T: Widen>(&mut self, stage: usize, vectors: [[T; VECTOR_WIDTH]; MAX_FETCHES]) {
            let panel = self.panel;
            if !panel.takes_part() {
                return;
            }
            for iteration in 0..panel.fetches() {
                let (row, column) = panel.position(iteration);
                let (line, k) = panel.order.arrange(row, column);
                let first = self.index(stage, line, k);
                if panel.vector_width == VECTOR_WIDTH && !panel.order.by_lines {
                    self.cells.as_chunks_mut::<VECTOR_WIDTH>().0[first / VECTOR_WIDTH] =
                        vectors[iteration].map(|value| value.widen());
                } else {
                    for i in 0..panel.vector_width {
                        self.cells[first + self.index(0, 0, i)] = vectors[iteration][i].widen();
                    }
                }
            }
        }

        /// This invocation's lines at one `k`.
        pub fn load(&self, stage: usize, k: usize) -> [f32; MAX_OWN] {
            let mut values = [0.0; MAX_OWN];
            for vector in 0..self.own / VECTOR_WIDTH {
                let first = self.index(stage, self.line(vector * VECTOR_WIDTH), k);
                // Where a vector is scattered along K, a memory of scalars is faster. Drivers merge these reads.
                if self.panel.order.by_lines && self.panel.vector_width == VECTOR_WIDTH {
                    for i in 0..VECTOR_WIDTH {
                        values[vector * VECTOR_WIDTH + i] = self.cells[first + i];
                    }
                } else {
                    values.as_chunks_mut::<VECTOR_WIDTH>().0[vector] =
                        self.cells.as_chunks::<VECTOR_WIDTH>().0[first / VECTOR_WIDTH];
                }
            }
            values
        }
    }

    /// A column of A and a row of B.
    pub fn load_factors(
        rows: &Stages<'_>,
        columns: &Stages<'_>,
        stage: usize,
        k: usize,
    ) -> ([f32; MAX_OWN], [f32; MAX_OWN]) {
        // On an H100, the product is 7% faster with the row loaded first.
        let row = columns.load(stage, k);
        (rows.load(stage, k), row)
    }

    pub fn add_outer_product(
        sums: &mut [[f32; MAX_OWN]; MAX_OWN],
        tiling: Tiling,
        (column, row): ([f32; MAX_OWN], [f32; MAX_OWN]),
    ) {
        for i in 0..tiling.own_rows {
            for iteration in 0..tiling.own_columns {
                // To and fro, so that each product shares a factor with the one before.
                let j = if i % 2 == 0 { iteration } else { tiling.own_columns - 1 - iteration };
                sums[i][j] = column[i].mul_add(row[j], sums[i][j]);
            }
        }
    }
}
