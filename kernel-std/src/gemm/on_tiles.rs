//! The product on tiles, whatever becomes of its sums.

use super::operand::Factor;
use super::plan::{K_UNIT, compute_units};
use crate::strided::{Scratch, Shape, StridedInputHost, StridedOutputHost};
use crate::transpose::copy_halves;
use kernel_core::prelude::*;
use kernel_core::tile::{Matrix, MatrixHost, MatrixMut, Tile, TileElement, TileTarget};
use kernel_core::{Launch, Result};

pub use definitions::Block;
pub(super) use definitions::{Finish, Schedule, multiply_blocks};

/// A block, and how a launch holds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tiling {
    /// The part of C that a workgroup makes at a time.
    pub block: Block,
    /// The size of a workgroup.
    pub invocations: usize,
    /// How many workgroups are to share a compute unit.
    pub resident: usize,
}

impl Block {
    /// The rows, the columns, and the length of a step along K, for factors whose elements take `bytes`.
    pub fn shape(self, bytes: usize) -> [usize; 3] {
        let (rows, columns, is_deep) = match self {
            Self::Wide => (128, 256, true),
            Self::Square => (128, 128, true),
            Self::Tall => (128, 64, true),
            Self::Small => (64, 64, true),
            Self::ShallowWide => (128, 256, false),
            Self::ShallowSquare => (128, 128, false),
            Self::ShallowSmall => (64, 64, false),
            Self::Least => (32, 32, false),
        };
        [rows, columns, (if is_deep { 128 } else { 64 } / bytes).max(16)]
    }
}

/// Gives `launch` the schedule and the two factors, and dispatches what it makes of them. `k_len` may leave some of K out.
pub(super) fn multiply<T: Pod>(
    recorder: &impl Recorder,
    tiling: Tiling,
    [batches, k_splits, k_len]: [usize; 3],
    [a, b]: [Factor<T>; 2],
    dispatch: impl FnOnce(Dispatch, MatrixHost<T>, MatrixHost<T>) -> Result<()>,
) -> Result<()> {
    let [rows, columns, depth] = tiling.block.shape(size_of::<T>());
    let (down, across) = (a.lines().div_ceil(rows), b.lines().div_ceil(columns));
    let steps = if k_splits > 1 { k_len.div_ceil(k_splits).next_multiple_of(K_UNIT) } else { k_len }.div_ceil(depth);
    let (jobs, units) = (down * across * batches * k_splits, compute_units(recorder.device()));
    // Taking turns, the workgroups still count their steps in 31 bits.
    let takes_turns = tiling.block == Block::Wide && steps > 0 && jobs.div_ceil(units).saturating_mul(steps) < 1 << 30;
    let grid = Grid::workgroups(if takes_turns { jobs.min(units) } else { jobs });
    let schedule = Schedule { down, across, k_splits, steps, jobs };
    let copies = [prepared(recorder, &a)?, prepared(recorder, &b)?];
    let [a, b] = [(&a, &copies[0]), (&b, &copies[1])].map(|(factor, copy)| match copy {
        Some((copy, by_lines)) => Factor { source: copy.source(), by_lines: *by_lines }.by_rows(batches),
        None => factor.by_rows(batches),
    });
    dispatch(Dispatch { tiling, schedule, grid }, a, b.transposed())
}

/// What a launch of [`multiply_blocks`] needs.
pub(super) struct Dispatch {
    pub tiling: Tiling,
    pub schedule: Schedule,
    grid: Grid,
}

impl Dispatch {
    pub fn run(self, recorder: &impl Recorder, launch: Launch<'_>) -> Result<()> {
        recorder.dispatch(self.grid, launch.resident_workgroups(self.tiling.resident))
    }
}

/// A copy of a factor that tensor cores would otherwise read slowly, if there is room, and whether it is stored by lines.
fn prepared<T: Pod>(recorder: &impl Recorder, factor: &Factor<T>) -> Result<Option<(Scratch<T>, bool)>> {
    let (source, run, target) = (&factor.source, 16 / size_of::<T>(), recorder.device().info().tile_target);
    let has_tensor_cores = target >= if size_of::<T>() == 1 { TileTarget::Mma } else { TileTarget::Cooperative };
    // Tensor cores take bytes only along K.
    let turns = size_of::<T>() == 1 && !factor.by_lines;
    let Shape { batches, rows, columns, .. } = source.shape;
    let (rows, columns) = if turns { (columns, rows) } else { (rows, columns) };
    let shape = Shape { columns, ..Shape::dense(batches, rows, columns.next_multiple_of(run)) };
    let is_wanted =
        size_of::<T>() <= 2 && has_tensor_cores && (turns || !source.has_aligned_rows(run)) && !shape.is_empty();
    if !is_wanted || !Scratch::<T>::fits(recorder.device(), shape) {
        return Ok(None);
    }
    let mut copy = Scratch::<T>::new(recorder, shape)?;
    if size_of::<T>() == 2 {
        copy_halves(recorder, source.reborrow().cast()?, copy.target().cast()?)?;
    } else {
        copy_by_tiles(recorder, source.reborrow(), turns, copy.target())?;
    }
    Ok(Some((copy, factor.by_lines || turns)))
}

