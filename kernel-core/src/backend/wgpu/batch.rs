//! Work that has been checked and is waiting to be encoded.

use super::binding::Bound;
use super::layout::PARAMETER_BYTES;
use super::memory::raw;
use crate::backend::Size;
use crate::backend::journal::{FirstFailure, Journal};
use crate::launch::Launch;
use crate::poison::Receipt;
use crate::stopwatch::Stopwatch;
use crate::storage::{Access, Span};
use kernel_ir::abi::{LaunchValues, ViewRange};
use std::sync::Arc;

/// A batch is full once its uniform parameters pass this.
const UNIFORM_BYTES: usize = 128 << 10;

/// Room for a full batch's parameters, and for those of one more launch at any alignment.
pub(super) const PARAMETER_BUFFER_BYTES: u64 = UNIFORM_BYTES as u64 + 2 * PARAMETER_BYTES;

/// A batch is full once it holds this much to be written.
const UPLOAD_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Batch {
    pub commands: Vec<Command>,
    pub immediates: Vec<u8>,
    /// The contents of the parameter buffer.
    pub uniforms: Vec<u8>,
    /// The contents of small writes.
    pub uploads: Vec<u8>,
    /// The size of the large writes, which have staging buffers of their own.
    staged_bytes: usize,
    pub journal: Journal,
}

/// A buffer and an offset in it.
pub(super) type Place = (wgpu::Buffer, u64);

pub(super) enum Command {
    Dispatch {
        bound: Arc<Bound>,
        /// Where its parameters start, among the immediates or the uniforms.
        parameters: u32,
        workgroups: Workgroups,
        lap: Option<u32>,
    },
    /// A copy from a buffer, or else from the batch's own uploads.
    Copy {
        from: (Option<wgpu::Buffer>, u64),
        to: Place,
        size: u64,
    },
    Clear {
        to: Place,
        size: u64,
    },
    Timestamp {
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
    /// The position in the grid of its first workgroup.
    pub first: [u32; 3],
    pub limits: &'a wgpu::Limits,
    pub stopwatch: Option<&'a Arc<Stopwatch>>,
    pub first_failure: Option<FirstFailure>,
}

/// The most workgroups that one dispatch may have along an axis.
pub(super) fn max_workgroups(limits: &wgpu::Limits) -> u32 {
    limits.max_compute_workgroups_per_dimension.max(1)
}

impl Dispatch<'_, '_> {
    /// Moves on to the next part of the grid, if there is one.
    pub fn advance(&mut self) -> bool {
        let Size::Direct(grid) = self.size else { return false };
        let step = max_workgroups(self.limits);
        for (first, count) in self.first.iter_mut().zip(grid) {
            if count - *first > step {
                *first += step;
                return true;
            }
            *first = 0;
        }
        false
    }
}

fn place(span: Span<'_>) -> Place {
    (raw(span.storage).clone(), span.offset as u64)
}

/// The size of a direct transfer's target, which may end in its buffer's padding.
fn padded(to: Span<'_>) -> u64 {
    to.bytes.next_multiple_of(4) as u64
}

impl Batch {
    /// A batch that is not full has room for any one step.
    pub fn is_full(&self) -> bool {
        self.journal.is_full()
            || self.uniforms.len() >= UNIFORM_BYTES
            || self.uploads.len() + self.staged_bytes >= UPLOAD_BYTES
    }

    pub fn dispatch(&mut self, bound: &Arc<Bound>, dispatch: &Dispatch<'_, '_>) {
        let Dispatch { launch, views, first, limits, .. } = *dispatch;
        let (pipeline, slot) = (&bound.pipeline, self.journal.next_slot());
        let (grid, workgroups, plan) = match dispatch.size {
            Size::Direct(grid) => {
                let part = [0, 1, 2].map(|axis| max_workgroups(limits).min(grid[axis] - first[axis]));
                (grid, Workgroups::Direct(part), None)
            }
            Size::Planned(plan) => ([0; 3], Workgroups::Planned(place(plan)), Some(plan.used(Access::Read))),
        };

        let block = &pipeline.interface.parameters;
        let words = if block.immediate {
            &mut self.immediates
        } else {
            let alignment = limits.min_uniform_buffer_offset_alignment as usize;
            self.uniforms.resize(self.uniforms.len().next_multiple_of(alignment), 0);
            &mut self.uniforms
        };
        let (parameters, scalars) = (words.len() as u32, &launch.arguments.scalars);
        block.encode(&LaunchValues { scalars, views, first_workgroup: first, workgroups: grid, slot }, words);

        let lap = dispatch.stopwatch.map(|stopwatch| self.journal.lap(stopwatch, pipeline.name));
        self.commands.push(Command::Dispatch { bound: bound.clone(), parameters, workgroups, lap });
        // Only the first part of a grid may cure a buffer: a later one would hide the failure of an earlier batch.
        let in_part = |(storage, access)| match access {
            Access::Overwrite if first != [0; 3] => (storage, Access::Write),
            _ => (storage, access),
        };
        let uses = plan.into_iter().chain(launch.uses().map(in_part));
        self.journal.dispatch(uses, pipeline.decoder.as_ref(), dispatch.first_failure.as_ref());
    }

    pub fn write(&mut self, to: Span<'_>, bytes: &[u8]) {
        let start = self.uploads.len();
        self.uploads.extend_from_slice(bytes);
        self.uploads.resize(self.uploads.len().next_multiple_of(4), 0);
        self.commands.push(Command::Copy { from: (None, start as u64), to: place(to), size: padded(to) });
        self.journal.step([to.replaced()], None);
    }

    /// Writes `piece`, which is part of `to`. The first piece stands for them all in curing the buffer.
    pub fn write_staged(&mut self, to: Span<'_>, piece: Span<'_>, staged: wgpu::Buffer) {
        self.staged_bytes += piece.bytes;
        self.commands.push(Command::Copy { from: (Some(staged), 0), to: place(piece), size: padded(piece) });
        self.journal.step([if piece.offset == to.offset { to.replaced() } else { to.used(Access::Write) }], None);
    }

    pub fn clear(&mut self, to: Span<'_>) {
        self.commands.push(Command::Clear { to: place(to), size: padded(to) });
        self.journal.step([to.replaced()], None);
    }

    pub fn copy(&mut self, from: Span<'_>, to: Span<'_>) {
        let (source, offset) = place(from);
        self.commands.push(Command::Copy { from: (Some(source), offset), to: place(to), size: padded(to) });
        self.journal.step([from.used(Access::Read), to.replaced()], None);
    }

    /// Copies the whole words around a view into `staging`. They take `size` bytes.
    pub fn read(&mut self, from: Span<'_>, staging: &wgpu::Buffer, size: u64, receipt: &Receipt) {
        let (source, offset) = place(from);
        let to = (staging.clone(), 0);
        if from.bytes > 0 {
            self.commands.push(Command::Copy { from: (Some(source), offset & !3), to, size });
        }
        self.journal.read(from.used(Access::Read), receipt);
    }

    pub fn timestamp(&mut self, stopwatch: &Arc<Stopwatch>) {
        let lap = self.journal.lap(stopwatch, "");
        self.commands.push(Command::Timestamp { lap });
        self.journal.step([], None);
    }
}
