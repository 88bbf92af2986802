//! The back end that runs launches on the built-in executor, each as it is dispatched.

mod options;
mod texels;

pub use options::CpuOptions;
pub(crate) use texels::texture_bytes;

use crate::cache::Cache;
use crate::launch::Few;
use crate::ledger::{self, Access, Ledger};
use crate::storage::{Memory, Storage, lock};
use crate::view::Span;
use crate::{DeviceInfo, Error, Fault, Launch, MatrixShape, Result};
use kernel_cpu::{Bytes, Program, Texture};
use kernel_ir::{Expression, Kernel, Op, Operand, Space, Specialization, Type};
use std::sync::{Arc, Mutex};
use texels::Texels;

pub(crate) struct Cpu {
    pub options: CpuOptions,
    pub ledger: Ledger,
    programs: Mutex<Cache<Arc<Program>>>,
    /// Held while work touches buffers, so that it runs in one order and cannot deadlock over them.
    turn: Mutex<()>,
}

impl Cpu {
    pub fn new(options: CpuOptions) -> Self {
        Self { options, ledger: Ledger::default(), programs: Mutex::new(Cache::new(512)), turn: Mutex::new(()) }
    }

    /// Zeroed memory for `what`, which is a buffer or an image.
    pub fn allocate(what: &str, bytes: u64) -> Result<Arc<Storage>> {
        let zeros = usize::try_from(bytes).ok().and_then(|bytes| bytemuck::allocation::try_zeroed_vec(bytes).ok());
        let zeros = zeros.ok_or_else(|| Error::OutOfMemory { what: format!("{what} of {bytes} bytes") })?;
        Ok(Storage::new(bytes, Memory::Host(Mutex::new(zeros))))
    }

    pub fn program(&self, info: &DeviceInfo, launch: &Launch<'_>) -> Result<Arc<Program>> {
        let key = launch.key();
        if let Some(program) = lock(&self.programs).get(&key) {
            return Ok(program);
        }
        let overflow_checks = self.options.overflow_checks;
        let settings = Specialization { for_executor: true, overflow_checks, ..launch.specialization() };
        let mut kernel = info.specialize(launch.kernel(), settings)?;
        if let Some(options::Edit(edit)) = &self.options.edit {
            edit(&mut kernel);
        }
        let shared = kernel.memories.iter().map(|memory| match memory.space {
            Space::Shared { bytes, .. } => u64::from(bytes).next_multiple_of(16),
            _ => 0,
        });
        info.check_shared(launch.name(), shared.sum())?;
        info.check_matrix_shapes(launch.name(), &matrix_products(&kernel))?;
        let program = Arc::new(Program::new(kernel, info.subgroup_sizes.map(|(size, _)| size as u32)));
        lock(&self.programs).insert(&key, program.clone());
        Ok(program)
    }

    /// Runs a launch. `grid` is a further buffer whose poison it takes on.
    pub fn run(
        &self,
        info: &DeviceInfo,
        program: &Program,
        launch: &Launch<'_>,
        workgroups: [u32; 3],
        grid: Option<Span<'_>>,
    ) -> Result<()> {
        let (buffers, positions) = launch.distinct_buffers();
        info.check_bindings(launch.name(), buffers.len() + 1)?;
        let arguments = || launch.arguments.views.iter().zip(positions.iter().copied());
        let views: Few<_> = arguments()
            .map(|(view, buffer)| kernel_cpu::View { buffer, byte_offset: view.span.offset, len: view.len() })
            .collect();
        let _turn = lock(&self.turn);
        let outcome = if workgroups.contains(&0) {
            kernel_cpu::Outcome::default()
        } else {
            let mut guards: Vec<_> = buffers.iter().map(|span| span.storage().host()).collect();
            let contents = guards.iter_mut().enumerate().map(|(position, bytes)| {
                let written = arguments().any(|(view, buffer)| buffer == position && view.writable);
                if written { Bytes::Write(bytes) } else { Bytes::Read(bytes) }
            });
            let (scalars, buffers) = (&launch.arguments.scalars, &mut contents.collect::<Vec<_>>());
            let textures: Vec<_> = launch.arguments.images.iter().map(|it| Texels::new(it, launch.kernel())).collect();
            let textures: Vec<_> = textures.iter().map(|texels| texels as &dyn Texture).collect();
            let launch = kernel_cpu::Launch { scalars, buffers, views: &views, workgroups };
            program.run_with_textures(launch, &textures, &self.options.run)
        };
        let failure = outcome.fault.map(|fault| self.ledger.fail(Fault::error(*fault)));
        let uses: Few<_> = grid.map(|grid| grid.used(Access::Read)).into_iter().chain(launch.uses()).collect();
        ledger::spread(&uses, failure.as_ref());
        self.ledger.print(launch.name(), outcome.output, outcome.dropped);
        Ok(())
    }

    /// Changes the bytes of a view, and leaves its poison as it is.
    pub fn edit(&self, to: Span<'_>, edit: impl FnOnce(&mut [u8])) -> Result<()> {
        let _turn = lock(&self.turn);
        edit(&mut to.storage().host()[to.range()]);
        Ok(())
    }

    pub fn copy(&self, from: Span<'_>, to: Span<'_>) -> Result<()> {
        let _turn = lock(&self.turn);
        if from.storage().is(to.storage()) {
            to.storage().host().copy_within(from.range(), to.offset);
        } else {
            to.storage().host()[to.range()].copy_from_slice(&from.storage().host()[from.range()]);
        }
        ledger::spread(&[from.used(Access::Read), to.used(Access::Write)], None);
        Ok(())
    }

    /// Waits for a launch that another thread is running.
    pub fn sync(&self) {
        drop(lock(&self.turn));
    }
}

fn matrix_products(kernel: &Kernel) -> Vec<MatrixShape> {
    let mut shapes = Vec::new();
    kernel_ir::walk(&kernel.body, &mut |statement| {
        if let Op::Let(sum, Expression::MatrixMulAdd(Operand::Value(left), ..)) = statement.op
            && let (Type::Matrix(left), Type::Matrix(sum)) = (kernel.values[left.index()], kernel.values[sum.index()])
        {
            let [m, n, k] = [sum.rows, sum.columns, left.columns].map(u32::from);
            shapes.push(MatrixShape::new([m, n, k], left.half, sum.half));
        }
    });
    shapes
}
