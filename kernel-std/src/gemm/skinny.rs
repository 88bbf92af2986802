//! The product when one factor has at most four lines, as a vector has. Its cost is that of reading the other once.
//!
//! Nothing is staged. Each invocation goes through blocks of the wide factor, and those that share lines add up at the
//! end.

use super::operand::{BLOCK, Factor, Order, read_block};
use super::output::{Epilogue, Output, Prepared};
use crate::float::{Float, Widen};
use crate::index::index32;
use crate::strided::StridedInput;
use kernel_core::prelude::*;
use kernel_core::{Instance, Result};

#[device]
pub(super) const GROUP: usize = 256;

#[device]
#[derive(Clone, Copy)]
pub(super) struct Spread {
    /// The thin factor's lines.
    thin_lines: usize,
    /// The invocations that take different lines of the wide factor. The others take different ranges of K.
    across: usize,
    /// Whether the thin factor is B.
    swapped: bool,
    /// Whether K ends inside a block.
    ragged: bool,
}

/// How many lines of the wide factor a workgroup takes. Neighbours read along the stored rows, as far as those go.
pub(super) fn lines_per_workgroup(lines: usize, k_len: usize, by_lines: bool) -> usize {
    let blocks = |len: usize| len.div_ceil(BLOCK).next_power_of_two();
    // With few lines, more workgroups keep more loads in flight.
    let across = if by_lines { 1 + usize::from(lines > 4096) } else { blocks(lines).min(32) };
    across.max(GROUP / blocks(k_len).min(GROUP)) * BLOCK
}

pub(super) fn multiply<T: Float, O: Float>(
    recorder: &impl Recorder,
    [a, b]: [Factor<T>; 2],
    output: Prepared<O>,
) -> Result<()>
where
    multiply_skinny<T, O>: Instance<T, O>,
{
    let swapped = b.lines() < a.lines();
    let (thin, wide) = if swapped { (b, a) } else { (a, b) };
    let (k_len, lines) = (wide.k_len(), lines_per_workgroup(wide.lines(), wide.k_len(), wide.by_lines));
    let ragged = !k_len.is_multiple_of(BLOCK);
    let spread = Spread { thin_lines: thin.lines(), across: lines / BLOCK, swapped, ragged };
    let grid = output.grid([wide.lines().div_ceil(lines), 1]);
    let (orders, k_lens) = ([thin.order(BLOCK), wide.order(BLOCK)], [k_len, output.split_len(k_len)]);
    let (epilogue, output) = output.for_vectors(BLOCK);
    recorder.dispatch(grid, multiply_skinny::<T, O>(spread, orders, epilogue, k_lens, thin.source, wide.source, output))
}

/// `k_lens` holds the factors' K, and how much of it one split covers.
#[kernel(workgroup_size = GROUP, instances(<f32, f32>, <f16, f16>, <f16, f32>, <bf16, bf16>, <bf16, f32>))]
pub(super) fn multiply_skinny<T: Widen, O: Widen>(
    #[specialize] spread: Spread,
    #[specialize] orders: [Order; 2],
    #[specialize] epilogue: Epilogue,
    k_lens: [usize; 2],
    thin: StridedInput<'_, T>,
    wide: StridedInput<'_, T>,
    mut output: Output<'_, O>,
) {
    let [batch, start, end] = output.own_split(k_lens[0], k_lens[1]);
    let (local, along) = (local_index(), GROUP / spread.across);
    let (lane, slot, slot_step) = if orders[1].by_lines {
        (local / along, local % along, 1)
    } else {
        (local % spread.across, local / spread.across, spread.across)
    };
    let line = (workgroup_id().x * spread.across + lane) * BLOCK;

    let mut sums = [[0.0; BLOCK]; BLOCK];
    for k in (index32(start + slot * BLOCK)..end).step_by(along * BLOCK) {
        let (left, right) =
            (read_block(&thin, orders[0], [batch, 0, k]), read_block(&wide, orders[1], [batch, line, k]));
        for step in 0..BLOCK {
            for i in 0..spread.thin_lines {
                for j in 0..BLOCK {
                    let sum = left[i][step].mul_add(right[j][step], sums[i][j]);
                    sums[i][j] = if spread.ragged && index32(k + step) >= end { sums[i][j] } else { sum };
                }
            }
        }
    }

    let handed = shared::<[[[f32; BLOCK]; GROUP]; BLOCK]>();
    for round in 1..=along.ilog2() {
        let half = along >> round;
        if (half..2 * half).contains(&slot) {
            for i in 0..spread.thin_lines {
                handed[i][local] = sums[i];
            }
        }
        barrier();
        if slot < half {
            for i in 0..spread.thin_lines {
                let theirs = handed[i][(local + half * slot_step) % GROUP];
                for j in 0..BLOCK {
                    sums[i][j] += theirs[j];
                }
            }
        }
    }

    if slot == 0 && spread.swapped {
        for j in 0..BLOCK {
            output.write(epilogue, [workgroup_id().z, line + j, 0], sums.map(|row| row[j]));
        }
    } else if slot == 0 {
        for i in 0..spread.thin_lines {
            output.write(epilogue, [workgroup_id().z, i, line], sums[i]);
        }
    }
}
