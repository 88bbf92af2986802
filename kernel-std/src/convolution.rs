//! Convolution in one and two dimensions. Taps are not flipped, as in neural networks: it is a cross-correlation.

mod blocks;
mod by_fft;
mod rows;

use crate::index::check_side;
use crate::matrix::{Checked, Matrix};
use crate::strided::{Scratch, Shape, StridedInputHost, StridedOutputHost};
use blocks::{Arithmetic, Axis};
use kernel_core::prelude::*;
use kernel_core::{Error, Instance, Result};

/// What can be convolved: `u32`, `i32`, `f32` and `f64`. Integers wrap.
pub trait Sample: Pod + sealed::Kind {}

mod sealed {
    pub trait Kind {
        const IS_FLOAT: bool = false;
    }
}

impl Sample for u32 {}
impl Sample for i32 {}
impl Sample for f32 {}
impl Sample for f64 {}
impl sealed::Kind for u32 {}
impl sealed::Kind for i32 {}
impl sealed::Kind for f32 {
    const IS_FLOAT: bool = true;
}

impl sealed::Kind for f64 {
    const IS_FLOAT: bool = true;
}

/// How the sums of a convolution are worked out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConvMethod {
    /// Tap by tap. The time grows with the number of taps, and each output depends only on the inputs under them.
    #[default]
    Direct,
    /// Through Fourier transforms of blocks a few times as long as the filter, for floats. The time hardly grows with the
    /// number of taps. But errors are relative to the largest values in a block, and a NaN or an infinity spoils it all.
    Fft,
}

/// How far a filter may reach past the ends of its input. It spans `(taps - 1) * dilation + 1` of `n` inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Padding {
    /// The filter stays inside the input: `n - span + 1` positions, or none if the filter is longer than the input.
    #[default]
    Valid,
    /// It reaches `(span - 1) / 2` before the start and the rest after the end: `n` positions.
    Same,
    /// It goes on as long as one tap is inside: `n + span - 1` positions, or none if the input is empty.
    Full,
}

/// What lies past the ends of an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Border {
    /// Zeros.
    #[default]
    Zero,
    /// The nearest element.
    Clamp,
}

/// How a filter moves over its input. The default is [`Padding::Valid`], with a stride and a dilation of 1.
///
/// Pairs are `[vertical, horizontal]`. One dimension uses the horizontal ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct ConvOptions {
    padding: Padding,
    border: Border,
    method: ConvMethod,
    strides: [usize; 2],
    dilations: [usize; 2],
}

impl Default for ConvOptions {
    fn default() -> Self {
        Self {
            padding: Padding::Valid,
            border: Border::Zero,
            method: ConvMethod::Direct,
            strides: [1; 2],
            dilations: [1; 2],
        }
    }
}

impl ConvOptions {
    /// Sets how far the filter reaches past the ends.
    pub fn padding(self, padding: Padding) -> Self {
        Self { padding, ..self }
    }

    /// Sets what the filter finds past the ends.
    pub fn border(self, border: Border) -> Self {
        Self { border, ..self }
    }

    /// Sets how the sums are worked out.
    pub fn method(self, method: ConvMethod) -> Self {
        Self { method, ..self }
    }

    /// Keeps only every `stride`th position, starting with the first.
    pub fn stride(self, stride: usize) -> Self {
        self.strides([stride; 2])
    }

    /// A [`stride`](Self::stride) for each direction.
    pub fn strides(self, strides: [usize; 2]) -> Self {
        Self { strides, ..self }
    }

    /// Puts the taps `dilation` inputs apart.
    pub fn dilation(self, dilation: usize) -> Self {
        self.dilations([dilation; 2])
    }

    /// A [`dilation`](Self::dilation) for each direction.
    pub fn dilations(self, dilations: [usize; 2]) -> Self {
        Self { dilations, ..self }
    }

    /// The length that [`conv1d_with`] needs its output to have.
    pub fn output_len(&self, input: usize, taps: usize) -> Result<usize> {
        Ok(self.measure("conv1d", 1, input, taps)?.1)
    }

    /// The rows and columns that [`conv2d`] needs its output to have.
    pub fn output_shape(&self, input: [usize; 2], filter: [usize; 2]) -> Result<[usize; 2]> {
        Ok([self.measure("conv2d", 0, input[0], filter[0])?.1, self.measure("conv2d", 1, input[1], filter[1])?.1])
    }

