//! Which transfers wgpu's own commands can make. They move only whole words, and only between two buffers.

use super::memory::{allows, is_wrapped};
use crate::backend::{Route, Transfer};
use crate::error::{Error, Result};
use crate::storage::Span;
use wgpu::BufferUsages;

/// wgpu's own clearing ends the compute pass, which costs an H100 about 10 µs. A kernel writes this much in less.
const CLEARED_BY_KERNEL_BYTES: usize = 16 << 20;

pub(super) fn route(transfer: Transfer<'_>) -> Result<Route> {
    let to = transfer.target();
    let (in_words, bindable) = (is_whole_words(to), allows(to.storage, BufferUsages::STORAGE));
    if !in_words && !bindable {
        return Err(Error::invalid_argument(
            "the target of `write`, `fill` or `copy` needs the usage STORAGE, or COPY_DST and a range of whole 4-byte words",
        ));
    }
    let direct = match transfer {
        Transfer::Write { .. } => in_words,
        Transfer::Fill { element, .. } => {
            let kernel_is_faster = transfer.repeated_word().is_some() && to.bytes <= CLEARED_BY_KERNEL_BYTES;
            !bindable || (in_words && is_zero(element) && !kernel_is_faster)
        }
        Transfer::Copy { from, .. } => {
            let direct = in_words && from.offset.is_multiple_of(4) && allows(from.storage, BufferUsages::COPY_SRC);
            let readable = allows(from.storage, BufferUsages::STORAGE) || allows(from.storage, BufferUsages::UNIFORM);
            if !(direct || readable && bindable) {
                return Err(Error::invalid_argument(
                    "`copy` needs the usages COPY_SRC and COPY_DST and ranges of whole 4-byte words, or else STORAGE",
                ));
            }
            if from.storage.is(to.storage) {
                return Ok(Route::Scratch);
            }
            direct
        }
    };
    Ok(if direct { Route::Direct } else { Route::Kernel })
}

pub(super) fn is_zero(element: &[u8]) -> bool {
    element.iter().all(|&byte| byte == 0)
}

/// Whether wgpu's own commands can write a target without touching another element.
fn is_whole_words(to: Span<'_>) -> bool {
    let ends_in_padding = to.range().end == to.buffer_bytes && !is_wrapped(to.storage);
    let aligned = to.offset.is_multiple_of(4) && (to.bytes.is_multiple_of(4) || ends_in_padding);
    aligned && allows(to.storage, BufferUsages::COPY_DST)
}
