//! The product of halves on tensor cores.
//!
//! A workgroup makes one tile of C, and each subgroup a block of that as cooperative matrices, called fragments here.
//! Panels are staged in the order that they are stored in, since a fragment can be loaded either way round.
//!
//! Shared memory has room for one panel of each factor, so registers are the other stages: while some fragments are
//! multiplied, the next are being loaded, and the next panels are on their way from the buffers.

use super::operand::{Factor, Order, Panel, Steps};
use super::output::{Destination, Epilogue, Output, Prepared};
use crate::index::index32;
use crate::strided::{Access, Scratch, Shape, Source};
use crate::transpose::copy_halves;
use kernel_core::Result;
use kernel_core::prelude::*;
use staging::{Block, MAX_FRAGMENTS, MAX_SUBGROUPS, MAX_TURNS, RUN, STAGED, Stage};

pub(super) use staging::Tiling;

impl Tiling {
    /// For fragments of any side, until [`on`](Self::on) settles it. One with no room in the kernel does not compile.
    pub(crate) const fn new(tile: [usize; 3], own: [usize; 2]) -> Self {
        let [rows, columns, depth] = tile;
        assert!(rows / own[0] * (columns / own[1]) <= MAX_SUBGROUPS);
        assert!(rows * (depth + RUN) <= STAGED && columns * (depth + RUN) <= STAGED);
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
            runs >= lines.max(self.depth) && lines * self.depth <= runs * MAX_TURNS
        };
        let fits = self.own_rows.max(self.own_columns) <= side * MAX_FRAGMENTS;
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
    let depths = [a.depth(), output.part_depth(a.depth())];
    let a = copies[0].as_ref().map_or(a.source, Scratch::source);
    let b = copies[1].as_ref().map_or(b.source, Scratch::source);
    let (invocations, (epilogue, output)) = (tiling.invocations(), output.for_runs(RUN));
    let launch = if tiling.side == 16 {
        multiply_fragments::<16>(invocations, tiling, orders, epilogue, depths, a, b, output)
    } else {
        multiply_fragments::<8>(invocations, tiling, orders, epilogue, depths, a, b, output)
    };
    recorder.dispatch(grid, launch)
}

/// `depths` is that of the factors, and that of a part.
#[kernel(workgroup_size = invocations, instances(<16>, <8>))]
fn multiply_fragments<const SIDE: usize>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] orders: [Order; 2],
    #[specialize] epilogue: Epilogue,
    depths: [usize; 2],
    a: Source<'_, f16>,
    b: Source<'_, f16>,
    mut output: Output<'_, f16>,
) {
    let [batch, start, end] = output.own_part(depths[0], depths[1]);
    let (top, left) = (workgroup_id().y * tiling.rows, workgroup_id().x * tiling.columns);
    let (y, x) = tiling.corner_of(tiling.own_block());
    let rows_panel = Panel::new(orders[0], tiling.rows, tiling.depth, RUN, invocations);
    let columns_panel = Panel::new(orders[1], tiling.columns, tiling.depth, RUN, invocations);
    let mut rows = Stage::new(shared::<[f16; STAGED]>(), rows_panel);
    let mut columns = Stage::new(shared::<[f16; STAGED]>(), columns_panel);
    let steps = Steps::new(start, end, tiling.depth);
    let (mut from_a, mut from_b) =
        (rows.fetch(&a, [batch, top, steps.first]), columns.fetch(&b, [batch, left, steps.first]));
    rows.store(rows.panel.cut(from_a, steps.first, end));
    columns.store(columns.panel.cut(from_b, steps.first, end));
    (from_a, from_b) = (rows.fetch(&a, [batch, top, steps.second]), columns.fetch(&b, [batch, left, steps.second]));

    let mut block = Block::<SIDE>::zero(tiling);
    for step in 0..steps.count {
        barrier();
        for k in (0..tiling.depth).step_by(SIDE) {
            let (lefts, rights) = (rows.lefts::<SIDE>(y, block.tall, k), columns.rights::<SIDE>(x, block.wide, k));
            block.add_products();
            (block.lefts, block.rights) = (lefts, rights);
        }
        barrier();
        rows.store(from_a);
        columns.store(from_b);
        // The loop would end here anyway. But with a branch at this point, NVIDIA's driver starts the loads below ahead
        // of the products, where it would otherwise move them in among those.
        let staged = index32(steps.second + step * tiling.depth);
        if staged >= steps.whole_end {
            break;
        }
        let next = staged + tiling.depth;
        (from_a, from_b) = (rows.fetch(&a, [batch, top, next]), columns.fetch(&b, [batch, left, next]));
    }
    block.add_products();
    write_tile(tiling, epilogue, block, [top, left], &mut output);
}

