//! The product of halves on tensor cores.
//!
//! A workgroup makes one tile of C, and each subgroup a block of that as cooperative matrices, called fragments here.
//! Panels are staged in the order that they are stored in, since a fragment can be loaded either way round.

use super::operand::{Factor, Order, Panel};
use super::output::{Epilogue, Output, Prepared};
use crate::strided::{Access, Scratch, Shape, Source};
use crate::transpose::copy_halves;
use kernel_core::Result;
use kernel_core::prelude::*;
use staging::{MOST_FRAGMENTS, MOST_SUBGROUPS, MOST_TURNS, RUN, STAGED, Stage};

pub(super) use staging::Tiling;

impl Tiling {
    /// For fragments of any side, until [`on`](Self::on) settles it.
    pub(crate) const fn new(tile: [usize; 3], own: [usize; 2]) -> Self {
        let [rows, columns, depth] = tile;
        Self { rows, columns, depth, own_rows: own[0], own_columns: own[1], side: 0, lanes: 0 }
    }

    /// This tiling with the device's fragments and subgroups, if it can run there.
    pub(crate) fn on(self, device: &Device) -> Option<Self> {
        let info = device.info();
        let offers = |side: &u32| {
            let is_square = |m, n, k| [m, n, k] == [*side; 3];
            info.matrix_shapes.iter().any(|at| is_square(at.m, at.n, at.k) && at.half_factors && !at.half_sums)
        };
        let side = [16, 8].into_iter().find(offers)? as usize;
        let tiling = Self { side, lanes: info.subgroup_sizes?.1, ..self };
        let reads_in_time = |lines: usize| {
            let runs = tiling.invocations() * RUN;
            runs >= lines.max(self.depth) && lines * self.depth <= runs * MOST_TURNS
        };
        let fits = self.own_rows.max(self.own_columns) <= side * MOST_FRAGMENTS;
        (fits && reads_in_time(self.rows) && reads_in_time(self.columns)).then_some(tiling)
    }

    pub(crate) fn invocations(self) -> usize {
        self.subgroups() * self.lanes
    }

    /// For the orders of the factors that take the most.
    pub(crate) fn shared_bytes(self) -> usize {
        let panel = |lines: usize| lines * self.depth + lines.max(self.depth) * RUN;
        let results = self.subgroups() * self.side * self.side;
        (panel(self.rows) + panel(self.columns)) * size_of::<f16>() + results * size_of::<f32>()
    }
}

/// The shape of an aligned copy, if the factor needs one.
fn padded(factor: &Factor<f16>) -> Option<Shape> {
    let Shape { batches, rows, columns, .. } = factor.source.shape;
    (factor.source.access(RUN) != Access::Wide).then(|| Shape::dense(batches, rows, columns.next_multiple_of(RUN)))
}

/// Whether the device can hold the copies that [`multiply`] would make.
pub(super) fn has_room(device: &Device, factors: &[Factor<f16>; 2]) -> bool {
    factors.iter().filter_map(padded).all(|shape| Scratch::<f16>::fits(device, shape))
}

/// A factor that cannot be read in whole runs is copied first, with zeros after each row.
pub(super) fn multiply(
    recorder: &impl Recorder,
    tiling: Tiling,
    [a, b]: [Factor<f16>; 2],
    output: Prepared<f16>,
) -> Result<()> {
    let aligned_copy = |factor: &Factor<f16>| -> Result<Option<Scratch<f16>>> {
        let Some(shape) = padded(factor) else { return Ok(None) };
        let mut copy = Scratch::zeros(recorder, shape)?;
        let mut target = copy.target();
        target.shape.columns = factor.source.shape.columns;
        copy_halves(recorder, factor.source.reborrow(), target)?;
        Ok(Some(copy))
    };
    let copies = [aligned_copy(&a)?, aligned_copy(&b)?];
    let grid = output.grid([b.lines().div_ceil(tiling.columns), a.lines().div_ceil(tiling.rows)]);
    let orders = [a.by_lines, b.by_lines].map(|by_lines| Order { by_lines, access: Access::Wide });
    let (depths, ragged) = ([a.depth(), output.part_depth(a.depth())], !a.depth().is_multiple_of(tiling.depth));
    let a = copies[0].as_ref().map_or(a.source, Scratch::source);
    let b = copies[1].as_ref().map_or(b.source, Scratch::source);
    let (invocations, (epilogue, output)) = (tiling.invocations(), output.for_runs(RUN));
    let launch = if tiling.side == 16 {
        multiply_fragments::<16>(invocations, tiling, orders, ragged, epilogue, depths, a, b, output)
    } else {
        multiply_fragments::<8>(invocations, tiling, orders, ragged, epilogue, depths, a, b, output)
    };
    recorder.dispatch(grid, launch)
}

