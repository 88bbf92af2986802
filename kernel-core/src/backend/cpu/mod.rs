//! The back end that runs work on the built-in executor, each piece as it is queued.

mod memory;
mod options;
mod program;
mod texels;

pub use options::CpuOptions;

use super::{Backend, Download, Pending, Queue, Route, Size, Transfer};
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::fault::Fault;
use crate::info::DeviceInfo;
use crate::launch::{Few, KernelKey, Launch};
use crate::lock::lock;
use crate::outcomes::{Outcomes, spread_poison};
use crate::poison::{Failure, Receipt};
use crate::stopwatch::Stopwatch;
use crate::storage::{Access, Memory, Span, Storage, Use};
use crate::texture::{Selection, TextureDescription};
use kernel_cpu::{Bytes, Program, Texture};
use memory::{HostMemory, host, repeat};
use std::future::ready;
use std::sync::{Arc, Mutex};
use texels::{TexelMemory, Texels};

const MAX_PROGRAMS: usize = 512;

/// What a new scratch buffer is filled with, to show up a kernel that counts on its contents.
const GARBAGE: u8 = 0xA5;

pub(crate) struct Cpu {
    options: CpuOptions,
    info: DeviceInfo,
    outcomes: Outcomes,
    programs: Mutex<Cache<KernelKey, Arc<Program>>>,
    /// Held while work touches buffers, so that it runs in one order and cannot deadlock over them.
    running: Mutex<()>,
}

impl Cpu {
    pub fn new(options: CpuOptions) -> Self {
        let programs = Mutex::new(Cache::new(MAX_PROGRAMS));
        Self { info: options.info(), options, outcomes: Outcomes::default(), programs, running: Mutex::new(()) }
    }

    /// The program for a launch that has this many distinct buffers.
    fn program(&self, launch: &Launch<'_>, buffers: usize) -> Result<Arc<Program>> {
        let key = launch.key();
        let cached = lock(&self.programs).get(&key);
        let program = match cached {
            Some(program) => program,
            None => {
                let program = Arc::new(program::compile(launch, &self.options, &self.info)?);
                lock(&self.programs).insert(key, program.clone());
                program
            }
        };
        // A GPU would bind the report buffer too.
        self.info.check_bindings(launch.name(), buffers + 1).map(|()| program)
    }

    /// Runs a launch. `positions` has the place among `buffers` of each view's buffer.
    fn run(
        &self,
        program: &Program,
        launch: &Launch<'_>,
        buffers: &[Span<'_>],
        positions: &[usize],
        workgroups: [u32; 3],
    ) -> kernel_cpu::Outcome {
        if workgroups.contains(&0) {
            return kernel_cpu::Outcome::default();
        }
        let arguments = || launch.arguments.views.iter().zip(positions.iter().copied());
        let views: Few<_> = arguments()
            .map(|(view, buffer)| kernel_cpu::View { buffer, byte_offset: view.span.offset, len: view.len() })
            .collect();
        let mut guards: Vec<_> = buffers.iter().map(|span| host(span.storage)).collect();
        let contents = guards.iter_mut().enumerate().map(|(position, bytes)| {
            let written = arguments().any(|(view, buffer)| buffer == position && view.writable);
            if written { Bytes::Write(bytes) } else { Bytes::Read(bytes) }
        });
        let (scalars, buffers) = (&launch.arguments.scalars, &mut contents.collect::<Vec<_>>());
        let textures: Vec<_> = launch.arguments.images.iter().map(|it| Texels::new(it, launch.kernel())).collect();
        let textures: Vec<_> = textures.iter().map(|texels| texels as &dyn Texture).collect();
        let options = self.options.run_options(launch);
        let launch = kernel_cpu::Launch { scalars, buffers, views: &views, workgroups };
        program.run_with_textures(launch, &textures, &options)
    }
}

impl Queue for Cpu {
    fn launch(&self, launch: &Launch<'_>, size: Size<'_>, stopwatch: Option<&Arc<Stopwatch>>) -> Result<()> {
        let (buffers, positions) = launch.distinct_buffers();
        let program = self.program(launch, buffers.len())?;
        let _running = lock(&self.running);
        let (workgroups, plan) = match size {
            Size::Direct(workgroups) => (workgroups, None),
            Size::Planned(plan) => {
                let grid = bytemuck::pod_read_unaligned(&host(plan.storage)[plan.part(0..12).range()]);
                (grid, Some(plan.used(Access::Read)))
            }
        };
        let run = || self.run(&program, launch, &buffers, &positions, workgroups);
        let outcome = stopwatch.map_or_else(run, |stopwatch| stopwatch.time_on_host(launch.name(), run));
        let failure = outcome.fault.map(|fault| self.outcomes.fail(Error::Fault(Fault::new(*fault))));
        spread_poison(&plan.into_iter().chain(launch.uses()).collect::<Few<_>>(), failure.as_ref());
        self.outcomes.printer.push(launch.name(), outcome.output, outcome.dropped);
        Ok(())
    }

