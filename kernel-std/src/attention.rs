//! Attention: checks the shapes, picks a tiling and queues the kernels of `flash`.

mod flash;

use crate::float::Float;
use crate::gemm::plan::{compute_units, fits};
use crate::strided::{Shape, StridedOutputHost};
use crate::tensor::Tensor;
use crate::tuning::{Tunable, size_class};
use flash::{Mode, Problem, attend, combine};
use kernel_core::prelude::*;
use kernel_core::tile::{MatrixHost, MatrixMutHost, TileTarget};
use kernel_core::{Error, Launch, Result};

const MAX_HEAD_SIZE: usize = 128;
/// The rows of the smallest tile, which one query of each head of a group can fill.
const FEW_QUERIES: usize = 16;
/// A split of the keys is a multiple of this length, and so holds whole steps.
const KEY_UNIT: usize = 64;
/// Up to this many keys, a second kernel to combine splits costs more than splitting saves.
const UNSPLIT_KEYS: usize = 1024;

/// How attention is tiled. Tuning chooses among these, and tests force them.
pub static ATTENTION: Tunable<AttentionTiling> = Tunable::new("kernel_std::attention");

/// The queries and the keys that meet at a time, and how a launch holds them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AttentionTiling {
    queries: usize,
    keys: usize,
    invocations: usize,
    resident: usize,
}

const fn tiling(queries: usize, keys: usize, invocations: usize, resident: usize) -> AttentionTiling {
    AttentionTiling { queries, keys, invocations, resident }
}

const LEAST: AttentionTiling = tiling(16, 16, 32, 0);
const FOR_ONE_QUERY: [AttentionTiling; 2] = [tiling(16, 64, 32, 0), LEAST];

/// The tilings that a device has room for, the fastest on an H200 first. `size` is that of a head.
pub fn attention_tilings(device: &Device, size: usize) -> Vec<AttentionTiling> {
    let all: &[_] = match (device.info().tile_target, size <= 64) {
        (TileTarget::Wgmma, true) => &[tiling(64, 128, 128, 3), tiling(64, 64, 128, 4), tiling(128, 64, 128, 2)],
        (TileTarget::Wgmma, false) => &[tiling(128, 64, 256, 2), tiling(128, 64, 128, 2), tiling(64, 64, 128, 2)],
        (TileTarget::Mma, _) => &[tiling(128, 64, 128, 2), tiling(64, 64, 128, 2), tiling(64, 32, 128, 3)],
        _ => &[tiling(64, 64, 128, 0), tiling(64, 32, 128, 0)],
    };
    all.iter().copied().filter(|tiling| tiling.fits(device, size)).chain([LEAST]).collect()
}

impl AttentionTiling {
    fn fits(self, device: &Device, size: usize) -> bool {
        let (target, row_bytes) = (device.info().tile_target, 2 * size.next_multiple_of(64));
        let bytes = if target >= TileTarget::Mma {
            (self.queries + 4 * self.keys) * row_bytes + 1024
        } else {
            // Padded panels, the weights as one more, and room for the sums and for the rows' totals.
            (self.queries + 2 * self.keys) * (row_bytes + 16)
                + self.queries * (2 * self.keys + 16 + 64)
                + 4 * self.invocations
        };
        fits(device, self.invocations, bytes)
    }
}

/// The settings of [`attention`]. The default has no mask, and scales by one over the root of a head's size.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct AttentionOptions {
    is_causal: bool,
    scale: Option<f32>,
}

impl AttentionOptions {
    /// Whether each query sees only the keys up to its own place. The queries are the last of the keys' positions, so the
    /// last query sees every key.
    pub fn causal(self, is_causal: bool) -> Self {
        Self { is_causal, ..self }
    }

    /// Sets what the scores are multiplied by, which must be positive.
    pub fn scale(self, scale: f32) -> Self {
        Self { scale: Some(scale), ..self }
    }
}

/// What [`attention`] takes: `f16` or `bf16`.
pub trait Half: Float {
    #[doc(hidden)]
    fn attend(pass: Pass<'_, Self>) -> Launch<'_>;
    #[doc(hidden)]
    fn combine<'a>(counts: [usize; 2], partials: [View<'a, f32>; 2], out: StridedOutputHost<'a, Self>) -> Launch<'a>;
}

/// The arguments of one launch of [`attend`].
pub struct Pass<'a, T: Pod> {
    tiling: AttentionTiling,
    size: usize,
    mode: Mode,
    problem: Problem,
    inputs: [MatrixHost<'a, T>; 3],
    out: MatrixMutHost<'a, T>,
    partial: MatrixMutHost<'a, f32>,
    logs: ViewMut<'a, f32>,
}