/// `depths` is that of the factors, and that of a part. If `ragged`, the first ends inside a panel.
#[kernel(workgroup_size = invocations, instances(<16>, <8>))]
fn multiply_fragments<const SIDE: usize>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] orders: [Order; 2],
    #[specialize] ragged: bool,
    #[specialize] epilogue: Epilogue,
    depths: [usize; 2],
    a: Source<'_, f16>,
    b: Source<'_, f16>,
    mut output: Output<'_, f16>,
) {
    let [batch, start, end] = output.own_part(depths[0], depths[1]);
    let (top, left) = (workgroup_id().y * tiling.rows, workgroup_id().x * tiling.columns);
    // Where the device makes subgroups smaller than they may be, the spare ones repeat the work of others.
    let own = subgroup::id() % tiling.subgroups();
    let (y, x) = tiling.corner_of(own);
    let (tall, wide) = (tiling.own_rows / SIDE, tiling.own_columns / SIDE);
    let rows_panel = Panel::new(orders[0], tiling.rows, tiling.depth, RUN, invocations);
    let columns_panel = Panel::new(orders[1], tiling.columns, tiling.depth, RUN, invocations);
    let mut rows = Stage { cells: shared::<[f16; STAGED]>(), panel: rows_panel, ragged };
    let mut columns = Stage { cells: shared::<[f16; STAGED]>(), panel: columns_panel, ragged };
    rows.store(rows.fetch(&a, [batch, top, start]), start, end);
    columns.store(columns.fetch(&b, [batch, left, start]), start, end);

    let mut sums = [[cooperative::Accumulator::<f32, SIDE, SIDE>::zero(); MOST_FRAGMENTS]; MOST_FRAGMENTS];
    for step in 0..(end - start).div_ceil(tiling.depth) {
        let next = start + (step + 1) * tiling.depth;
        let (from_a, from_b) = (rows.fetch(&a, [batch, top, next]), columns.fetch(&b, [batch, left, next]));
        barrier();
        for k in (0..tiling.depth).step_by(SIDE) {
            let mut lefts = [cooperative::A::<f16, SIDE, SIDE>::zero(); MOST_FRAGMENTS];
            for i in 0..tall {
                lefts[i] = rows.left(y + i * SIDE, k);
            }
            for j in 0..wide {
                let right = columns.right::<SIDE>(x + j * SIDE, k);
                for i in 0..tall {
                    sums[i][j] = cooperative::mul_add(lefts[i], right, sums[i][j]);
                }
            }
        }
        barrier();
        rows.store(from_a, next, end);
        columns.store(from_b, next, end);
    }

    // The elements of a fragment can be reached only through memory.
    let results = shared::<[f32; MOST_SUBGROUPS * 16 * 16]>();
    let runs = tiling.subgroups() * SIDE * SIDE / RUN;
    for i in 0..tall {
        for j in 0..wide {
            sums[i][j].store(&mut results[own * SIDE * SIDE..], SIDE);
            barrier();
            for turn in 0..runs.div_ceil(invocations) {
                let run = turn * invocations + local_index();
                let (first, (y, x)) = (run * RUN % (SIDE * SIDE), tiling.corner_of(run * RUN / (SIDE * SIDE)));
                let at = [workgroup_id().z, top + y + i * SIDE + first / SIDE, left + x + j * SIDE + first % SIDE];
                let values = results.as_chunks::<RUN>().0[run % runs];
                if run < runs {
                    output.write(epilogue, at, values);
                }
            }
            barrier();
        }
    }
}

