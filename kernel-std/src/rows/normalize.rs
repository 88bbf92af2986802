//! Softmax, layer norm and RMS norm. Each reads its row again for each pass, and the cache has it by then.

use super::reduce::row_argmax;
use super::{Crew, Layout, Row, Rows, VECTOR};
use crate::float::{Float, Widen};
use crate::index::index32;
use crate::matrix::Matrix;
use crate::operator::{Max, Sum};
use crate::strided::{Access, StridedInput, StridedInputHost, StridedOutput, StridedOutputHost};
use kernel_core::prelude::*;
use kernel_core::{Error, Launch, Result};

/// What the operations on rows of floats take: `f32`, `f16` or `bf16`. They compute in `f32`.
pub trait RowFloat: Float {
    #[doc(hidden)]
    fn normalize(pass: Pass<'_, Self>) -> Launch<'_>;
    #[doc(hidden)]
    fn argmax<'a>(shape: (usize, Layout), matrix: StridedInputHost<'a, Self>, columns: ViewMut<'a, u32>) -> Launch<'a>;
}

/// The arguments of one launch of [`normalize_rows`].
pub struct Pass<'a, T: Pod> {
    rows: Rows<'a, T>,
    settings: Settings,
    epsilon: f32,
    weight: View<'a, T>,
    bias: View<'a, T>,
    output: StridedOutputHost<'a, T>,
}

macro_rules! row_floats {
    ($($ty:ty),*) => {$(
        impl RowFloat for $ty {
            fn normalize(Pass { rows, settings, epsilon, weight, bias, output }: Pass<'_, Self>) -> Launch<'_> {
                normalize_rows::<$ty>(rows.invocations, rows.layout, settings, epsilon, rows.source, weight, bias, output)
            }

            fn argmax<'a>(shape: (usize, Layout), matrix: StridedInputHost<'a, Self>, columns: ViewMut<'a, u32>) -> Launch<'a> {
                row_argmax::<$ty>(shape.0, shape.1, matrix, columns)
            }
        }
    )*};
}

row_floats!(f32, f16, bf16);

/// Sets each row of `output` to the exponentials of that of `input`, scaled to sum to one.
///
/// An element of −∞ gets 0. A row with a NaN or +∞, or with nothing but −∞, becomes NaN.
///
/// ```
/// use kernel_core::Device;
/// use kernel_std::{Matrix, softmax};
///
/// let device = Device::cpu();
/// let (scores, mut shares) = (device.upload(&[900.0f32, 900.0, f32::NEG_INFINITY])?, device.zeros(3)?);
/// softmax(&device, Matrix::new(&scores, 1, 3), Matrix::new(&mut shares, 1, 3))?;
/// assert_eq!(shares.to_vec()?, [0.5, 0.5, 0.0]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn softmax<'a, T: RowFloat>(
    recorder: &impl Recorder,
    input: Matrix<impl Into<View<'a, T>>>,
    output: Matrix<impl Into<ViewMut<'a, T>>>,
) -> Result<()> {
    normalize(recorder, ("softmax", Kind::Softmax), input, output, [None, None], 0.0)
}

/// Sets each row of `output` to `(x - mean) / √(variance + epsilon) · weight + bias`, for that row `x` of `input`.
///
/// `weight` and `bias` have one element for each column.
pub fn layer_norm<'a, T: RowFloat>(
    recorder: &impl Recorder,
    input: Matrix<impl Into<View<'a, T>>>,
    weight: impl Into<View<'a, T>>,
    bias: impl Into<View<'a, T>>,
    output: Matrix<impl Into<ViewMut<'a, T>>>,
    epsilon: f32,
) -> Result<()> {
    normalize(recorder, ("layer_norm", Kind::Layer), input, output, [Some(weight.into()), Some(bias.into())], epsilon)
}

/// Sets each row of `output` to `x / √(mean(x²) + epsilon) · weight`, for that row `x` of `input`.
///
/// `weight` has one element for each column.
pub fn rms_norm<'a, T: RowFloat>(
    recorder: &impl Recorder,
    input: Matrix<impl Into<View<'a, T>>>,
    weight: impl Into<View<'a, T>>,
    output: Matrix<impl Into<ViewMut<'a, T>>>,
    epsilon: f32,
) -> Result<()> {
    normalize(recorder, ("rms_norm", Kind::RootMeanSquare), input, output, [Some(weight.into()), None], epsilon)
}

