//! Matrix products: checks the shapes, picks a [`Plan`] and queues its kernels.

mod operand;
mod output;
pub(crate) mod plan;
mod skinny;
mod split;
mod tensor;
mod tiled;

use crate::float::{Activation, Float};
use crate::matrix::{Checked, Matrix};
use crate::strided::{Scratch, Shape};
use kernel_core::prelude::*;
use kernel_core::{Error, Instance, Result};
use operand::Factor;
use output::{Bias, Destination, Sink};
use plan::{Method, Plan, Problem};

/// `c = a · b`, for each matrix of a batch.
///
/// Any of the three may have a stride or be [transposed](Matrix::transposed). If `c` is a batch, each factor is a batch
/// as long or a single matrix. Sums are kept in `f32`, and the same call on the same device gives the same bits.
///
/// ```
/// use kernel_core::Device;
/// use kernel_std::{Matrix, matmul};
///
/// let device = Device::cpu();
/// let (a, b) = (device.upload(&[1.0f32, 2.0, 3.0, 4.0])?, device.upload(&[10.0, 1.0])?);
/// let mut c = device.zeros::<f32>(2)?;
/// matmul(&device, Matrix::new(&a, 2, 2), Matrix::new(&b, 2, 1), Matrix::new(&mut c, 2, 1))?;
/// assert_eq!(c.to_vec()?, [12.0, 34.0]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn matmul<'a, T: Float>(
    recorder: &impl Recorder,
    a: Matrix<impl Into<View<'a, T>>>,
    b: Matrix<impl Into<View<'a, T>>>,
    c: Matrix<impl Into<ViewMut<'a, T>>>,
) -> Result<()> {
    matmul_with(recorder, a, b, c, MatmulOptions::default())
}

/// `c = activation(alpha · a · b + beta · c + bias)`. See [`matmul`].
pub fn matmul_with<'a, T: Float>(
    recorder: &impl Recorder,
    a: Matrix<impl Into<View<'a, T>>>,
    b: Matrix<impl Into<View<'a, T>>>,
    c: Matrix<impl Into<ViewMut<'a, T>>>,
    options: MatmulOptions<'a, T>,
) -> Result<()> {
    let (a, b, c) = (a.input("matmul", "a")?, b.input("matmul", "b")?, c.output("matmul", "c")?);
    check_shapes(&a, &b, &c, options.bias)?;
    if c.is_empty() {
        return Ok(());
    }
    // Kernels write rows, so a transposed `c` is computed as `bᵀ · aᵀ`, with the bias down its columns.
    let (factors, bias) = if c.is_transposed() {
        ([Factor::new(b.transposed()), Factor::new(a)], Bias::ByRow)
    } else {
        ([Factor::new(a), Factor::new(b.transposed())], Bias::ByColumn)
    };
    let sink = Sink {
        c: c.target(),
        bias: options.bias.map(|values| (bias, values)),
        alpha: options.alpha,
        beta: options.beta,
        activation: options.activation,
    };
    let [left, right] = factors;
    if size_of::<T>() == size_of::<f16>() {
        let (factors, sink) = ([left.cast::<f16>()?, right.cast()?], sink.cast()?);
        let problem = Problem::new(&factors, &sink);
        let on_tensor_cores = tensor::has_room(recorder.device(), &factors);
        let plan = plan::choose(recorder.device(), problem, on_tensor_cores);
        if let Method::Tensor(tiling) = plan.method {
            return with_split_k(recorder, sink, plan.k_splits, |output| {
                tensor::multiply(recorder, tiling, factors, output)
            });
        }
        multiply(recorder, plan, factors, sink)
    } else {
        let (factors, sink) = ([left.cast::<f32>()?, right.cast()?], sink.cast()?);
        let problem = Problem::new(&factors, &sink);
        if options.precision == Precision::SplitF16
            && let Some(tiling) = split::choose(recorder.device(), problem)
        {
            return split::multiply(recorder, tiling, factors, sink);
        }
        multiply(recorder, plan::choose(recorder.device(), problem, false), factors, sink)
    }
}

/// How a product of `f32` matrices is computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// Every product and sum is in `f32`.
    #[default]
    Full,
    /// On tensor cores, from two `f16` halves of each element. Where a device has none, or the product is skinny, this
    /// is `Full`.
    ///
    /// Each row of `a` and column of `b` is scaled by its own power of two first, so the relative error stays under
    /// about 10⁻⁵ however they are scaled. It is larger where tiny elements of a row meet huge ones of a column. An
    /// infinity makes NaN of its whole row or column.
    SplitF16,
}