#[device]
mod staging {
    use super::super::operand::Panel;
    use crate::strided::Source;
    use kernel_core::prelude::*;

    pub const RUN: usize = 8;
    /// Along one side of a subgroup's block.
    pub const MOST_FRAGMENTS: usize = 4;
    pub const MOST_SUBGROUPS: usize = 4;
    /// The most runs of a panel that an invocation reads.
    pub const MOST_TURNS: usize = 8;
    /// Room for the largest panel. A pipeline takes only as much as its tiling reaches.
    pub const STAGED: usize = 128 * (32 + RUN);

    /// The shape of a workgroup's tile, and of a subgroup's block. All are powers of two.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Tiling {
        pub rows: usize,
        pub columns: usize,
        pub depth: usize,
        pub own_rows: usize,
        pub own_columns: usize,
        /// That of a fragment.
        pub side: usize,
        /// The most that a subgroup may have.
        pub lanes: usize,
    }

    impl Tiling {
        pub fn subgroups(self) -> usize {
            self.rows / self.own_rows * (self.columns / self.own_columns)
        }

        /// Where in the tile a subgroup's block starts.
        pub fn corner_of(self, subgroup: usize) -> (usize, usize) {
            let across = self.columns / self.own_columns;
            (subgroup / across * self.own_rows, subgroup % across * self.own_columns)
        }
    }

    /// A panel of one factor in shared memory.
    pub struct Stage<'a> {
        pub cells: &'a mut [f16; STAGED],
        pub panel: Panel,
        pub ragged: bool,
    }

    impl Stage<'_> {
        /// A spare run after each row spreads the rows of a fragment over the banks.
        fn pitch(&self) -> usize {
            self.panel.columns + RUN
        }

        fn index(&self, (row, column): (usize, usize)) -> usize {
            row * self.pitch() + column
        }

        /// This invocation's runs of the panel at `[batch, line, depth]`.
        pub fn fetch(&self, from: &Source<'_, f16>, corner: [usize; 3]) -> [[f16; RUN]; MOST_TURNS] {
            self.panel.fetch::<f16, RUN, MOST_TURNS>(from, corner)
        }

        /// Stages what `fetch` read from the depth `start` on, with zeros from `end` on.
        pub fn store(&mut self, runs: [[f16; RUN]; MOST_TURNS], start: usize, end: usize) {
            for turn in 0..self.panel.turns() {
                let (row, column) = self.panel.position(turn);
                let (first, (_, k)) = (self.index((row, column)), self.panel.order.arrange(row, column));
                let run = if self.ragged && start + k >= end { [f16::ZERO; RUN] } else { runs[turn] };
                if self.panel.takes_part() {
                    self.cells.as_chunks_mut::<RUN>().0[first / RUN] = run;
                }
            }
        }

        /// A fragment of A.
        pub fn left<const SIDE: usize>(&self, line: usize, k: usize) -> cooperative::A<f16, SIDE, SIDE> {
            let from = &self.cells[self.index(self.panel.order.arrange(line, k))..];
            if self.panel.order.by_lines {
                cooperative::A::load(from, self.pitch())
            } else {
                cooperative::A::load_column_major(from, self.pitch())
            }
        }

        /// A fragment of B.
        pub fn right<const SIDE: usize>(&self, line: usize, k: usize) -> cooperative::B<f16, SIDE, SIDE> {
            let from = &self.cells[self.index(self.panel.order.arrange(line, k))..];
            if self.panel.order.by_lines {
                cooperative::B::load_column_major(from, self.pitch())
            } else {
                cooperative::B::load(from, self.pitch())
            }
        }
    }
}