    /// How the filter moves in one direction, and how many outputs that gives.
    fn measure(&self, operation: &str, direction: usize, len: usize, taps: usize) -> Result<(Axis, usize)> {
        let (stride, dilation) = (self.strides[direction], self.dilations[direction]);
        for (what, value) in [("number of taps", taps), ("stride", stride), ("dilation", dilation)] {
            if value == 0 {
                return Err(Error::invalid_argument(format!("{operation}: the {what} must be at least 1")));
            }
        }
        let reach = (taps - 1).saturating_mul(dilation);
        let (before, positions) = match self.padding {
            Padding::Valid => (0, len.saturating_sub(reach)),
            _ if len == 0 => (0, 0),
            Padding::Same => (reach / 2, len),
            Padding::Full => (reach, len.saturating_add(reach)),
        };
        let padded = if positions == 0 { 0 } else { positions.saturating_add(reach) };
        Error::check_limit(padded, 1u64 << 31, "positions in kernels are 32 bits wide", || {
            format!("{operation}: the length of the padded input")
        })?;
        let outputs = positions.div_ceil(stride);
        let (stride, dilation) = (if outputs > 1 { stride } else { 1 }, if taps > 1 { dilation } else { 1 });
        let border = (padded > len).then_some(self.border);
        Ok((Axis { taps, stride, dilation, before, border }, outputs))
    }
}

/// `output[i] = Σ input[i + j] · taps[j]`, so `n` inputs give `n - taps + 1` outputs, or none if there are fewer than
/// taps.
///
/// ```
/// use kernel_core::Device;
///
/// let device = Device::cpu();
/// let (input, taps) = (device.upload(&[1, 2, 3, 4, 5])?, device.upload(&[1, 0, -2])?);
/// let mut output = device.zeros::<i32>(3)?;
/// kernel_std::conv1d(&device, &input, &taps, &mut output)?;
/// assert_eq!(output.to_vec()?, [-5, -6, -7]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn conv1d<'a, T: Sample>(
    recorder: &impl Recorder,
    input: impl Into<View<'a, T>>,
    taps: impl Into<View<'a, T>>,
    output: impl Into<ViewMut<'a, T>>,
) -> Result<()> {
    conv1d_with(recorder, input, taps, output, ConvOptions::default())
}

/// [`conv1d`] with padding, a stride or a dilation. For a batch of signals, give [`conv2d`] a filter of one row.
pub fn conv1d_with<'a, T: Sample>(
    recorder: &impl Recorder,
    input: impl Into<View<'a, T>>,
    taps: impl Into<View<'a, T>>,
    output: impl Into<ViewMut<'a, T>>,
    options: ConvOptions,
) -> Result<()> {
    let (input, taps, output): (View<T>, View<T>, ViewMut<T>) = (input.into(), taps.into(), output.into());
    let (axis, outputs) = options.measure("conv1d", 1, input.len(), taps.len())?;
    if outputs != output.len() {
        let left = format!("{} inputs and {} taps give {outputs} outputs", input.len(), taps.len());
        return Err(Error::shape_mismatch("conv1d", left, format!("`output` has {}", output.len())));
    }
    check_side::<T>("conv1d", "input", input.len().max(taps.len()).max(outputs))?;
    let output = StridedOutputHost { shape: row_of(outputs), data: output };
    filter(recorder, options.method, [Axis::STILL, axis], as_row(input), as_row(taps), output)
}

/// `output[y][x] = Σ input[y + i][x + j] · taps[i][j]` for each plane of a batch, moved as `options` says.
///
/// `taps` is one filter for all planes, or a batch with one for each. No matrix may be
/// [transposed](Matrix::transposed).
///
/// ```
/// use kernel_core::Device;
/// use kernel_std::{ConvOptions, Matrix, Padding, conv2d};
///
/// let device = Device::cpu();
/// let (image, ones) = (device.upload(&[1u32, 2, 3, 4, 5, 6])?, device.upload(&[1u32; 9])?);
/// let mut sums = device.zeros::<u32>(6)?;
/// let same = ConvOptions::default().padding(Padding::Same);
/// conv2d(&device, Matrix::new(&image, 2, 3), Matrix::new(&ones, 3, 3), Matrix::new(&mut sums, 2, 3), same)?;
/// assert_eq!(sums.to_vec()?, [12, 21, 16, 12, 21, 16]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn conv2d<'a, T: Sample>(
    recorder: &impl Recorder,
    input: Matrix<impl Into<View<'a, T>>>,
    taps: Matrix<impl Into<View<'a, T>>>,
    output: Matrix<impl Into<ViewMut<'a, T>>>,
    options: ConvOptions,
) -> Result<()> {
    const NAME: &str = "conv2d";
    let (input, taps) = (input.input(NAME, "input")?, taps.input(NAME, "taps")?);
    let output = output.output(NAME, "output")?;
    check_upright(NAME, "taps", &taps)?;
    if taps.batches() != 1 && taps.batches() != input.batches() {
        return Err(Error::shape_mismatch(NAME, format!("`input` is {input}"), format!("`taps` is {taps}")));
    }
    let axes = measure_planes(NAME, &input, [taps.rows(), taps.columns()], &output, options)?;
    filter(recorder, options.method, axes, input.source(), taps.source(), output.target())
}

