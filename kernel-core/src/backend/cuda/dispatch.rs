//! Turning a checked launch into calls of the driver.

use super::context::no_room_for;
use super::descriptors::{LaunchConfig, MAY_OVERLAP};
use super::memory::address;
use super::program::{Program, ProgramKey, Programs};
use super::stream::{Event, EventKind};
use super::timeline::{State, Timeline};
use super::{tensor_maps, texture};
use crate::backend::Size;
use crate::backend::journal::FirstFailure;
use crate::error::{Error, Result};
use crate::launch::{Few, Launch};
use crate::poison::Failure;
use crate::stopwatch::Stopwatch;
use crate::storage::{Access, Span};
use kernel_ir::abi::{BufferTarget, GridMode, LaunchValues, ViewRange, ViewTarget};
use kernel_ptx::{Addresses, TensorMap, TextureArgument};
use std::sync::Arc;

/// The most blocks that one of CUDA's launches may have along each axis.
const MAX_BLOCKS: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];

/// A launch with all that the card needs of it.
pub(super) struct Dispatch<'a, 'b> {
    launch: &'a Launch<'b>,
    size: Size<'a>,
    program: Arc<Program>,
    addresses: Few<u64>,
    views: Few<ViewRange>,
    textures: Vec<TextureArgument>,
    /// Set if the grid takes several of CUDA's launches.
    first_failure: Option<FirstFailure>,
}

impl<'a, 'b> Dispatch<'a, 'b> {
    pub fn new(programs: &Programs, launch: &'a Launch<'b>, size: Size<'a>) -> Result<Self> {
        let (arguments, (buffers, positions)) = (&launch.arguments.views, launch.distinct_buffers());
        let addresses: Few<_> = arguments.iter().map(|view| address(view.span)).collect();
        let views: Few<_> = arguments
            .iter()
            .zip(&addresses)
            .map(|(view, address)| ViewRange { offset_bytes: (address % 16) as u32, len: view.len() })
            .collect();
        let grid = match size {
            Size::Direct(counts) if counts.iter().zip(MAX_BLOCKS).all(|(&count, max)| count <= max) => GridMode::Whole,
            Size::Direct(_) => GridMode::Split,
            Size::Planned(_) => GridMode::Folded,
        };
        let buffer = |span: &Span<'_>| BufferTarget {
            whole_vectors: span.storage.bytes > 0 && span.storage.bytes.is_multiple_of(16),
            uniform_bytes: None,
        };
        let view = |(view, buffer): (&ViewRange, usize)| ViewTarget { buffer, aligned: view.offset_bytes == 0 };
        let key = ProgramKey {
            kernel: launch.key(),
            grid,
            buffers: buffers.iter().map(buffer).collect(),
            views: views.iter().zip(positions).map(view).collect(),
            textures: launch.texture_targets()?,
        };
        let first_failure = (grid == GridMode::Split).then(Arc::default);
        let textures = launch.arguments.images.iter().map(texture::argument).collect();
        Ok(Self { launch, size, program: programs.get(launch, key)?, addresses, views, textures, first_failure })
    }

    /// Whether it is one of CUDA's launches, and cannot print.
    pub fn is_one_silent_step(&self) -> bool {
        self.first_failure.is_none() && self.program.decoder.as_ref().is_none_or(|decoder| !decoder.prints)
    }

    /// Queues every part of the grid. If one after the first is refused, all that the launch may write is poisoned.
    pub fn queue(&self, timeline: &Timeline, stopwatch: Option<&Arc<Stopwatch>>) -> Result<()> {
        let grid = if let Size::Direct(grid) = self.size { grid } else { [self.program.resident_blocks, 1, 1] };
        let starts = |axis: usize| (0..grid[axis]).step_by(MAX_BLOCKS[axis] as usize);
        for z in starts(2) {
            for y in starts(1) {
                for x in starts(0) {
                    let first = [x, y, z];
                    match timeline.add(|state| self.queue_part(timeline, state, grid, first, stopwatch)) {
                        Err(error) if first != [0; 3] => return Err(self.poison(timeline, error)),
                        result => result?,
                    }
                }
            }
        }
        Ok(())
    }

    fn queue_part(
        &self,
        timeline: &Timeline,
        state: &mut State,
        grid: [u32; 3],
        first: [u32; 3],
        stopwatch: Option<&Arc<Stopwatch>>,
    ) -> Result<()> {
        let (launch, program, stream) = (self.launch, &self.program, &timeline.stream);
        let plan = if let Size::Planned(plan) = self.size { Some(plan) } else { None };
        let reports = if program.decoder.is_some() { timeline.reports(state)? } else { 0 };
        let (scalars, slot) = (&launch.arguments.scalars, state.batch.journal.next_slot());
        state.parameters.clear();
        let values = LaunchValues { scalars, views: &self.views, first_workgroup: first, workgroups: grid, slot };
        let encode = |map: &TensorMap| tensor_maps::encode(&stream.context, map, self.addresses[map.view], &values);
        let tensor_maps = &program.interface.tensor_maps.iter().map(encode).collect::<Result<Vec<_>>>()?;
        let (views, textures) = (&self.addresses, &self.textures);
        let addresses = Addresses { views, reports, grid: plan.map_or(0, address), textures, tensor_maps };
        program.interface.encode(&values, &addresses, &mut state.parameters);

        // Both events are made first, so that an `Err` means that nothing was launched.
        let events = || Ok([stream.event(EventKind::Timed)?, Event::new(&stream.context, EventKind::Timed)?]);
        let lap: Option<[Event; 2]> = stopwatch.map(|_| events()).transpose()?;
        let config = LaunchConfig {
            blocks: [0, 1, 2].map(|axis| MAX_BLOCKS[axis].min(grid[axis] - first[axis])),
            threads: [program.interface.invocations, 1, 1],
            dynamic_shared_bytes: program.interface.dynamic_shared_bytes,
            stream: stream.handle.0,
            attributes: &MAY_OVERLAP,
            attribute_count: program.overlaps.into(),
        };
        let mut parameters = [state.parameters.as_mut_ptr().cast()];
        // SAFETY: the function has one parameter, which is this block, and the driver copies it during the call. The
        // kernel came from our compiler, so it stays within its views, which the journal keeps alive.
        let launched = stream.context.call(|driver| unsafe {
            (driver.launch)(&config, program.function, parameters.as_mut_ptr(), std::ptr::null_mut())
        });
        launched.map_err(no_room_for(|| format!("the local arrays of kernel `{}`", launch.name())))?;

        let batch = &mut state.batch;
        let uses = plan.map(|plan| plan.used(Access::Read)).into_iter().chain(launch.uses());
        batch.journal.dispatch(uses, program.decoder.as_ref(), self.first_failure.as_ref());
        if batch.programs.last().is_none_or(|last| !Arc::ptr_eq(last, program)) {
            batch.programs.push(program.clone());
        }
        if let Some((stopwatch, lap)) = stopwatch.zip(lap) {
            lap[1].record(stream)?;
            batch.journal.lap(stopwatch, launch.name());
            batch.laps.push(lap);
        }
        Ok(())
    }

    fn poison(&self, timeline: &Timeline, error: Error) -> Error {
        // This fails only on a lost device, whose buffers can never be read again.
        _ = timeline.add(|state| {
            state.batch.journal.step(self.launch.uses(), Some(Failure::reported(error.clone())));
            Ok(())
        });
        error
    }
}
