//! Limits the memory that all of an invocation's local arrays take together.

use super::Finding;
use crate::{Kernel, Memory, Space};

/// A driver sets this much aside for every invocation that the GPU can hold at once, which comes to gigabytes.
const MAX_TOTAL_BYTES: u64 = 128 << 10;

/// Points at the largest array of a kernel that passes the limit.
pub(super) fn too_large(kernel: &Kernel) -> Option<Finding> {
    let bytes = |memory: &Memory| match memory.space {
        // A tile goes to registers.
        Space::Private { bytes } if memory.tile.is_none() => u64::from(bytes),
        _ => 0,
    };
    let total: u64 = kernel.memories.iter().map(bytes).sum();
    if total <= MAX_TOTAL_BYTES {
        return None;
    }
    let largest = kernel.memories.iter().max_by_key(|memory| bytes(memory))?;
    let message = format!(
        "this kernel's local arrays take {total} bytes in every invocation, counting each call of a function anew, and \
         the limit is {MAX_TOTAL_BYTES}: use a buffer"
    );
    Some(Finding { location: largest.location, message })
}
