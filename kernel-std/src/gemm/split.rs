//! The product of `f32` matrices on tensor cores.
//!
//! Each line is scaled so that its largest element is near the top of the range of `f16`, and each element is split
//! into a high and a low half. Then `a · b ≈ low(a) · high(b) + high(a) · low(b) + high(a) · high(b)`, which is one
//! product of halves with three times the K.
//!
//! Tensor cores round their sums toward zero, so the error grows in step with K. The small terms therefore come
//! first, and K is cut into segments whose sums are added by ordinary arithmetic.

use super::affine;
use super::on_tiles::{self, Block, Schedule, Tiling};
use super::operand::{BLOCK, Factor, Order, read_block};
use super::output::{self, Destination, Epilogue, Output, Sink};
use super::plan::{self, K_UNIT, Problem};
use crate::index::index32;
use crate::strided::{Access, Scratch, Shape, StridedInput, StridedInputHost, StridedOutput};
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_core::tile::{Matrix, MatrixMut, Tile, pipeline};

#[device]
const TERMS: usize = 3;
/// The blocks that an invocation looks through before it reports to its lines.
#[device]
const MEASURED_BLOCKS: usize = 8;
/// The exponent that the largest element of a line is given.
#[device]
const TOP_EXPONENT: i32 = 14;

/// The most of K that a segment covers. At twice this length, positive elements pass an error of 10⁻⁵.
const SEGMENT: usize = 1024;

/// How much of K a segment covers, and how many segments there are.
fn segments(k_len: usize) -> (usize, usize) {
    let count = k_len.div_ceil(SEGMENT).max(1);
    (k_len.div_ceil(count).next_multiple_of(K_UNIT), count)
}

/// The tiling to use, if the device has tensor cores and room for the halves, and the product is not skinny.
pub(super) fn choose(device: &Device, problem: Problem) -> Option<Tiling> {
    let (segment, count) = segments(problem.k_len);
    let lines = problem.rows.max(problem.columns).next_multiple_of(8);
    let sums = output::shape_of_sums(Shape::dense(problem.batches, problem.rows, problem.columns), 1);
    let has_room = Scratch::<f16>::fits(device, Shape::dense(problem.batches, lines, TERMS * segment * count))
        && Scratch::<f32>::fits(device, sums);
    let suits = plan::has_tensor_cores(device) && has_room && problem.k_len > 0 && !problem.is_skinny();
    suits.then(|| {
        plan::choose_whole(device, Problem { k_len: TERMS * segment, bytes: 2, is_f16: true, aligned: true, ..problem })
    })
}

pub(super) fn multiply(
    recorder: &impl Recorder,
    tiling: Tiling,
    [a, b]: [Factor<f32>; 2],
    mut sink: Sink<f32>,
) -> Result<()> {
    let (shape, (segment, count)) = (sink.c.shape, segments(a.k_len()));
    let (a, b) = (Halves::new(recorder, &a, 0)?, Halves::new(recorder, &b, 1)?);
    let mut sums = Scratch::new(recorder, output::shape_of_sums(shape, 1))?;
    if tiling.block == Block::Wide && count > 1 {
        // Each pass over the sums would hold up tensor cores as fast as these. Half the tile leaves registers for a second set.
        let (tiling, k_len) = (Tiling { block: Block::Square, ..tiling }, count * TERMS * segment);
        let factors = [&a, &b].map(|halves| halves.k_range(0, k_len));
        on_tiles::multiply(recorder, tiling, [shape.batches, 1, k_len], factors, |dispatch, a, b| {
            let launch = multiply_segments(dispatch.schedule, TERMS * segment / 64, a, b, sums.target().for_tiles());
            dispatch.run(recorder, launch)
        })?;
    } else {
        for number in 0..count {
            let factors = [&a, &b].map(|halves| halves.k_range(number * TERMS * segment, TERMS * segment));
            let mut unscaled = Sink { beta: if number == 0 { 0.0 } else { 1.0 }, ..Sink::plain(sums.target()) };
            affine::multiply(recorder, tiling, 1, factors, &mut unscaled)?;
        }
    }
    let spare = recorder.scratch(0)?;
    let (epilogue, output) = sink.prepare(Destination::Result, 1, sums.target(), &spare).for_vectors(BLOCK);
    recorder.dispatch(output::grid_of_vectors(shape), unscale(epilogue, a.peaks.source(), b.peaks.source(), output))
}

