//! The back end that runs work on NVIDIA's driver.
//!
//! A launch goes down through these modules:
//!
//! 1. [`dispatch`] finds its [`program`], and hands it to the [`driver`] at once.
//! 2. The [`timeline`] notes it in the journal of the open batch.
//! 3. When that batch is full, or someone waits, the timeline closes it, and copies its reports to the host.
//! 4. Once the card has run it, the timeline *retires* it: its journal passes on its panics, prints and poison.

mod card;
mod context;
mod descriptors;
mod dispatch;
mod driver;
mod gpu;
mod graph;
mod library;
mod memory;
mod pinned;
mod program;
mod staging;
mod stream;
mod tensor_maps;
mod texture;
mod timeline;
mod watcher;

pub(crate) use card::Card;

use super::{Backend, Command, Download, NativeGraph, Pending, Queue, Route, Size, Transfer};
use crate::error::Result;
use crate::info::DeviceInfo;
use crate::launch::Launch;
use crate::lock::lock;
use crate::outcomes::Outcomes;
use crate::poison::{Failure, Receipt};
use crate::stopwatch::Stopwatch;
use crate::storage::{Access, Memory, Span, Storage, Use};
use crate::texture::{Selection, TextureDescription};
use dispatch::Dispatch;
use driver::Handle;
use gpu::Gpu;
use memory::{DeviceMemory, address};
use pinned::CHUNK_BYTES;
use std::ffi::c_void;
use std::sync::{Arc, Mutex};
use stream::{Event, EventKind, Stream};
use texture::Texture;
use timeline::Timeline;
use watcher::Watcher;

/// One stream on a card.
pub(crate) struct Cuda {
    timeline: Arc<Timeline>,
    watcher: Mutex<Option<Watcher>>,
}

impl Cuda {
    pub fn open(card: &Card) -> Result<Self> {
        let gpu = Gpu::of(card)?;
        Stream::new(&gpu.context).map(|stream| Self::on(gpu, stream))
    }

    /// # Safety
    /// `stream` must be a `CUstream` that outlives the result and all its memory.
    pub unsafe fn on_stream(card: &Card, stream: *mut c_void) -> Result<Self> {
        let gpu = Gpu::of(card)?;
        // SAFETY: the caller's promise is the same.
        unsafe { Stream::borrowed(&gpu.context, Handle(stream)) }.map(|stream| Self::on(gpu, stream))
    }

    fn on(gpu: Arc<Gpu>, stream: Stream) -> Self {
        Self { timeline: Arc::new(Timeline::new(gpu, stream)), watcher: Mutex::new(None) }
    }

    pub fn stream(&self) -> *mut c_void {
        self.timeline.stream.handle.0
    }

    pub fn address(&self, span: Span<'_>) -> u64 {
        address(span)
    }

    /// Another library's memory.
    pub fn borrow_memory(&self, address: u64, bytes: u64) -> Result<Box<dyn Memory>> {
        Ok(Box::new(DeviceMemory::borrowed(&self.timeline.gpu.context, address, bytes)?))
    }

    /// Waits for queued work if that holds much memory which nothing else does.
    fn limit_held_memory(&self) -> Result<()> {
        if self.timeline.held.is_too_much() { self.wait() } else { Ok(()) }
    }

    /// Memory with any contents.
    fn allocate_dirty(&self, bytes: u64) -> Result<DeviceMemory> {
        self.limit_held_memory()?;
        self.timeline.gpu.heap.allocate(&self.timeline.stream, bytes)
    }

    /// A future that retires all the work before a fence.
    fn watch(&self, fence: Arc<Event>) -> Result<Pending<()>> {
        let happened = match &mut *lock(&self.watcher) {
            Some(watcher) => watcher.watch(fence.clone()),
            none => none.insert(Watcher::spawn()?).watch(fence.clone()),
        };
        let timeline = self.timeline.clone();
        Ok(Box::pin(async move {
            // A forked child has no watcher to wait for.
            timeline.check_alive()?;
            _ = happened.await;
            timeline.wait(&fence)
        }))
    }

