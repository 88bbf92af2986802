//! The batches on one stream: closing them, and retiring them in order.
//!
//! CUDA starts each piece of work as it is queued. A batch is only the work that shares a report buffer and a journal.

use super::gpu::Gpu;
use super::memory::{self, DeviceMemory};
use super::pinned::Chunk;
use super::program::Program;
use super::stream::{Event, EventKind, Stream};
use crate::backend::held::{HeldMemory, Released};
use crate::backend::journal::{Journal, REPORTS};
use crate::error::{Error, Result};
use crate::lock::lock;
use crate::outcomes::Outcomes;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

/// A host that runs further ahead of the card than this waits, so that memory stays bounded.
const MAX_IN_FLIGHT: usize = 8;

pub(super) struct Timeline {
    pub gpu: Arc<Gpu>,
    pub stream: Arc<Stream>,
    pub outcomes: Outcomes,
    pub held: Arc<HeldMemory>,
    state: Mutex<State>,
    /// Why the outcome of some work cannot be known. No later result could be trusted.
    lost: OnceLock<String>,
}

#[derive(Default)]
pub(super) struct State {
    pub batch: Batch,
    /// Room for the parameter block of a launch.
    pub parameters: Vec<u8>,
    in_flight: VecDeque<Closed>,
    /// Report buffers whose heads are zero.
    spare_reports: Vec<DeviceMemory>,
    /// The ends of retired batches. One can be recorded again once nobody else holds it.
    spare_ends: Vec<Arc<Event>>,
    /// The end of the latest lap, and its time. The driver gives only differences, as floats.
    clock: Option<(Event, Duration)>,
}

#[derive(Default)]
pub(super) struct Batch {
    pub journal: Journal,
    /// The start and the end of each of the journal's laps.
    pub laps: Vec<[Event; 2]>,
    /// Keeps its programs loaded.
    pub programs: Vec<Arc<Program>>,
    /// Keeps alive all that the graphs which it launches use.
    pub replayed: Vec<Arc<Batch>>,
    /// Taken when a kernel first needs it.
    reports: Option<DeviceMemory>,
    /// Where its reports arrive.
    results: Option<Chunk>,
}

/// A batch that takes no more work.
struct Closed {
    batch: Batch,
    end: Arc<Event>,
    released: Released,
}

impl Timeline {
    pub fn new(gpu: Arc<Gpu>, stream: Stream) -> Self {
        let (outcomes, held, state, lost) = Default::default();
        Self { gpu, stream: Arc::new(stream), outcomes, held, state, lost }
    }

    #[inline]
    pub fn check_alive(&self) -> Result<()> {
        self.gpu.context.check_alive()?;
        self.lost.get().map_or(Ok(()), |reason| Err(Error::DeviceLost(reason.clone())))
    }

    pub fn lose(&self, error: Error) -> Error {
        match error {
            Error::DeviceLost(_) => error,
            _ => Error::DeviceLost(self.lost.get_or_init(|| error.to_string()).clone()),
        }
    }

