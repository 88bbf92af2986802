//! Copies between the host and the card, a pinned chunk at a time.
//!
//! One thread cannot fill or empty chunks as fast as the card copies them, so several share a large transfer.

use super::pinned::{CHUNK_BYTES, Chunks};
use super::stream::Stream;
use crate::error::Result;
use crate::lock::lock;
use std::sync::{Mutex, OnceLock};
use std::thread;

/// The driver copies a write up to this size into its own queue, without waiting.
const INLINE_BYTES: usize = 64 << 10;

const MAX_THREADS: usize = 8;

/// A further thread is worth starting for this many bytes.
const BYTES_PER_THREAD: usize = 4 * CHUNK_BYTES;

/// Queues a copy to the card. `bytes` have been read when this returns.
pub(super) fn upload(stream: &Stream, chunks: &Chunks, bytes: &[u8], to: u64) -> Result<()> {
    if bytes.len() <= INLINE_BYTES {
        // SAFETY: the driver has finished with memory that is not pinned when the call returns.
        return stream
            .context
            .call(|driver| unsafe { (driver.copy_to_device)(to, bytes.as_ptr().cast(), bytes.len(), stream.handle) });
    }
    in_parallel(bytes.len(), bytes.chunks(CHUNK_BYTES), |offset, piece| {
        let mut chunk = chunks.take()?;
        chunk.send(stream, piece, to + offset).map(|()| chunks.give_back(chunk))
    })
}

/// Copies from the card, after the work queued on `stream`, and waits.
pub(super) fn download(stream: &Stream, chunks: &Chunks, from: u64, to: &mut [u8]) -> Result<()> {
    in_parallel(to.len(), to.chunks_mut(CHUNK_BYTES), |offset, piece| {
        let mut chunk = chunks.take()?;
        chunk.request(stream, from + offset, piece.len())?;
        piece.copy_from_slice(chunk.received()?);
        chunks.give_back(chunk);
        Ok(())
    })
}

/// Gives `copy` each piece with its offset, until one fails.
fn in_parallel<P>(
    bytes: usize,
    pieces: impl Iterator<Item = P> + Send,
    copy: impl Fn(u64, P) -> Result<()> + Sync,
) -> Result<()> {
    static THREADS: OnceLock<usize> = OnceLock::new();
    let mut pieces = (0..).step_by(CHUNK_BYTES).zip(pieces);
    if bytes < 2 * BYTES_PER_THREAD {
        return pieces.try_for_each(|(offset, piece)| copy(offset, piece));
    }
    let threads = *THREADS.get_or_init(|| thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS));
    let (pieces, failure) = (Mutex::new(pieces), OnceLock::new());
    let next = || lock(&pieces).next().filter(|_| failure.get().is_none());
    let work = || {
        if let Err(error) = std::iter::from_fn(next).try_for_each(|(offset, piece)| copy(offset, piece)) {
            _ = failure.set(error);
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads.min(bytes / BYTES_PER_THREAD) {
            // If no thread can be started, this one does more.
            _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    failure.into_inner().map_or(Ok(()), Err)
}
