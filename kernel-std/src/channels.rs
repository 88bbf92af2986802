//! Convolution over channels, as a product whose left factor is gathered from the image: an implicit GEMM.
//!
//! A row of that factor is an output pixel, and its columns are each tap's input channels in turn.

use crate::activation::Activation;
use crate::float::{Float, Widen};
use crate::gemm::plan::fits;
use crate::gemm::{Affine, Bias, Narrow, copy_by_tiles, finish_tile};
use crate::index::index32;
use crate::strided::{Scratch, Shape, StridedInputHost};
use crate::tensor::Tensor;
use crate::tuning::{Tunable, size_class};
use kernel_core::prelude::*;
use kernel_core::tile::{Factor, Matrix, MatrixHost, MatrixMut, MatrixMutHost, Tile, TileTarget, gather, pipeline};
use kernel_core::{Error, Launch, Result};

const OPERATION: &str = "conv2d_channels";

/// How a convolution over channels is tiled. Tuning chooses among these, and tests force them.
pub static CHANNELS: Tunable<ChannelsTiling> = Tunable::new("kernel_std::conv2d_channels");

/// The pixels and the output channels that a workgroup makes, and how a launch holds them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ChannelsTiling {
    shape: [usize; 3],
    invocations: usize,
    resident: usize,
}

/// The tilings that a device has room for, for elements of `bytes`. The fastest on an H200 comes first.
pub fn channels_tilings(device: &Device, bytes: usize) -> Vec<ChannelsTiling> {
    let rows: &[([usize; 3], usize, usize)] = match device.info().tile_target {
        _ if bytes == 4 => &[([128, 64, 16], 128, 3), ([64, 32, 16], 64, 0)],
        TileTarget::Wgmma => {
            &[([128, 128, 64], 256, 2), ([128, 128, 64], 128, 2), ([128, 64, 64], 256, 2), ([64, 32, 32], 128, 0)]
        }
        TileTarget::Mma => {
            &[([128, 128, 64], 128, 2), ([128, 128, 32], 128, 2), ([128, 64, 64], 128, 2), ([64, 32, 32], 128, 0)]
        }
        TileTarget::Cooperative => &[([128, 128, 32], 128, 0), ([64, 32, 32], 128, 0)],
        _ => &[([64, 32, 32], 64, 0)],
    };
    let has_room = |&&([m, n, k], invocations, _): &&([usize; 3], usize, usize)| {
        // Padded panels, the pixels' places, and room to reach the sums.
        (m, n) == (64, 32) || fits(device, invocations, (m + n) * (k * bytes + 16) + m * (16 + 64))
    };
    rows.iter()
        .filter(has_room)
        .map(|&(shape, invocations, resident)| ChannelsTiling { shape, invocations, resident })
        .collect()
}

/// The settings of [`conv2d_channels`]. Pairs are `[y, x]`. The default has steps of one, and no padding.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ChannelOptions<'a, T: Pod> {
    strides: [usize; 2],
    padding: [usize; 2],
    dilations: [usize; 2],
    bias: Option<View<'a, T>>,
    activation: Activation,
}

impl<T: Pod> Default for ChannelOptions<'_, T> {
    fn default() -> Self {
        Self { strides: [1; 2], padding: [0; 2], dilations: [1; 2], bias: None, activation: Activation::None }
    }
}

impl<'a, T: Pod> ChannelOptions<'a, T> {
    /// Sets how far the filter moves from one output pixel to the next.
    pub fn strides(self, strides: [usize; 2]) -> Self {
        Self { strides, ..self }
    }

    /// Sets how many pixels of zeros lie on each side of the input.
    pub fn padding(self, padding: [usize; 2]) -> Self {
        Self { padding, ..self }
    }

    /// Sets how far apart the filter's taps are.
    pub fn dilations(self, dilations: [usize; 2]) -> Self {
        Self { dilations, ..self }
    }

    /// Adds one value for each output channel.
    pub fn bias(self, bias: impl Into<View<'a, T>>) -> Self {
        Self { bias: Some(bias.into()), ..self }
    }