/// The rest of `c = activation(alpha · a · b + beta · c + bias)`. The default is `c = a · b`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct MatmulOptions<'a, T: Float> {
    alpha: f32,
    beta: f32,
    bias: Option<View<'a, T>>,
    activation: Activation,
    precision: Precision,
}

impl<T: Float> Default for MatmulOptions<'_, T> {
    fn default() -> Self {
        Self { alpha: 1.0, beta: 0.0, bias: None, activation: Activation::None, precision: Precision::Full }
    }
}

impl<'a, T: Float> MatmulOptions<'a, T> {
    /// Scales the product. If it is 0, `a` and `b` are not read.
    pub fn alpha(self, alpha: f32) -> Self {
        Self { alpha, ..self }
    }

    /// Scales what `c` holds. If it is 0, `c` is not read, and may hold NaN.
    pub fn beta(self, beta: f32) -> Self {
        Self { beta, ..self }
    }

    /// Adds a vector, with one element for each column of `c`, to every row.
    pub fn bias(self, bias: impl Into<View<'a, T>>) -> Self {
        Self { bias: Some(bias.into()), ..self }
    }

    /// Applies a function to each result.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }
}

impl MatmulOptions<'_, f32> {
    /// Allows a faster and slightly less exact product.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }
}

fn check_shapes<T: Pod>(
    a: &Checked<View<T>>,
    b: &Checked<View<T>>,
    c: &Checked<ViewMut<T>>,
    bias: Option<View<T>>,
) -> Result<()> {
    let mismatch = |left: String, right: String| Err(Error::shape_mismatch("matmul", left, right));
    if a.columns() != b.rows() {
        return mismatch(format!("`a` is {a}"), format!("`b` is {b}"));
    }
    let batches = if a.batches() == 1 { b.batches() } else { a.batches() };
    let batched_alike = [a.batches(), b.batches()].iter().all(|&count| count == 1 || count == c.batches());
    if (a.rows(), b.columns()) != (c.rows(), c.columns()) || !batched_alike {
        let batch = if batches == 1 { String::new() } else { format!("a batch of {batches} of ") };
        let product = format!("`a` is {a} and `b` is {b}, so their product is {batch}{}×{}", a.rows(), b.columns());
        return mismatch(product, format!("`c` is {c}"));
    }
    match bias {
        Some(bias) if bias.len() != c.columns() => {
            mismatch(format!("`c` is {c}"), format!("the bias has {} elements", bias.len()))
        }
        _ => Ok(()),
    }
}

/// Runs a plan that needs no tensor cores.
fn multiply<T: Float>(recorder: &impl Recorder, plan: Plan, factors: [Factor<T>; 2], sink: Sink<T>) -> Result<()>
where
    tiled::multiply_tiles<T>: Instance<T>,
    skinny::multiply_skinny<T>: Instance<T>,
    output::reduce_splits<T>: Instance<T>,
{
    with_split_k(recorder, sink, plan.k_splits, |output| match plan.method {
        Method::Tiled(tiling) => tiled::multiply(recorder, tiling, factors, output),
        Method::Skinny => skinny::multiply(recorder, factors, output),
        Method::Tensor(_) => unreachable!("only halves go to tensor cores"),
    })
}

/// Split-K: has `multiply` sum each split of the inner dimension in workgroups of its own, and then adds up the splits.
fn with_split_k<T: Float>(
    recorder: &impl Recorder,
    mut sink: Sink<T>,
    k_splits: usize,
    multiply: impl FnOnce(output::Prepared<T>) -> Result<()>,
) -> Result<()>
where
    output::reduce_splits<T>: Instance<T>,
{
    let shape = sink.c.shape;
    let sums = if k_splits > 1 { output::shape_of_sums(shape, k_splits) } else { Shape::dense(0, 0, 0) };
    let mut sums = Scratch::new(recorder, sums)?;
    let no_bias = recorder.scratch(0)?;
    if k_splits == 1 {
        return multiply(sink.prepare(Destination::Result, 1, sums.target(), &no_bias));
    }
    if k_splits > 1 {
        multiply(sink.prepare(Destination::Sums, k_splits, sums.target(), &no_bias))?;
    }
    output::finish(recorder, sink.prepare(Destination::Result, k_splits, sums.target(), &no_bias))
}
