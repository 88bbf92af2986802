//! Work that has been checked and is waiting to be encoded.

use super::binding::{Bound, Size};
use super::pipeline::Pipeline;
use crate::ledger::{Access, Failure, PRINT_BYTES, Use};
use crate::scratch::Pool;
use crate::timing::Stopwatch;
use crate::view::Span;
use crate::{Error, Launch};
use kernel_ir::abi::{LaunchValues, ReportBuffer, ViewRange};
use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// Enough steps to make the cost of a submit small, and few enough for the GPU to start while the host goes on.
pub(super) const MAX_STEPS: u32 = 512;

pub(super) const REPORTS: ReportBuffer = ReportBuffer { slots: MAX_STEPS, print_bytes: PRINT_BYTES };

/// The most that one launch may pass by value.
pub(super) const PARAMETER_BYTES: u64 = 64 << 10;

/// A batch is full once its uniform parameters pass this.
const UNIFORM_BYTES: usize = 128 << 10;

/// Room for a full batch, and for one more launch at any alignment.
pub(super) const PARAMETER_BUFFER_BYTES: u64 = UNIFORM_BYTES as u64 + 2 * PARAMETER_BYTES;

/// A batch is full once it holds this much to be written.
const UPLOAD_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Batch {
    pub(super) commands: Vec<Command>,
    pub(super) immediates: Vec<u8>,
    /// The contents of the parameter buffer.
    pub(super) uniforms: Vec<u8>,
    /// The contents of small writes.
    pub(super) uploads: Vec<u8>,
    staged_bytes: usize,
    pub(super) journal: Journal,
}

/// What must be kept of a batch until it is settled.
#[derive(Default)]
pub(super) struct Journal {
    pub steps: Vec<Step>,
    pub uses: Vec<Use>,
    /// What it leaves in the stream's link, if its order is in doubt: its own number if it is lent, or else zero.
    pub link: Option<u64>,
    /// How many report slots are taken.
    pub slots: u32,
    /// Whether the last launch can print. One that can ends its batch, so that it has the whole log to itself.
    pub prints: bool,
    /// For each pair of timestamps, who wants it and what it times.
    pub laps: Vec<(Arc<Stopwatch>, &'static str)>,
}

pub(super) struct Step {
    pub uses: Range<usize>,
    pub outcome: Outcome,
}

/// Where a step's failure comes from, or goes to.
pub(super) enum Outcome {
    None,
    /// A dispatch that can panic or print.
    Report {
        pipeline: Arc<Pipeline>,
        slot: u32,
        launch: Option<FirstFailure>,
    },
    Failed(Arc<Failure>),
    /// A read, which is told the poison that its buffer had just then.
    Read(Receipt),
}

/// Shared by the dispatches of a grid that was cut, so that the launch fails only once.
pub(super) type FirstFailure = Arc<OnceLock<Arc<Failure>>>;

pub(super) type Receipt = Arc<OnceLock<Option<Arc<Failure>>>>;

/// A position in a buffer.
pub(super) type Place = (wgpu::Buffer, u64);

pub(super) enum Command {
    Dispatch {
        bound: Arc<Bound>,
        /// Where its parameters start, among the immediates or the uniforms.
        parameters: u32,
        workgroups: Workgroups,
        lap: Option<u32>,
    },
    /// From the batch's own uploads, if there is no other source.
    Copy {
        from: (Option<wgpu::Buffer>, u64),
        to: Place,
        size: u64,
    },
    Clear {
        to: Place,
        size: u64,
    },
    Mark {
        lap: u32,
    },
}

pub(super) enum Workgroups {
    Direct([u32; 3]),
    /// See [`Size::Planned`].
    Planned(Place),
}

/// One dispatch of a launch. A grid past the device's limit takes several.
pub(super) struct Dispatch<'a, 'b> {
    pub launch: &'a Launch<'b>,
    pub views: &'a [ViewRange],
    pub size: Size<'a>,
    /// Where it starts in the grid.
    pub first: [u32; 3],
    /// The most workgroups that it may have along an axis.
    pub most: u32,
    /// That of uniform parameters.
    pub alignment: usize,
    pub stopwatch: Option<&'a Arc<Stopwatch>>,
    pub failure: Option<FirstFailure>,
}

impl Dispatch<'_, '_> {
    /// Moves on to the next part of the grid, if there is one.
    pub fn advance(&mut self) -> bool {
        let Size::Direct(grid) = self.size else { return false };
        for (first, count) in self.first.iter_mut().zip(grid) {
            if count - *first > self.most {
                *first += self.most;
                return true;
            }
            *first = 0;
        }
        false
    }
}

fn place(span: Span<'_>) -> Place {
    (span.storage().raw().clone(), span.offset as u64)
}

impl Batch {
    /// A batch that is not full has room for any one step.
    pub(super) fn is_full(&self) -> bool {
        self.journal.steps.len() >= MAX_STEPS as usize
            || self.journal.prints
            || self.uniforms.len() >= UNIFORM_BYTES
            || self.uploads.len() + self.staged_bytes >= UPLOAD_BYTES
    }

