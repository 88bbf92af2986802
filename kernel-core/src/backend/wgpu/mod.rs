//! The back end that runs work through wgpu.
//!
//! A launch goes down through these modules:
//!
//! 1. [`queue`] takes it, and has the [`stream`] find its [`pipeline`] and its [`binding`].
//! 2. It is added to a [`batch`], which is plain data.
//! 3. When the batch is full, or someone waits, the [`timeline`] has it [encoded](encode), and submits it to wgpu.
//! 4. The batch is [in flight](in_flight) until the GPU has run it. Then the timeline *retires* it: its journal passes
//!    on its panics, prints and poison.

mod aliases;
mod batch;
mod binding;
mod capabilities;
mod context;
mod download;
mod encode;
mod gpu;
mod in_flight;
mod layout;
mod loop_probe;
mod mapping;
mod memory;
mod open;
mod pipeline;
mod progress;
mod queue;
mod results;
mod route;
mod shader;
mod sharing;
mod signal;
mod staging;
mod stream;
mod texture;
mod timeline;
#[cfg(any(windows, target_os = "linux", target_os = "android", target_os = "freebsd"))]
mod trial;
mod upload;
mod versions;
mod vulkan;
mod watcher;
mod window;

pub(crate) use capabilities::defect;
pub(crate) use queue::RecordedBatches;
pub(crate) use stream::Stream;

use super::{Backend, Download, Pending, Route, Size, Transfer};
use crate::error::Result;
use crate::info::DeviceInfo;
use crate::launch::Launch;
use crate::outcomes::Outcomes;
use crate::poison::Receipt;
use crate::stopwatch::Stopwatch;
use crate::storage::{Memory, Span, Storage};
use crate::texture::{Selection, TextureDescription};
use memory::BufferMemory;
use queue::Batches;
use std::sync::Arc;
use texture::{SampledView, TextureMemory};

/// A buffer of this size leaves the bind groups as soon as it is dropped, and a smaller one at the next submit.
const LARGE_BYTES: u64 = 16 << 20;

impl Backend for Stream {
    fn info(&self) -> &DeviceInfo {
        &self.pipelines.info
    }

    fn outcomes(&self) -> &Outcomes {
        &self.outcomes
    }

    fn isolated(&self) -> Result<Arc<dyn Backend>> {
        self.check_alive()?;
        Ok(Arc::new(Self::new(self.gpu.clone(), self.pipelines.clone())))
    }

    fn check_alive(&self) -> Result<()> {
        self.gpu.context.signal.check_alive()
    }

    fn check_may_lock(&self) -> Result<()> {
        self.check_alive().and_then(|()| self.gpu.context.signal.check_not_in_callback())
    }

    fn prepares_in_parallel(&self) -> bool {
        // OpenGL has one context, and wgpu panics if a thread waits long for it.
        self.info().adapter.as_ref().is_none_or(|adapter| adapter.backend != wgpu::Backend::Gl)
    }

    fn may_block(&self) -> bool {
        stream::MAY_BLOCK
    }

    fn allocate(&self, bytes: u64) -> Result<Box<dyn Memory>> {
        self.limit_held_memory()?;
        Ok(Box::new(BufferMemory::new(&self.gpu.context, bytes)?))
    }

    fn allocate_texture(&self, description: &TextureDescription) -> Result<(Box<dyn Memory>, u64)> {
        self.limit_held_memory()?;
        let memory = TextureMemory::new(&self.gpu.context, description)?;
        let bytes = texture::footprint(&memory.raw);
        Ok((Box::new(memory), bytes))
    }

    fn view_texture(&self, texture: &Storage, selection: &Selection) -> Result<Box<dyn Memory>> {
        Ok(Box::new(SampledView::new(&self.gpu.context, &texture.memory::<TextureMemory>().raw, selection)?))
    }

    fn release(&self, storage: &Storage) {
        self.bind_groups.mark_stale();
        if !memory::is_wrapped(storage) {
            self.held.release(storage.bytes);
        }
        if storage.bytes >= LARGE_BYTES {
            self.bind_groups.purge();
        }
    }

    fn release_staging(&self) {
        self.gpu.uploads.clear();
        self.gpu.downloads.clear();
    }

    fn prepare(&self, launch: &Launch<'_>, size: Size<'_>) -> Result<()> {
        self.bind(launch, size).map(drop)
    }

    fn route(&self, transfer: Transfer<'_>) -> Result<Route> {
        route::route(transfer)
    }

    fn timestamp(&self, stopwatch: &Arc<Stopwatch>) -> Result<()> {
        self.add(|batch| batch.timestamp(stopwatch))
    }

    fn flush(&self) -> Result<()> {
        self.submit_queued()
    }

    fn poll(&self) -> Result<()> {
        self.submit_queued()?;
        self.gpu.timeline.poll()
    }

    fn is_idle(&self) -> bool {
        self.batch().is_ok_and(|batch| batch.journal.is_empty()) && !self.gpu.timeline.has_work_of(&self.outcomes)
    }

    fn wait(&self) -> Result<()> {
        self.gpu.timeline.wait(&self.submit_with(|_| {})?)
    }

    fn wait_async(&self) -> Result<Pending<()>> {
        self.gpu.timeline.wait_async(self.submit_with(|_| {})?)
    }

    fn read(&self, from: Span<'_>, to: &mut [u8], receipt: &Receipt) -> Result<()> {
        download::read(self, from, to, receipt)
    }

    fn read_async(&self, from: Span<'_>, receipt: &Receipt) -> Result<Pending<Box<dyn Download>>> {
        let (fence, staging) = download::start(self, from, receipt)?;
        let reached = self.gpu.timeline.wait_async(fence)?;
        Ok(Box::pin(async { reached.await.map(|()| Box::new(staging) as Box<dyn Download>) }))
    }
}
