//! Large writes, through staging buffers that are reused. The host fills one while the GPU empties the last.

use super::stream::Stream;
use crate::error::Result;
use crate::parallel;
use crate::storage::Span;

/// Submits the write of `piece`, which is part of `to` and no larger than a chunk.
///
/// Unless the device is lost, an `Err` means that nothing was queued.
pub(super) fn write_piece(stream: &Stream, to: Span<'_>, piece: Span<'_>, bytes: &[u8]) -> Result<()> {
    let (context, pool, padded) = (&stream.gpu.context, &stream.gpu.uploads, bytes.len().next_multiple_of(4));
    // Taking a buffer may wait, which a callback must not.
    context.signal.check_not_in_callback()?;
    let buffer = pool.take(padded)?;
    let mut mapped = buffer.get_mapped_range_mut(..padded as u64).map_err(|_| context.lost())?;
    parallel::copy(bytes, mapped.slice(..bytes.len()));
    mapped.slice(bytes.len()..).fill(0);
    drop(mapped);
    pool.unmap(&buffer)?;
    let mut fence = stream.submit_with(|batch| batch.write_staged(to, piece, buffer.clone()))?;
    if pool.map(&buffer, buffer.size(), &mut fence).is_ok() {
        pool.give_back(buffer, Some(fence));
    }
    Ok(())
}
