//! Fast, portable GPU algorithms, written in plain Rust on `kernel-core`.
//!
//! Each takes a [`Recorder`](kernel_core::Recorder), such as a `&Device`, queues its work there and returns without
//! waiting. Arguments are buffers or views, at any offset. A call that gives `Err`, as for shapes that do not
//! agree, has written nothing.
//! Scratch memory comes from the device's pool, so a repeated call allocates nothing.
//!
//! None relies on one workgroup running while another waits, nor on subgroups.
//!
//! | To | See |
//! |---|---|
//! | Scan and reduce | [`inclusive_scan`], [`reduce`], [`reduce_mapped`], [`reduce_segmented`], [`Operator`] |
//! | Filter and count | [`select_if`], [`partition_if`], [`histogram`] |
//! | Sort | [`sort()`], [`sort_pairs`], [`argsort`], [`sort_segmented`], [`top_k()`] |
//! | Work on sorted keys | [`merge()`], [`lower_bound`], [`unique`], [`reduce_by_key`] |
//! | Move by index | [`gather`], [`scatter`], [`iota()`] |
//! | Keep counts and queues on the device | [`Input::counted`], [`Fifo`] |
//! | Work on matrices and signals | [`matmul`], [`transpose()`], [`conv1d`], [`conv2d`], [`fft()`] |
//! | Run a network | [`attention()`], [`conv2d_channels`], [`softmax`], [`layer_norm`], [`matvec_quantized`] |
//! | Scan within your own kernel | [`blocks`] |
//! | Find the fastest tiles on your card | [`tuning`] |

// A call keeps that promise in one of two ways: only its last launch writes anything but scratch memory, or it queues
// its launches through `all_or_nothing`, which takes a little longer for each.

// An index reads as the textbook's pseudocode does, and a kernel's parameters are all of its buffers and settings.
#![allow(clippy::needless_range_loop, clippy::too_many_arguments)]

mod activation;
mod attention;
mod binning;
mod bits;
pub mod blocks;
mod bounds;
mod builtin;
mod channels;
mod convolution;
mod fft;
mod fifo;
mod float;
mod gemm;
mod index;
mod input;
mod iota;
mod look_back;
mod matrix;
mod merge;
mod number;
mod operator;
mod permute;
mod quantized;
mod radix;
pub mod reference;
mod rows;
mod runs;
mod scan;
mod segmented;
mod selection;
mod sort;
mod strided;
mod tensor;
#[doc(hidden)]
pub mod tiling;
mod top_k;
mod transpose;
pub mod tuning;

pub use activation::Activation;
pub use attention::{AttentionOptions, Half, attention};
pub use binning::{Binning, EvenBins, HistogramBinning, histogram};
pub use bounds::{lower_bound, upper_bound};
pub use channels::{Channel, ChannelOptions, conv2d_channels};
pub use convolution::{
    Border, ConvMethod, ConvOptions, Padding, Sample, conv1d, conv1d_with, conv2d, conv2d_separable,
};
pub use fft::{FftFloat, fft, fft2, ifft, ifft2, irfft, irfft2, rfft, rfft2};
pub use fifo::Fifo;
pub use float::Float;
pub use gemm::{
    Epilogue, MatmulEpilogue, MatmulOptions, MatmulOutput, Precision, ProductOf, matmul, matmul_fused, matmul_with,
};
pub use input::{InPlace, Input};
pub use iota::iota;
pub use matrix::Matrix;
pub use merge::{merge, merge_pairs};
pub use number::{Number, Order, SortKey};
pub use operator::{Max, Min, Operator, Sum};
pub use permute::{gather, scatter};
pub use quantized::{Quantized, QuantizedFloat, matvec_quantized};
pub use rows::{RowFloat, RowOperator, argmax_rows, layer_norm, reduce_rows, rms_norm, softmax};
pub use runs::{run_lengths, unique};
pub use scan::mapped::{
    Mapping, ScanMapping, ZipMapping, exclusive_scan_mapped, inclusive_scan_mapped, reduce_mapped, reduce_zipped,
};
pub use scan::{
    ScanOperator, exclusive_scan, exclusive_scan_in_place, exclusive_sum, inclusive_scan, inclusive_scan_in_place,
    inclusive_sum, reduce, sum,
};
pub use segmented::{
    SegmentedOperator, exclusive_scan_segmented, inclusive_scan_segmented, reduce_by_key, reduce_segmented,
};
pub use selection::{
    Flagged, Predicate, SelectPredicate, partition_flagged, partition_if, partition_unstable_flagged,
    partition_unstable_if, select_flagged, select_if,
};
pub use sort::segments::{sort_pairs_segmented, sort_segmented};
pub use sort::{SortOptions, argsort, sort, sort_by_bits, sort_pairs, sort_pairs_by_bits, sort_pairs_with, sort_with};
pub use tensor::Tensor;
pub use top_k::top_k;
pub use transpose::{Floats, transpose, transpose_with};

/// Lets the tests force each way to compute on tiles. It is no part of the stable interface.
#[doc(hidden)]
pub mod plans {
    pub use crate::attention::{ATTENTION, attention_tilings};
    pub use crate::channels::{CHANNELS, channels_tilings};
    pub use crate::gemm::plan::{Method, PRODUCTS, Plan, methods};
}

/// The generic kernels, for `instantiate!` to compile with types of your own.
///
/// Only their names and type parameters are stable. Launch them through the functions at the root of this crate.
pub mod kernels {
    pub use crate::binning::count_bins;
    pub use crate::gemm::fused::fused_product;
    pub use crate::rows::reduce::row_reduction;
    pub use crate::scan::mapped::{reduce_pairs, scan_mapped};
    pub use crate::scan::tiles::scan;
    pub use crate::segmented::tiles::segmented_scan;
    pub use crate::selection::select;
}
