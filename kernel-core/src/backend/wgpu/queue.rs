//! Adding launches and transfers to batches: a stream's own, or those of a recording.

use super::batch::{Batch, Dispatch};
use super::route::is_zero;
use super::stream::{BoundLaunch, MAY_BLOCK, Stream};
use super::upload;
use crate::backend::{Queue, Size, Transfer};
use crate::error::Result;
use crate::launch::Launch;
use crate::poison::Failure;
use crate::stopwatch::Stopwatch;
use crate::storage::{Access, Span, Use};
use kernel_ir::abi::GridMode;
use std::cell::RefCell;
use std::sync::Arc;
use wgpu::WasmNotSendSync;

/// A write of this size is worth a submit of its own, after which its staging buffer can be used again.
const REUSED_BYTES: usize = 1 << 20;

/// A write up to this size shares its staging buffer with the rest of its batch.
const INLINE_BYTES: usize = 16 << 10;

/// A sequence of batches.
pub(super) trait Batches {
    fn stream(&self) -> &Stream;

    /// Lets `add` put one step in a batch that has room for it.
    fn add(&self, add: impl FnOnce(&mut Batch)) -> Result<()>;

    /// Writes `piece`, which is part of `to`, through a staging buffer.
    fn write_piece(&self, to: Span<'_>, piece: Span<'_>, bytes: &[u8]) -> Result<()>;
}

impl Batches for Stream {
    fn stream(&self) -> &Stream {
        self
    }

    #[inline]
    fn add(&self, add: impl FnOnce(&mut Batch)) -> Result<()> {
        let mut batch = self.batch()?;
        add(&mut batch);
        if batch.is_full() { self.submit(&mut batch).map(drop) } else { Ok(()) }
    }

    fn write_piece(&self, to: Span<'_>, piece: Span<'_>, bytes: &[u8]) -> Result<()> {
        if MAY_BLOCK && bytes.len() >= REUSED_BYTES {
            return upload::write_piece(self, to, piece, bytes);
        }
        write_through_new_buffer(self, to, piece, bytes)
    }
}

/// The batches of a recording, which are encoded when it ends.
pub(crate) struct RecordedBatches<'a> {
    stream: &'a Stream,
    batches: RefCell<Vec<Batch>>,
}

impl<'a> RecordedBatches<'a> {
    pub fn new(stream: &'a Stream) -> Self {
        Self { stream, batches: RefCell::default() }
    }

    /// Writes them into an app's encoder. `kept` is dropped once they have run, or never will.
    pub fn encode(self, encoder: &mut wgpu::CommandEncoder, kept: Box<dyn WasmNotSendSync>) -> Result<()> {
        let origin = self.stream.origin();
        self.stream.submit_queued()?;
        self.stream.gpu.timeline.record(self.batches.into_inner(), &origin, encoder, kept)
    }
}

impl Batches for RecordedBatches<'_> {
    fn stream(&self) -> &Stream {
        self.stream
    }

    fn add(&self, add: impl FnOnce(&mut Batch)) -> Result<()> {
        let mut batches = self.batches.borrow_mut();
        let mut batch = batches.pop_if(|last| !last.is_full()).unwrap_or_default();
        add(&mut batch);
        batches.push(batch);
        Ok(())
    }

    /// Nobody knows when the app will submit a recording, so its staging buffers cannot be waited for.
    fn write_piece(&self, to: Span<'_>, piece: Span<'_>, bytes: &[u8]) -> Result<()> {
        write_through_new_buffer(self, to, piece, bytes)
    }
}

impl<B: Batches> Queue for B {
    fn launch(&self, launch: &Launch<'_>, size: Size<'_>, stopwatch: Option<&Arc<Stopwatch>>) -> Result<()> {
        let BoundLaunch { bound, views, grid } = self.stream().bind(launch, size)?;
        let (limits, first_failure) =
            (&self.stream().pipelines.info.limits, (grid == GridMode::Split).then(Arc::default));
        let mut dispatch = Dispatch { launch, views: &views, size, first: [0; 3], limits, stopwatch, first_failure };
        loop {
            self.add(|batch| batch.dispatch(&bound, &dispatch))?;
            if !dispatch.advance() {
                return Ok(());
            }
        }
    }

    fn transfer(&self, transfer: Transfer<'_>) -> Result<()> {
        match transfer {
            Transfer::Write { to, bytes } => write(self, to, bytes),
            Transfer::Fill { to, element } if is_zero(element) => self.add(|batch| batch.clear(to)),
            Transfer::Fill { to, element } => write(self, to, &element.repeat(to.bytes / element.len())),
            Transfer::Copy { from, to } => self.add(|batch| batch.copy(from, to)),
        }
    }

    fn mark(&self, used: Use, failure: Option<Arc<Failure>>) -> Result<()> {
        self.add(|batch| batch.journal.step([used], failure))
    }

    fn discard(&self, scratch: Span<'_>) -> Result<()> {
        self.mark(scratch.used(Access::Accept), None)
    }
}

/// If there is no room to stage a piece after the first, the target is poisoned.
fn write(batches: &impl Batches, to: Span<'_>, bytes: &[u8]) -> Result<()> {
    if bytes.len() <= INLINE_BYTES {
        return batches.add(|batch| batch.write(to, bytes));
    }
    let piece_bytes = batches.stream().gpu.uploads.chunk_bytes;
    for (start, piece) in (0..).step_by(piece_bytes).zip(bytes.chunks(piece_bytes)) {
        match batches.write_piece(to, to.part(start..start + piece.len()), piece) {
            Ok(()) => {}
            Err(error) if start == 0 => return Err(error),
            Err(error) => {
                batches.mark(to.used(Access::Write), Some(Failure::reported(error.clone())))?;
                return Err(error);
            }
        }
    }
    Ok(())
}

fn write_through_new_buffer(batches: &impl Batches, to: Span<'_>, piece: Span<'_>, bytes: &[u8]) -> Result<()> {
    let stream = batches.stream();
    stream.limit_held_memory()?;
    let staged = stream.gpu.context.staged(&[bytes])?;
    stream.held.release(staged.size());
    batches.add(|batch| batch.write_staged(to, piece, staged))
}
