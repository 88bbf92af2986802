//! Fast Fourier transforms of rows and of planes: the calls, and their checks.

pub(crate) mod arithmetic;
mod chirp;
pub(crate) mod lines;
mod pass;
pub(crate) mod plan;

use crate::matrix::{Checked, Matrix};
use crate::strided::Shape;
use kernel_core::prelude::*;
use kernel_core::{Error, Result};
use lines::{Form, Lines, ScratchLines, Strides};

/// The longest side. Bluestein's algorithm takes up to four times as many points, whose angles must fit 32 bits.
const MAX_LEN: u32 = 1 << 27;

/// What a transform computes in: `f32` or `f64`. A complex number is `[real, imaginary]`.
pub trait FftFloat: Pod + sealed::Transforms {}

pub(crate) mod sealed {
    use super::*;

    pub trait Transforms: Sized {
        fn transform(
            recorder: &impl Recorder,
            from: Lines<View<'_, Self>>,
            to: Lines<ViewMut<'_, Self>>,
            shape: [usize; 3],
            inverse: bool,
        ) -> Result<()>;
    }
}

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl FftFloat for $float {}
        impl sealed::Transforms for $float {
            fn transform(
                recorder: &impl Recorder,
                from: Lines<View<'_, Self>>,
                to: Lines<ViewMut<'_, Self>>,
                shape: [usize; 3],
                inverse: bool,
            ) -> Result<()> {
                plan::transform(recorder, from, to, shape, inverse)
            }
        }
    )*};
}

floats!(f32, f64);

macro_rules! transforms {
    ($($(#[$doc:meta])* fn $name:ident($input:ty as $from:ident) -> $output:ty as $to:ident, $planes:expr, $inverse:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name<'a, F: FftFloat>(
            recorder: &impl Recorder,
            input: Matrix<impl Into<View<'a, $input>>>,
            output: Matrix<impl Into<ViewMut<'a, $output>>>,
        ) -> Result<()> {
            let name = stringify!($name);
            let (input, output) = (input.input::<$input>(name, "input")?, output.output::<$output>(name, "output")?);
            run::<F, _, _>(recorder, name, (input, Form::$from), (output, Form::$to), $planes, $inverse)
        }
    )*};
}

transforms! {
    /// Transforms each row of `n` complex numbers: `output[k] = Σ input[j] · exp(-2πi · jk / n)`.
    ///
    /// `n` may be any length. It is fastest as a power of two, and slowest with a prime factor above 13.
    ///
    /// ```
    /// use kernel_core::prelude::*;
    /// use kernel_std::{Matrix, fft};
    ///
    /// let device = Device::new()?;
    /// let signal = device.upload(&[[0.0f32, 0.0], [1.0, 0.0], [0.0, 0.0], [0.0, 0.0]])?;
    /// let mut spectrum = device.zeros(4)?;
    /// fft(&device, Matrix::new(&signal, 1, 4), Matrix::new(&mut spectrum, 1, 4))?;
    /// assert_eq!(spectrum.to_vec()?, [[1.0, 0.0], [0.0, -1.0], [-1.0, 0.0], [0.0, 1.0]]);
    /// # Ok::<(), kernel_core::Error>(())
    /// ```
    fn fft([F; 2] as Complex) -> [F; 2] as Complex, false, false;
    /// Undoes [`fft`]: `output[j] = Σ input[k] · exp(2πi · jk / n) / n`.
    fn ifft([F; 2] as Complex) -> [F; 2] as Complex, false, true;
    /// As [`fft`], for rows of `n` real numbers. It writes the first `n / 2 + 1` results, since the rest are conjugates of
    /// those.
    fn rfft(F as Real) -> [F; 2] as Half, false, false;
    /// Undoes [`rfft`]. The output's columns say what `n` is. The imaginary parts of the first point, and of the last if `n`
    /// is even, are ignored.
    fn irfft([F; 2] as Half) -> F as Real, false, true;
    /// Transforms each matrix of a batch in two dimensions: [`fft`] of its rows, and then of its columns.
    fn fft2([F; 2] as Complex) -> [F; 2] as Complex, true, false;
    /// Undoes [`fft2`].
    fn ifft2([F; 2] as Complex) -> [F; 2] as Complex, true, true;
    /// As [`fft2`], for real matrices of `n` columns. It writes the first `n / 2 + 1` columns of the result.
    fn rfft2(F as Real) -> [F; 2] as Half, true, false;
    /// Undoes [`rfft2`]. The output's columns say what `n` is.
    fn irfft2([F; 2] as Half) -> F as Real, true, true;
}