    /// Applies a function to each result.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// The height and the width of the output, for those of an input and of a filter. A filter that does not fit gives 0.
    pub fn output_size(&self, input: [usize; 2], taps: [usize; 2]) -> [usize; 2] {
        [0, 1].map(|axis| {
            let reach = taps[axis].saturating_sub(1).saturating_mul(self.dilations[axis]);
            let padded = input[axis].saturating_add(self.padding[axis].saturating_mul(2));
            padded.saturating_sub(reach).div_ceil(self.strides[axis].max(1))
        })
    }
}

/// What [`conv2d_channels`] takes: `f32`, `f16` or `bf16`.
pub trait Channel: Float {
    #[doc(hidden)]
    fn convolve(pass: Pass<'_, Self>) -> Launch<'_>;
}

/// The arguments of one launch of [`convolve`].
pub struct Pass<'a, T: Pod> {
    tiling: ChannelsTiling,
    filter: Filter,
    affine: Affine,
    sizes: Sizes,
    input: View<'a, T>,
    weights: MatrixHost<'a, T>,
    bias: View<'a, T>,
    output: MatrixMutHost<'a, T>,
}

macro_rules! channels {
    ($($ty:ty: $([$m:literal, $n:literal, $k:literal])*;)*) => {$(
        impl Channel for $ty {
            fn convolve(pass: Pass<'_, Self>) -> Launch<'_> {
                let Pass { tiling, filter, affine, sizes, input, weights, bias, output } = pass;
                let launch = match tiling.shape {
                    $([$m, $n, $k] => convolve::<$ty, $m, $n, $k>,)*
                    _ => unreachable!("each tiling has its instance"),
                };
                launch(tiling.invocations, filter, affine, sizes, input, weights, bias, output).resident_workgroups(tiling.resident)
            }
        }
    )*};
}

channels! {
    f16: [128, 128, 64] [128, 64, 64] [128, 128, 32] [64, 32, 32];
    bf16: [128, 128, 64] [128, 64, 64] [128, 128, 32] [64, 32, 32];
    f32: [128, 64, 16] [64, 32, 16];
}

/// Convolves a batch of images with a filter for each output channel, over all the input channels.
///
/// `input` and `output` are batch × height × width × channels, and `weights` is output channels × height × width × input
/// channels, all with no gaps. Taps are not flipped, and sums are kept in `f32`. Each filter's shape makes its own pipeline.
///
/// ```
/// use kernel_core::Device;
/// use kernel_std::{ChannelOptions, Tensor, conv2d_channels};
///
/// let device = Device::cpu();
/// let (image, filter) = (device.upload(&[1.0f32, 10.0, 2.0, 20.0, 3.0, 30.0])?, device.upload(&[1.0, 0.0, 0.0, 1.0])?);
/// let mut output = device.zeros(2)?;
/// let (image, filter) = (Tensor::new(&image, [1, 1, 3, 2]), Tensor::new(&filter, [1, 1, 2, 2]));
/// conv2d_channels(&device, image, filter, Tensor::new(&mut output, [1, 1, 2, 1]), ChannelOptions::default())?;
/// assert_eq!(output.to_vec()?, [21.0, 32.0]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn conv2d_channels<'a, T: Channel>(
    recorder: &impl Recorder,
    input: Tensor<impl Into<View<'a, T>>>,
    weights: Tensor<impl Into<View<'a, T>>>,
    output: Tensor<impl Into<ViewMut<'a, T>>>,
    options: ChannelOptions<'a, T>,
) -> Result<()> {
    let (input, weights) = (input.input(OPERATION, "input")?, weights.input(OPERATION, "weights")?);
    let output = output.output(OPERATION, "output")?;
    check(&input, &weights, &output, &options)?;
    if output.is_empty() {
        return Ok(());
    }
    let ([batches, height, width, filters], [_, tall, wide, _], device) =
        (output.shape, weights.shape, recorder.device());
    let (channels, pixels) = (input.shape[3].next_multiple_of(16 / size_of::<T>()), batches * height * width);
    let (copies, spare) =
        ([padded(recorder, &input, channels)?, padded(recorder, &weights, channels)?], recorder.scratch(0)?);
    let [image, taps] = [(&input, &copies[0]), (&weights, &copies[1])]
        .map(|(tensor, copy)| copy.as_ref().map_or(tensor.data, |it| it.source().data));

    let mut tilings = channels_tilings(device, size_of::<T>());
    let is_filled = |tiling: &ChannelsTiling| tiling.shape[1] < 2 * filters && tiling.shape[0] <= 2 * pixels;
    let first = tilings.remove(tilings.iter().position(is_filled).unwrap_or(tilings.len() - 1));
    let class = [size_class(pixels), size_class(filters), size_class(tall * wide * channels), size_of::<T>()];
    let tiling = CHANNELS.choose(device, &class, first, || tilings);
    let ChannelOptions { strides, padding, dilations, bias, activation } = options;
    let direction = if bias.is_some() { Bias::ByColumn } else { Bias::None };
    let pass = Pass {
        tiling,
        filter: Filter { taps: [tall, wide], channels, dilations },
        affine: Affine { scales: false, reads_c: false, bias: direction, activation, adds_residual: false },
        sizes: Sizes { input: [input.shape[1], input.shape[2]], output: [height, width], strides, padding },
        input: image,
        weights: MatrixHost::new(taps, filters, tall * wide * channels).transposed(),
        bias: bias.unwrap_or((&spare).into()),
        output: MatrixMutHost::new(output.data, pixels, filters),
    };
    let grid = Grid::workgroups(pixels.div_ceil(tiling.shape[0]) * filters.div_ceil(tiling.shape[1]));
    recorder.dispatch(grid, T::convolve(pass))
}

