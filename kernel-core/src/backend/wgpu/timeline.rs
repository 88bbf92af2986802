//! The batches on one wgpu queue: submitting them, waiting for them, and retiring them in the order in which they ran.

use super::batch::Batch;
use super::context::Context;
use super::encode::{BatchEncoder, Link, Prepared};
use super::in_flight::{Encoded, Fate, InFlight, Origin, Recorded, Submitted};
use super::mapping::Mapping;
use super::results::{ResultsLayout, field};
use super::signal::until;
use super::versions;
use crate::backend::Pending;
use crate::block_on::block_on;
use crate::error::{Error, Result};
use crate::id::unique_id;
use crate::outcomes::Outcomes;
use std::future::poll_fn;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Poll, Waker};
use wgpu::{MapMode, WasmNotSendSync};

/// A host that runs further ahead of the GPU than this waits, so that memory stays bounded.
const MAX_IN_FLIGHT: usize = 32;

pub(super) struct Timeline {
    context: Arc<Context>,
    pub encoder: BatchEncoder,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    in_flight: InFlight,
    spare_results: Vec<wgpu::Buffer>,
    /// What the pass counter should have held after the last batch that was retired.
    pass_count: u32,
}

/// A point on the timeline to wait for.
pub(super) struct Fence {
    /// How many of our own batches come before it.
    batches: u64,
    submission: Option<wgpu::SubmissionIndex>,
    /// How many error scopes come before it.
    scopes: u64,
    /// A further mapping that must have ended.
    pub mapping: Option<Mapping>,
}

impl Timeline {
    pub fn new(context: Arc<Context>, encoder: BatchEncoder) -> Self {
        Self { context, encoder, state: Mutex::default() }
    }