    fn note(&self, uses: impl IntoIterator<Item = Use>, failure: Option<Arc<Failure>>) -> Result<()> {
        self.timeline.add(|state| {
            state.batch.journal.step(uses, failure);
            Ok(())
        })
    }
}

/// The byte that a fill repeats, if its element has only one.
fn repeated_byte(element: &[u8]) -> Option<u8> {
    element.iter().all(|&byte| byte == element[0]).then(|| element[0])
}

impl Queue for Cuda {
    fn launch(&self, launch: &Launch<'_>, size: Size<'_>, stopwatch: Option<&Arc<Stopwatch>>) -> Result<()> {
        Dispatch::new(&self.timeline.gpu.programs, launch, size)?.queue(&self.timeline, stopwatch)
    }

    /// The caller has borrowed both ends, so no other thread's work on them can come between a transfer and its note.
    fn transfer(&self, transfer: Transfer<'_>) -> Result<()> {
        let (stream, to) = (&self.timeline.stream, transfer.target());
        match transfer {
            Transfer::Write { bytes, .. } => {
                let gpu = &self.timeline.gpu;
                if let Err(error) = staging::upload(stream, &gpu.chunks, bytes, address(to)) {
                    // Some pieces may have been queued.
                    self.mark(to.used(Access::Write), Some(Failure::reported(error.clone())))?;
                    return Err(error);
                }
            }
            Transfer::Fill { element, .. } => match (transfer.repeated_word(), repeated_byte(element)) {
                (Some(word), _) => memory::fill_words(stream, address(to), word, to.bytes / 4)?,
                (None, Some(byte)) => memory::fill_bytes(stream, address(to), byte, to.bytes)?,
                (None, None) => unreachable!("such a fill is routed to a kernel"),
            },
            Transfer::Copy { from, .. } => {
                memory::copy(stream, address(from), address(to), to.bytes)?;
                return self.note([from.used(Access::Read), to.replaced()], None);
            }
        }
        self.mark(to.replaced(), None)
    }

    fn mark(&self, used: Use, failure: Option<Arc<Failure>>) -> Result<()> {
        self.note([used], failure)
    }

    fn discard(&self, scratch: Span<'_>) -> Result<()> {
        self.mark(scratch.used(Access::Accept), None)
    }
}

impl Backend for Cuda {
    fn info(&self) -> &DeviceInfo {
        &self.timeline.gpu.context.card.info
    }

    fn outcomes(&self) -> &Outcomes {
        &self.timeline.outcomes
    }

    fn isolated(&self) -> Result<Arc<dyn Backend>> {
        let gpu = &self.timeline.gpu;
        Ok(Arc::new(Self::on(gpu.clone(), Stream::new(&gpu.context)?)))
    }

    fn check_alive(&self) -> Result<()> {
        self.timeline.check_alive()
    }

    fn may_block(&self) -> bool {
        true
    }

    fn allocate(&self, bytes: u64) -> Result<Box<dyn Memory>> {
        self.check_alive()?;
        let memory = self.allocate_dirty(bytes)?;
        memory::fill_bytes(&self.timeline.stream, memory.address, 0, bytes as usize)?;
        Ok(Box::new(memory))
    }

    fn allocate_texture(&self, description: &TextureDescription) -> Result<(Box<dyn Memory>, u64)> {
        self.limit_held_memory()?;
        let (texture, bytes) = Texture::new(self.timeline.gpu.heap, &self.timeline.stream, description)?;
        Ok((Box::new(texture), bytes))
    }

    fn view_texture(&self, texture: &Storage, selection: &Selection) -> Result<Box<dyn Memory>> {
        Ok(Box::new(texture.memory::<Texture>().view(selection)?))
    }

    fn release(&self, storage: &Storage) {
        if storage.try_memory::<DeviceMemory>().is_none_or(|memory| !memory.is_borrowed()) {
            self.timeline.held.release(storage.bytes);
        }
    }

