//! Runs a kernel as a GPU would get it, so that tests need no GPU to check what legalisation does.
//!
//! The legal IR handles its own panics and prints. This file plays the host's part: it supplies the report buffer and
//! the added parameters, shapes the dispatches, and reads the reports back.

use crate::{Bytes, Fault, FaultKind, Invocation, Launch, Location, Options, Outcome, Program, Texture, View};
use kernel_ir::abi::{FieldSource, GridMode, LaunchValues, Panic, PanicCause, ReportBuffer, Reports};
use kernel_ir::abi::{Target, TargetError, ViewRange};
use kernel_ir::legalize::legalize;
use kernel_ir::{
    Address, BinaryOp, Builtin, CheckKind, Constant, Kernel, Memory, MemoryId, MemoryType, Op, Operand, Scalar, Space,
};

/// What a host must know to launch legal IR.
#[derive(Debug)]
pub(crate) struct Host {
    added_parameters: Vec<FieldSource>,
    grid: GridMode,
    /// `None` if the kernel takes no report buffer.
    buffer: Option<ReportBuffer>,
    reports: Reports,
}

impl Program {
    /// As [`new`](Self::new), for the kernel's legal IR. Every launch must fit the target's layout.
    pub fn legalized(kernel: Kernel, subgroup_size: Option<u32>, target: &Target) -> Result<Self, TargetError> {
        let mut legal = legalize(kernel, target)?;
        legal.kernel.inline_functions();
        branch_around_guarded_loads(&mut legal.kernel);
        dirty_memories(&mut legal.kernel, target);
        let host = Host {
            added_parameters: legal.added_parameters,
            grid: target.layout.grid,
            buffer: legal.report_memory.map(|_| target.reports),
            reports: legal.reports,
        };
        Ok(Self { host: Some(host), ..Self::new(legal.kernel, subgroup_size) })
    }
}

/// The executor's instructions have no guards, since it otherwise stops at the first failed check.
fn branch_around_guarded_loads(kernel: &mut Kernel) {
    kernel.rewrite(|b, mut statement| {
        let guard = statement.op.address_mut().map(|address| std::mem::replace(&mut address.guard, true.into()));
        let Some(guard) = guard.filter(|&guard| guard != Operand::from(true)) else { return b.keep(statement) };
        assert!(!statement.op.effects().writes_memory(), "legal IR has a guarded write");
        let mut results = Vec::new();
        for result in statement.op.results_mut() {
            let ty = b.scalar(*result);
            let (variable, loaded) = (b.variable("", Constant::new(ty, 0)), b.kernel.add_value(ty));
            results.push((std::mem::replace(result, loaded), variable, loaded));
        }
        b.if_then(guard, |b| {
            b.keep(statement);
            results.iter().for_each(|&(_, variable, loaded)| b.set(variable, loaded));
        });
        results.iter().for_each(|&(result, variable, _)| b.push(Op::Get(result, variable)));
    });
}

/// On a GPU, memory that nothing zeroes starts with whatever an earlier workgroup left there.
fn dirty_memories(kernel: &mut Kernel, target: &Target) {
    let invocations: u32 = kernel.fixed_workgroup_size().unwrap_or_default().iter().product();
    kernel.rebuild(|b, body| {
        let local_index = b.builtin(Builtin::LocalIndex);
        for memory in (0..b.kernel.memories.len() as u32).map(MemoryId) {
            let Memory { space, unit, .. } = b.kernel.memories[memory.index()];
            let (units, writers, first) = match space {
                Space::Shared { bytes, .. } if !target.zeroes_shared => (bytes / unit, invocations, local_index),
                Space::Private { bytes } if bytes > target.zeroed_private_bytes => (bytes / unit, 1, 0u32.into()),
                _ => continue,
            };
            b.for_loop(units.div_ceil(writers), |b, round, _| {
                let start = b.binary(BinaryOp::Multiply, round, writers);
                let index = b.binary(BinaryOp::Add, start, first);
                let (is_inside, cell) =
                    (b.binary(BinaryOp::Less, index, units), MemoryType { ty: Scalar::U32, bytes: unit as u8 });
                b.if_then(is_inside, |b| b.store(Address::new(memory, index), cell, 0xa5a5_a5a5u32));
            });
        }
        b.barrier();
        b.keep_all(body);
    });
}

