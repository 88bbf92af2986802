//! Kernels that fill and copy, for the transfers that a back end cannot make itself.

use crate::error::Result;
use crate::grid::Grid;
use crate::lang::global_id;
use crate::macros::kernel;
use crate::sink::Sink;
use crate::storage::Span;
use crate::view::{View, ViewMut};

/// Each invocation writes four words at once, and the one after them all writes what is left.
#[kernel(workgroup_size = 64)]
fn fill_words(word: u32, to: &mut [u32]) {
    let ((fours, rest), i) = (to.as_chunks_mut::<4>(), global_id().x);
    if i < fours.len() {
        fours[i] = [word; 4];
    } else if i == fours.len() {
        rest.fill(word);
    }
}

#[kernel(workgroup_size = 64)]
fn repeat_words(pattern: &[u32], to: &mut [u32]) {
    let i = global_id().x;
    if i < to.len() {
        to[i] = pattern[i % pattern.len()];
    }
}

#[kernel(workgroup_size = 64)]
fn repeat_bytes(pattern: &[u8], to: &mut [u8]) {
    let i = global_id().x;
    if i < to.len() {
        to[i] = pattern[i % pattern.len()];
    }
}

/// Cuts a target into pieces that can each be bound, and that start at a multiple of `period` bytes.
fn pieces(sink: Sink<'_>, to: Span<'_>, period: usize) -> impl Iterator<Item = std::ops::Range<usize>> + use<> {
    let (bytes, step) = (to.bytes, (sink.device.info().binding_bytes() as usize / 2 / period).max(1) * period);
    (0..bytes).step_by(step).map(move |start| start..start + step.min(bytes - start))
}

/// Fills a target that is whole words.
pub(crate) fn fill(sink: Sink<'_>, word: u32, to: Span<'_>) -> Result<()> {
    pieces(sink, to, 4).try_for_each(|piece| {
        sink.dispatch(
            Grid::covering(piece.len().div_ceil(16)),
            &fill_words(word, ViewMut::new(sink.device, to.part(piece))),
        )
    })
}

/// Covers `to` with copies of `pattern`. If they are of one size, that is a plain copy.
pub(crate) fn repeat(sink: Sink<'_>, pattern: Span<'_>, to: Span<'_>) -> Result<()> {
    let in_words = (pattern.offset | pattern.bytes | to.offset | to.bytes).is_multiple_of(4);
    let is_copy = pattern.bytes == to.bytes;
    pieces(sink, to, if is_copy { 4 } else { pattern.bytes }).try_for_each(|piece| {
        let (pattern, to) = (if is_copy { pattern.part(piece.clone()) } else { pattern }, to.part(piece));
        if in_words {
            sink.dispatch(
                Grid::covering(to.bytes / 4),
                &repeat_words(View::new(sink.device, pattern), ViewMut::new(sink.device, to)),
            )
        } else {
            sink.dispatch(
                Grid::covering(to.bytes),
                &repeat_bytes(View::new(sink.device, pattern), ViewMut::new(sink.device, to)),
            )
        }
    })
}