/// Copies matrices of elements that take 1, 2 or 4 bytes, perhaps as their transposes.
pub(crate) fn copy_by_tiles<T: Pod>(
    recorder: &impl Recorder,
    from: StridedInputHost<T>,
    turns: bool,
    to: StridedOutputHost<T>,
) -> Result<()> {
    fn of<W: Pod + TileElement>(
        recorder: &impl Recorder,
        from: StridedInputHost<W>,
        turns: bool,
        to: StridedOutputHost<W>,
    ) -> Result<()>
    where
        copy_tiles<W>: kernel_core::Instance<W>,
    {
        let Shape { batches, rows, columns, .. } = to.shape;
        let from = if turns { from.for_tiles(batches).transposed() } else { from.for_tiles(batches) };
        let grid = Grid::workgroups([rows.div_ceil(64), columns.div_ceil(32), batches]);
        recorder.dispatch(grid, copy_tiles::<W>(from, to.for_tiles()))
    }
    match size_of::<T>() {
        1 => of::<u8>(recorder, from.cast()?, turns, to.cast()?),
        2 => of::<u16>(recorder, from.cast()?, turns, to.cast()?),
        _ => of::<u32>(recorder, from.cast()?, turns, to.cast()?),
    }
}

#[kernel(workgroup_size = 128, instances(<u8>, <u16>, <u32>))]
fn copy_tiles<T: TileElement>(from: Matrix<'_, T>, mut to: MatrixMut<'_, T>) {
    let (batch, top, left) = (workgroup_id().z, workgroup_id().x * 64, workgroup_id().y * 32);
    Tile::<T, 64, 32>::load(from.batch(batch), top, left).store(&mut to.batch(batch), top, left);
}

#[device]
mod definitions {
    use crate::index::index32;
    use kernel_core::prelude::*;
    use kernel_core::tile::{Factor, Matrix, Tile, TileElement, pipeline};

    /// Workgroups that run together take this many blocks down C before they move across, so that they share their factors
    /// in the cache.
    const BAND: usize = 8;

