//! Fast, portable GPU algorithms, written in plain Rust on `kernel-core`.
//!
//! Each takes a [`Recorder`](kernel_core::Recorder), such as a `&Device`, queues its work there and returns without
//! waiting. Arguments are buffers or views, at any offset. A call that gives `Err`, as for shapes that do not
//! agree, has written nothing.
//! Scratch memory comes from the device's pool, so a repeated call allocates nothing.
//!
//! None relies on one workgroup running while another waits, nor on subgroups.

// A call keeps that promise in one of two ways: only its last launch writes anything but scratch memory, or it queues
// its launches through `all_or_nothing`, which takes a little longer for each.

// An index reads as the textbook's pseudocode does, and a kernel's parameters are all of its buffers and settings.
#![allow(clippy::needless_range_loop, clippy::too_many_arguments)]

mod binning;
pub mod blocks;
mod convolution;
mod fifo;
mod float;
mod gemm;
mod index;
mod input;
#[doc(hidden)]
pub mod knobs;
mod look_back;
mod matrix;
mod operator;
mod radix;
pub mod reference;
mod scan;
mod segmented;
mod selection;
mod strided;
#[doc(hidden)]
pub mod tiling;
mod transpose;
pub mod tuning;

pub use binning::{Binning, EvenBins, HistogramBinning, histogram};
pub use convolution::{Border, ConvOptions, Padding, Sample, conv1d, conv1d_with, conv2d, conv2d_separable};
pub use fifo::Fifo;
pub use float::{Activation, Float};
pub use gemm::{MatmulOptions, Precision, matmul, matmul_with};
pub use input::{InPlace, Input};
pub use matrix::Matrix;
pub use operator::{Max, Min, Operator, Sum};
pub use radix::{SortKey, sort, sort_by_bits, sort_pairs, sort_pairs_by_bits};
pub use scan::{
    ScanOperator, exclusive_scan, exclusive_scan_in_place, exclusive_sum, inclusive_scan, inclusive_scan_in_place,
    inclusive_sum, reduce, sum,
};
pub use segmented::{SegmentedOperator, exclusive_scan_segmented, inclusive_scan_segmented, reduce_segmented};
pub use selection::{Flagged, Predicate, SelectPredicate, partition_flagged, partition_if, select_flagged, select_if};
pub use transpose::{Floats, transpose, transpose_with};

/// The generic kernels, for `instantiate!` to compile with types of your own.
///
/// Only their names and type parameters are stable. Launch them through the functions at the root of this crate.
pub mod kernels {
    pub use crate::binning::count_bins;
    pub use crate::scan::scan;
    pub use crate::segmented::segmented_scan;
    pub use crate::selection::select;
}
