//! Chunks of pinned host memory. The card copies them several times faster than other memory, and pinning is slow, so
//! they are reused.

use super::context::{Context, no_room_for};
use super::driver::Handle;
use super::stream::{Event, EventKind, Stream};
use crate::error::Result;
use crate::lock::lock;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// Large enough that the driver's calls cost little beside the copy, and small enough to stay in the host's caches.
pub(super) const CHUNK_BYTES: usize = 2 << 20;

/// Once this many chunks have been given back, a taker waits for the oldest instead of pinning another.
const MAX_KEPT_CHUNKS: usize = 32;

pub(super) struct Chunk {
    context: Arc<Context>,
    start: Handle,
    /// The end of its latest copy.
    copied: Event,
    /// Whether that copy may still be running.
    busy: bool,
    /// How many of its bytes its latest copy brought from the card.
    received: usize,
}

impl Chunk {
    fn new(context: &Arc<Context>) -> Result<Self> {
        let (copied, mut start) = (Event::new(context, EventKind::Plain)?, Handle::NULL);
        // SAFETY: the call stores one pointer.
        let pinned = context.call(|driver| unsafe { (driver.allocate_pinned)(&mut start, CHUNK_BYTES, 0) });
        pinned.map_err(no_room_for(|| "pinned memory on the host".to_owned()))?;
        Ok(Self { context: context.clone(), start, copied, busy: false, received: 0 })
    }

    /// Queues a copy of `bytes` to the card.
    pub fn send(&mut self, stream: &Stream, bytes: &[u8], to: u64) -> Result<()> {
        self.start_copy(bytes.len())?;
        // SAFETY: the chunk is large enough, no copy is using it, and it is not touched again until this one has ended.
        unsafe {
            self.start.0.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            self.context.call(|driver| (driver.copy_to_device)(to, self.start.0, bytes.len(), stream.handle))?;
        }
        self.end_copy(stream)
    }

    /// Queues a copy from the card, which [`received`](Self::received) gives.
    pub fn request(&mut self, stream: &Stream, from: u64, bytes: usize) -> Result<()> {
        self.start_copy(bytes)?;
        // SAFETY: as in `send`.
        self.context.call(|driver| unsafe { (driver.copy_to_host)(self.start.0, from, bytes, stream.handle) })?;
        self.received = bytes;
        self.end_copy(stream)
    }

    /// Waits for the bytes that were requested.
    pub fn received(&mut self) -> Result<&[u8]> {
        self.wait()?;
        // SAFETY: the copy that wrote these bytes has ended, and the next one needs `&mut self`.
        Ok(unsafe { std::slice::from_raw_parts(self.start.0.cast(), self.received) })
    }

    fn start_copy(&mut self, bytes: usize) -> Result<()> {
        assert!(bytes <= CHUNK_BYTES);
        self.received = 0;
        self.wait()
    }

    fn end_copy(&mut self, stream: &Stream) -> Result<()> {
        self.busy = true;
        self.copied.record(stream).or_else(|_| stream.wait())
    }

    fn wait(&mut self) -> Result<()> {
        if self.busy {
            self.copied.wait()?;
            self.busy = false;
        }
        Ok(())
    }

    fn is_idle(&mut self) -> bool {
        self.busy = self.busy && self.copied.has_happened() != Ok(true);
        !self.busy
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        if self.wait().is_ok() {
            // SAFETY: the memory came from the matching call, and no copy is using it.
            self.context.free(|driver| unsafe { (driver.free_pinned)(self.start) });
        }
    }
}

/// The chunks of a card that have been given back, the oldest first. The card may still be reading some.
pub(super) struct Chunks {
    context: Arc<Context>,
    kept: Mutex<VecDeque<Chunk>>,
}

impl Chunks {
    pub fn new(context: Arc<Context>) -> Self {
        Self { context, kept: Mutex::default() }
    }

    pub fn take(&self) -> Result<Chunk> {
        self.context.check_alive()?;
        let mut kept = lock(&self.kept);
        let idle = kept.iter_mut().position(Chunk::is_idle);
        let position = idle.or((kept.len() >= MAX_KEPT_CHUNKS).then_some(0));
        let chunk = position.and_then(|position| kept.remove(position));
        drop(kept);
        chunk.map_or_else(|| Chunk::new(&self.context), Ok)
    }

    /// A chunk into which a copy from the card has been queued.
    pub fn request(&self, stream: &Stream, from: u64, bytes: usize) -> Result<Chunk> {
        let mut chunk = self.take()?;
        chunk.request(stream, from, bytes).map(|()| chunk)
    }

    pub fn give_back(&self, chunk: Chunk) {
        let mut kept = lock(&self.kept);
        // Threads that copy at once may have pinned a few more, and freeing one waits for the whole card.
        if kept.len() < 2 * MAX_KEPT_CHUNKS {
            kept.push_back(chunk);
        }
    }
}