/// [`conv2d`] with the filter `taps[i][j] = vertical[i] · horizontal[j]`, in one pass for each.
pub fn conv2d_separable<'a, T: Sample>(
    recorder: &impl Recorder,
    input: Matrix<impl Into<View<'a, T>>>,
    vertical: impl Into<View<'a, T>>,
    horizontal: impl Into<View<'a, T>>,
    output: Matrix<impl Into<ViewMut<'a, T>>>,
    options: ConvOptions,
) -> Result<()> {
    const NAME: &str = "conv2d_separable";
    let (input, output) = (input.input(NAME, "input")?, output.output(NAME, "output")?);
    let (vertical, horizontal): (View<T>, View<T>) = (vertical.into(), horizontal.into());
    let [down, across] = measure_planes(NAME, &input, [vertical.len(), horizontal.len()], &output, options)?;
    if output.is_empty() {
        return Ok(());
    }
    let aligned = Shape::dense(input.batches(), input.rows(), output.columns().next_multiple_of(4));
    let mut between = Scratch::new(recorder, Shape { columns: output.columns(), ..aligned })?;
    filter(recorder, options.method, [Axis::STILL, across], input.source(), as_row(horizontal), between.target())?;
    let column = StridedInputHost { data: vertical, shape: Shape::dense(1, vertical.len(), 1) };
    filter(recorder, options.method, [down, Axis::STILL], between.source(), column, output.target())
}

fn row_of(len: usize) -> Shape {
    Shape::dense(1, 1, len).without_idle_strides()
}

fn as_row<T: Pod>(data: View<T>) -> StridedInputHost<T> {
    StridedInputHost { shape: row_of(data.len()), data }
}

fn check_upright<V>(operation: &str, name: &str, matrix: &Checked<V>) -> Result<()> {
    if !matrix.is_transposed() {
        return Ok(());
    }
    Err(Error::invalid_argument(format!("{operation}: `{name}` must be row-major; call `transpose` on it first")))
}

fn measure_planes<T>(
    operation: &'static str,
    input: &Checked<View<T>>,
    taps: [usize; 2],
    output: &Checked<ViewMut<T>>,
    options: ConvOptions,
) -> Result<[Axis; 2]> {
    check_upright(operation, "input", input)?;
    check_upright(operation, "output", output)?;
    let (down, rows) = options.measure(operation, 0, input.rows(), taps[0])?;
    let (across, columns) = options.measure(operation, 1, input.columns(), taps[1])?;
    if (input.batches(), rows, columns) != (output.batches(), output.rows(), output.columns()) {
        let left = format!("`input` is {input} and a {}×{} filter gives planes of {rows}×{columns}", taps[0], taps[1]);
        return Err(Error::shape_mismatch(operation, left, format!("`output` is {output}")));
    }
    Ok([down, across])
}

fn filter<T: Sample>(
    recorder: &impl Recorder,
    method: ConvMethod,
    axes: [Axis; 2],
    input: StridedInputHost<T>,
    taps: StridedInputHost<T>,
    output: StridedOutputHost<T>,
) -> Result<()> {
    if method == ConvMethod::Fft && !T::IS_FLOAT {
        return Err(Error::invalid_argument(
            "a convolution by FFT is not exact, so it takes `f32` or `f64`, and no integers",
        ));
    }
    if output.shape.is_empty() {
        return Ok(());
    }
    if const { !T::IS_FLOAT } {
        // Wrapping sums and products have the same bits with and without a sign.
        return directly::<u32>(recorder, axes, input.cast()?, taps.cast()?, output.cast()?);
    }
    match method {
        ConvMethod::Direct if const { size_of::<T>() == 4 } => {
            directly::<f32>(recorder, axes, input.cast()?, taps.cast()?, output.cast()?)
        }
        ConvMethod::Fft if const { size_of::<T>() == 4 } => {
            by_fft::launch::<f32>(recorder, axes, input.cast()?, taps.cast()?, output.cast()?)
        }
        ConvMethod::Direct => directly::<f64>(recorder, axes, input.cast()?, taps.cast()?, output.cast()?),
        ConvMethod::Fft => by_fft::launch::<f64>(recorder, axes, input.cast()?, taps.cast()?, output.cast()?),
    }
}

fn directly<T: Arithmetic + Pod>(
    recorder: &impl Recorder,
    axes: [Axis; 2],
    input: StridedInputHost<T>,
    taps: StridedInputHost<T>,
    output: StridedOutputHost<T>,
) -> Result<()>
where
    blocks::convolve<T>: Instance<T>,
    rows::filter_rows<T>: Instance<T>,
{
    if rows::suits(axes, output.shape.columns) {
        rows::launch(recorder, axes[1], input, taps, output)
    } else {
        blocks::launch(recorder, axes, input, taps, output)
    }
}