    /// The shapes of tile that a product is compiled for. A step along K is 128 bytes, or 64 for the shallow ones.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Block {
        /// 128×256. Each workgroup makes many, and copies ahead for the next while it stores one.
        Wide,
        /// 128×128
        Square,
        /// 128×64
        Tall,
        /// 64×64
        Small,
        /// 128×256
        ShallowWide,
        /// 128×128
        ShallowSquare,
        /// 64×64
        ShallowSmall,
        /// 32×32, shallow, which fits every device for every type.
        Least,
    }

    /// The *jobs* of a product: one for each block of each split of K of each matrix.
    #[derive(Clone, Copy)]
    pub struct Schedule {
        /// The blocks down C, and across it.
        pub down: usize,
        pub across: usize,
        pub k_splits: usize,
        /// The steps along K in each split.
        pub steps: usize,
        pub jobs: usize,
    }

    #[derive(Clone, Copy)]
    pub struct Job {
        /// Counts the splits of each matrix.
        layer: usize,
        pub batch: usize,
        /// The block's place, in blocks.
        pub row: usize,
        pub column: usize,
        first_step: usize,
    }

    impl Schedule {
        pub fn job(self, number: usize) -> Job {
            let (blocks, in_band) = (index32(self.down * self.across).max(1), index32(BAND * self.across).max(1));
            let (layer, block, k_splits) = (index32(number) / blocks, index32(number) % blocks, self.k_splits.max(1));
            let (first_row, within) = (index32(block / in_band * BAND), block % in_band);
            let rows = index32(self.down - first_row).clamp(1, BAND);
            let (row, first_step) = (index32(first_row + within % rows), index32(layer % k_splits * self.steps));
            Job { layer, batch: layer / k_splits, row, column: within / rows, first_step }
        }
    }

    /// What becomes of a block's sums.
    pub trait Finish<S: TileElement> {
        /// `corner` is the matrix, counting the splits of K, and the block's first row and column.
        fn finish<const M: usize, const N: usize>(&mut self, sums: Tile<S, M, N>, corner: [usize; 3]);
    }

    /// Does this workgroup's share of `a · b`.
    pub fn multiply_blocks<T: Factor, F: Finish<T::Sum>>(
        block: Block,
        schedule: Schedule,
        a: Matrix<'_, T>,
        b: Matrix<'_, T>,
        end: &mut F,
    ) {
        // The plan gives the larger blocks only to the types that tensor cores take.
        let is_narrow = size_of::<T>() <= 2;
        match block {
            Block::Wide if is_narrow && size_of::<T>() == 1 => in_turns::<T, F, 128, 256, 128>(schedule, a, b, end),
            Block::Wide if is_narrow && size_of::<T>() == 2 => in_turns::<T, F, 128, 256, 64>(schedule, a, b, end),
            Block::Square if is_narrow => deep::<T, F, 128, 128>(schedule, a, b, end),
            Block::Tall if is_narrow => deep::<T, F, 128, 64>(schedule, a, b, end),
            Block::Small if is_narrow => deep::<T, F, 64, 64>(schedule, a, b, end),
            Block::ShallowWide if size_of::<T>() == 2 => shallow::<T, F, 128, 256>(schedule, a, b, end),
            Block::ShallowSquare => shallow::<T, F, 128, 128>(schedule, a, b, end),
            Block::ShallowSmall => shallow::<T, F, 64, 64>(schedule, a, b, end),
            Block::Least => shallow::<T, F, 32, 32>(schedule, a, b, end),
            _ => panic!("this block is not compiled for this type"),
        }
    }

    fn deep<T: Factor, F: Finish<T::Sum>, const M: usize, const N: usize>(
        schedule: Schedule,
        a: Matrix<'_, T>,
        b: Matrix<'_, T>,
        end: &mut F,
    ) {
        if size_of::<T>() == 1 {
            once::<T, F, M, N, 128>(schedule, a, b, end)
        } else {
            once::<T, F, M, N, 64>(schedule, a, b, end)
        }
    }

    fn shallow<T: Factor, F: Finish<T::Sum>, const M: usize, const N: usize>(
        schedule: Schedule,
        a: Matrix<'_, T>,
        b: Matrix<'_, T>,
        end: &mut F,
    ) {
        if size_of::<T>() == 1 {
            once::<T, F, M, N, 64>(schedule, a, b, end)
        } else if size_of::<T>() == 2 {
            once::<T, F, M, N, 32>(schedule, a, b, end)
        } else {
            once::<T, F, M, N, 16>(schedule, a, b, end)
        }
    }

    /// Does one job.
    fn once<T: Factor, F: Finish<T::Sum>, const M: usize, const N: usize, const K: usize>(
        schedule: Schedule,
        a: Matrix<'_, T>,
        b: Matrix<'_, T>,
        end: &mut F,
    ) {
        let job = schedule.job(workgroup_id().x);
        let (a, b, top, left) = (a.batch(job.batch), b.batch(job.batch), index32(job.row * M), index32(job.column * N));
        let mut sums = Tile::<T::Sum, M, N>::zeros();
        let fetch = |step: usize| {
            let k = index32((job.first_step + step) * K);
            (a.window::<M, K>(top, k), b.window::<K, N>(k, left))
        };
        pipeline(schedule.steps, fetch, |_, (a, b)| sums.add_product(a, b));
        end.finish(sums, [job.layer, top, left]);
    }

    /// Does every so many jobs, in one pipeline.
    fn in_turns<T: Factor, F: Finish<T::Sum>, const M: usize, const N: usize, const K: usize>(
        schedule: Schedule,
        a: Matrix<'_, T>,
        b: Matrix<'_, T>,
        end: &mut F,
    ) {
        let (first, stride) = (workgroup_id().x, workgroup_count().x);
        let steps = schedule.steps.max(1);
        // Finding a job takes divisions, so the copies and the products each keep their place.
        let (mut fetching, mut job, mut fetched) = (first, schedule.job(first), 0);
        let fetch = |_| {
            if fetched == steps {
                fetching = index32(fetching + stride);
                (job, fetched) = (schedule.job(fetching), 0);
            }
            // With no steps at all, one step of zeros ends each job.
            let k = if schedule.steps == 0 { 1 << 31 } else { index32((job.first_step + fetched) * K) };
            fetched = index32(fetched + 1);
            let (top, left) = (index32(job.row * M), index32(job.column * N));
            (a.batch(job.batch).window::<M, K>(top, k), b.batch(job.batch).window::<K, N>(k, left))
        };
        let (mut working, mut worked, mut sums) = (first, 0, Tile::<T::Sum, M, N>::zeros());
        pipeline(index32(index32(schedule.jobs - first).div_ceil(stride) * steps), fetch, |_, (a, b)| {
            sums.add_product(a, b);
            worked = index32(worked + 1);
            if worked == steps {
                let job = schedule.job(working);
                end.finish(sums, [job.layer, index32(job.row * M), index32(job.column * N)]);
                (working, worked, sums) = (index32(working + stride), 0, Tile::zeros());
            }
        });
    }
}
