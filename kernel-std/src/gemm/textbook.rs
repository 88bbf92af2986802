//! The product as textbooks tile it, for the executor.
//!
//! A GPU is fastest when an invocation keeps a block of sums, and uses each factor that it has read many times. The
//! executor's registers are memory, so that gains it nothing. It is fastest on a long sum of products whose factors are
//! read once, at indices that are consecutive or the same along a row of invocations.

use super::operand::Factor;
use super::output::{Epilogue, Output, Prepared};
use crate::float::{Float, Widen};
use crate::index::index32;
use crate::strided::StridedInput;
use kernel_core::prelude::*;
use kernel_core::{Instance, Result};

/// The side of a workgroup's tile of C, and of its panels of A and B.
#[device]
pub(super) const SIDE: usize = 64;

/// The rows of invocations. Each has one invocation for each column of the tile.
#[device]
const ROWS: usize = 16;

pub(super) const INVOCATIONS: usize = SIDE * ROWS;
pub(super) const SHARED_BYTES: usize = 2 * size_of::<[[f32; SIDE]; SIDE]>();

pub(super) fn multiply<T: Float>(recorder: &impl Recorder, [a, b]: [Factor<T>; 2], output: Prepared<T>) -> Result<()>
where
    multiply_plainly<T>: Instance<T>,
{
    let grid = output.grid([b.lines().div_ceil(SIDE), a.lines().div_ceil(SIDE)]);
    let (by_lines, k_lens) = ([a.by_lines, b.by_lines], [a.k_len(), output.split_len(a.k_len())]);
    let (epilogue, output) = output.for_vectors(1);
    recorder.dispatch(grid, multiply_plainly::<T>(by_lines, epilogue, k_lens, a.source, b.source, output))
}

/// `k_lens` holds the factors' K, and how much of it one split covers.
#[kernel(workgroup_size = [SIDE, ROWS], instances(<f32>, <f16>))]
pub(super) fn multiply_plainly<T: Widen>(
    #[specialize] by_lines: [bool; 2],
    #[specialize] epilogue: Epilogue,
    k_lens: [usize; 2],
    a: StridedInput<'_, T>,
    b: StridedInput<'_, T>,
    mut output: Output<'_, T>,
) {
    let [batch, start, end] = output.own_split(k_lens[0], k_lens[1]);
    let (top, left) = (workgroup_id().y * SIDE, workgroup_id().x * SIDE);
    let (x, y) = (local_id().x, local_id().y);
    let (a_panel, b_panel) = (shared::<[[f32; SIDE]; SIDE]>(), shared::<[[f32; SIDE]; SIDE]>());
    let element = |from: &StridedInput<'_, T>, by_lines: bool, line: usize, k: usize| {
        let value = from.get(if by_lines { [batch, line, k] } else { [batch, k, line] }).widen();
        if index32(k) < end { value } else { 0.0 }
    };

    let mut sums = [0.0; SIDE / ROWS];
    for step in 0..index32(end - start).div_ceil(SIDE) {
        let first = start + step * SIDE;
        for i in 0..SIDE / ROWS {
            let row = i * ROWS + y;
            a_panel[row][x] = element(&a, by_lines[0], top + row, first + x);
            b_panel[row][x] = element(&b, by_lines[1], left + x, first + row);
        }
        barrier();
        for i in 0..SIDE / ROWS {
            for k in 0..SIDE {
                sums[i] = a_panel[i * ROWS + y][k].mul_add(b_panel[k][x], sums[i]);
            }
        }
        barrier();
    }
    for i in 0..SIDE / ROWS {
        output.write(epilogue, [workgroup_id().z, top + i * ROWS + y, left + x], [sums[i]]);
    }
}