fn normalize<'a, T: RowFloat>(
    recorder: &impl Recorder,
    (operation, kind): (&'static str, Kind),
    input: Matrix<impl Into<View<'a, T>>>,
    output: Matrix<impl Into<ViewMut<'a, T>>>,
    vectors: [Option<View<'a, T>>; 2],
    epsilon: f32,
) -> Result<()> {
    let (input, output) = (input.input(operation, "input")?, output.output(operation, "output")?);
    let mismatch = |other: String| Err(Error::shape_mismatch(operation, format!("`input` is {input}"), other));
    if (input.batches(), input.rows(), input.columns()) != (output.batches(), output.rows(), output.columns()) {
        return mismatch(format!("`output` is {output}"));
    }
    for (name, vector) in ["weight", "bias"].into_iter().zip(vectors) {
        if let Some(vector) = vector.filter(|vector| vector.len() != input.columns()) {
            return mismatch(format!("`{name}` has {} elements", vector.len()));
        }
    }
    if input.is_empty() {
        return Ok(());
    }
    let (rows, is_transposed, output) = (Rows::new(recorder.device(), input), output.is_transposed(), output.target());
    // A vector that is not wanted is not read, so any view may stand in for it.
    let [weight, bias] = vectors.map(|vector| vector.unwrap_or(rows.source.data));
    let (settings, grid) = (Settings { kind, is_transposed, access: output.access(VECTOR) }, rows.grid);
    recorder.dispatch(grid, T::normalize(Pass { rows, settings, epsilon, weight, bias, output }))
}

#[device]
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Softmax,
    Layer,
    RootMeanSquare,
}

#[device]
#[derive(Clone, Copy)]
struct Settings {
    kind: Kind,
    /// How the output is stored.
    is_transposed: bool,
    access: Access,
}

#[kernel(workgroup_size = invocations, instances(<f32>, <f16>, <bf16>))]
fn normalize_rows<T: Widen>(
    #[specialize] invocations: usize,
    #[specialize] layout: Layout,
    #[specialize] settings: Settings,
    epsilon: f32,
    input: StridedInput<'_, T>,
    weight: &[T],
    bias: &[T],
    mut output: StridedOutput<'_, T>,
) {
    let (row, mut crew, kind) = (Row::new(layout, input), Crew::<f32, 1024>::new(layout), settings.kind);
    let len = row.len as f32;
    let centre = match kind {
        Kind::Softmax => crew.reduce(row.fold(f32::NEG_INFINITY, |peak, _, x| peak.max(x.widen_exactly())), Max),
        Kind::Layer => crew.reduce(row.fold(0.0, |sum, _, x| sum + x.widen_exactly()), Sum) / len,
        Kind::RootMeanSquare => 0.0,
    };
    let centred =
        |x: T| if kind == Kind::Softmax { (x.widen_exactly() - centre).exp() } else { x.widen_exactly() - centre };
    let add =
        |sum: f32, _, x: T| if kind == Kind::Softmax { sum + centred(x) } else { centred(x).mul_add(centred(x), sum) };
    let total = crew.reduce(row.fold(0.0, add), Sum);
    let scale = 1.0 / if kind == Kind::Softmax { total } else { (total / len + epsilon).sqrt() };

    row.for_each_vector(|first, vector| {
        let results: [T; VECTOR] = core::array::from_fn(|i| {
            let (scaled, column) = (centred(vector[i]) * scale, index32(first + i).min(index32(row.len - 1)));
            // SAFETY: the host has checked that each vector that this kind reads is as long as a row.
            let at = |values: &[T]| unsafe { values.get_unchecked(column).widen_exactly() };
            T::narrow(match kind {
                Kind::Softmax => scaled,
                Kind::Layer => scaled.mul_add(at(weight), at(bias)),
                Kind::RootMeanSquare => scaled * at(weight),
            })
        });
        if settings.is_transposed {
            for i in 0..VECTOR {
                output.write(Access::Scalar, [row.batch, first + i, row.number], 1, [results[i]]);
            }
        } else {
            output.write(settings.access, [row.batch, row.number, first], VECTOR, results);
        }
    });
}
