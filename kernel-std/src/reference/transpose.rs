//! The reference transpose.

use crate::activation::Activation;
use crate::float::Widen;
use kernel_core::prelude::*;

/// The side of the tile that a workgroup of [`transpose`] moves, in vectors.
#[device]
pub const TRANSPOSE_TILE: usize = 32;

/// The size of what [`transpose`] moves, in floats.
#[device]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TransposeShape {
    /// The source's rows.
    pub m: usize,
    /// The source's columns.
    pub n: usize,
    /// The source's rows with their padding. The kernel has no need of it.
    pub pad_m: usize,
    /// The source's columns with their padding: a multiple of 4.
    pub pad_n: usize,
}

/// Turns `m` rows of `pad_n / 4` vectors into `ceil(n / 4)` rows of `m` vectors, which move whole. `T` is `f32` or `f16`.
///
/// Launch one workgroup for each tile: `ceil(n / 4)` vectors along x and `m` along y. The workgroup may have any size
/// `x` by `y` by `z`. With `f32` it takes 16,896 bytes of shared memory, which is past WebGPU's default limit.
#[kernel(workgroup_size = [x, y, z], instances(<f32>, <f16>))]
pub fn transpose<T: Widen>(
    #[specialize] x: usize,
    #[specialize] y: usize,
    #[specialize] z: usize,
    #[specialize] activation: Activation,
    shape: TransposeShape,
    source: &[[T; 4]],
    result: &mut [[T; 4]],
) {
    let tile = shared::<[[[T; 4]; TRANSPOSE_TILE + 1]; TRANSPOSE_TILE]>();
    let (top, left) = (workgroup_id().y * TRANSPOSE_TILE, workgroup_id().x * TRANSPOSE_TILE);
    let (cells, vectors) = (TRANSPOSE_TILE * TRANSPOSE_TILE, shape.n.div_ceil(4));

    for cell in (local_index()..cells).step_by(x * y * z) {
        let (row, column) = (cell / TRANSPOSE_TILE, cell % TRANSPOSE_TILE);
        if top + row < shape.m && left + column < vectors {
            tile[row][column] = source[(top + row) * (shape.pad_n / 4) + left + column];
        }
    }
    barrier();

    for cell in (local_index()..cells).step_by(x * y * z) {
        let (column, row) = (cell / TRANSPOSE_TILE, cell % TRANSPOSE_TILE);
        if top + row < shape.m && left + column < vectors {
            let mut vector = tile[row][column];
            if activation != Activation::None {
                vector = vector.map(|value| T::narrow(activation.apply(value.widen())));
            }
            result[(left + column) * shape.m + top + row] = vector;
        }
    }
}