/// A copy with zeros after each pixel's channels, unless those fill whole runs of 16 bytes already.
fn padded<T: Pod>(recorder: &impl Recorder, tensor: &Tensor<View<T>>, channels: usize) -> Result<Option<Scratch<T>>> {
    let (pixels, columns) = (tensor.shape[..3].iter().product(), tensor.shape[3]);
    if columns == channels || pixels == 0 {
        return Ok(None);
    }
    let mut copy = Scratch::new(recorder, Shape::dense(1, pixels, channels))?;
    copy_by_tiles(
        recorder,
        StridedInputHost { data: tensor.data, shape: Shape::dense(1, pixels, columns) },
        false,
        copy.target(),
    )?;
    Ok(Some(copy))
}

fn check<T: Pod, V, W>(
    input: &Tensor<V>,
    weights: &Tensor<V>,
    output: &Tensor<W>,
    options: &ChannelOptions<T>,
) -> Result<()> {
    let mismatch = |left: String, right: String| Err(Error::shape_mismatch(OPERATION, left, right));
    let refuse = |problem: &str| Err(Error::invalid_argument(format!("{OPERATION}: {problem}")));
    let ([batches, height, width, channels], [filters, tall, wide, filter_channels]) = (input.shape, weights.shape);
    if !(input.is_dense() && weights.is_dense() && output.is_dense()) {
        return refuse("the input, the weights and the output cannot have strides of their own");
    }
    if [options.strides, options.dilations, [tall, wide]].as_flattened().contains(&0) {
        return refuse("the strides, the dilations and the filter's height and width must be at least 1");
    }
    if channels != filter_channels {
        return mismatch(
            format!("`input` is {input}"),
            format!("`weights` is {weights}, with {filter_channels} input channels"),
        );
    }
    let [out_height, out_width] = options.output_size([height, width], [tall, wide]);
    if output.shape != [batches, out_height, out_width, filters] {
        let expected = format!(
            "`input` is {input} and `weights` is {weights}, which give {batches}×{out_height}×{out_width}×{filters}"
        );
        return mismatch(expected, format!("`output` is {output}"));
    }
    if let Some(bias) = options.bias.filter(|bias| bias.len() != filters) {
        return mismatch(format!("`output` is {output}"), format!("the bias has {} elements", bias.len()));
    }
    // The kernel lets a position in the padding wrap round 32 bits.
    let longest = [0, 1].map(|axis| [height, width][axis].saturating_add(options.padding[axis].saturating_mul(2)));
    Error::check_limit(longest[0].max(longest[1]), 1u32 << 31, "pixels along a side", || {
        format!("{OPERATION}: a padded side")
    })
}