/// Writes the blocks of all subgroups to the tile at `corner`.
#[device]
fn write_tile<const SIDE: usize>(
    tiling: Tiling,
    epilogue: Epilogue,
    block: Block<SIDE>,
    corner: [usize; 2],
    output: &mut Output<'_, f16>,
) {
    // The elements of a fragment can be reached only through memory. All are handed out before any is written, since a
    // barrier between two writes to a buffer waits for the whole device.
    let handed = shared::<[f32; MAX_SUBGROUPS * 16 * 16]>();
    let (runs, invocations) = (tiling.subgroups() * SIDE * SIDE / RUN, workgroup_size().x);
    let mut taken = [[[[0.0; RUN]; MAX_FRAGMENTS]; MAX_FRAGMENTS]; MAX_TURNS];
    for i in 0..block.tall {
        for j in 0..block.wide {
            block.sums[i][j].store(&mut handed[tiling.own_block() * SIDE * SIDE..], SIDE);
            barrier();
            for turn in 0..runs.div_ceil(invocations) {
                taken[turn][i][j] = handed.as_chunks::<RUN>().0[(turn * invocations + local_index()) % runs];
            }
            barrier();
        }
    }

    for turn in 0..runs.div_ceil(invocations) {
        let (run, mut sums) = (turn * invocations + local_index(), taken[turn]);
        let (first, (y, x)) = (run * RUN % (SIDE * SIDE), tiling.corner_of(run * RUN / (SIDE * SIDE)));
        let (row, column) = (index32(corner[0] + y + first / SIDE), corner[1] + x + first % SIDE);
        // As in the tiled product, the rows move up through a loop whose length is known only at run time.
        let inside = if run < runs { output.c.shape.rows.saturating_sub(row).div_ceil(SIDE) } else { 0 };
        for i in 0..inside.min(block.tall) {
            let at = |j: usize| [workgroup_id().z, row + i * SIDE, column + j * SIDE];
            if epilogue.destination == Destination::MoreSums {
                for j in 0..block.wide {
                    output.add_stored(at(j), &mut sums[0][j]);
                }
            }
            for j in 0..block.wide {
                output.write(epilogue, at(j), sums[0][j]);
            }
            for row in 1..block.tall {
                sums[row - 1] = sums[row];
            }
        }
    }
}

#[device]
mod staging {
    use super::super::operand::Panel;
    use crate::strided::Source;
    use kernel_core::cooperative::{A, Accumulator, B};
    use kernel_core::prelude::*;

    pub const RUN: usize = 8;
    /// Along one side of a subgroup's block.
    pub const MAX_FRAGMENTS: usize = 4;
    pub const MAX_SUBGROUPS: usize = 8;
    /// The most runs of a panel that an invocation reads.
    pub const MAX_TURNS: usize = 8;
    /// Room for the largest panel. A pipeline takes only as much as its tiling reaches.
    pub const STAGED: usize = 256 * (32 + RUN);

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

        /// Where the device makes subgroups smaller than they may be, the spare ones repeat the work of others.
        pub fn own_block(self) -> usize {
            subgroup::id() % self.subgroups()
        }

