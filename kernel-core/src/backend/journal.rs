//! What a back end must remember of a batch of work until that has run, and what the batch's reports then mean.

use crate::error::Error;
use crate::fault::Fault;
use crate::outcomes::{Outcomes, spread_poison};
use crate::poison::{Failure, Receipt};
use crate::printer::PRINT_BYTES;
use crate::stopwatch::{Lap, Stopwatch};
use crate::storage::Use;
use kernel_ir::Kernel;
use kernel_ir::abi::{ReportBuffer, Reports};
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// Enough steps to make the cost of a submit small, and few enough for the GPU to start while the host goes on.
pub(super) const MAX_STEPS: u32 = 512;

/// The shape of the buffer to which a batch's kernels report their panics and prints.
pub(super) const REPORTS: ReportBuffer = ReportBuffer { slots: MAX_STEPS, print_bytes: PRINT_BYTES };

/// What the reports of one compiled kernel mean.
pub(super) struct ReportDecoder {
    kernel: &'static Kernel,
    reports: Reports,
    pub prints: bool,
}

impl ReportDecoder {
    /// Gives `None` for a kernel that can neither panic nor print.
    pub fn new(kernel: &'static Kernel, reports: &Reports) -> Option<Arc<Self>> {
        (!reports.is_empty()).then(|| Arc::new(Self { kernel, reports: reports.clone(), prints: reports.prints() }))
    }
}

/// Shared by the dispatches of a grid that was split, so that the launch fails only once.
pub(super) type FirstFailure = Arc<OnceLock<Arc<Failure>>>;

/// The steps of one batch, in order.
#[derive(Default)]
pub(super) struct Journal {
    steps: Vec<Step>,
    uses: Vec<Use>,
    /// How many report slots are taken.
    slots: u32,
    /// Whether the last step can print. One that can ends its batch, so that it has the whole log to itself.
    prints: bool,
    /// For each pair of timestamps, the stopwatch that wants it and the name of what it times.
    laps: Vec<(Arc<Stopwatch>, &'static str)>,
}

struct Step {
    /// Its part of [`Journal::uses`].
    uses: Range<usize>,
    kind: StepKind,
}

#[derive(Clone)]
enum StepKind {
    /// Work that reports nothing. It may be known to have failed.
    Plain(Option<Arc<Failure>>),
    /// A dispatch that can panic or print.
    Reporting {
        decoder: Arc<ReportDecoder>,
        slot: u32,
        first_failure: Option<FirstFailure>,
    },
    Read(Receipt),
}

impl Journal {
    /// A journal that is not full has room for any one step.
    pub fn is_full(&self) -> bool {
        self.steps.len() >= MAX_STEPS as usize || self.prints
    }

    /// Whether all the steps of another journal fit after its own.
    pub fn has_room_for(&self, other: &Self) -> bool {
        !self.is_full() && self.steps.len() + other.steps.len() <= MAX_STEPS as usize
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// The report slot of the next dispatch.
    pub fn next_slot(&self) -> u32 {
        self.slots
    }

    /// How much of the report buffer must be read once the batch has run.
    pub fn report_bytes(&self) -> u64 {
        if self.prints { REPORTS.bytes() } else { REPORTS.head_bytes(self.slots) }
    }

    /// How much of the report buffer must then be zeroed for the next batch.
    pub fn dirty_report_bytes(&self) -> u64 {
        if self.slots > 0 { REPORTS.head_bytes(self.slots) } else { 0 }
    }

    pub fn lap_count(&self) -> u32 {
        self.laps.len() as u32
    }

    /// Gives the number of a new pair of timestamps.
    pub fn lap(&mut self, stopwatch: &Arc<Stopwatch>, name: &'static str) -> u32 {
        self.laps.push((stopwatch.clone(), name));
        self.lap_count() - 1
    }

    pub fn step(&mut self, uses: impl IntoIterator<Item = Use>, failure: Option<Arc<Failure>>) {
        self.push(uses, StepKind::Plain(failure));
    }

    pub fn dispatch(
        &mut self,
        uses: impl IntoIterator<Item = Use>,
        decoder: Option<&Arc<ReportDecoder>>,
        first_failure: Option<&FirstFailure>,
    ) {
        let Some(decoder) = decoder else { return self.step(uses, None) };
        self.push(
            uses,
            StepKind::Reporting { decoder: decoder.clone(), slot: self.slots, first_failure: first_failure.cloned() },
        );
        self.slots += 1;
        self.prints = decoder.prints;
    }

    pub fn read(&mut self, used: Use, receipt: &Receipt) {
        self.push([used], StepKind::Read(receipt.clone()));
    }

    /// Repeats the steps of a journal that neither prints nor is timed. They take its next report slots, in order.
    pub fn append(&mut self, other: &Self) {
        debug_assert!(self.has_room_for(other) && !other.prints && other.laps.is_empty());
        for step in &other.steps {
            let mut kind = step.kind.clone();
            if let StepKind::Reporting { slot, .. } = &mut kind {
                *slot += self.slots;
            }
            self.push(other.uses[step.uses.clone()].iter().cloned(), kind);
        }
        self.slots += other.slots;
    }

    fn push(&mut self, uses: impl IntoIterator<Item = Use>, kind: StepKind) {
        let start = self.uses.len();
        self.uses.extend(uses);
        self.steps.push(Step { uses: start..self.uses.len(), kind });
    }

    /// Passes on each step's outcome, given a copy of the report buffer or the failure that kept the batch from running.
    pub fn retire(&self, reports: Result<&[u8], &Arc<Failure>>, outcomes: &Outcomes) {
        for step in &self.steps {
            let own = match (&step.kind, reports) {
                (_, Err(failure)) => Some(failure.clone()),
                (StepKind::Plain(failure), Ok(_)) => failure.clone(),
                (StepKind::Read(_), Ok(_)) => None,
                (StepKind::Reporting { decoder, slot, first_failure }, Ok(bytes)) => {
                    let ReportDecoder { kernel, reports, prints } = &**decoder;
                    if *prints {
                        let printed = REPORTS.printed(bytes, *slot, reports);
                        outcomes.printer.push(&kernel.name, printed.messages.concat(), printed.dropped.into());
                    }
                    REPORTS.panic(bytes, *slot, reports).map(|panic| {
                        let fail = || outcomes.fail(Error::Fault(Fault::of_panic(kernel, panic)));
                        first_failure.clone().unwrap_or_default().get_or_init(fail).clone()
                    })
                }
            };
            let poison = spread_poison(&self.uses[step.uses.clone()], own.as_ref());
            if let StepKind::Read(receipt) = &step.kind {
                _ = receipt.set(poison);
            }
        }
    }

    /// Gives each stopwatch its laps, from the start and the end of each in order.
    pub fn deliver_laps(&self, times: impl Iterator<Item = [Duration; 2]>) {
        for ((stopwatch, name), [start, end]) in self.laps.iter().zip(times) {
            stopwatch.add(Lap { name, start, end });
        }
    }
}