    fn transfer(&self, transfer: Transfer<'_>) -> Result<()> {
        let _running = lock(&self.running);
        let to = transfer.target();
        let (mut target, mut uses) = (host(to.storage), Few::from_elem(to.replaced(), 1));
        match transfer {
            Transfer::Write { bytes, .. } => target[to.range()].copy_from_slice(bytes),
            Transfer::Fill { element, .. } => repeat(element, &mut target[to.range()]),
            Transfer::Copy { from, .. } if from.storage.is(to.storage) => target.copy_within(from.range(), to.offset),
            Transfer::Copy { from, .. } => {
                target[to.range()].copy_from_slice(&host(from.storage)[from.range()]);
                uses.push(from.used(Access::Read));
            }
        }
        spread_poison(&uses, None);
        Ok(())
    }

    fn mark(&self, used: Use, failure: Option<Arc<Failure>>) -> Result<()> {
        let _running = lock(&self.running);
        spread_poison(&[used], failure.as_ref());
        Ok(())
    }

    fn discard(&self, scratch: Span<'_>) -> Result<()> {
        repeat(&[GARBAGE], &mut host(scratch.storage)[scratch.range()]);
        self.mark(scratch.used(Access::Accept), None)
    }
}

impl Backend for Cpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn outcomes(&self) -> &Outcomes {
        &self.outcomes
    }

    fn isolated(&self) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(Self::new(self.options.clone())))
    }

    fn check_alive(&self) -> Result<()> {
        Ok(())
    }

    fn may_block(&self) -> bool {
        true
    }

    fn allocate(&self, bytes: u64) -> Result<Box<dyn Memory>> {
        let memory = HostMemory::zeros("a buffer", bytes)?;
        // A check should cost only as much as it touches.
        if !self.info.is_checking {
            memory.prefer_huge_pages();
        }
        Ok(memory)
    }

    fn allocate_texture(&self, description: &TextureDescription) -> Result<(Box<dyn Memory>, u64)> {
        let memory = TexelMemory::zeros(description)?;
        let bytes = memory.bytes();
        Ok((Box::new(memory), bytes))
    }

    /// The executor reads the texture itself, so a view needs no memory.
    fn view_texture(&self, _: &Storage, _: &Selection) -> Result<Box<dyn Memory>> {
        Ok(Box::new(HostMemory::default()))
    }

    fn release(&self, _: &Storage) {}

    fn prepare(&self, launch: &Launch<'_>, _: Size<'_>) -> Result<()> {
        self.program(launch, launch.distinct_buffers().0.len()).map(drop)
    }

    fn route(&self, _: Transfer<'_>) -> Result<Route> {
        Ok(Route::Direct)
    }

    fn timestamp(&self, stopwatch: &Arc<Stopwatch>) -> Result<()> {
        stopwatch.time_on_host("", || Ok(()))
    }

    fn flush(&self) -> Result<()> {
        Ok(())
    }

    fn poll(&self) -> Result<()> {
        Ok(())
    }

    fn is_idle(&self) -> bool {
        self.running.try_lock().is_ok()
    }

    /// Waits for a launch that another thread is running.
    fn wait(&self) -> Result<()> {
        drop(lock(&self.running));
        Ok(())
    }

    fn wait_async(&self) -> Result<Pending<()>> {
        Ok(Box::pin(ready(self.wait())))
    }

    fn read(&self, from: Span<'_>, to: &mut [u8], receipt: &Receipt) -> Result<()> {
        if receipt.get_or_init(|| from.storage.poison.failure()).is_none() {
            to.copy_from_slice(&host(from.storage)[from.range()]);
        }
        Ok(())
    }

    fn read_async(&self, from: Span<'_>, receipt: &Receipt) -> Result<Pending<Box<dyn Download>>> {
        let copy = HostMemory::zeros("the host's copy", from.bytes as u64)?;
        self.read(from, &mut copy.bytes(), receipt)?;
        Ok(Box::pin(ready(Ok(copy as Box<dyn Download>))))
    }
}
