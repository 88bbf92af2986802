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
use crate::strided::{Access, Scratch, Shape, StridedInput};
use crate::transpose::copy_halves;
use kernel_core::Result;
use kernel_core::prelude::*;
use staging::{Block, MAX_FETCHES, MAX_FRAGMENTS, MAX_SUBGROUPS, STAGED, Stage, VECTOR_WIDTH};

pub(super) use staging::Tiling;

impl Tiling {
    /// A tiling whose fragments [`on`](Self::on) has yet to choose. If the kernel has no room for it, it does not
    /// compile.
    pub(crate) const fn new(tile: [usize; 3], own: [usize; 2]) -> Self {
        let [rows, columns, k_len] = tile;
        assert!(rows / own[0] * (columns / own[1]) <= MAX_SUBGROUPS);
        assert!(rows * (k_len + VECTOR_WIDTH) <= STAGED && columns * (k_len + VECTOR_WIDTH) <= STAGED);
        Self { rows, columns, k_len, own_rows: own[0], own_columns: own[1], side: 0, lanes: 0 }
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
            let vectors = tiling.invocations() * VECTOR_WIDTH;
            vectors >= lines.max(self.k_len) && lines * self.k_len <= vectors * MAX_FETCHES
        };
        let fits = self.own_rows.max(self.own_columns) <= side * MAX_FRAGMENTS;
        (fits && reads_in_time(self.rows) && reads_in_time(self.columns)).then_some(tiling)
    }

    pub(crate) fn invocations(self) -> usize {
        self.subgroups() * self.lanes
    }

    /// The shared memory that the tiling takes, with the factors stored in the orders that need the most.
    pub(crate) fn shared_bytes(self) -> usize {
        let panel = |lines: usize| lines * self.k_len + lines.max(self.k_len) * VECTOR_WIDTH;
        let results = self.subgroups() * self.side * self.side;
        (panel(self.rows) + panel(self.columns)) * size_of::<f16>() + results * size_of::<f32>()
    }
}

/// The shape of an aligned copy, if the factor needs one.
fn padded(factor: &Factor<f16>) -> Option<Shape> {
    let Shape { batches, rows, columns, .. } = factor.source.shape;
    (factor.source.access(VECTOR_WIDTH) != Access::Wide)
        .then(|| Shape::dense(batches, rows, columns.next_multiple_of(VECTOR_WIDTH)))
}

/// Whether the device can hold the copies that [`multiply`] would make.
pub(super) fn has_room(device: &Device, factors: &[Factor<f16>; 2]) -> bool {
    factors.iter().filter_map(padded).all(|shape| Scratch::<f16>::fits(device, shape))
}

/// A factor that cannot be read in whole vectors is copied first, with zeros after each row.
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
    let k_lens = [a.k_len(), output.split_len(a.k_len())];
    let a = copies[0].as_ref().map_or(a.source, Scratch::source);
    let b = copies[1].as_ref().map_or(b.source, Scratch::source);
    let (invocations, (epilogue, output)) = (tiling.invocations(), output.for_vectors(VECTOR_WIDTH));
    let launch = if tiling.side == 16 {
        multiply_fragments::<16>(invocations, tiling, orders, epilogue, k_lens, a, b, output)
    } else {
        multiply_fragments::<8>(invocations, tiling, orders, epilogue, k_lens, a, b, output)
    };
    recorder.dispatch(grid, launch)
}

