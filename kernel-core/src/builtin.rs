//! Kernels that fill and copy, for the transfers that a back end cannot make itself.

use crate::error::Result;
use crate::grid::Grid;
use crate::lang::global_id;
use crate::launch::Launch;
use crate::macros::kernel;
use crate::sink::Sink;
use crate::storage::Span;
use crate::view::{View, ViewMut};
use std::ops::Range;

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

/// Fills a target that is whole words.
pub(crate) fn fill(sink: Sink<'_>, word: u32, to: Span<'_>) -> Result<()> {
    overwrite(sink, to, 4, |piece| {
        (Grid::covering(piece.len().div_ceil(16)), fill_words(word, ViewMut::new(sink.device, to.part(piece))))
    })
}

/// Covers `to` with copies of `pattern`. If they are of one size, that is a plain copy.
pub(crate) fn repeat(sink: Sink<'_>, pattern: Span<'_>, to: Span<'_>) -> Result<()> {
    let in_words = (pattern.offset | pattern.bytes | to.offset | to.bytes).is_multiple_of(4);
    let (device, is_copy) = (sink.device, pattern.bytes == to.bytes);
    overwrite(sink, to, if is_copy { 4 } else { pattern.bytes }, |piece| {
        let (pattern, to) = (if is_copy { pattern.part(piece.clone()) } else { pattern }, to.part(piece));
        if in_words {
            (Grid::covering(to.bytes / 4), repeat_words(View::new(device, pattern), ViewMut::new(device, to)))
        } else {
            (Grid::covering(to.bytes), repeat_bytes(View::new(device, pattern), ViewMut::new(device, to)))
        }
    })
}

/// Replaces `to` by a launch for each piece. Each piece can be bound, and starts at a multiple of `period` bytes.
fn overwrite<'a>(
    sink: Sink<'_>,
    to: Span<'_>,
    period: usize,
    launch: impl Fn(Range<usize>) -> (Grid, Launch<'a>),
) -> Result<()> {
    let dispatch = |sink: Sink<'_>, piece| {
        let (grid, mut launch) = launch(piece);
        launch.arguments.overwrites = true;
        sink.dispatch(grid, &launch)
    };
    let step = (sink.device.info().binding_bytes() as usize / 2 / period).max(1) * period;
    if to.bytes <= step {
        return dispatch(sink, 0..to.bytes);
    }
    sink.all_or_nothing(|sink| {
        // No piece is the whole buffer, so none would cure it.
        sink.queue.mark(to.replaced(), None)?;
        (0..to.bytes).step_by(step).try_for_each(|start| dispatch(sink, start..start + step.min(to.bytes - start)))
    })
}
