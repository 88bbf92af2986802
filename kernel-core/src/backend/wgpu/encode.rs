//! Writing a batch into a wgpu encoder.
//!
//! What is written stands alone: it loads the parameter buffer first, and empties the report buffer last. So one of
//! each serves every batch, in whatever order the app's submits put them.

use super::batch::{Batch, Command, PARAMETER_BUFFER_BYTES, Workgroups};
use super::binding::{Bound, FixedBuffers};
use super::context::Context;
use super::progress::PassCounter;
use super::results::{FIELD_BYTES, LAP_BYTES, ResultsLayout};
use crate::backend::journal::{MAX_STEPS, REPORTS};
use crate::error::Result;
use std::ptr;
use std::sync::{Arc, OnceLock};
use wgpu::BufferUsages;

/// What a batch does with the link: a word on the GPU through which each batch learns which one ran before it.
///
/// Only the GPU knows when the app submitted a recording, so the link is kept up while any recording is in flight.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Link {
    Unused,
    /// A batch that we submit reports the link, and leaves zero.
    Ours,
    /// A recorded batch reports the link, and leaves this number.
    Recorded(u64),
}

/// The resources of a wgpu device that every batch uses.
pub(super) struct BatchEncoder {
    context: Arc<Context>,
    pub fixed: FixedBuffers,
    link: wgpu::Buffer,
    timestamps: OnceLock<Timestamps>,
    counter: Option<PassCounter>,
}

struct Timestamps {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
}

/// The buffers of one batch. They are made first, so that encoding itself cannot fail.
pub(super) struct Prepared {
    link: Link,
    /// The uniforms, then the uploads, then a recorded batch's link.
    inputs: Option<wgpu::Buffer>,
    /// See [`ResultsLayout`].
    pub results: wgpu::Buffer,
}

impl BatchEncoder {
    pub fn new(context: Arc<Context>, counter: Option<PassCounter>) -> Result<Self> {
        let buffer =
            |label, bytes, usage| context.buffer(label, bytes, BufferUsages::COPY_SRC | BufferUsages::COPY_DST | usage);
        let fixed = FixedBuffers {
            parameters: buffer("kernel-core parameters", PARAMETER_BUFFER_BYTES, BufferUsages::UNIFORM)?,
            reports: buffer("kernel-core reports", REPORTS.bytes(), BufferUsages::STORAGE)?,
        };
        let link = buffer("kernel-core link", FIELD_BYTES, BufferUsages::empty())?;
        Ok(Self { context, fixed, link, timestamps: OnceLock::new(), counter })
    }

    pub fn prepare(&self, batch: &Batch, link: Link, spare_results: &mut Vec<wgpu::Buffer>) -> Result<Prepared> {
        let context = &self.context;
        if batch.journal.lap_count() > 0 && self.timestamps.get().is_none() {
            let label = "kernel-core timestamps";
            let descriptor =
                wgpu::QuerySetDescriptor { label: Some(label), ty: wgpu::QueryType::Timestamp, count: 2 * MAX_STEPS };
            let queries =
                context.guarded(|| "timestamps".to_owned(), || context.device.create_query_set(&descriptor))?;
            let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
            let resolved = context.buffer(label, LAP_BYTES * u64::from(MAX_STEPS), usage)?;
            _ = self.timestamps.set(Timestamps { queries, resolved });
        }
        let number = if let Link::Recorded(number) = link { &number.to_le_bytes()[..] } else { &[] };
        let inputs = [&batch.uniforms, &batch.uploads, number];
        let inputs = inputs.iter().any(|part| !part.is_empty()).then(|| context.staged(&inputs)).transpose()?;
        let bytes = ResultsLayout::of(&batch.journal).bytes.max(ResultsLayout::usual_bytes());
        let results =
            spare_results.pop_if(|spare| spare.size() == bytes).map_or_else(|| context.readable(bytes), Ok)?;
        Ok(Prepared { link, inputs, results })
    }

    /// Gives how much the batch adds to the pass counter, if the device has one.
    pub fn encode(&self, batch: &Batch, prepared: &Prepared, encoder: &mut wgpu::CommandEncoder) -> Option<u32> {
        let mut passes = self.encode_commands(batch, prepared, encoder);
        if passes == 0 && self.counter.is_some() {
            // Or else the count in a reused results buffer would be right without this batch having run.
            self.encode_pass(encoder, None, &[], &[]);
            passes = 1;
        }
        self.encode_results(batch, prepared, encoder);
        self.counter.as_ref().map(|_| passes)
    }

