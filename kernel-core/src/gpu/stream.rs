//! One queue of batches on a GPU: submitting them, waiting for them, and settling them in order.

use super::Context;
use super::batch::{Batch, Deferred, PARAMETER_BUFFER_BYTES, REPORTS};
use super::binding::Bound;
use super::encode::{LINK_BYTES, Timestamps, usual_results_bytes};
use super::flights::{Flight, Loan, Next, State, Submitted};
use super::signal::{Ending, Mapping, block_on, until};
use crate::cache::Cache;
use crate::ledger::Ledger;
use crate::scratch::Pool;
use crate::storage::{Memory, Storage, lock, unique_id};
use crate::{Error, Result};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Poll;
use wgpu::{BufferUsages, MapMode};

const MAX_BIND_GROUPS: usize = 4096;

/// A host that runs further ahead of the GPU than this waits, so that memory stays bounded.
const MAX_IN_FLIGHT: usize = 32;

/// Once this much memory may be held only by queued work, the next allocation waits for that work.
const MAX_HELD_BYTES: u64 = 256 << 20;

/// A buffer of this size leaves the bind groups as soon as it is dropped, and smaller ones at the next submit.
const LARGE_BYTES: u64 = 16 << 20;

/// What our buffers can be used for, by us or by the app.
const USAGES: BufferUsages = BufferUsages::STORAGE
    .union(BufferUsages::COPY_SRC)
    .union(BufferUsages::COPY_DST)
    .union(BufferUsages::INDIRECT)
    .union(BufferUsages::VERTEX)
    .union(BufferUsages::INDEX)
    .union(BufferUsages::UNIFORM);

pub(crate) struct Stream {
    pub context: Arc<Context>,
    pub ledger: Ledger,
    pub(super) reports: wgpu::Buffer,
    pub(super) parameters: wgpu::Buffer,
    /// Only the GPU knows when the app submitted the batches that were lent to it. So while any is out, each batch
    /// reports what it finds here, and leaves its own mark.
    pub(super) link: wgpu::Buffer,
    pub(super) timestamps: OnceLock<Timestamps>,
    pub(super) bind_groups: Mutex<Cache<Arc<Bound>>>,
    /// Whether a bind group may hold a buffer that has been dropped.
    stale_bind_groups: AtomicBool,
    /// All the memory that has ever been let go of.
    released_bytes: AtomicU64,
    /// How much of that no queued work can hold any more.
    freed_bytes: AtomicU64,
    state: Mutex<State>,
}

/// A point in the stream to wait for.
#[derive(Clone)]
pub(crate) struct Fence {
    /// How many of our own batches come before it.
    batches: u64,
    submission: Option<wgpu::SubmissionIndex>,
    /// How many error scopes come before it.
    scopes: u64,
    /// A further mapping that must have ended.
    pub(super) mapping: Option<Mapping>,
}

impl Stream {
    pub fn new(context: Arc<Context>) -> Result<Self> {
        Error::check_limit(REPORTS.bytes(), context.info.binding_bytes(), "max_storage_buffer_binding_size", || {
            "the size in bytes of the buffer that takes panics and prints".to_owned()
        })?;
        let copies = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        Ok(Self {
            reports: context.buffer("kernel-core reports", REPORTS.bytes(), BufferUsages::STORAGE | copies)?,
            parameters: context.buffer(
                "kernel-core parameters",
                PARAMETER_BUFFER_BYTES,
                BufferUsages::UNIFORM | copies,
            )?,
            link: context.buffer("kernel-core link", LINK_BYTES, copies)?,
            context,
            ledger: Ledger::default(),
            timestamps: OnceLock::new(),
            bind_groups: Mutex::new(Cache::new(MAX_BIND_GROUPS)),
            stale_bind_groups: AtomicBool::new(false),
            released_bytes: AtomicU64::new(0),
            freed_bytes: AtomicU64::new(0),
            state: Mutex::default(),
        })
    }

    pub fn allocate(&self, bytes: u64) -> Result<Arc<Storage>> {
        self.bound_held_memory()?;
        let raw = self.context.buffer("kernel-core buffer", bytes, USAGES)?;
        Ok(Storage::new(bytes, Memory::Gpu { raw, usage: USAGES, wrapped: false }))
    }

    pub fn allocate_texture(&self, what: String, descriptor: &wgpu::TextureDescriptor<'_>) -> Result<Arc<Storage>> {
        self.bound_held_memory()?;
        let raw = self.context.guarded(|| what, || self.context.device.create_texture(descriptor))?;
        Ok(Storage::new(descriptor.format.theoretical_memory_footprint(descriptor.size), Memory::Texture(raw)))
    }

