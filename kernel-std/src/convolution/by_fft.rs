//! Convolution by the overlap-save method: the input is cut into overlapping blocks, and each block's spectrum is
//! multiplied by the filter's.

use super::Border;
use super::blocks::Axis;
use crate::fft::arithmetic::{Scalar, conjugate, multiply};
use crate::fft::lines::{Form, Lines, ScratchLines, Strides};
use crate::fft::{FftFloat, transform_planes};
use crate::index::index32;
use crate::strided::{Access, StridedInput, StridedInputHost, StridedOutput, StridedOutputHost};
use kernel_core::prelude::*;
use kernel_core::{Error, Instance, Result};

/// How one direction is cut into blocks.
#[device]
#[derive(Clone, Copy)]
pub(super) struct Cutting {
    /// The length of a block, which is a power of two.
    len: usize,
    /// The distance from one block to the next, which is how many of a block's results do not wrap round.
    step: usize,
    /// The padding before the first input.
    before: usize,
    /// How far apart the source's elements are laid, or the results are picked.
    spread: usize,
    zero_border: bool,
}

impl Cutting {
    /// Also gives the number of blocks.
    fn new(axis: Axis, outputs: usize) -> (Self, usize) {
        let (reach, positions) = ((axis.taps - 1) * axis.dilation, (outputs - 1) * axis.stride + 1);
        // Blocks of four times the filter's reach waste at most a quarter of their results.
        let len =
            reach.saturating_mul(4).min(positions + reach).max(1).checked_next_power_of_two().unwrap_or(usize::MAX);
        let (step, zero_border) = (len - reach, axis.border != Some(Border::Clamp));
        (Self { len, step, before: axis.before, spread: 1, zero_border }, positions.div_ceil(step))
    }
}

pub(super) fn launch<F: FftFloat + Scalar>(
    recorder: &impl Recorder,
    axes: [Axis; 2],
    input: StridedInputHost<F>,
    taps: StridedInputHost<F>,
    output: StridedOutputHost<F>,
) -> Result<()>
where
    cut_into_blocks<F>: Instance<F>,
    multiply_spectra<F>: Instance<F>,
    join_blocks<F>: Instance<F>,
{
    let (down, across) = (Cutting::new(axes[0], output.shape.rows), Cutting::new(axes[1], output.shape.columns));
    let (cuts, counts) = ([down.0, across.0], [down.1, across.1]);
    let ([rows, columns], per_plane) = (cuts.map(|cut| cut.len), counts[0].saturating_mul(counts[1]));
    let blocks = per_plane.saturating_mul(output.shape.batches);
    Error::check_limit(
        blocks.saturating_mul(rows).saturating_mul(columns),
        1u32 << 29,
        "points in a convolution by FFT",
        || "the number of points in the overlapping blocks".to_owned(),
    )?;
    let (strides, half) = (Strides { batch: rows * columns, line: columns, point: 1 }, columns / 2 + 1);
    let spectra_of = |source: StridedInputHost<F>,
                      cuts: [Cutting; 2],
                      counts: [usize; 2],
                      blocks: usize|
     -> Result<ScratchLines<F>> {
        let mut cut = recorder.scratch(blocks * rows * columns)?;
        recorder.dispatch(Grid::covering(cut.len()), cut_into_blocks::<F>(cuts, counts, source, &mut cut))?;
        let mut spectra = ScratchLines::new(recorder, [blocks, rows, half], false)?;
        let from = Lines { data: (&cut).into(), form: Form::Real, strides };
        transform_planes(
            recorder,
            from,
            Lines { form: Form::Half, ..spectra.target() },
            [blocks, rows, columns],
            false,
        )?;
        Ok(spectra)
    };

    let whole = [0, 1].map(|it| Cutting { before: 0, spread: axes[it].dilation, zero_border: true, ..cuts[it] });
    let filter_count = taps.shape.batches;
    let (filters, mut spectra) =
        (spectra_of(taps, whole, [1; 2], filter_count)?, spectra_of(input, cuts, counts, blocks)?);
    let launch = multiply_spectra::<F>(rows * half, per_plane, filters.source().data, spectra.target().data);
    recorder.dispatch(Grid::covering(blocks * rows * half), launch)?;

    let mut results = recorder.scratch(blocks * rows * columns)?;
    let to = Lines { data: (&mut results).into(), form: Form::Real, strides };
    transform_planes(recorder, Lines { form: Form::Half, ..spectra.source() }, to, [blocks, rows, columns], true)?;
    let picked = [0, 1].map(|it| Cutting { spread: axes[it].stride, ..cuts[it] });
    let grid = Grid::covering([output.shape.columns, output.shape.rows, output.shape.batches]);
    recorder.dispatch(grid, join_blocks::<F>(picked, counts, &results, output))
}

/// Lays out the blocks of each plane one after another, with the padding in them.
#[kernel(workgroup_size = 256, instances(<f32>, <f64>))]
pub(super) fn cut_into_blocks<F: Scalar>(
    #[specialize] cuts: [Cutting; 2],
    counts: [usize; 2],
    source: StridedInput<'_, F>,
    blocks: &mut [F],
) {
    let ([down, across], at) = (cuts, global_id().x);
    if at >= blocks.len() {
        return;
    }
    let (x, y, block) = (at % across.len, at / across.len % down.len, at / across.len / down.len);
    let (block_x, block_y, plane) = (block % counts[1], block / counts[1] % counts[0], block / counts[1] / counts[0]);
    let locate = |cut: Cutting, block: usize, offset: usize, len: usize| {
        let padded = index32(block * cut.step + offset);
        let position = padded.saturating_sub(cut.before);
        let is_inside = padded >= cut.before && position.is_multiple_of(cut.spread) && position / cut.spread < len;
        (position / cut.spread, is_inside || !cut.zero_border)
    };
    let (row, has_row) = locate(down, block_y, y, source.shape.rows);
    let (column, has_column) = locate(across, block_x, x, source.shape.columns);
    blocks[at] = if has_row && has_column { source.get([plane, row, column]) } else { F::from_integer(0) };
}

/// Multiplies each block's spectrum of `len` points by the conjugate of its plane's filter's, since taps are not flipped.
#[kernel(workgroup_size = 256, instances(<f32>, <f64>))]
pub(super) fn multiply_spectra<F: Scalar>(
    #[specialize] len: usize,
    blocks_per_plane: usize,
    filters: &[F],
    spectra: &mut [F],
) {
    let (at, filters) = (global_id().x, filters.as_chunks::<2>().0);
    if let Some(point) = spectra.as_chunks_mut::<2>().0.get_mut(at) {
        let filter = if filters.len() == len { 0 } else { at / len / blocks_per_plane };
        *point = multiply(*point, conjugate(filters[index32(filter * len + at % len)]));
    }
}

/// Picks each output from its block.
#[kernel(workgroup_size = 256, instances(<f32>, <f64>))]
pub(super) fn join_blocks<F: Scalar>(
    #[specialize] cuts: [Cutting; 2],
    counts: [usize; 2],
    blocks: &[F],
    mut output: StridedOutput<'_, F>,
) {
    let ([down, across], at) = (cuts, [global_id().z, global_id().y, global_id().x]);
    if output.contains(at) {
        let (y, x) = (index32(at[1] * down.spread), index32(at[2] * across.spread));
        let block = index32((index32(at[0] * counts[0]) + y / down.step) * counts[1] + x / across.step);
        let result = blocks[index32(index32(block * down.len + y % down.step) * across.len + x % across.step)];
        output.write(Access::Scalar, at, 1, [result]);
    }
}
