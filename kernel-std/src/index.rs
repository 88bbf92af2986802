//! Keeping index arithmetic in 32 bits where the compiler cannot see that it fits them.

use kernel_core::prelude::*;

/// The low 32 bits of an index.
///
/// A `usize` has 64 bits, and the compiler uses 32 only where it can prove that they are enough. These algorithms know
/// more: the host has checked every shape against its view, and a view has fewer than 2^32 elements.
#[device]
pub(crate) fn index32(index: usize) -> usize {
    index as u32 as usize
}
