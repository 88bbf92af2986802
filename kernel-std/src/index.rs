//! Keeping index arithmetic in 32 bits where the compiler cannot see that it fits them.

use kernel_core::prelude::*;
use kernel_core::{Error, Result};

/// The low 32 bits of an index.
///
/// A `usize` has 64 bits, and the compiler uses 32 only where it can prove that they are enough. These algorithms know
/// more: the host has checked every shape against its view, and a view has fewer than 2^32 elements.
#[device]
pub(crate) fn index32(index: usize) -> usize {
    index as u32 as usize
}

/// Checks that positions along a side of a matrix fit 32 bits, even those of a tile that hangs over its end.
pub(crate) fn check_side<T>(operation: &str, name: &str, side: usize) -> Result<()> {
    let most = (1u32 << 31) / size_of::<T>().div_ceil(4).max(1) as u32;
    Error::check_limit(side, most, "elements in a row or a column", || format!("{operation}: a side of `{name}`"))
}
