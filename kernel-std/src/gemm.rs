//! Matrix products: checks the shapes, picks a [`Plan`](plan::Plan) and queues its kernels.

mod affine;
pub(crate) mod fused;
mod on_tiles;
mod operand;
mod options;
mod output;
pub(crate) mod plan;
mod routes;
mod skinny;
mod split;
mod textbook;
mod tiled;

pub(crate) use affine::{Affine, Narrow, finish_tile};
pub use fused::{Epilogue, MatmulEpilogue, matmul_fused};
pub(crate) use on_tiles::copy_by_tiles;
pub use options::{MatmulOptions, MatmulOutput, Precision};
pub(crate) use output::Bias;
pub use routes::ProductOf;

use crate::matrix::{Checked, Matrix};
use kernel_core::prelude::*;
use kernel_core::{Error, Result};
use operand::Factor;
use output::Sink;

/// `c = a · b`, for each matrix of a batch.
///
/// Any of the three may have a stride or be [transposed](Matrix::transposed). If `c` is a batch, each factor is a batch
/// as long or a single matrix. [`ProductOf`] lists the types. The same call on the same device gives the same bits.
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
pub fn matmul<'a, T: Pod, O: ProductOf<T>>(
    recorder: &impl Recorder,
    a: Matrix<impl Into<View<'a, T>>>,
    b: Matrix<impl Into<View<'a, T>>>,
    c: Matrix<impl Into<ViewMut<'a, O>>>,
) -> Result<()> {
    matmul_with(recorder, a, b, c, MatmulOptions::default())
}

/// `c = activation(alpha · a · b + beta · c + bias) + residual`. See [`matmul`].
pub fn matmul_with<'a, T: Pod, O: ProductOf<T>>(
    recorder: &impl Recorder,
    a: Matrix<impl Into<View<'a, T>>>,
    b: Matrix<impl Into<View<'a, T>>>,
    c: Matrix<impl Into<ViewMut<'a, O>>>,
    options: MatmulOptions<'a, O>,
) -> Result<()> {
    let (a, b, c) = (a.input("matmul", "a")?, b.input("matmul", "b")?, c.output("matmul", "c")?);
    check_shapes(&a, &b, &c)?;
    let residual = options.check(&c)?;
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
        residual: residual
            .map(|residual| Factor::new(if c.is_transposed() { residual.transposed() } else { residual })),
        c: c.target(),
        bias: options.bias.map(|values| (bias, values)),
        alpha: options.alpha,
        beta: options.beta,
        activation: options.activation,
    };
    O::multiply(recorder, factors, sink, options.precision)
}

fn check_shapes<A, C>(a: &Checked<A>, b: &Checked<A>, c: &Checked<C>) -> Result<()> {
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
    Ok(())
}