    #[inline]
    fn state(&self) -> Result<MutexGuard<'_, State>> {
        // In a forked child the lock may be held by a thread that is gone.
        self.check_alive().map(|()| lock(&self.state))
    }

    /// Lets `add` queue one step, and note it in a batch that has room for it.
    #[inline]
    pub fn add(&self, add: impl FnOnce(&mut State) -> Result<()>) -> Result<()> {
        let state = &mut *self.state()?;
        add(state)?;
        if state.batch.journal.is_full() { self.close(state, EventKind::Plain).map(drop) } else { Ok(()) }
    }

    /// As [`add`](Self::add), for as many steps as a journal has.
    pub fn add_many(&self, steps: &Journal, add: impl FnOnce(&mut State) -> Result<()>) -> Result<()> {
        self.add(|state| {
            if !state.batch.journal.has_room_for(steps) {
                self.close(state, EventKind::Plain)?;
            }
            add(state)
        })
    }

    /// For a timeline whose stream is to be captured, gives the open batch its report buffer.
    pub fn report_to(&self, reports: DeviceMemory) -> Result<()> {
        self.state().map(|mut state| state.batch.reports = Some(reports))
    }

    /// For a timeline whose stream was captured, takes the open batch, which has not run.
    pub fn take_batch(&self) -> Result<Batch> {
        self.state().map(|mut state| std::mem::take(&mut state.batch))
    }

    /// The address of the open batch's report buffer.
    pub fn reports(&self, state: &mut State) -> Result<u64> {
        if let Some(reports) = &state.batch.reports {
            return Ok(reports.address);
        }
        // Both are taken before any launch needs them. Finding no room later would leave its outcome unknown.
        let results = self.gpu.chunks.take()?;
        let reports =
            state.spare_reports.pop().map_or_else(|| self.gpu.heap.zeros(&self.stream, REPORTS.bytes()), Ok)?;
        state.batch.results = Some(results);
        Ok(state.batch.reports.insert(reports).address)
    }

    /// Closes the batch, even an empty one, after `add` has noted a last step. Gives the event of its end.
    pub fn fence(&self, kind: EventKind, add: impl FnOnce(&mut Journal)) -> Result<Arc<Event>> {
        let state = &mut *self.state()?;
        add(&mut state.batch.journal);
        self.close(state, kind)
    }

    /// Closes the batch unless it is empty, and retires what has ended.
    pub fn poll(&self) -> Result<()> {
        let state = &mut *self.state()?;
        if !state.batch.journal.is_empty() {
            self.close(state, EventKind::Plain)?;
        }
        self.retire_ended(state)
    }

    /// Waits for a fence, and retires all that comes before it.
    pub fn wait(&self, fence: &Event) -> Result<()> {
        fence.wait()?;
        self.retire_ended(&mut *self.state()?)
    }

    pub fn is_idle(&self) -> bool {
        self.state().is_ok_and(|state| state.batch.journal.is_empty() && state.in_flight.is_empty())
    }

    fn close(&self, state: &mut State, kind: EventKind) -> Result<Arc<Event>> {
        let (mut batch, released) = (std::mem::take(&mut state.batch), self.held.released());
        if let Some((reports, results)) = batch.reports.as_ref().zip(batch.results.as_mut()) {
            let bytes = batch.journal.report_bytes() as usize;
            results.request(&self.stream, reports.address, bytes).map_err(|error| self.lose(error))?;
        }
        let end = self.end(state, kind).map_err(|error| self.lose(error))?;
        state.in_flight.push_back(Closed { batch, end: end.clone(), released });
        if state.in_flight.len() > MAX_IN_FLIGHT {
            state.in_flight[0].end.wait()?;
        }
        if state.in_flight.len() > 1 {
            self.retire_ended(state)?;
        }
        Ok(end)
    }

    /// An event at the end of the work queued so far.
    fn end(&self, state: &mut State, kind: EventKind) -> Result<Arc<Event>> {
        let is_free = |event: &mut Arc<Event>| event.kind == kind && Arc::get_mut(event).is_some();
        let end = match state.spare_ends.iter_mut().position(is_free) {
            Some(position) => state.spare_ends.swap_remove(position),
            None => Arc::new(Event::new(&self.stream.context, kind)?),
        };
        end.record(&self.stream).map(|()| end)
    }

    fn retire_ended(&self, state: &mut State) -> Result<()> {
        while state.in_flight.front().map_or(Ok(false), |oldest| oldest.end.has_happened())? {
            let oldest = state.in_flight.pop_front().expect("it was just looked at");
            self.retire(oldest, state).map_err(|error| self.lose(error))?;
        }
        Ok(())
    }

    /// Passes on the outcomes of a batch that has ended.
    fn retire(&self, Closed { batch, end, released }: Closed, state: &mut State) -> Result<()> {
        let Batch { journal, laps, reports, results, .. } = batch;
        released.free();
        if state.spare_ends.len() == MAX_IN_FLIGHT {
            state.spare_ends.remove(0);
        }
        state.spare_ends.push(end);
        if let Some((reports, mut results)) = reports.zip(results) {
            let bytes = results.received()?;
            journal.retire(Ok(bytes), &self.outcomes);
            let head = &bytes[..journal.dirty_report_bytes() as usize];
            if head.iter().fold(0, |any, byte| any | byte) != 0 {
                memory::fill_bytes(&self.stream, reports.address, 0, head.len())?;
            }
            state.spare_reports.push(reports);
            self.gpu.chunks.give_back(results);
        } else {
            journal.retire(Ok(&[]), &self.outcomes);
        }
        let mut time = |event: Event| {
            let time = state
                .clock
                .as_ref()
                .map_or(Ok(Duration::ZERO), |(last, time)| event.since(last).map(|gap| *time + gap))?;
            state.clock = Some((event, time));
            Ok(time)
        };
        let times: Vec<_> =
            laps.into_iter().map(|[start, end]| Ok([time(start)?, time(end)?])).collect::<Result<_>>()?;
        journal.deliver_laps(times.into_iter());
        Ok(())
    }
}