impl Host {
    pub fn run(
        &self,
        program: &Program,
        launch: Launch<'_, '_>,
        textures: &[&dyn Texture],
        options: &Options,
    ) -> Outcome {
        let mut reports = vec![0; self.buffer.map_or(0, |buffer| buffer.bytes() as usize)];
        let mut views = launch.views.to_vec();
        if self.buffer.is_some() {
            views.push(View { buffer: launch.buffers.len(), byte_offset: 0, len: reports.len() as u32 / 4 });
        }
        let range = |view: &View| ViewRange { offset_bytes: view.byte_offset as u32, len: view.len };
        let ranges: Vec<_> = launch.views.iter().map(range).collect();
        // Legal IR counts its own iterations, and its `Loop`s include some that were a `For`.
        // One thread fills the report buffer in the same order every time.
        let options = Options { iteration_limit: u64::MAX, threads: 1, ..options.clone() };
        let slot = self.buffer.map_or(0, |buffer| buffer.slots - 1);

        let mut fault: Option<Box<Fault>> = None;
        for (first_workgroup, workgroups) in self.dispatches(launch.workgroups) {
            let values = LaunchValues {
                scalars: launch.scalars,
                views: &ranges,
                first_workgroup,
                workgroups: launch.workgroups,
                slot,
            };
            let added = self.added_parameters.iter().map(|&source| u64::from(values.word(source)));
            let scalars: Vec<_> = launch.scalars.iter().copied().chain(added).collect();
            let buffers = launch.buffers.iter_mut().map(|bytes| match bytes {
                Bytes::Read(bytes) => Bytes::Read(bytes),
                Bytes::Write(bytes) => Bytes::Write(bytes),
            });
            let buffers = &mut buffers.chain([Bytes::Write(&mut reports)]).collect::<Vec<_>>();
            let dispatch = Launch { scalars: &scalars, buffers, views: &views, workgroups };
            fault = fault.or(program.dispatch(dispatch, textures, &options).fault);
        }

        let Some(buffer) = self.buffer else { return Outcome { fault, ..Outcome::default() } };
        let (printed, panic) =
            (buffer.printed(&reports, slot, &self.reports), buffer.panic(&reports, slot, &self.reports));
        // An invocation that runs on after its panic may well race.
        if let Some(panic) = panic
            && fault.as_ref().is_none_or(|fault| matches!(fault.kind, FaultKind::Race { .. }))
        {
            fault = Some(Box::new(Fault::of_panic(&program.kernel, panic)));
        }
        Outcome { output: printed.messages.concat(), dropped: printed.dropped.into(), fault }
    }

    /// Where each dispatch starts in the grid, and its size.
    fn dispatches(&self, grid @ [x, y, z]: [u32; 3]) -> Vec<([u32; 3], [u32; 3])> {
        match self.grid {
            GridMode::Whole => vec![([0; 3], grid)],
            GridMode::Split => vec![([0; 3], [x / 2, y, z]), ([x / 2, 0, 0], [x - x / 2, y, z])],
            GridMode::Folded => vec![([0; 3], [2, x * y * z / 2 + 1, 1])],
        }
    }
}

impl Fault {
    /// A panic from the report buffer of legal IR, so that it reads as the executor's own would.
    pub fn of_panic(kernel: &Kernel, Panic { location, cause, message, workgroup, local_index }: Panic) -> Self {
        let kind = match cause {
            PanicCause::Check(CheckKind::Bounds | CheckKind::UncheckedBounds) => {
                FaultKind::BadIndex { message, unchecked: false }
            }
            PanicCause::Check(CheckKind::Division | CheckKind::Panic) => FaultKind::Panic { message },
            PanicCause::IterationLimit(limit) => {
                FaultKind::NoProgress { waits_on: None, iteration_limit: Some(limit.into()) }
            }
        };
        let (location, invocation) = (Location::new(kernel, location), Invocation { workgroup, local_index });
        Self { kernel: kernel.name.clone(), kind, location, invocation }
    }
}
