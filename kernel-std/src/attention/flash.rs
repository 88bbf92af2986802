//! The kernels of attention. A workgroup takes a block of queries through all the keys, and keeps a running softmax, as in
//! Dao's FlashAttention-2. Few queries are spread over more workgroups by splitting the keys, as in Flash-Decoding.

use crate::float::Widen;
use crate::index::index32;
use crate::strided::{Access, StridedOutput};
use kernel_core::prelude::*;
use kernel_core::tile::{Factor, Matrix, MatrixMut, Rows, Tile, pipeline};

/// What is fixed in a pipeline.
#[device]
#[derive(Clone, Copy)]
pub(super) struct Mode {
    pub is_causal: bool,
    /// Whether each workgroup takes only some of the keys, and leaves partial results.
    pub is_split: bool,
}

#[device]
#[derive(Clone, Copy)]
pub(super) struct Problem {
    /// What the scores are multiplied by, times log₂ e.
    pub scale: f32,
    /// How many heads of the queries share a head of the keys.
    pub group: usize,
    /// The keys in each split.
    pub split_len: usize,
}

/// `M` queries meet `N` keys at a time, and a head has at most `D` elements.
///
/// The grid is the heads, the blocks of queries or else the splits, and the batch. With splits, `partial` has a matrix for each
/// in the place of each head, and `logs` has the base-2 logarithm of each of their rows' total weights.
#[kernel(
    workgroup_size = invocations,
    instances(
        <f16, 16, 16, 64>, <f16, 16, 16, 128>, <f16, 16, 64, 64>, <f16, 16, 64, 128>,
        <f16, 64, 32, 64>, <f16, 64, 32, 128>, <f16, 64, 64, 64>, <f16, 64, 64, 128>, <f16, 64, 128, 64>, <f16, 64, 128, 128>,
        <f16, 128, 64, 64>, <f16, 128, 64, 128>,
        <bf16, 16, 16, 64>, <bf16, 16, 16, 128>, <bf16, 16, 64, 64>, <bf16, 16, 64, 128>,
        <bf16, 64, 32, 64>, <bf16, 64, 32, 128>, <bf16, 64, 64, 64>, <bf16, 64, 64, 128>, <bf16, 64, 128, 64>, <bf16, 64, 128, 128>,
        <bf16, 128, 64, 64>, <bf16, 128, 64, 128>,
    )
)]
pub(super) fn attend<T: Factor<Sum = f32> + Widen, const M: usize, const N: usize, const D: usize>(
    #[specialize] invocations: usize,
    #[specialize] mode: Mode,
    problem: Problem,
    q: Matrix<'_, T>,
    k: Matrix<'_, T>,
    v: Matrix<'_, T>,
    mut out: MatrixMut<'_, T>,
    mut partial: MatrixMut<'_, f32>,
    logs: &mut [f32],
) {
    let (head, batch, scale) = (workgroup_id().x, workgroup_id().z, problem.scale);
    // The last queries see the most keys, so they start first.
    let block = index32(workgroup_count().y - 1 - workgroup_id().y);
    let (top, first) = if mode.is_split { (0, index32(block * problem.split_len)) } else { (index32(block * M), 0) };
    let shared_head = head / problem.group.max(1);
    let (k, v) = (k.batch(batch).head(shared_head), v.batch(batch).head(shared_head));
    // The last query sees every key.
    let seen_by_top = if mode.is_causal { index32(k.rows() - q.rows() + top + 1) } else { k.rows() };
    let end = index32(if mode.is_split { first + problem.split_len } else { seen_by_top + M - 1 }).min(k.rows());

    let queries = q.batch(batch).head(head).window::<M, D>(top, 0).stage();
    let mut sums = Tile::<f32, M, D>::zeros();
    let (mut peak, mut total) = (Rows::<f32, M>::splat(f32::MIN), Rows::<f32, M>::splat(0.0));
    let start_of = |step: usize| index32(first + step * N);
    let fetch = |step: usize| (k.window::<N, D>(start_of(step), 0), v.window::<N, D>(start_of(step), 0));
    pipeline(index32(end - first).div_ceil(N), fetch, |step, (keys, values)| {
        let mut products = Tile::<f32, M, N>::zeros();
        products.add_product(queries, keys.transposed());
        let (mut scores, start) = (products, start_of(step));
        if index32(start + N) > seen_by_top.min(end) {
            let seen = |row: usize| if mode.is_causal { index32(seen_by_top + row).min(end) } else { end };
            scores = scores
                .map_at(|row, key, score| if index32(start + key) < seen(row) { score } else { f32::NEG_INFINITY });
        }
        let higher = peak.zip(scores.reduce_rows(fast::max), |peak, score| fast::max(peak, score * scale));
        let fade = peak.zip(higher, |old, new| fast::exp2(old - new));
        let weights = scores.zip_rows(higher, |score, peak| fast::exp2(score.mul_add(scale, -peak)));
        total = total.zip(fade, |total, fade| total * fade).zip(weights.reduce_rows(|a, b| a + b), |a, b| a + b);
        (peak, sums) = (higher, sums.zip_rows(fade, |sum, fade| sum * fade));
        sums.add_product(weights.map(|weight| T::narrow(weight)), values);
    });

    let means = sums.zip_rows(total.map(|total| 1.0 / total), |sum, share| sum * share);
    if mode.is_split {
        let (matrix, rows) = (index32(head * workgroup_count().y + block), q.rows());
        means.store(&mut partial.batch(batch).head(matrix), 0, 0);
        let logs = &mut logs[(batch * partial.heads() + matrix) * rows..][..rows];
        peak.zip(total, |peak, total| peak + total.log2()).store(logs, 0);
    } else {
        means.map(|mean| T::narrow(mean)).store(&mut out.batch(batch).head(head), top, 0);
    }
}

/// Averages the splits' results by their weights. The grid covers the elements of a head, the heads and the batch.
///
/// `out` has a row for each head of the queries, and `group` of those in a row were split together.
#[kernel(workgroup_size = 64, instances(<f16>, <bf16>))]
pub(super) fn combine<T: Widen>(
    splits: usize,
    group: usize,
    partial: &[f32],
    logs: &[f32],
    mut out: StridedOutput<'_, T>,
) {
    let (element, head, batch, size) = (global_id().x, global_id().y, global_id().z, out.shape.columns);
    if element >= size {
        return;
    }
    let first = index32(batch * out.shape.rows + head / group * group) * splits + head % group;
    let row = |split: usize| index32(first + split * group);
    let peak = (0..splits).fold(f32::MIN, |peak, split| fast::max(peak, logs[row(split)]));
    let (mut sum, mut total) = (0.0, 0.0);
    for split in 0..splits {
        let weight = fast::exp2(logs[row(split)] - peak);
        (sum, total) = (weight.mul_add(partial[index32(row(split) * size + element)], sum), total + weight);
    }
    out.write(Access::Scalar, [batch, head, element], 1, [T::narrow(sum / total)]);
}
