//! Turning runs of commands into CUDA graphs, and launching those.
//!
//! The driver captures the ordinary calls, made on a timeline of their own that never runs. A graph's arguments are
//! frozen, so its kernels always report to the same slots, in a buffer of the graph's own. After each launch of the graph
//! those slots are moved to the open batch's report buffer, and its steps are added to that batch's journal.

use super::Cuda;
use super::context::{Context, no_room_for};
use super::dispatch::Dispatch;
use super::driver::Handle;
use super::memory::{self, DeviceMemory};
use super::stream::Stream;
use super::timeline::{Batch, Timeline};
use crate::backend::journal::{MAX_STEPS, REPORTS};
use crate::backend::{Command, NativeGraph, Replay};
use crate::error::Result;
use std::ffi::c_uint;
use std::ops::Range;
use std::sync::Arc;

/// `CU_STREAM_CAPTURE_MODE_RELAXED`: the capture forbids no thread to allocate memory or to load a module.
const RELAXED: c_uint = 2;

/// The most commands in one graph. It is one short of a full batch, since the capturing timeline must not close its batch.
const MAX_COMMANDS: usize = MAX_STEPS as usize - 1;

/// A graph and the moving of its reports take three calls of the driver, so a shorter run gains nothing.
const MIN_LAUNCHES: usize = 4;

struct Graph {
    timeline: Arc<Timeline>,
    executable: Executable,
    /// Its steps, and what they keep alive.
    captured: Arc<Batch>,
    /// Where its kernels report. It is zero between launches, so the graphs of one sequence share it.
    reports: Arc<DeviceMemory>,
}

/// A `CUgraphExec`.
struct Executable(Arc<Context>, Handle);

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: nothing else has the handle. The driver lets its queued launches finish.
        self.0.free(|driver| unsafe { (driver.destroy_executable)(self.1) });
    }
}

/// A graph for each run of commands that is worth one.
pub(super) fn instantiate(timeline: &Arc<Timeline>, commands: &[Command]) -> Result<Vec<NativeGraph>> {
    let runs = runs(timeline, commands)?;
    if runs.is_empty() {
        return Ok(Vec::new());
    }
    let reports = Arc::new(timeline.gpu.heap.zeros(&timeline.stream, REPORTS.head_bytes(MAX_STEPS))?);
    let graph = |run: Range<usize>| {
        let graph = Graph::new(timeline, &commands[run.clone()], &reports);
        let graph = graph.map_err(no_room_for(|| "a graph of launches".to_owned()))?;
        Ok(NativeGraph { commands: run, replay: Box::new(graph) })
    };
    runs.into_iter().map(graph).collect()
}

fn runs(timeline: &Timeline, commands: &[Command]) -> Result<Vec<Range<usize>>> {
    let (mut runs, mut start) = (Vec::new(), 0);
    for (position, command) in commands.iter().enumerate() {
        if !can_be_captured(timeline, command)? {
            runs.push(start..position);
            start = position + 1;
        } else if position - start == MAX_COMMANDS {
            runs.push(start..position);
            start = position;
        }
    }
    runs.push(start..commands.len());
    let is_launch = |command: &&Command| matches!(command, Command::Launch(..));
    runs.retain(|run| commands[run.clone()].iter().filter(is_launch).count() >= MIN_LAUNCHES);
    Ok(runs)
}

/// Whether a command is one step that touches only the card's memory, and that needs no batch to itself.
fn can_be_captured(timeline: &Timeline, command: &Command) -> Result<bool> {
    Ok(match command {
        Command::Launch(launch, size, _) => {
            Dispatch::new(&timeline.gpu.programs, &launch.launch(), size.size())?.is_one_silent_step()
        }
        Command::Write(..) => false,
        Command::Fill(..) | Command::Copy { .. } | Command::Mark(..) | Command::Discard(_) => true,
    })
}

impl Graph {
    fn new(timeline: &Arc<Timeline>, commands: &[Command], reports: &Arc<DeviceMemory>) -> Result<Self> {
        let context = &timeline.gpu.context;
        let capturing = Cuda::on(timeline.gpu.clone(), Stream::new(context)?);
        capturing.timeline.report_to(reports.alias())?;
        let executable = capture(&capturing.timeline.stream, || {
            commands.iter().try_for_each(|command| command.send(&capturing, None))
        })?;
        let captured = Arc::new(capturing.timeline.take_batch()?);
        Ok(Self { timeline: timeline.clone(), executable, captured, reports: reports.clone() })
    }
}

/// Makes a graph of what `queue` puts on a stream that nobody else has.
fn capture(stream: &Stream, queue: impl FnOnce() -> Result<()>) -> Result<Executable> {
    let (context, mut graph, mut executable) = (&stream.context, Handle::NULL, Handle::NULL);
    // SAFETY: the stream is alive.
    context.call(|driver| unsafe { (driver.begin_capture)(stream.handle, RELAXED) })?;
    let queued = queue();
    // SAFETY: the stream is alive, and the call stores one handle, which is null if the capture failed.
    let ended = context.call(|driver| unsafe { (driver.end_capture)(stream.handle, &mut graph) });
    // SAFETY: the capture gave a graph, and the call stores one handle.
    let made = queued
        .and(ended)
        .and_then(|()| context.call(|driver| unsafe { (driver.instantiate)(&mut executable, graph, 0) }));
    if graph != Handle::NULL {
        // SAFETY: nothing else has the handle, and an executable graph does not need the one that it was made from.
        context.free(|driver| unsafe { (driver.destroy_graph)(graph) });
    }
    made.map(|()| Executable(context.clone(), executable))
}

impl Replay for Graph {
    fn queue(&self) -> Result<()> {
        let (timeline, stream, steps) = (&self.timeline, &self.timeline.stream, &self.captured.journal);
        timeline.add_many(steps, |state| {
            let slots = REPORTS.head_bytes(0)..REPORTS.head_bytes(steps.next_slot());
            // This comes first, so that an `Err` means that nothing was launched.
            let reports = if slots.is_empty() { 0 } else { timeline.reports(state)? };
            // SAFETY: both are alive, and the batch keeps all that the graph uses. The timeline's lock keeps other
            // threads from the handle.
            stream.context.call(|driver| unsafe { (driver.launch_graph)(self.executable.1, stream.handle) })?;
            if !slots.is_empty() {
                let (from, bytes) = (self.reports.address + slots.start, (slots.end - slots.start) as usize);
                let to = reports + REPORTS.head_bytes(state.batch.journal.next_slot());
                let moved =
                    memory::copy(stream, from, to, bytes).and_then(|()| memory::fill_words(stream, from, 0, bytes / 4));
                moved.map_err(|error| timeline.lose(error))?;
            }
            state.batch.journal.append(steps);
            state.batch.replayed.push(self.captured.clone());
            Ok(())
        })
    }
}