    /// A source for one large write.
    pub fn stage(&self, bytes: &[u8]) -> Result<wgpu::Buffer> {
        self.bound_held_memory()?;
        self.released_bytes.fetch_add(bytes.len() as u64, Relaxed);
        self.context.staged(&[bytes])
    }

    /// Tells that a buffer is gone, so that only queued work keeps its memory.
    pub fn release(&self, storage: &Storage) {
        storage.released.store(true, SeqCst);
        self.mark_bind_groups_stale();
        if !storage.is_wrapped() {
            self.released_bytes.fetch_add(storage.bytes, Relaxed);
        }
        if storage.bytes >= LARGE_BYTES {
            self.purge_bind_groups();
        }
    }

    pub fn mark_bind_groups_stale(&self) {
        self.stale_bind_groups.store(true, SeqCst);
    }

    fn purge_bind_groups(&self) {
        if self.stale_bind_groups.swap(false, SeqCst) {
            lock(&self.bind_groups).retain(|bound| !bound.is_stale());
        }
    }

    fn bound_held_memory(&self) -> Result<()> {
        let held = self.released_bytes.load(Relaxed).saturating_sub(self.freed_bytes.load(Relaxed));
        if held > MAX_HELD_BYTES { self.reclaim() } else { Ok(()) }
    }

    /// Waits, where that is allowed, until the memory of dropped buffers is free.
    pub fn reclaim(&self) -> Result<()> {
        if cfg!(target_family = "wasm") { self.flush() } else { self.block(&self.fence()?) }
    }

    #[inline]
    pub fn enqueue<T>(&self, add: impl FnOnce(&mut Batch) -> T) -> Result<T> {
        self.context.signal.check_alive()?;
        let mut state = lock(&self.state);
        let value = add(&mut state.batch);
        if state.batch.is_full() {
            self.submit(&mut state)?;
        }
        Ok(value)
    }

    pub fn flush(&self) -> Result<()> {
        let mut state = lock(&self.state);
        if state.batch.is_empty() { self.context.signal.check_alive() } else { self.submit(&mut state).map(drop) }
    }

    /// Flushes, and settles what has ended, without waiting.
    pub fn poll(&self) -> Result<()> {
        self.flush()?;
        self.context.signal.poll(&self.context.device, wgpu::PollType::Poll);
        self.settle(&mut lock(&self.state))
    }

    /// Submits a batch, even an empty one: it ends after whatever the app has submitted.
    pub fn fence(&self) -> Result<Fence> {
        self.fence_after(|_| {})
    }

    pub(super) fn fence_after(&self, add: impl FnOnce(&mut Batch)) -> Result<Fence> {
        let mut state = lock(&self.state);
        add(&mut state.batch);
        self.submit(&mut state)
    }

    /// Only the loss of the device is an `Err`. Any other failure is the batch's, and poisons what it would write.
    fn submit(&self, state: &mut State) -> Result<Fence> {
        let (context, mut batch) = (&self.context, std::mem::take(&mut state.batch));
        batch.journal.link = (!state.lent.is_empty()).then_some(0);
        context.signal.check_alive()?;
        let released_bytes = self.released_bytes.load(Relaxed);
        self.purge_bind_groups();
        let mut submission = None;
        let results = self.prepare(&batch, &mut state.spare_results).and_then(|prepared| {
            let no_room = || "a batch of launches".to_owned();
            submission = context.guarded(no_room, || {
                let mut encoder = context.device.create_command_encoder(&Default::default());
                self.encode(&batch, &prepared, &mut encoder);
                context.queue.submit([encoder.finish()])
            })?;
            if submission.is_none() && cfg!(not(target_family = "wasm")) {
                return Err(context.lost());
            }
            let (mapping, range) = (Mapping::default(), ..batch.journal.results_bytes());
            let callback = mapping.callback(&context.signal);
            context.guarded(no_room, || prepared.results.map_async(MapMode::Read, range, callback))?;
            Ok((prepared.results, mapping))
        });
        context.signal.check_alive()?;
        let flight = Flight {
            journal: batch.journal,
            results: results.map_err(|error| self.ledger.fail(error)),
            released_bytes,
        };
        // A batch that never ran is done when those before it are.
        let submission = submission.or_else(|| state.submitted.back().and_then(|before| before.submission.clone()));
        state.submitted.push_back(Submitted { flight, submission: submission.clone() });
        let (batches, scopes) =
            (state.settled + state.submitted.len() as u64, context.signal.scopes_asked.load(SeqCst));

        self.settle(state)?;
        if state.submitted.len() > MAX_IN_FLIGHT
            && let Some(oldest) = &state.submitted[0].submission
        {
            context.signal.poll(&context.device, until(oldest.clone()));
            self.settle(state)?;
        }
        Ok(Fence { batches, submission, scopes, mapping: None })
    }