#[device]
#[derive(Clone, Copy)]
struct Filter {
    taps: [usize; 2],
    /// The input channels, which fill whole runs of 16 bytes.
    channels: usize,
    dilations: [usize; 2],
}

#[device]
#[derive(Clone, Copy)]
struct Sizes {
    input: [usize; 2],
    output: [usize; 2],
    strides: [usize; 2],
    padding: [usize; 2],
}

/// A workgroup makes `N` channels of `M` pixels, from `K` channels at a time. `weights` has a column for each output channel.
#[kernel(
    workgroup_size = invocations,
    instances(
        <f16, 128, 128, 64>, <f16, 128, 64, 64>, <f16, 128, 128, 32>, <f16, 64, 32, 32>,
        <bf16, 128, 128, 64>, <bf16, 128, 64, 64>, <bf16, 128, 128, 32>, <bf16, 64, 32, 32>,
        <f32, 128, 64, 16>, <f32, 64, 32, 16>,
    )
)]
fn convolve<T: Factor<Sum = f32> + Narrow<Scale = f32> + Widen, const M: usize, const N: usize, const K: usize>(
    #[specialize] invocations: usize,
    #[specialize] filter: Filter,
    #[specialize] affine: Affine,
    sizes: Sizes,
    input: &[T],
    weights: Matrix<'_, T>,
    bias: &[T],
    mut output: MatrixMut<'_, T>,
) {
    let across = output.columns().div_ceil(N).max(1);
    let (top, left) = (index32(workgroup_id().x / across * M), index32(workgroup_id().x % across * N));
    let [height, width] = sizes.input.map(|side| side as u32);

    // For each output pixel, the row and the column of its first tap, and that pixel's number in the input.
    let corners = shared::<[[u32; 4]; M]>();
    for row in (local_index()..M).step_by(invocations) {
        let (pixel, rows, columns) = (index32(top + row), sizes.output[0].max(1), sizes.output[1].max(1));
        let first =
            |place: usize, axis: usize| ((place * sizes.strides[axis]) as u32).wrapping_sub(sizes.padding[axis] as u32);
        let (image, y, x) =
            ((pixel / columns / rows) as u32, first(pixel / columns % rows, 0), first(pixel % columns, 1));
        let number = image.wrapping_mul(height).wrapping_add(y).wrapping_mul(width).wrapping_add(x);
        corners[row] = [if pixel < output.rows() { y } else { height }, x, number, 0];
    }
    barrier();

    let corners = &*corners;
    let fetch = |step: usize| {
        let patches = gather::<_, M, K, _>(input, move |row, column| {
            let (k, channels) = (index32(step * K + column), filter.channels.max(1));
            let (tap, [y, x, number, _]) = (k / channels, corners[row]);
            let down = (tap / filter.taps[1] * filter.dilations[0]) as u32;
            let right = (tap % filter.taps[1] * filter.dilations[1]) as u32;
            let is_inside = (tap < filter.taps[0] * filter.taps[1])
                & (y.wrapping_add(down) < height)
                & (x.wrapping_add(right) < width);
            let pixel = number.wrapping_add(down.wrapping_mul(width)).wrapping_add(right);
            is_inside.then_some(index32(pixel as usize * channels + k % channels))
        });
        (patches, weights.window::<K, N>(step * K, left))
    };
    let mut sums = Tile::<f32, M, N>::zeros();
    pipeline(weights.rows().div_ceil(K), fetch, |_, (patches, weights)| sums.add_product(patches, weights));
    finish_tile(affine, sums, bias, [top, left]).map(|sum| T::narrow(sum)).store(&mut output, top, left);
}