macro_rules! halves {
    ($($ty:ty),*) => {$(
        halves!($ty: (16, 16) (16, 64) (64, 32) (64, 64) (64, 128) (128, 64));
    )*};
    ($ty:ty: $(($queries:literal, $keys:literal))*) => {
        impl Half for $ty {
            fn attend(pass: Pass<'_, Self>) -> Launch<'_> {
                let Pass { tiling, size, mode, problem, inputs: [q, k, v], out, partial, logs } = pass;
                let launch = match (tiling.queries, tiling.keys, size <= 64) {
                    $(
                        ($queries, $keys, true) => attend::<$ty, $queries, $keys, 64>,
                        ($queries, $keys, false) => attend::<$ty, $queries, $keys, 128>,
                    )*
                    _ => unreachable!("each tiling has its instances"),
                };
                launch(tiling.invocations, mode, problem, q, k, v, out, partial, logs).resident_workgroups(tiling.resident)
            }

            fn combine<'a>([splits, group]: [usize; 2], [partial, logs]: [View<'a, f32>; 2], out: StridedOutputHost<'a, Self>) -> Launch<'a> {
                combine::<$ty>(splits, group, partial, logs, out)
            }
        }
    };
}

halves!(f16, bf16);

/// `out = softmax(scale · q · kᵀ) · v` for each head, with `f32` sums and no matrix of scores in memory.
///
/// Each tensor is batch × heads × positions × the size of a head, which is at most 128. `k` and `v` have one shape, and `out`
/// has `q`'s. If `k` has fewer heads than `q`, each serves a group of consecutive ones. For a cache, give `k` and `v` the
/// length that is in use and the strides of the whole.
///
/// ```
/// use kernel_core::prelude::*;
/// use kernel_std::{AttentionOptions, Tensor, attention};
///
/// let device = Device::cpu();
/// let (zeros, values) = (device.zeros::<f16>(2)?, device.upload(&[2.0, 4.0].map(f16::from_f32))?);
/// let (shape, mut out) = ([1, 1, 2, 1], device.zeros(2)?);
/// let (q, v, causal) = (Tensor::new(&zeros, shape), Tensor::new(&values, shape), AttentionOptions::default().causal(true));
/// attention(&device, q, q, v, Tensor::new(&mut out, shape), causal)?;
/// assert_eq!(out.to_vec()?, [2.0, 3.0].map(f16::from_f32));
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn attention<'a, T: Half>(
    recorder: &impl Recorder,
    q: Tensor<impl Into<View<'a, T>>>,
    k: Tensor<impl Into<View<'a, T>>>,
    v: Tensor<impl Into<View<'a, T>>>,
    out: Tensor<impl Into<ViewMut<'a, T>>>,
    options: AttentionOptions,
) -> Result<()> {
    let inputs = [q.input("attention", "q")?, k.input("attention", "k")?, v.input("attention", "v")?];
    let out = out.output("attention", "out")?;
    let scale = check(&inputs, &out, options)? * std::f32::consts::LOG2_E;
    if out.is_empty() {
        return Ok(());
    }
    let ([batches, heads, queries, size], [_, key_heads, keys, _]) = (out.shape, inputs[1].shape);
    let (device, group) = (recorder.device(), heads / key_heads);
    if queries == 1 && group <= FEW_QUERIES && (group == 1 || inputs[0].strides[1] >= size) {
        return with_one_query(recorder, scale, inputs, out);
    }
    let mut tilings = attention_tilings(device, size);
    let class = [
        size_class(batches * heads),
        size_class(queries),
        size_class(keys),
        size.div_ceil(64),
        options.is_causal.into(),
    ];
    let tiling = ATTENTION.choose(device, &class, tilings.remove(0), || tilings);
    let (mut partial, mut logs) = (recorder.scratch(0)?, recorder.scratch(0)?);
    let [batch_stride, head_stride, stride] = out.strides;
    let out = MatrixMutHost::new(out.data, queries, size).stride(stride.max(size));
    let pass = Pass {
        tiling,
        size,
        mode: Mode { is_causal: options.is_causal, is_split: false },
        problem: Problem { scale, group, split_len: 0 },
        inputs: inputs.map(by_heads),
        out: out.batch(batches, batch_stride).heads(heads, head_stride),
        partial: MatrixMutHost::new(&mut partial, 0, 0),
        logs: (&mut logs).into(),
    };
    recorder.dispatch(Grid::workgroups([heads, queries.div_ceil(tiling.queries), batches]), T::attend(pass))
}