    /// Encodes a recording into an app's encoder.
    pub fn lend(&self, work: Deferred, pool: &Arc<Pool>, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        let released_bytes = self.released_bytes.load(Relaxed);
        self.flush()?;
        self.purge_bind_groups();
        let mut state = lock(&self.state);
        self.settle(&mut state)?;
        let mut batches = work.batches.into_inner();
        // Zero is the link of our own batches.
        batches.iter_mut().for_each(|batch| batch.journal.link = Some(unique_id() + 1));
        let prepared = batches.iter().map(|batch| self.prepare(batch, &mut state.spare_results));
        let prepared = prepared.collect::<Result<Vec<_>>>()?;
        let last = batches.len().saturating_sub(1);
        for (position, (batch, prepared)) in batches.into_iter().zip(prepared).enumerate() {
            self.encode(&batch, &prepared, encoder);
            let (mapping, range) = (Mapping::default(), ..batch.journal.results_bytes());
            let callback = mapping.callback(&self.context.signal);
            encoder.map_buffer_on_submit(&prepared.results, MapMode::Read, range, callback);
            let loan = (position == last).then(|| Loan { borrowed: work.pool.clone(), home: pool.clone() });
            state.lent.push((
                Flight { journal: batch.journal, results: Ok((prepared.results, mapping)), released_bytes },
                loan,
            ));
        }
        Ok(())
    }

    /// Settles every batch that has ended, in the order in which the GPU ran them.
    fn settle(&self, state: &mut State) -> Result<()> {
        loop {
            self.context.signal.check_alive()?;
            match state.next_to_settle() {
                None => return Ok(()),
                Some(Next::Ours) => {
                    let oldest = state.submitted.pop_front().expect("it was just looked at");
                    self.conclude(oldest.flight, state)?;
                    state.settled += 1;
                }
                Some(Next::Lent(position)) => {
                    let (flight, loan) = state.lent.remove(position);
                    self.conclude(flight, state)?;
                    if let Some(Loan { borrowed, home }) = loan {
                        let evicted = borrowed.drain().into_iter().filter_map(|storage| home.put(storage));
                        evicted.for_each(|storage| self.release(&storage));
                    }
                }
            }
        }
    }

    fn conclude(&self, flight: Flight, state: &mut State) -> Result<()> {
        let (ending, journal) = (flight.ending(), &flight.journal);
        match (flight.results, ending) {
            (Err(failure), _) => _ = self.replay(journal, Err(&failure)),
            (Ok((results, _)), Some(Ending::Mapped)) => {
                self.freed_bytes.fetch_max(flight.released_bytes, Relaxed);
                let mapped = results.get_mapped_range(..journal.results_bytes()).map_err(|_| self.context.lost())?;
                let clean = self.replay(journal, Ok(&mapped));
                drop(mapped);
                if clean && results.size() == usual_results_bytes() && state.spare_results.len() < MAX_IN_FLIGHT {
                    self.context.guarded(String::new, || results.unmap())?;
                    state.spare_results.push(results);
                }
            }
            (Ok(_), Some(Ending::Failed)) => return Err(self.context.lost()),
            (Ok(_), Some(Ending::Abandoned) | None) => {}
        }
        Ok(())
    }

    pub fn block(&self, fence: &Fence) -> Result<()> {
        let how = fence.submission.clone().map_or(wgpu::PollType::Poll, until);
        self.context.signal.poll(&self.context.device, how);
        // Another thread's poll may have taken our callbacks, and not have run them yet.
        block_on(self.settled(fence))
    }

    /// Sees to it that [`settled`](Self::settled) will be woken.
    pub fn watch(&self, fence: Fence) -> Result<Fence> {
        match fence.submission.clone() {
            Some(submission) => self.context.watch(submission)?,
            None => self.context.signal.poll(&self.context.device, wgpu::PollType::Poll),
        }
        Ok(fence)
    }

    pub fn settled(&self, fence: &Fence) -> impl Future<Output = Result<()>> {
        std::future::poll_fn(move |task| {
            let signal = &self.context.signal;
            signal.register(task.waker());
            let mut state = lock(&self.state);
            self.settle(&mut state)?;
            let mapped = fence.mapping.as_ref().is_none_or(|mapping| mapping.ending().is_some());
            let done = mapped && state.settled >= fence.batches && signal.scopes_answered.load(SeqCst) >= fence.scopes;
            if done { Poll::Ready(Ok(())) } else { Poll::Pending }
        })
    }

    /// Runs and settles what is left. There is nobody to tell of an error.
    pub fn finish(&self) {
        let state = lock(&self.state);
        let idle = state.batch.is_empty() && state.submitted.is_empty() && state.lent.is_empty();
        drop(state);
        if !idle {
            _ = self.reclaim();
        }
    }
}