/// `k_lens` holds the factors' K, and how much of it one split covers.
#[kernel(workgroup_size = invocations, instances(<16>, <8>))]
fn multiply_fragments<const SIDE: usize>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] orders: [Order; 2],
    #[specialize] epilogue: Epilogue,
    k_lens: [usize; 2],
    a: StridedInput<'_, f16>,
    b: StridedInput<'_, f16>,
    mut output: Output<'_, f16>,
) {
    let [batch, start, end] = output.own_split(k_lens[0], k_lens[1]);
    let (top, left) = (workgroup_id().y * tiling.rows, workgroup_id().x * tiling.columns);
    let (y, x) = tiling.corner_of(tiling.own_block());
    let rows_panel = Panel::new(orders[0], tiling.rows, tiling.k_len, VECTOR_WIDTH, invocations);
    let columns_panel = Panel::new(orders[1], tiling.columns, tiling.k_len, VECTOR_WIDTH, invocations);
    let mut rows = Stage::new(shared::<[f16; STAGED]>(), rows_panel);
    let mut columns = Stage::new(shared::<[f16; STAGED]>(), columns_panel);
    let steps = Steps::new(start, end, tiling.k_len);
    let (mut from_a, mut from_b) =
        (rows.fetch(&a, [batch, top, steps.first]), columns.fetch(&b, [batch, left, steps.first]));
    rows.store(rows.panel.cut(from_a, steps.first, end));
    columns.store(columns.panel.cut(from_b, steps.first, end));
    (from_a, from_b) = (rows.fetch(&a, [batch, top, steps.second]), columns.fetch(&b, [batch, left, steps.second]));

    let mut block = Block::<SIDE>::zero(tiling);
    for step in 0..steps.count {
        barrier();
        for k in (0..tiling.k_len).step_by(SIDE) {
            let (lefts, rights) = (rows.lefts::<SIDE>(y, block.tall, k), columns.rights::<SIDE>(x, block.wide, k));
            block.add_products();
            (block.lefts, block.rights) = (lefts, rights);
        }
        barrier();
        rows.store(from_a);
        columns.store(from_b);
        // The loop would end here anyway. But with a branch at this point, NVIDIA's driver starts the loads below ahead
        // of the products, where it would otherwise move them in among those.
        let staged = index32(steps.second + step * tiling.k_len);
        if staged >= steps.whole_end {
            break;
        }
        let next = staged + tiling.k_len;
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
    let (vectors, invocations) = (tiling.subgroups() * SIDE * SIDE / VECTOR_WIDTH, workgroup_size().x);
    let mut taken = [[[[0.0; VECTOR_WIDTH]; MAX_FRAGMENTS]; MAX_FRAGMENTS]; MAX_FETCHES];
    for i in 0..block.tall {
        for j in 0..block.wide {
            block.sums[i][j].store(&mut handed[tiling.own_block() * SIDE * SIDE..], SIDE);
            barrier();
            for iteration in 0..vectors.div_ceil(invocations) {
                taken[iteration][i][j] =
                    handed.as_chunks::<VECTOR_WIDTH>().0[(iteration * invocations + local_index()) % vectors];
            }
            barrier();
        }
    }

    for iteration in 0..vectors.div_ceil(invocations) {
        let (vector, mut sums) = (iteration * invocations + local_index(), taken[iteration]);
        let (first, (y, x)) =
            (vector * VECTOR_WIDTH % (SIDE * SIDE), tiling.corner_of(vector * VECTOR_WIDTH / (SIDE * SIDE)));
        let (row, column) = (index32(corner[0] + y + first / SIDE), corner[1] + x + first % SIDE);
        // As in the tiled product, the rows move up through a loop whose length is known only at run time.
        let inside = if vector < vectors { output.c.shape.rows.saturating_sub(row).div_ceil(SIDE) } else { 0 };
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
    use crate::strided::StridedInput;
    use kernel_core::cooperative::{A, Accumulator, B};
    use kernel_core::prelude::*;

    pub const VECTOR_WIDTH: usize = 8;
    /// The most fragments along one side of a subgroup's block.
    pub const MAX_FRAGMENTS: usize = 4;
    pub const MAX_SUBGROUPS: usize = 8;
    /// The most vectors of a panel that an invocation reads.
    pub const MAX_FETCHES: usize = 8;
    /// Room for the largest panel. A pipeline takes only as much as its tiling reaches.
    pub const STAGED: usize = 256 * (32 + VECTOR_WIDTH);

    /// The shape of a workgroup's tile, and of a subgroup's block. All are powers of two.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Tiling {
        pub rows: usize,
        pub columns: usize,
        pub k_len: usize,
        pub own_rows: usize,
        pub own_columns: usize,
        /// The side of a fragment.
        pub side: usize,
        /// The most lanes that a subgroup may have.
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
        /// How many fragments the block has down, and how many across.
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
            if panel.columns == 4 * VECTOR_WIDTH && panel.sweep >= 8 {
                let (row, vector) = (panel.reader / 4, panel.reader % 4);
                panel.reader = (row / 8 * 8 + row % 2 * 4 + row % 8 / 2) * 4 + vector;
            }
            Stage { cells, panel }
        }

        /// A spare vector after each row spreads the rows of a fragment over the banks.
        fn pitch(&self) -> usize {
            self.panel.columns + VECTOR_WIDTH
        }

        fn index(&self, (row, column): (usize, usize)) -> usize {
            row * self.pitch() + column
        }

        /// This invocation's vectors of the panel at `[batch, line, k]`.
        pub fn fetch(&self, from: &StridedInput<'_, f16>, corner: [usize; 3]) -> [[f16; VECTOR_WIDTH]; MAX_FETCHES] {
            self.panel.fetch::<f16, VECTOR_WIDTH, MAX_FETCHES>(from, corner)
        }

        /// Stages what `fetch` read.
        pub fn store(&mut self, vectors: [[f16; VECTOR_WIDTH]; MAX_FETCHES]) {
            for iteration in 0..self.panel.fetches() {
                let first = self.index(self.panel.position(iteration));
                if self.panel.takes_part() {
                    self.cells.as_chunks_mut::<VECTOR_WIDTH>().0[first / VECTOR_WIDTH] = vectors[iteration];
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
