//! Long filters along a row, where the multiply-adds are the cost.
//!
//! A workgroup stages a stretch of the row and some of the taps in shared memory. Each invocation then makes many
//! neighbouring outputs, so that one wide read of inputs or of taps serves dozens of multiply-adds.

use super::Border;
use super::blocks::{Arithmetic, Axis};
use crate::index::index32;
use crate::strided::{Access, StridedInput, StridedInputHost, StridedOutput, StridedOutputHost};
use crate::tuning::{Tunable, size_class};
use kernel_core::prelude::*;
use kernel_core::{Instance, Result};

/// The invocations of a workgroup, and the outputs of each. An odd multiple of 4 spreads wide reads over the banks.
static SHAPE: Tunable<[usize; 2]> = Tunable::new("kernel_std::long_filter");
const SHAPES: [[usize; 2]; 6] = [[64, 20], [64, 28], [128, 12], [128, 20], [128, 28], [256, 20]];

/// Shorter rows would leave most of a workgroup idle.
const LEAST_OUTPUTS: usize = 1024;

/// The taps that are unrolled. A filter of no more is left to the other kernel, which needs no shared memory.
#[device]
const PIECE: usize = 16;
/// The most taps that are staged at once.
#[device]
const CHUNK: usize = 128;
#[device]
const MAX_OUTPUTS: usize = 28;
#[device]
const MAX_STAGED: usize = 256 * MAX_OUTPUTS + 256;

/// Whether this kernel suits a filter that makes rows of `columns` outputs.
pub(super) fn suits([down, across]: [Axis; 2], columns: usize) -> bool {
    (down.taps, down.stride, across.stride, across.dilation) == (1, 1, 1, 1)
        && across.taps > PIECE
        && columns >= LEAST_OUTPUTS
}

pub(super) fn launch<T: Arithmetic + Pod>(
    recorder: &impl Recorder,
    across: Axis,
    input: StridedInputHost<T>,
    taps: StridedInputHost<T>,
    output: StridedOutputHost<T>,
) -> Result<()>
where
    filter_rows<T>: Instance<T>,
{
    let (shape, default) = (output.shape, if size_of::<T>() == 4 { [64, 20] } else { [128, 12] });
    let class = [size_class(shape.columns), size_class(across.taps), size_of::<T>()];
    let [invocations, outputs] = SHAPE.choose(recorder.device(), &class, default, || SHAPES.to_vec());
    let grid = Grid::workgroups([shape.columns.div_ceil(invocations * outputs), shape.rows, shape.batches]);
    let zero_border = across.border == Some(Border::Zero);
    recorder.dispatch(
        grid,
        filter_rows::<T>(invocations, outputs, across.taps, zero_border, across.before, input, taps, output),
    )
}

#[kernel(workgroup_size = invocations, instances(<u32>, <f32>, <f64>))]
pub(super) fn filter_rows<T: Arithmetic>(
    #[specialize] invocations: usize,
    #[specialize] outputs: usize,
    #[specialize] tap_count: usize,
    zero_border: bool,
    before: usize,
    input: StridedInput<'_, T>,
    taps: StridedInput<'_, T>,
    mut output: StridedOutput<'_, T>,
) {
    let (local, row, plane) = (local_index(), workgroup_id().y, workgroup_id().z);
    let (size, chunk) = (invocations * outputs, tap_count.next_multiple_of(PIECE).min(CHUNK));
    let (left, rounds) = (index32(workgroup_id().x * size), (size + chunk).div_ceil(invocations));
    let (staged, staged_taps) = (shared::<[T; MAX_STAGED]>(), shared::<[T; CHUNK]>());
    let mut sums = [T::ZERO; MAX_OUTPUTS];
    for number in 0..tap_count.div_ceil(chunk) {
        // Positions count from the start of the padding.
        let (first_tap, start) = (number * chunk, index32(left + number * chunk));
        if start >= before && index32(start - before) + rounds * invocations <= input.shape.columns {
            let own = &input.vectors_from::<1>([plane, row, start - before + local])[..(rounds - 1) * invocations + 1];
            for round in 0..rounds {
                staged[round * invocations + local] = own[round * invocations][0];
            }
        } else {
            for slot in (local..rounds * invocations).step_by(invocations) {
                let is_outside = index32((start + slot).wrapping_sub(before)) >= input.shape.columns;
                let nearest = input.get([plane, row, (start + slot).saturating_sub(before)]);
                staged[slot] = if zero_border && is_outside { T::ZERO } else { nearest };
            }
        }
        for tap in (local..chunk).step_by(invocations) {
            staged_taps[tap] = taps.get([plane, 0, first_tap + tap]);
        }
        barrier();

        let remaining = tap_count - first_tap;
        let mut add_piece = |piece: usize, count: usize| {
            let (mut window, mut weights) = ([T::ZERO; MAX_OUTPUTS + PIECE], [T::ZERO; PIECE]);
            let piece = piece.min(chunk / PIECE - 1);
            for vector in 0..(outputs + count - 1).div_ceil(4) {
                window.as_chunks_mut::<4>().0[vector] =
                    staged.as_chunks::<4>().0[local * (outputs / 4) + piece * (PIECE / 4) + vector];
            }
            for vector in 0..count.div_ceil(4) {
                weights.as_chunks_mut::<4>().0[vector] = staged_taps.as_chunks::<4>().0[piece * (PIECE / 4) + vector];
            }
            for tap in 0..count {
                for x in 0..outputs {
                    sums[x] = sums[x].add_product(window[x + tap], weights[tap]);
                }
            }
        };
        for piece in 0..remaining.min(chunk) / PIECE {
            add_piece(piece, PIECE);
        }
        if !tap_count.is_multiple_of(PIECE) && remaining < chunk {
            add_piece(remaining / PIECE, tap_count % PIECE);
        }
        barrier();
    }

    // The sums go back through shared memory, so that neighbouring invocations write neighbouring outputs.
    for vector in 0..outputs / 4 {
        staged.as_chunks_mut::<4>().0[local * (outputs / 4) + vector] = sums.as_chunks::<4>().0[vector];
    }
    barrier();
    if left + size <= output.shape.columns {
        let first = index32(plane * output.shape.batch_stride + row * output.shape.stride + left + local)
            .min(output.data.len());
        let own = &mut output.data[first..][..(outputs - 1) * invocations + 1];
        for round in 0..outputs {
            own[round * invocations] = staged[round * invocations + local];
        }
    } else {
        for slot in (local..size).step_by(invocations) {
            output.write(Access::Scalar, [plane, row, left + slot], 1, [staged[slot]]);
        }
    }
}