    pub(super) fn is_empty(&self) -> bool {
        self.journal.steps.is_empty()
    }

    fn step(&mut self, uses: impl IntoIterator<Item = Use>, outcome: Outcome) {
        let start = self.journal.uses.len();
        self.journal.uses.extend(uses);
        self.journal.steps.push(Step { uses: start..self.journal.uses.len(), outcome });
    }

    fn lap(&mut self, stopwatch: &Arc<Stopwatch>, name: &'static str) -> u32 {
        self.journal.laps.push((stopwatch.clone(), name));
        self.journal.laps.len() as u32 - 1
    }

    pub(super) fn dispatch(&mut self, bound: &Arc<Bound>, dispatch: &Dispatch<'_, '_>) {
        let Dispatch { launch, views, first, most, .. } = *dispatch;
        let (pipeline, slot) = (&bound.pipeline, self.journal.slots);
        let (grid, workgroups, plan) = match dispatch.size {
            Size::Direct(grid) => {
                (grid, Workgroups::Direct([0, 1, 2].map(|axis| most.min(grid[axis] - first[axis]))), None)
            }
            Size::Planned(plan) => ([0; 3], Workgroups::Planned(place(plan)), Some(plan.used(Access::Read))),
        };

        let block = &pipeline.interface.parameters;
        let words = if block.immediate {
            &mut self.immediates
        } else {
            self.uniforms.resize(self.uniforms.len().next_multiple_of(dispatch.alignment), 0);
            &mut self.uniforms
        };
        let (parameters, scalars) = (words.len() as u32, &launch.arguments.scalars);
        block.encode(&LaunchValues { scalars, views, first_workgroup: first, workgroups: grid, slot }, words);

        let lap = dispatch.stopwatch.map(|stopwatch| self.lap(stopwatch, launch.name()));
        self.commands.push(Command::Dispatch { bound: bound.clone(), parameters, workgroups, lap });
        let outcome = if pipeline.interface.reports.is_empty() {
            Outcome::None
        } else {
            self.journal.slots += 1;
            self.journal.prints = pipeline.prints;
            Outcome::Report { pipeline: pipeline.clone(), slot, launch: dispatch.failure.clone() }
        };
        self.step(plan.into_iter().chain(launch.uses()), outcome);
    }

    pub fn write(&mut self, to: Span<'_>, bytes: &[u8]) {
        let start = self.uploads.len();
        self.uploads.extend_from_slice(bytes);
        self.uploads.resize(self.uploads.len().next_multiple_of(4), 0);
        let size = (self.uploads.len() - start) as u64;
        self.commands.push(Command::Copy { from: (None, start as u64), to: place(to), size });
        self.note([to.used(Access::Write)]);
    }

    pub fn write_staged(&mut self, to: Span<'_>, staged: wgpu::Buffer) {
        self.staged_bytes += to.bytes;
        self.commands.push(Command::Copy { size: staged.size(), from: (Some(staged), 0), to: place(to) });
        self.note([to.used(Access::Write)]);
    }

    pub fn clear(&mut self, to: Span<'_>, size: u64) {
        self.commands.push(Command::Clear { to: place(to), size });
        self.note([to.used(Access::Write)]);
    }

    pub fn copy(&mut self, from: Span<'_>, to: Span<'_>, size: u64) {
        let (source, offset) = place(from);
        self.commands.push(Command::Copy { from: (Some(source), offset), to: place(to), size });
        self.note([from.used(Access::Read), to.used(Access::Write)]);
    }

    /// Copies the whole words around a view into `staging`, which is just that large.
    pub(super) fn read(&mut self, from: Span<'_>, staging: &wgpu::Buffer, receipt: Receipt) {
        let (source, offset) = place(from);
        let (to, size) = ((staging.clone(), 0), staging.size());
        if from.bytes > 0 {
            self.commands.push(Command::Copy { from: (Some(source), offset & !3), to, size });
        }
        self.step([from.used(Access::Read)], Outcome::Read(receipt));
    }

    pub fn mark(&mut self, stopwatch: &Arc<Stopwatch>) {
        let lap = self.lap(stopwatch, "");
        self.commands.push(Command::Mark { lap });
        self.note([]);
    }

    /// A step that only moves poison.
    pub fn note(&mut self, uses: impl IntoIterator<Item = Use>) {
        self.step(uses, Outcome::None);
    }

    pub fn note_failure(&mut self, target: Use, error: Error) {
        self.step([target], Outcome::Failed(Failure::reported(error)));
    }
}

/// The batches of a recording, which are encoded when it ends.
#[derive(Default)]
pub(crate) struct Deferred {
    pub(super) batches: RefCell<Vec<Batch>>,
    /// Its scratch buffers. Nobody knows when the app will submit them, so the device gets them back only once done.
    pub pool: Arc<Pool>,
}

impl Deferred {
    pub fn enqueue<T>(&self, add: impl FnOnce(&mut Batch) -> T) -> T {
        let mut batches = self.batches.borrow_mut();
        let mut batch = batches.pop_if(|last| !last.is_full()).unwrap_or_default();
        let value = add(&mut batch);
        batches.push(batch);
        value
    }
}
