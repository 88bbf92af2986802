//! Copies between the host and the card, a pinned chunk at a time.
//!
//! One thread cannot fill or empty chunks as fast as the card copies them, so several share a large transfer.

use super::pinned::{CHUNK_BYTES, Chunk, Chunks};
use super::stream::Stream;
use crate::error::Result;
use crate::parallel::{Threads, share};

/// The driver copies a write up to this size into its own queue, without waiting.
const INLINE_BYTES: usize = 64 << 10;

/// Queues a copy to the card. `bytes` have been read when this returns.
pub(super) fn upload(stream: &Stream, chunks: &Chunks, bytes: &[u8], to: u64) -> Result<()> {
    if bytes.len() <= INLINE_BYTES {
        // SAFETY: the driver has finished with memory that is not pinned when the call returns.
        return stream
            .context
            .call(|driver| unsafe { (driver.copy_to_device)(to, bytes.as_ptr().cast(), bytes.len(), stream.handle) });
    }
    share(Threads::for_copy(bytes.len()), (to..).step_by(CHUNK_BYTES).zip(bytes.chunks(CHUNK_BYTES)), |pieces| {
        for (address, piece) in pieces {
            let mut chunk = chunks.take()?;
            chunk.send(stream, piece, address)?;
            chunks.give_back(chunk);
        }
        Ok(())
    })
}

/// Copies from the card, after the work queued on `stream`, and waits.
pub(super) fn download(stream: &Stream, chunks: &Chunks, from: u64, to: &mut [u8]) -> Result<()> {
    share(Threads::for_copy(to.len()), (from..).step_by(CHUNK_BYTES).zip(to.chunks_mut(CHUNK_BYTES)), |pieces| {
        // Each thread asks for its next piece before it empties the last.
        let mut last = None;
        for (address, piece) in pieces {
            let requested = (chunks.request(stream, address, piece.len())?, piece);
            last.replace(requested).map_or(Ok(()), |(chunk, piece)| receive(chunks, chunk, piece))?;
        }
        last.map_or(Ok(()), |(chunk, piece)| receive(chunks, chunk, piece))
    })
}

/// Waits for a chunk that was requested, and empties it.
pub(super) fn receive(chunks: &Chunks, mut chunk: Chunk, to: &mut [u8]) -> Result<()> {
    to.copy_from_slice(chunk.received()?);
    chunks.give_back(chunk);
    Ok(())
}