    /// Gives the number of passes.
    fn encode_commands(&self, batch: &Batch, prepared: &Prepared, encoder: &mut wgpu::CommandEncoder) -> u32 {
        let mut passes = 0;
        let uniform_bytes = batch.uniforms.len() as u64;
        if let Some(inputs) = prepared.inputs.as_ref().filter(|_| uniform_bytes > 0) {
            encoder.copy_buffer_to_buffer(inputs, 0, &self.fixed.parameters, 0, uniform_bytes);
        }
        // A dispatch shares the pass of the one before it, unless one of them needs the pass's timestamps, or it needs
        // a copy first.
        let shares_pass = |before: &Command, after: &Command| {
            matches!(before, Command::Dispatch { lap: None, .. })
                && matches!(after, Command::Dispatch { lap: None, workgroups: Workgroups::Direct(_), .. })
        };
        for run in batch.commands.chunk_by(shares_pass) {
            match &run[0] {
                Command::Dispatch { parameters, workgroups, lap, .. } => {
                    if let Workgroups::Planned((plan, offset)) = workgroups {
                        encoder.copy_buffer_to_buffer(
                            plan,
                            *offset,
                            &self.fixed.parameters,
                            u64::from(*parameters),
                            12,
                        );
                    }
                    self.encode_pass(encoder, *lap, run, &batch.immediates);
                    passes += 1;
                }
                Command::Copy { from: (Some(source), start), to: (target, offset), size } => {
                    encoder.copy_buffer_to_buffer(source, *start, target, *offset, *size);
                }
                Command::Copy { from: (None, start), to: (target, offset), size } => {
                    let inputs = prepared.inputs.as_ref().expect("a batch with uploads has inputs");
                    encoder.copy_buffer_to_buffer(inputs, uniform_bytes + start, target, *offset, *size);
                }
                Command::Clear { to: (target, offset), size } => encoder.clear_buffer(target, *offset, Some(*size)),
                Command::Timestamp { lap } => {
                    self.encode_pass(encoder, Some(*lap), &[], &[]);
                    passes += 1;
                }
            }
        }
        passes
    }

    fn encode_pass(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        lap: Option<u32>,
        dispatches: &[Command],
        immediates: &[u8],
    ) {
        let timestamp_writes =
            lap.zip(self.timestamps.get()).map(|(lap, timestamps)| wgpu::ComputePassTimestampWrites {
                query_set: &timestamps.queries,
                beginning_of_pass_write_index: Some(2 * lap),
                end_of_pass_write_index: Some(2 * lap + 1),
            });
        let descriptor = wgpu::ComputePassDescriptor { label: Some("kernels"), timestamp_writes };
        let Some(counter) = &self.counter else {
            return encode_dispatches(&mut encoder.begin_compute_pass(&descriptor), dispatches, immediates);
        };
        counter.carry(encoder);
        let mut pass = encoder.begin_compute_pass(&descriptor);
        let is_aborted = |command: &Command| matches!(command, Command::Dispatch { bound, .. } if Some(bound.pipeline.name) == counter.aborted_kernel);
        if !dispatches.iter().any(is_aborted) {
            encode_dispatches(&mut pass, dispatches, immediates);
            counter.count(&mut pass);
        }
    }

    fn encode_results(&self, batch: &Batch, prepared: &Prepared, encoder: &mut wgpu::CommandEncoder) {
        let (journal, layout, results) = (&batch.journal, ResultsLayout::of(&batch.journal), &prepared.results);
        encoder.copy_buffer_to_buffer(&self.fixed.reports, 0, results, 0, journal.report_bytes());
        if journal.dirty_report_bytes() > 0 {
            encoder.clear_buffer(&self.fixed.reports, 0, Some(journal.dirty_report_bytes()));
        }
        if let Some(Timestamps { queries, resolved }) = self.timestamps.get().filter(|_| journal.lap_count() > 0) {
            encoder.resolve_query_set(queries, 0..2 * journal.lap_count(), resolved, 0);
            let size = LAP_BYTES * u64::from(journal.lap_count());
            encoder.copy_buffer_to_buffer(resolved, 0, results, layout.timestamps, size);
        }
        if prepared.link != Link::Unused {
            encoder.copy_buffer_to_buffer(&self.link, 0, results, layout.link_found, FIELD_BYTES);
            match prepared.inputs.as_ref().filter(|_| prepared.link != Link::Ours) {
                Some(inputs) => {
                    let number = inputs.size() - FIELD_BYTES;
                    encoder.copy_buffer_to_buffer(inputs, number, &self.link, 0, FIELD_BYTES);
                    encoder.copy_buffer_to_buffer(inputs, number, results, layout.link_left, FIELD_BYTES);
                }
                None => encoder.clear_buffer(&self.link, 0, None),
            }
        }
        if let Some(counter) = &self.counter {
            counter.copy_to(encoder, results, layout.pass_count);
        }
    }
}

/// Sets only what differs from the dispatch before. Each run of one kernel is a group that debuggers show by name.
fn encode_dispatches(pass: &mut wgpu::ComputePass<'_>, dispatches: &[Command], immediates: &[u8]) {
    let mut previous: Option<&Bound> = None;
    for command in dispatches {
        let Command::Dispatch { bound, parameters, workgroups, .. } = command else { continue };
        let (pipeline, block) = (&bound.pipeline, &bound.pipeline.interface.parameters);
        if previous.is_none_or(|previous| previous.pipeline.id != pipeline.id) {
            if previous.is_some() {
                pass.pop_debug_group();
            }
            pass.push_debug_group(pipeline.name);
            pass.set_pipeline(&pipeline.raw);
        }
        let in_uniform = !block.immediate && block.bytes() > 0;
        if in_uniform {
            pass.set_bind_group(0, &bound.group, &[*parameters]);
        } else if previous.is_none_or(|previous| !ptr::eq(previous, &**bound)) {
            pass.set_bind_group(0, &bound.group, &[]);
        }
        if block.immediate && block.bytes() > 0 {
            pass.set_immediates(0, &immediates[*parameters as usize..][..block.bytes() as usize]);
        }
        match workgroups {
            Workgroups::Direct([x, y, z]) => pass.dispatch_workgroups(*x, *y, *z),
            Workgroups::Planned((plan, offset)) => pass.dispatch_workgroups_indirect(plan, offset + 12),
        }
        previous = Some(bound);
    }
    if previous.is_some() {
        pass.pop_debug_group();
    }
}
