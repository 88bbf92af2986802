//! Bringing a view's bytes to the host.

use super::memory::{allows, is_shared};
use super::staging::StagingPool;
use super::stream::Stream;
use super::timeline::Fence;
use crate::backend::{Backend, Download};
use crate::error::{Error, Result};
use crate::parallel;
use crate::poison::Receipt;
use crate::storage::Span;
use std::ops::Range;
use std::sync::Arc;

/// The buffer that a read arrives in. It is mapped once the read's fence is reached.
pub(super) struct Staging {
    pool: Arc<StagingPool>,
    buffer: wgpu::Buffer,
    /// The view's bytes among the whole words that were copied.
    wanted: Range<usize>,
}

/// Submits a read, with all that is queued before it.
pub(super) fn start(stream: &Stream, from: Span<'_>, receipt: &Receipt) -> Result<(Fence, Staging)> {
    if !allows(from.storage, wgpu::BufferUsages::COPY_SRC) {
        return Err(Error::invalid_argument(
            "this wgpu buffer lacks the usage COPY_SRC, so it cannot be read; `copy` it to another buffer first",
        ));
    }
    let (pool, wanted) = (stream.gpu.downloads.clone(), from.offset % 4..from.offset % 4 + from.bytes);
    let staging = Staging { buffer: pool.take(wanted.end)?, pool, wanted };
    let mut fence = stream.submit_with(|batch| batch.read(from, &staging.buffer, staging.bytes(), receipt))?;
    staging.pool.map(&staging.buffer, staging.bytes(), &mut fence)?;
    Ok((fence, staging))
}

/// Reads a chunk at a time. The GPU fills the next while the host empties the last.
pub(super) fn read(stream: &Stream, from: Span<'_>, to: &mut [u8], receipt: &Receipt) -> Result<()> {
    stream.check_may_lock()?;
    // The app may submit a write at any moment, and none must come between two chunks.
    let is_one_piece = || is_shared(from.storage) || stream.gpu.timeline.has_recordings();
    let chunk_bytes = stream.gpu.downloads.chunk_bytes;
    let chunk_bytes =
        if from.offset % 4 + from.bytes > chunk_bytes && is_one_piece() { usize::MAX } else { chunk_bytes };
    let start_at = |at: usize| {
        // Only whole words are copied, so a chunk that starts within one has less room.
        let room = chunk_bytes - (from.offset + at) % 4;
        let (range, receipt) = (at..at + room.min(from.bytes - at), Receipt::default());
        start(stream, from.part(range.clone()), &receipt).map(|(fence, staging)| (range, receipt, fence, staging))
    };
    let mut next = Some(start_at(0)?);
    while let Some((range, own_receipt, fence, staging)) = next {
        next = (range.end < from.bytes).then(|| start_at(range.end)).transpose()?;
        stream.gpu.timeline.wait(&fence)?;
        // Any chunk may fail, since wgpu may refuse its batch.
        if let Some(failure) = own_receipt.get().expect("its batch has been retired") {
            _ = receipt.set(Some(failure.clone()));
            return Ok(());
        }
        Box::new(staging).copy_to(&mut to[range])?;
    }
    _ = receipt.set(None);
    Ok(())
}

impl Staging {
    /// How much of the buffer is written and mapped.
    fn bytes(&self) -> u64 {
        self.wanted.end.max(1).next_multiple_of(4) as u64
    }
}

impl Download for Staging {
    fn copy_to(self: Box<Self>, to: &mut [u8]) -> Result<()> {
        let mapped = self.buffer.get_mapped_range(..self.bytes()).map_err(|why| Error::DeviceLost(why.to_string()))?;
        parallel::copy(&mapped[self.wanted.clone()], wgpu::WriteOnly::from_mut(to));
        drop(mapped);
        // The bytes are sound even if the device has been lost since they arrived.
        if self.pool.unmap(&self.buffer).is_ok() {
            self.pool.give_back(self.buffer, None);
        }
        Ok(())
    }
}