fn run<F: FftFloat, A: Pod, B: Pod>(
    recorder: &impl Recorder,
    operation: &'static str,
    (input, from): (Checked<View<'_, A>>, Form),
    (output, to): (Checked<ViewMut<'_, B>>, Form),
    of_planes: bool,
    inverse: bool,
) -> Result<()> {
    let shape @ [batches, rows, len] =
        [input.batches(), input.rows(), if to == Form::Real { output.columns() } else { input.columns() }];
    let stored = |form| if form == Form::Half && len > 0 { len / 2 + 1 } else { len };
    if [output.batches(), output.rows(), input.columns(), output.columns()] != [batches, rows, stored(from), stored(to)]
    {
        let half = if from == Form::Complex {
            String::new()
        } else {
            format!(" ({len} real columns make {} complex ones)", stored(Form::Half))
        };
        return Err(Error::shape_mismatch(
            operation,
            format!("`input` is {input}"),
            format!("`output` is {output}{half}"),
        ));
    }
    if output.is_empty() {
        return Ok(());
    }
    let longest = if of_planes { len.max(rows) } else { len };
    Error::check_limit(longest, MAX_LEN, "points along a side of an FFT", || format!("{operation}: the length"))?;

    let strides = |shape: Shape, is_transposed: bool| {
        let (line, point) = if is_transposed { (1, shape.stride) } else { (shape.stride, 1) };
        Strides { batch: shape.batch_stride, line, point }
    };
    let transposed = [input.is_transposed(), output.is_transposed()];
    let (input, output) = (input.source(), output.target());
    let from = Lines { data: input.data.cast::<F>()?, form: from, strides: strides(input.shape, transposed[0]) };
    let to = Lines { data: output.data.cast::<F>()?, form: to, strides: strides(output.shape, transposed[1]) };
    if of_planes {
        transform_planes(recorder, from, to, shape, inverse)
    } else {
        F::transform(recorder, from, to, shape, inverse)
    }
}

/// Transforms the rows and the columns of each matrix. The rows of a real matrix are done next to it, so that the columns
/// are complex on both sides.
pub(crate) fn transform_planes<F: FftFloat>(
    recorder: &impl Recorder,
    from: Lines<View<'_, F>>,
    to: Lines<ViewMut<'_, F>>,
    shape @ [batches, rows, len]: [usize; 3],
    inverse: bool,
) -> Result<()> {
    if rows == 1 {
        return F::transform(recorder, from, to, shape, inverse);
    }
    let columns = if from.form == Form::Complex { len } else { len / 2 + 1 };
    let (mut between, by_columns) =
        (ScratchLines::new(recorder, [batches, rows, columns], false)?, [batches, columns, rows]);
    if to.form == Form::Real {
        let whole = Lines { form: Form::Complex, ..from };
        F::transform(recorder, whole.transposed(), between.target().transposed(), by_columns, inverse)?;
        F::transform(recorder, Lines { form: Form::Half, ..between.source() }, to, shape, inverse)
    } else {
        F::transform(recorder, from, Lines { form: to.form, ..between.target() }, shape, inverse)?;
        let whole = Lines { form: Form::Complex, ..to };
        F::transform(recorder, between.source().transposed(), whole.transposed(), by_columns, inverse)
    }
}