        /// Where in the tile a subgroup's block starts.
        pub fn corner_of(self, subgroup: usize) -> (usize, usize) {
            let across = self.columns / self.own_columns;
            (subgroup / across * self.own_rows, subgroup % across * self.own_columns)
        }
    }

    /// A subgroup's block of C, and the fragments whose products are to be added to it next.
    #[derive(Clone, Copy)]
    pub struct Block<const SIDE: usize> {
        /// Its fragments down and across.
        pub tall: usize,
        pub wide: usize,
        pub sums: [[Accumulator<f32, SIDE, SIDE>; MAX_FRAGMENTS]; MAX_FRAGMENTS],
        pub lefts: [A<f16, SIDE, SIDE>; MAX_FRAGMENTS],
        pub rights: [B<f16, SIDE, SIDE>; MAX_FRAGMENTS],
    }

    impl<const SIDE: usize> Block<SIDE> {
        pub fn zero(tiling: Tiling) -> Self {
            Block {
                tall: tiling.own_rows / SIDE,
                wide: tiling.own_columns / SIDE,
                sums: [[Accumulator::zero(); MAX_FRAGMENTS]; MAX_FRAGMENTS],
                lefts: [A::zero(); MAX_FRAGMENTS],
                rights: [B::zero(); MAX_FRAGMENTS],
            }
        }

        pub fn add_products(&mut self) {
            for i in 0..self.tall {
                for j in 0..self.wide {
                    self.sums[i][j] = cooperative::mul_add(self.lefts[i], self.rights[j], self.sums[i][j]);
                }
            }
        }
    }

    /// A panel of one factor in shared memory.
    pub struct Stage<'a> {
        pub cells: &'a mut [f16; STAGED],
        pub panel: Panel,
    }

    impl<'a> Stage<'a> {
        pub fn new(cells: &'a mut [f16; STAGED], mut panel: Panel) -> Self {
            // Eight neighbours store at once. Where they fill two rows, those must be four apart to share no bank.
            if panel.columns == 4 * RUN && panel.sweep >= 8 {
                let (row, run) = (panel.reader / 4, panel.reader % 4);
                panel.reader = (row / 8 * 8 + row % 2 * 4 + row % 8 / 2) * 4 + run;
            }
            Stage { cells, panel }
        }

        /// A spare run after each row spreads the rows of a fragment over the banks.
        fn pitch(&self) -> usize {
            self.panel.columns + RUN
        }

        fn index(&self, (row, column): (usize, usize)) -> usize {
            row * self.pitch() + column
        }

        /// This invocation's runs of the panel at `[batch, line, depth]`.
        pub fn fetch(&self, from: &Source<'_, f16>, corner: [usize; 3]) -> [[f16; RUN]; MAX_TURNS] {
            self.panel.fetch::<f16, RUN, MAX_TURNS>(from, corner)
        }

        /// Stages what `fetch` read.
        pub fn store(&mut self, runs: [[f16; RUN]; MAX_TURNS]) {
            for turn in 0..self.panel.turns() {
                let first = self.index(self.panel.position(turn));
                if self.panel.takes_part() {
                    self.cells.as_chunks_mut::<RUN>().0[first / RUN] = runs[turn];
                }
            }
        }

        /// `count` fragments of A, from a line on.
        pub fn lefts<const SIDE: usize>(
            &self,
            line: usize,
            count: usize,
            k: usize,
        ) -> [A<f16, SIDE, SIDE>; MAX_FRAGMENTS] {
            let (mut lefts, order, pitch) = ([A::zero(); MAX_FRAGMENTS], self.panel.order, self.pitch());
            for i in 0..count {
                let from = &self.cells[self.index(order.arrange(line + i * SIDE, k))..];
                lefts[i] = if order.by_lines { A::load(from, pitch) } else { A::load_column_major(from, pitch) };
            }
            lefts
        }

        /// `count` fragments of B, from a line on.
        pub fn rights<const SIDE: usize>(
            &self,
            line: usize,
            count: usize,
            k: usize,
        ) -> [B<f16, SIDE, SIDE>; MAX_FRAGMENTS] {
            let (mut rights, order, pitch) = ([B::zero(); MAX_FRAGMENTS], self.panel.order, self.pitch());
            for j in 0..count {
                let from = &self.cells[self.index(order.arrange(line + j * SIDE, k))..];
                rights[j] = if order.by_lines { B::load_column_major(from, pitch) } else { B::load(from, pitch) };
            }
            rights
        }
    }
}