    fn prepare(&self, launch: &Launch<'_>, size: Size<'_>) -> Result<()> {
        Dispatch::new(&self.timeline.gpu.programs, launch, size).map(drop)
    }

    fn instantiate(&self, commands: &[Command]) -> Result<Vec<NativeGraph>> {
        graph::instantiate(&self.timeline, commands)
    }

    fn route(&self, transfer: Transfer<'_>) -> Result<Route> {
        Ok(match transfer {
            Transfer::Fill { element, .. }
                if transfer.repeated_word().is_none() && repeated_byte(element).is_none() =>
            {
                Route::Kernel
            }
            _ => Route::Direct,
        })
    }

    fn timestamp(&self, stopwatch: &Arc<Stopwatch>) -> Result<()> {
        self.timeline.add(|state| {
            let now = || self.timeline.stream.event(EventKind::Timed);
            state.batch.laps.push([now()?, now()?]);
            state.batch.journal.lap(stopwatch, "");
            state.batch.journal.step([], None);
            Ok(())
        })
    }

    /// The work has been started already, but on Windows the driver holds it back until it is asked about it.
    fn flush(&self) -> Result<()> {
        self.timeline.poll()
    }

    fn poll(&self) -> Result<()> {
        self.timeline.poll()
    }

    fn is_idle(&self) -> bool {
        self.timeline.is_idle()
    }

    fn wait(&self) -> Result<()> {
        self.timeline.wait(&*self.timeline.fence(EventKind::Plain, |_| {})?)
    }

    fn wait_async(&self) -> Result<Pending<()>> {
        self.watch(self.timeline.fence(EventKind::Sleeping, |_| {})?)
    }

    fn read(&self, from: Span<'_>, to: &mut [u8], receipt: &Receipt) -> Result<()> {
        let (timeline, stream, chunks) = (&self.timeline, &self.timeline.stream, &self.timeline.gpu.chunks);
        let fence = timeline.fence(EventKind::Plain, |journal| journal.read(from.used(Access::Read), receipt))?;
        // A small read is asked for before its poison is known, so that the card is waited for only once.
        let is_small = (1..=CHUNK_BYTES).contains(&to.len());
        let early = is_small.then(|| chunks.request(stream, address(from), to.len())).transpose()?;
        timeline.wait(&fence)?;
        match (receipt.get(), early) {
            (Some(None), Some(chunk)) => staging::receive(chunks, chunk, to),
            (Some(None), None) => staging::download(stream, chunks, address(from), to),
            (_, unwanted) => {
                unwanted.into_iter().for_each(|chunk| chunks.give_back(chunk));
                Ok(())
            }
        }
    }

    /// The bytes wait on the card, since any number of reads may be pending and pinned memory is scarce.
    fn read_async(&self, from: Span<'_>, receipt: &Receipt) -> Result<Pending<Box<dyn Download>>> {
        self.check_alive()?;
        let (timeline, memory) = (&self.timeline, self.allocate_dirty(from.bytes.max(1) as u64)?);
        if from.bytes > 0 {
            memory::copy(&timeline.stream, address(from), memory.address, from.bytes)?;
        }
        let fence = timeline.fence(EventKind::Sleeping, |journal| journal.read(from.used(Access::Read), receipt))?;
        let (reached, snapshot) = (self.watch(fence)?, Snapshot { gpu: timeline.gpu.clone(), memory });
        Ok(Box::pin(async { reached.await.map(|()| Box::new(snapshot) as Box<dyn Download>) }))
    }
}

/// A copy on the card of what a future reads.
struct Snapshot {
    gpu: Arc<Gpu>,
    memory: DeviceMemory,
}

impl Download for Snapshot {
    fn copy_to(self: Box<Self>, to: &mut [u8]) -> Result<()> {
        staging::download(&self.gpu.downloads, &self.gpu.chunks, self.memory.address, to)
    }
}