/// The heads of a group become the rows of one tile, so that their keys are read once.
fn with_one_query<T: Half>(
    recorder: &impl Recorder,
    scale: f32,
    inputs: [Tensor<View<T>>; 3],
    out: Tensor<ViewMut<T>>,
) -> Result<()> {
    let ([batches, heads, _, size], [_, key_heads, keys, _], device) = (out.shape, inputs[1].shape, recorder.device());
    let (group, [q, k, v]) = (heads / key_heads, inputs);
    let tiling = FOR_ONE_QUERY.into_iter().find(|tiling| tiling.fits(device, size)).unwrap_or(LEAST);
    let wanted = if keys > UNSPLIT_KEYS { (2 * compute_units(device)).div_ceil(batches * key_heads) } else { 1 };
    let split_len = keys.div_ceil(wanted).next_multiple_of(2 * KEY_UNIT);
    let splits = keys.div_ceil(split_len);
    let rows = if splits > 1 { batches * heads * splits } else { 0 };
    let (mut partial, mut logs) = (recorder.scratch(rows * size)?, recorder.scratch(rows)?);

    let q = Tensor {
        shape: [batches, key_heads, group, size],
        strides: [q.strides[0], group * q.strides[1], q.strides[1]],
        ..q
    };
    let (mut data, [batch_stride, head_stride, _]) = (out.data, out.strides);
    let whole = MatrixMutHost::new(&mut data, group, size).stride(head_stride.max(size));
    let parts = MatrixMutHost::new(&mut partial, group.min(rows), size);
    let pass = Pass {
        tiling,
        size,
        mode: Mode { is_causal: false, is_split: splits > 1 },
        problem: Problem { scale, group: 1, split_len },
        inputs: [q, k, v].map(by_heads),
        out: whole.batch(batches, batch_stride).heads(key_heads, group * head_stride),
        partial: parts.batch(batches, heads * splits * size).heads(key_heads * splits, group * size),
        logs: (&mut logs).into(),
    };
    recorder.dispatch(Grid::workgroups([key_heads, splits, batches]), T::attend(pass))?;
    if splits == 1 {
        return Ok(());
    }
    let shape = Shape { batches, rows: heads, columns: size, stride: head_stride, batch_stride }.without_idle_strides();
    let launch = T::combine([splits, group], [(&partial).into(), (&logs).into()], StridedOutputHost { data, shape });
    recorder.dispatch(Grid::covering([size, heads, batches]), launch)
}

fn by_heads<T: Pod>(tensor: Tensor<View<'_, T>>) -> MatrixHost<'_, T> {
    let ([batches, heads, len, size], [batch_stride, head_stride, stride]) = (tensor.shape, tensor.strides);
    let matrix = MatrixHost::new(tensor.data, len, size).stride(if len > 1 { stride } else { size });
    matrix.batch(batches, batch_stride).heads(heads, head_stride)
}

/// Gives the scale.
fn check<V, W>([q, k, v]: &[Tensor<V>; 3], out: &Tensor<W>, options: AttentionOptions) -> Result<f32> {
    let mismatch = |left: String, right: String| Err(Error::shape_mismatch("attention", left, right));
    let ([batches, heads, queries, size], [key_batches, key_heads, keys, key_size]) = (q.shape, k.shape);
    if k.shape != v.shape {
        return mismatch(format!("`k` is {k}"), format!("`v` is {v}"));
    }
    if q.shape != out.shape {
        return mismatch(format!("`q` is {q}"), format!("`out` is {out}"));
    }
    if (batches, size) != (key_batches, key_size) || !heads.is_multiple_of(key_heads) {
        return mismatch(
            format!("`q` is {q}"),
            format!("`k` is {k}; they need one batch and head size, and `k`'s heads must divide `q`'s"),
        );
    }
    if !q.is_empty() && keys < if options.is_causal { queries } else { 1 } {
        return mismatch(format!("`q` is {q}"), format!("`k` is {k}, so some query would see no key"));
    }
    Error::check_limit(size, MAX_HEAD_SIZE as u32, "elements in a head", || {
        "attention: the size of a head".to_owned()
    })?;
    match options.scale.unwrap_or((size.max(1) as f32).sqrt().recip()) {
        scale if scale.is_normal() && scale > 0.0 && scale < f32::MAX / 2.0 => Ok(scale),
        scale => Err(Error::invalid_argument(format!("attention: the scale must be a positive number, not {scale}"))),
    }
}
