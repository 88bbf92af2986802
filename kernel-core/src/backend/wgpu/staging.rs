//! The mappable buffers that transfers go through. Making one takes longer than the copy, so they are reused.

use super::context::Context;
use super::mapping::{Ending, Mapping};
use super::timeline::{Fence, Timeline};
use crate::error::Result;
use crate::lock::lock;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use wgpu::{BufferUsages, MapMode};

/// A large transfer goes in chunks of this size. Each is worth a submit and the start of a few threads.
const CHUNK_BYTES: u64 = 32 << 20;

/// Sizes are rounded up to a power of two, and at least to this, so that transfers of many sizes share a few buffers.
const MIN_BYTES: u64 = 4 << 10;

/// What is kept for each direction: one chunk for the host to work on, one for the GPU, and room for smaller ones.
const MAX_KEPT_BYTES: u64 = 3 * CHUNK_BYTES;

const MAX_KEPT_BUFFERS: usize = 32;

/// The staging buffers of one direction.
pub(super) struct StagingPool {
    context: Arc<Context>,
    timeline: Arc<Timeline>,
    mode: MapMode,
    /// The size of the largest buffer that is kept.
    pub chunk_bytes: usize,
    /// The oldest first.
    kept: Mutex<VecDeque<Kept>>,
}

struct Kept {
    buffer: wgpu::Buffer,
    /// For an upload's buffer, the point at which the GPU has read it and it is mapped again.
    remapped: Option<Fence>,
}

impl Kept {
    fn ending(&self) -> Option<Ending> {
        self.remapped.as_ref().and_then(|fence| fence.mapping.as_ref()).map_or(Some(Ending::Mapped), Mapping::ending)
    }
}

impl StagingPool {
    pub fn new(context: Arc<Context>, timeline: Arc<Timeline>, mode: MapMode) -> Arc<Self> {
        let chunk_bytes = CHUNK_BYTES.min(context.device.limits().max_buffer_size & !3).max(8) as usize;
        Arc::new(Self { context, timeline, mode, chunk_bytes, kept: Mutex::default() })
    }

    /// A buffer of at least this size, with any contents. One for an upload is mapped, and one for a read is not.
    ///
    /// If the GPU has yet to read all the uploads that may be kept, this waits for the oldest.
    pub fn take(&self, bytes: usize) -> Result<wgpu::Buffer> {
        let size = self.size_for(bytes);
        while let Some(kept) = self.choose(size) {
            if let Some(fence) = kept.remapped.as_ref().filter(|_| kept.ending().is_none()) {
                self.timeline.wait(fence)?;
            }
            if kept.buffer.size() == size && kept.ending() == Some(Ending::Mapped) {
                return Ok(kept.buffer);
            }
        }
        match self.mode {
            MapMode::Read => self.context.readable(size),
            MapMode::Write => {
                self.context.buffer("kernel-core upload", size, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC)
            }
        }
    }

    fn size_for(&self, bytes: usize) -> u64 {
        if bytes > self.chunk_bytes {
            return (bytes as u64).next_multiple_of(4);
        }
        (bytes as u64).next_power_of_two().max(MIN_BYTES).min(self.chunk_bytes as u64)
    }

    /// Takes out an idle buffer of this size, or else the oldest if there is no room to keep one more.
    fn choose(&self, size: u64) -> Option<Kept> {
        let kept = &mut *lock(&self.kept);
        let idle = kept.iter().position(|kept| kept.buffer.size() == size && kept.ending().is_some());
        let must_wait = self.mode == MapMode::Write && !has_room(kept, size);
        kept.remove(idle.or(must_wait.then_some(0))?)
    }

    /// Keeps a buffer that is not mapped. `remapped` is for an upload's, whose mapping has been asked for.
    pub fn give_back(&self, buffer: wgpu::Buffer, remapped: Option<Fence>) {
        if buffer.size() > self.chunk_bytes as u64 {
            return;
        }
        // Dropping a buffer may run its callback, so that is done outside the lock.
        let mut evicted = Vec::new();
        let mut kept = lock(&self.kept);
        while !has_room(&kept, buffer.size()) {
            evicted.extend(kept.pop_front());
        }
        kept.push_back(Kept { buffer, remapped });
    }

    /// Has a buffer mapped once the work before `fence` has ended, and makes the fence wait for that too.
    pub fn map(&self, buffer: &wgpu::Buffer, bytes: u64, fence: &mut Fence) -> Result<()> {
        let callback = fence.mapping.insert(Mapping::default()).callback(&self.context.signal);
        self.context.guarded(String::new, || buffer.map_async(self.mode, ..bytes, callback))
    }

    pub fn unmap(&self, buffer: &wgpu::Buffer) -> Result<()> {
        self.context.guarded(String::new, || buffer.unmap())
    }

    pub fn clear(&self) {
        let kept = std::mem::take(&mut *lock(&self.kept));
        drop(kept);
    }
}

fn has_room(kept: &VecDeque<Kept>, size: u64) -> bool {
    kept.len() < MAX_KEPT_BUFFERS && kept.iter().map(|kept| kept.buffer.size()).sum::<u64>() + size <= MAX_KEPT_BYTES
}
