//! The reference family of matrix kernels.
//!
//! Each takes the sides of its workgroup first, as `x` and `y`, and says which grid to cover. None writes outside the
//! [`Layout`] of its output.

use crate::float::Widen;
use kernel_core::prelude::*;

pub use definitions::Layout;

#[device]
mod definitions {

    /// Where a row-major matrix lies in a buffer, in elements.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Layout {
        /// The number of rows.
        pub rows: usize,
        /// The number of columns.
        pub columns: usize,
        /// From one row to the next.
        pub stride: usize,
        /// Where the first element is.
        pub offset: usize,
    }

    impl Layout {
        /// A matrix with no gaps, at the start of its buffer.
        pub fn dense(rows: usize, columns: usize) -> Layout {
            Layout { rows, columns, stride: columns, offset: 0 }
        }

        /// Whether the matrix has such an element.
        pub fn contains(self, row: usize, column: usize) -> bool {
            row < self.rows && column < self.columns
        }

        /// Where an element is in the buffer.
        pub fn index(self, row: usize, column: usize) -> usize {
            self.offset + row * self.stride + column
        }
    }
}

/// An element, or zero outside the matrix.
#[device]
fn padded<T: Widen>(matrix: &[T], layout: Layout, row: usize, column: usize) -> f32 {
    if layout.contains(row, column) { matrix[layout.index(row, column)].widen() } else { 0.0 }
}

/// Stores an element, unless it is outside the matrix.
#[device]
fn clipped<T: Widen>(matrix: &mut [T], layout: Layout, row: usize, column: usize, value: f32) {
    if layout.contains(row, column) {
        matrix[layout.index(row, column)] = T::narrow(value);
    }
}

/// Packs A: each block of 4 rows becomes one row, `a00 a10 a20 a30 a01 a11 ...`, padded with zeros.
///
/// An `m`×`k` matrix gives `ceil(m / 4)`×`4k`. Cover `[k, ceil(m / 4)]`.
#[kernel(workgroup_size = [x, y])]
pub fn interleave_4x4(
    #[specialize] x: usize,
    #[specialize] y: usize,
    a: &[f32],
    a_layout: Layout,
    packed: &mut [f32],
    packed_layout: Layout,
) {
    let (block, k) = (global_id().y, global_id().x);
    for i in 0..4 {
        clipped(packed, packed_layout, block, 4 * k + i, padded(a, a_layout, 4 * block + i, k));
    }
}

/// Packs B: each strip of 4 columns becomes one row, `b00 b01 b02 b03 b10 b11 ...`, padded with zeros.
///
/// A `k`×`n` matrix gives `ceil(n / 4)`×`4k`. Cover `[ceil(n / 4), k]`.
#[kernel(workgroup_size = [x, y])]
pub fn transpose_1x4(
    #[specialize] x: usize,
    #[specialize] y: usize,
    b: &[f32],
    b_layout: Layout,
    packed: &mut [f32],
    packed_layout: Layout,
) {
    let (k, strip) = (global_id().y, global_id().x);
    for j in 0..4 {
        clipped(packed, packed_layout, strip, 4 * k + j, padded(b, b_layout, k, 4 * strip + j));
    }
}

/// `C = alpha · A · B`, from what [`interleave_4x4`] and [`transpose_1x4`] made, with an inner dimension of `depth`.
///
/// Each invocation makes a 4×4 block of an `m`×`n` C. Cover `[ceil(n / 4), ceil(m / 4)]`.
#[kernel(workgroup_size = [x, y])]
pub fn multiply_packed(
    #[specialize] x: usize,
    #[specialize] y: usize,
    #[specialize] alpha: f32,
    #[specialize] depth: usize,
    a: &[f32],
    a_layout: Layout,
    b: &[f32],
    b_layout: Layout,
    c: &mut [f32],
    c_layout: Layout,
) {
    let (block, strip) = (global_id().y, global_id().x);
    if !c_layout.contains(4 * block, 4 * strip) {
        return;
    }
    let mut sums = [[0.0; 4]; 4];
    for k in 0..depth {
        let column = &a[a_layout.index(block, 4 * k)..][..4];
        let row = &b[b_layout.index(strip, 4 * k)..][..4];
        for i in 0..4 {
            for j in 0..4 {
                sums[i][j] = column[i].mul_add(row[j], sums[i][j]);
            }
        }
    }
    for i in 0..4 {
        for j in 0..4 {
            clipped(c, c_layout, 4 * block + i, 4 * strip + j, alpha * sums[i][j]);
        }
    }
}

/// `C = alpha · A · B` in `f32` or `f16`, with `f32` sums and an inner dimension of `depth`.
///
/// Each invocation makes 4 columns of `ROWS` rows, from 1 to 4, of an `m`×`n` C. Cover `[ceil(n / 4), ceil(m / ROWS)]`.
#[kernel(
    workgroup_size = [x, y],
    instances(<f32, 1>, <f32, 2>, <f32, 3>, <f32, 4>, <f16, 1>, <f16, 2>, <f16, 3>, <f16, 4>)
)]
pub fn multiply_plain<T: Widen, const ROWS: usize>(
    #[specialize] x: usize,
    #[specialize] y: usize,
    #[specialize] alpha: f32,
    #[specialize] depth: usize,
    a: &[T],
    a_layout: Layout,
    b: &[T],
    b_layout: Layout,
    c: &mut [T],
    c_layout: Layout,
) {
    let (top, left) = (global_id().y * ROWS, global_id().x * 4);
    let mut sums = [[0.0; 4]; ROWS];
    for k in 0..depth {
        let row: [f32; 4] = core::array::from_fn(|j| padded(b, b_layout, k, left + j));
        for i in 0..ROWS {
            let factor = padded(a, a_layout, top + i, k);
            for j in 0..4 {
                sums[i][j] = factor.mul_add(row[j], sums[i][j]);
            }
        }
    }
    for i in 0..ROWS {
        for j in 0..4 {
            clipped(c, c_layout, top + i, left + j, alpha * sums[i][j]);
        }
    }
}

/// Adds `biases` to every row of an `m`×`n` matrix of `f32` or `f16`, in place. Cover `[n, m]`.
#[kernel(workgroup_size = [x, y], instances(<f32>, <f16>))]
pub fn accumulate_biases<T: Widen>(
    #[specialize] x: usize,
    #[specialize] y: usize,
    biases: &[T],
    matrix: &mut [T],
    layout: Layout,
) {
    let (row, column) = (global_id().y, global_id().x);
    if layout.contains(row, column) {
        let element = &mut matrix[layout.index(row, column)];
        *element = T::narrow(element.widen() + biases[column].widen());
    }
}

/// `target += beta · source`, for `m`×`n` matrices. Cover `[n, m]`.
#[kernel(workgroup_size = [x, y])]
pub fn add_matrix(
    #[specialize] x: usize,
    #[specialize] y: usize,
    #[specialize] beta: f32,
    source: &[f32],
    source_layout: Layout,
    target: &mut [f32],
    target_layout: Layout,
) {
    let (row, column) = (global_id().y, global_id().x);
    if target_layout.contains(row, column) {
        let cell = &mut target[target_layout.index(row, column)];
        *cell = beta.mul_add(source[source_layout.index(row, column)], *cell);
    }
}