/// A factor, scaled and split. It is stored in the same order, with the three terms of each segment in a row.
struct Halves {
    values: Scratch<f16>,
    /// The bits of the largest magnitude of each line, in one row for each matrix.
    peaks: Scratch<u32>,
    by_lines: bool,
}

impl Halves {
    /// `low_term` is the term that takes this factor's low half.
    fn new(recorder: &impl Recorder, factor: &Factor<f32>, low_term: usize) -> Result<Self> {
        let (order, batches) = (factor.order(BLOCK), factor.source.shape.batches);
        let (lines, (segment, count)) = (factor.lines().next_multiple_of(8), segments(factor.k_len()));
        let grid = |k_len: usize| {
            let (rows, columns) = order.arrange(lines / BLOCK, k_len);
            Grid::covering([columns, rows, batches])
        };
        let mut peaks = Scratch::zeros(recorder, Shape::dense(batches, 1, lines))?;
        let launch = find_peaks(order, factor.source.reborrow(), lines, peaks.target().data);
        recorder.dispatch(grid(factor.k_len().div_ceil(BLOCK * MEASURED_BLOCKS)), launch)?;

        let (rows, columns) = order.arrange(lines, TERMS * segment * count);
        let mut values = Scratch::new(recorder, Shape::dense(batches, rows, columns))?;
        let launch = split(order, low_term, segment, factor.source.reborrow(), peaks.source(), values.target());
        recorder.dispatch(grid(segment * count / BLOCK), launch)?;
        Ok(Self { values, peaks, by_lines: factor.by_lines })
    }

    /// The factor over a range of K.
    fn k_range(&self, start: usize, k_len: usize) -> Factor<'_, f16> {
        let StridedInputHost { data, shape } = self.values.source();
        let source = if self.by_lines {
            StridedInputHost { data: data.slice(start..), shape: Shape { columns: k_len, ..shape } }
        } else {
            StridedInputHost { data: data.slice(start * shape.stride..), shape: Shape { rows: k_len, ..shape } }
        };
        Factor { source, by_lines: self.by_lines }
    }
}

/// Makes one [`Block::Square`] of `a · b`, and adds up its segments, of `steps` steps each, in registers.
#[kernel(workgroup_size = 256)]
fn multiply_segments(
    schedule: Schedule,
    steps: usize,
    a: Matrix<'_, f16>,
    b: Matrix<'_, f16>,
    mut c: MatrixMut<'_, f32>,
) {
    let job = schedule.job(workgroup_id().x);
    let (a, b, top, left) = (a.batch(job.batch), b.batch(job.batch), index32(job.row * 128), index32(job.column * 128));
    let (mut total, mut sums, mut taken) = (Tile::<f32, 128, 128>::zeros(), Tile::<f32, 128, 128>::zeros(), 0);
    let fetch = |step: usize| (a.window::<128, 64>(top, step * 64), b.window::<64, 128>(step * 64, left));
    pipeline(schedule.steps, fetch, |_, (a, b)| {
        sums.add_product(a, b);
        taken = index32(taken + 1);
        if taken == steps {
            (total, sums, taken) = (total.zip(sums, |total, sum| total + sum), Tile::zeros(), 0);
        }
    });
    total.store(&mut c.batch(job.batch), top, left);
}