    /// wgpu runs the app's callbacks and logger from within our calls. If one of those panics while the state is
    /// locked, a batch may have run with no record of what it did, and no later result can be trusted.
    fn state(&self) -> Result<MutexGuard<'_, State>> {
        let signal = &self.context.signal;
        signal.check_alive()?;
        self.state.lock().map_err(|_| signal.lose("a panic interrupted the submission of its work"))
    }

    /// Submits a batch, even an empty one, and leaves it empty.
    ///
    /// Only the loss of the device is an `Err`. Any other failure is the batch's, and poisons what it would write.
    pub fn submit(&self, batch: &mut Batch, origin: Origin) -> Result<Fence> {
        let (context, state) = (&self.context, &mut *self.state()?);
        let batch = std::mem::take(batch);
        let link = if state.in_flight.recorded.is_empty() { Link::Unused } else { Link::Ours };
        let (mut submission, mut passes) = (None, None);
        let results = self.encoder.prepare(&batch, link, &mut state.spare_results).and_then(|prepared| {
            let no_room = || "a batch of launches".to_owned();
            submission = context.guarded(no_room, || {
                let mut encoder = context.device.create_command_encoder(&Default::default());
                passes = self.encoder.encode(&batch, &prepared, &mut encoder);
                context.signal.with_callbacks(|| versions::submit(&context.queue, encoder.finish()))
            })?;
            if submission.is_none() && cfg!(not(target_family = "wasm")) {
                return Err(context.lost());
            }
            let (mapping, range) = (Mapping::default(), ..ResultsLayout::of(&batch.journal).bytes);
            let callback = mapping.callback(&context.signal);
            context.guarded(no_room, || prepared.results.map_async(MapMode::Read, range, callback))?;
            Ok((prepared.results, mapping))
        });
        context.signal.check_alive()?;
        let results = results.map_err(|error| origin.outcomes.fail(error));
        let submitted = &mut state.in_flight.submitted;
        // A batch that never ran has ended when those before it have.
        let submission = submission.or_else(|| submitted.back().and_then(|before| before.submission.clone()));
        let batch = Encoded { journal: batch.journal, origin, link, passes, results };
        submitted.push_back(Submitted { batch, submission: submission.clone() });
        let (batches, scopes) = (state.in_flight.submitted_count(), context.signal.scopes_asked.load(SeqCst));

        self.retire_ended(state)?;
        if state.in_flight.submitted.len() > MAX_IN_FLIGHT
            && let Some(oldest) = &state.in_flight.submitted[0].submission
        {
            context.signal.poll(&context.device, until(oldest.clone()));
            self.retire_ended(state)?;
        }
        Ok(Fence { batches, submission, scopes, mapping: None })
    }

    /// Encodes batches into an app's encoder, or none of them. `kept` is dropped once they have run or never will.
    pub fn record(
        &self,
        batches: Vec<Batch>,
        origin: &Origin,
        encoder: &mut wgpu::CommandEncoder,
        kept: Box<dyn WasmNotSendSync>,
    ) -> Result<()> {
        let state = &mut *self.state()?;
        self.retire_ended(state)?;
        let prepare = |batch| {
            let link = Link::Recorded(unique_id());
            self.encoder.prepare(&batch, link, &mut state.spare_results).map(|prepared| (batch, link, prepared))
        };
        let prepared: Vec<(Batch, Link, Prepared)> = batches.into_iter().map(prepare).collect::<Result<_>>()?;
        let (count, after, mut kept) = (prepared.len(), state.in_flight.submitted_count(), Some(kept));
        for (position, (batch, link, prepared)) in prepared.into_iter().enumerate() {
            let passes = self.encoder.encode(&batch, &prepared, encoder);
            let (mapping, range) = (Mapping::default(), ..ResultsLayout::of(&batch.journal).bytes);
            encoder.map_buffer_on_submit(
                &prepared.results,
                MapMode::Read,
                range,
                mapping.callback(&self.context.signal),
            );
            let results = Ok((prepared.results, mapping));
            let batch = Encoded { journal: batch.journal, origin: origin.clone(), link, passes, results };
            state.in_flight.recorded.push(Recorded { batch, after, _kept: kept.take_if(|_| position + 1 == count) });
        }
        Ok(())
    }

    /// Retires what has ended, without waiting.
    pub fn poll(&self) -> Result<()> {
        self.context.signal.poll(&self.context.device, wgpu::PollType::Poll);
        self.retire_ended(&mut *self.state()?)
    }

    /// Whether any batch with these outcomes is in flight.
    pub fn has_work_of(&self, outcomes: &Arc<Outcomes>) -> bool {
        self.state().is_ok_and(|state| {
            let InFlight { submitted, recorded, .. } = &state.in_flight;
            let mut batches = submitted.iter().map(|it| &it.batch).chain(recorded.iter().map(|it| &it.batch));
            batches.any(|batch| Arc::ptr_eq(&batch.origin.outcomes, outcomes))
        })
    }

    /// Whether any batch that was recorded into an app's encoder has yet to be retired.
    pub fn has_recordings(&self) -> bool {
        self.state().is_ok_and(|state| !state.in_flight.recorded.is_empty())
    }

    /// Blocks until all that comes before a fence is retired.
    pub fn wait(&self, fence: &Fence) -> Result<()> {
        let how = fence.submission.clone().map_or(wgpu::PollType::Poll, until);
        self.context.signal.poll(&self.context.device, how);
        // Another thread's poll may have taken our callbacks, and not have run them yet.
        block_on(poll_fn(|task| self.reached(fence, task.waker())))
    }

    /// Has the GPU watched from now on, so that a render loop may just poll the future once a frame.
    pub fn wait_async(self: &Arc<Self>, fence: Fence) -> Result<Pending<()>> {
        match fence.submission.clone() {
            Some(submission) => self.context.watch(submission)?,
            None => self.context.signal.poll(&self.context.device, wgpu::PollType::Poll),
        }
        let timeline = self.clone();
        Ok(Box::pin(poll_fn(move |task| timeline.reached(&fence, task.waker()))))
    }

    fn reached(&self, fence: &Fence, waker: &Waker) -> Poll<Result<()>> {
        let signal = &self.context.signal;
        signal.register(waker);
        let state = &mut *self.state()?;
        self.retire_ended(state)?;
        let mapped = fence.mapping.as_ref().is_none_or(|mapping| mapping.ending().is_some());
        let answered = signal.scopes_answered.load(SeqCst) >= fence.scopes;
        if mapped && answered && state.in_flight.retired >= fence.batches { Poll::Ready(Ok(())) } else { Poll::Pending }
    }

    fn retire_ended(&self, state: &mut State) -> Result<()> {
        loop {
            self.context.signal.check_alive()?;
            let Some(position) = state.in_flight.next_to_retire() else { return Ok(()) };
            self.retire(state.in_flight.remove(position), state)?;
        }
    }

    /// Passes on the outcomes of a batch that has ended.
    fn retire(&self, batch: Encoded, state: &mut State) -> Result<()> {
        let (journal, outcomes, layout) = (&batch.journal, &batch.origin.outcomes, ResultsLayout::of(&batch.journal));
        match batch.fate() {
            Some(Fate::Ran(results)) => {
                if let Some(passes) = batch.passes {
                    state.pass_count = state.pass_count.wrapping_add(passes);
                    if field::<u32>(&results, layout.pass_count) != state.pass_count {
                        let reason = "the driver aborted some of its work, which may have run too long";
                        return Err(self.context.signal.lose(reason));
                    }
                }
                batch.origin.released.free();
                journal.retire(Ok(&results), outcomes);
                if journal.lap_count() > 0 {
                    journal.deliver_laps(layout.laps(&results, self.context.queue.get_timestamp_period()));
                }
            }
            Some(Fate::Refused) => {
                let by_app = |_| outcomes.fail(Error::Backend("the app's submit of recorded work failed".to_owned()));
                journal.retire(Err(&batch.results.as_ref().map_or_else(Arc::clone, by_app)), outcomes);
                return Ok(());
            }
            Some(Fate::Dropped) => return Ok(()),
            Some(Fate::Lost) | None => return Err(self.context.lost()),
        }
        if let Ok((buffer, _)) = batch.results
            && buffer.size() == ResultsLayout::usual_bytes()
            && state.spare_results.len() < MAX_IN_FLIGHT
        {
            self.context.guarded(String::new, || buffer.unmap())?;
            state.spare_results.push(buffer);
        }
        Ok(())
    }
}
