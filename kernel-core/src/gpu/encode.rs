//! Writing a batch into a wgpu encoder.
//!
//! What is written stands alone: it loads the parameter buffer first, and empties the report buffer last. So one of
//! each serves every batch, in whatever order the app's submits put them, and bind groups can be kept.

use super::Stream;
use super::batch::{Batch, Command, Journal, MAX_STEPS, REPORTS, Workgroups};
use super::binding::Bound;
use crate::Result;
use std::ptr;
use wgpu::BufferUsages;

/// Two timestamps.
pub(super) const LAP_BYTES: u64 = 16;

pub(super) const LINK_BYTES: u64 = 8;

/// The size of the results of any batch that neither prints nor is timed.
pub(super) fn usual_results_bytes() -> u64 {
    REPORTS.head_bytes(MAX_STEPS) + LINK_BYTES
}

pub(super) struct Timestamps {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
}

/// The buffers that encoding a batch needs. They are made first, so that encoding itself cannot fail.
pub(super) struct Prepared {
    /// The uniforms, then the uploads, then the link.
    inputs: Option<wgpu::Buffer>,
    /// The reports, then the timestamps, then the link that the batch found. Its mapping tells that the batch is done.
    pub results: wgpu::Buffer,
}

impl Journal {
    pub fn report_bytes(&self) -> u64 {
        if self.prints { REPORTS.bytes() } else { REPORTS.head_bytes(self.slots) }
    }

    pub fn results_bytes(&self) -> u64 {
        self.report_bytes() + LAP_BYTES * self.laps.len() as u64 + LINK_BYTES
    }
}

impl Stream {
    pub(super) fn prepare(&self, batch: &Batch, spare_results: &mut Vec<wgpu::Buffer>) -> Result<Prepared> {
        let context = &self.context;
        if !batch.journal.laps.is_empty() && self.timestamps.get().is_none() {
            let label = "kernel-core timestamps";
            let descriptor =
                wgpu::QuerySetDescriptor { label: Some(label), ty: wgpu::QueryType::Timestamp, count: 2 * MAX_STEPS };
            let queries =
                context.guarded(|| "timestamps".to_owned(), || context.device.create_query_set(&descriptor))?;
            let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
            let resolved = context.buffer(label, LAP_BYTES * u64::from(MAX_STEPS), usage)?;
            _ = self.timestamps.set(Timestamps { queries, resolved });
        }
        let link = batch.journal.link.filter(|&link| link != 0).map(u64::to_le_bytes);
        let inputs = [&batch.uniforms[..], &batch.uploads, link.as_ref().map_or(&[], |link| link)];
        let inputs = inputs.iter().any(|part| !part.is_empty()).then(|| context.staged(&inputs)).transpose()?;
        let bytes = batch.journal.results_bytes().max(usual_results_bytes());
        let results =
            spare_results.pop_if(|spare| spare.size() == bytes).map_or_else(|| context.readable(bytes), Ok)?;
        Ok(Prepared { inputs, results })
    }

    pub(super) fn encode(&self, batch: &Batch, prepared: &Prepared, encoder: &mut wgpu::CommandEncoder) {
        let uniform_bytes = batch.uniforms.len() as u64;
        if let Some(inputs) = prepared.inputs.as_ref().filter(|_| uniform_bytes > 0) {
            encoder.copy_buffer_to_buffer(inputs, 0, &self.parameters, 0, uniform_bytes);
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
                        encoder.copy_buffer_to_buffer(plan, *offset, &self.parameters, u64::from(*parameters), 12);
                    }
                    encode_pass(&mut self.begin_pass(encoder, *lap), run, &batch.immediates);
                }
                Command::Copy { from: (Some(source), start), to: (target, offset), size } => {
                    encoder.copy_buffer_to_buffer(source, *start, target, *offset, *size);
                }
                Command::Copy { from: (None, start), to: (target, offset), size } => {
                    let inputs = prepared.inputs.as_ref().expect("a batch with uploads has inputs");
                    encoder.copy_buffer_to_buffer(inputs, uniform_bytes + start, target, *offset, *size);
                }
                Command::Clear { to: (target, offset), size } => encoder.clear_buffer(target, *offset, Some(*size)),
                Command::Mark { lap } => drop(self.begin_pass(encoder, Some(*lap))),
            }
        }

        let journal = &batch.journal;
        encoder.copy_buffer_to_buffer(&self.reports, 0, &prepared.results, 0, journal.report_bytes());
        if let Some(link) = journal.link {
            let found = journal.results_bytes() - LINK_BYTES;
            encoder.copy_buffer_to_buffer(&self.link, 0, &prepared.results, found, LINK_BYTES);
            match prepared.inputs.as_ref().filter(|_| link != 0) {
                Some(inputs) => {
                    encoder.copy_buffer_to_buffer(inputs, inputs.size() - LINK_BYTES, &self.link, 0, LINK_BYTES)
                }
                None => encoder.clear_buffer(&self.link, 0, None),
            }
        }
        if journal.slots > 0 {
            encoder.clear_buffer(&self.reports, 0, Some(REPORTS.head_bytes(journal.slots)));
        }
        if let Some(Timestamps { queries, resolved }) = self.timestamps.get().filter(|_| !journal.laps.is_empty()) {
            let laps = journal.laps.len() as u32;
            encoder.resolve_query_set(queries, 0..2 * laps, resolved, 0);
            let size = LAP_BYTES * u64::from(laps);
            encoder.copy_buffer_to_buffer(resolved, 0, &prepared.results, journal.report_bytes(), size);
        }
    }

    fn begin_pass<'a>(&self, encoder: &'a mut wgpu::CommandEncoder, lap: Option<u32>) -> wgpu::ComputePass<'a> {
        let timestamp_writes =
            lap.zip(self.timestamps.get()).map(|(lap, timestamps)| wgpu::ComputePassTimestampWrites {
                query_set: &timestamps.queries,
                beginning_of_pass_write_index: Some(2 * lap),
                end_of_pass_write_index: Some(2 * lap + 1),
            });
        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some("kernels"), timestamp_writes })
    }
}

/// Sets only what differs from the dispatch before. Each run of one kernel is a group that debuggers show by name.
fn encode_pass(pass: &mut wgpu::ComputePass<'_>, dispatches: &[Command], immediates: &[u8]) {
    let mut previous: Option<&Bound> = None;
    for command in dispatches {
        let Command::Dispatch { bound, parameters, workgroups, .. } = command else { continue };
        let (pipeline, block) = (&bound.pipeline, &bound.pipeline.interface.parameters);
        if previous.is_none_or(|previous| previous.pipeline.id != pipeline.id) {
            if previous.is_some() {
                pass.pop_debug_group();
            }
            pass.push_debug_group(&pipeline.kernel.name);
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
    pass.pop_debug_group();
}