#[kernel(workgroup_size = [32, 4])]
fn find_peaks(#[specialize] order: Order, from: StridedInput<'_, f32>, lines: usize, peaks: &[AtomicU32]) {
    let (batch, (line, first)) = (global_id().z, order.arrange(global_id().y, global_id().x));
    let (_, across) = order.arrange(workgroup_count().y * 4, workgroup_count().x * 32);
    let mut largest = [0; BLOCK];
    for iteration in 0..MEASURED_BLOCKS {
        let block = read_block(&from, order, [batch, line * BLOCK, (iteration * across + first) * BLOCK]);
        for i in 0..BLOCK {
            largest[i] = block[i].iter().fold(largest[i], |most: u32, value| most.max(value.abs().to_bits()));
        }
    }
    for i in 0..BLOCK {
        if index32(line * BLOCK) < lines {
            peaks[index32(batch * lines + line * BLOCK + i)].fetch_max(largest[i], Relaxed);
        }
    }
}

#[kernel(workgroup_size = [32, 4])]
fn split(
    #[specialize] order: Order,
    low_term: usize,
    segment: usize,
    from: StridedInput<'_, f32>,
    peaks: StridedInput<'_, u32>,
    mut to: StridedOutput<'_, f16>,
) {
    let (batch, (line, k)) =
        (global_id().z, order.arrange(index32(global_id().y * BLOCK), index32(global_id().x * BLOCK)));
    let (_, k_len) = order.arrange(from.shape.rows, from.shape.columns);
    let block = read_block(&from, order, [batch, line, k]);
    let peaks = peaks.read::<BLOCK>(Access::Wide, [batch, 0, line], BLOCK);
    let (top, left) = order.arrange(line, k + k / segment.max(1) * (TERMS - 1) * segment);
    for row in 0..BLOCK {
        let (mut high, mut low) = ([f16::ZERO; BLOCK], [f16::ZERO; BLOCK]);
        for column in 0..BLOCK {
            let (i, step) = order.arrange(row, column);
            let value = if index32(k + step) < k_len { scaled(block[i][step], -shift_of(peaks[i])) } else { 0.0 };
            let leading = leading_bits(value);
            (high[column], low[column]) = (fast::to_f16(leading), fast::to_f16(value - leading));
        }
        for term in 0..TERMS {
            let (down, right) = order.arrange(0, term * segment);
            to.write(
                Access::Wide,
                [batch, top + down + row, left + right],
                BLOCK,
                if term == low_term { low } else { high },
            );
        }
    }
}

#[kernel(workgroup_size = 128)]
fn unscale(
    #[specialize] epilogue: Epilogue,
    rows: StridedInput<'_, u32>,
    columns: StridedInput<'_, u32>,
    mut output: Output<'_, f32>,
) {
    let [batch, row, column] = output.own_vector(BLOCK);
    let mut sums = output.sums.as_input().read::<BLOCK>(Access::Wide, [batch, row, column], BLOCK);
    let row_shift = shift_of(rows.get([batch, 0, row]));
    let peaks = columns.read::<BLOCK>(Access::Wide, [batch, 0, column], BLOCK);
    for i in 0..BLOCK {
        sums[i] = scaled(sums[i], row_shift + shift_of(peaks[i]));
    }
    output.write(epilogue, [batch, row, column], sums);
}

/// The power of two that a line is divided by, from the bits of its largest magnitude.
#[device]
fn shift_of(peak: u32) -> i32 {
    (peak >> 23) as i32 - 127 - TOP_EXPONENT
}

/// `value · 2^exponent`, in two steps, since that power may be no `f32`.
#[device]
fn scaled(value: f32, exponent: i32) -> f32 {
    let power = |exponent: i32| f32::from_bits(((exponent.clamp(-126, 127) + 127) as u32) << 23);
    value * power(exponent >> 1) * power(exponent - (exponent >> 1))
}

/// The nearest value with as many significant bits as an `f16`, ties to even. Converting there and back would not do, since
/// a driver may leave out such a round trip.
#[device]
fn leading_bits(value: f32) -> f32 {
    const DROPPED: u32 = 1 << (f32::MANTISSA_DIGITS - f16::MANTISSA_DIGITS);
    let bits = value.to_bits();
    f32::from_bits(bits.wrapping_add(DROPPED / 2 - 1 + bits / DROPPED % 2) / DROPPED * DROPPED)
}
