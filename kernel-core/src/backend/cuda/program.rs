//! Compiling and caching the PTX for a launch.

use super::context::{Context, no_room_for};
use super::driver::Handle;
use super::library::Library;
use crate::backend::journal::{REPORTS, ReportDecoder};
use crate::backend::lowering::{Lowered, lower, refusal};
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::launch::{Few, KernelKey, Launch};
use crate::lock::lock;
use kernel_ir::abi::{BufferTarget, GridMode, LaunchLayout, Target, TextureTarget, ViewTarget};
use kernel_ptx::{Interface, Module};
use std::ffi::{CString, c_int, c_uint};
use std::sync::{Arc, Mutex};

const MAX_PROGRAMS: usize = 1024;

/// `CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES`.
const DYNAMIC_SHARED_BYTES: c_uint = 8;

/// A kernel that the driver has compiled.
pub(super) struct Program {
    pub function: Handle,
    pub interface: Interface,
    pub decoder: Option<Arc<ReportDecoder>>,
    /// How many of its blocks the card runs at once.
    pub resident_blocks: u32,
    /// Whether it is launched while the kernel before it is still ending, which saves about 2 µs.
    pub overlaps: bool,
    _library: Library,
}

/// All that a program depends on beside its card.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct ProgramKey {
    pub kernel: KernelKey,
    pub grid: GridMode,
    pub buffers: Few<BufferTarget>,
    pub views: Few<ViewTarget>,
    pub textures: Vec<TextureTarget>,
}

pub(super) struct Programs {
    context: Arc<Context>,
    cache: Mutex<Cache<ProgramKey, Arc<Program>>>,
}

impl Programs {
    pub fn new(context: Arc<Context>) -> Self {
        Self { context, cache: Mutex::new(Cache::new(MAX_PROGRAMS)) }
    }

    pub fn get(&self, launch: &Launch<'_>, key: ProgramKey) -> Result<Arc<Program>> {
        if let Some(program) = lock(&self.cache).get(&key) {
            return Ok(program);
        }
        // Outside the lock, so that other threads go on launching meanwhile.
        let name = launch.name();
        let program = self.load(launch, self.emit(launch, &key)?).map_err(|error| match error {
            Error::Backend(reason) => Error::unsupported(name, reason),
            other => no_room_for(|| format!("kernel `{name}`"))(other),
        })?;
        log::debug!("compiled kernel `{name}`");
        let program = Arc::new(program);
        lock(&self.cache).insert(key, program.clone());
        Ok(program)
    }

    fn emit(&self, launch: &Launch<'_>, key: &ProgramKey) -> Result<Module> {
        let (name, info, architecture) = (launch.name(), &self.context.card.info, self.context.card.architecture);
        let layout = LaunchLayout {
            grid: key.grid,
            resident_workgroups: launch.resident_workgroups,
            buffers: key.buffers.to_vec(),
            views: key.views.to_vec(),
            textures: key.textures.clone(),
        };
        let shared_bytes = info.limits.max_compute_workgroup_storage_size;
        let target = Target { shared_bytes, reports: REPORTS, ..architecture.target(layout) };
        let mut settings = launch.specialization();
        // Memory from another library may itself start anywhere.
        settings.tiles.aligned_views = key.views.iter().map(|view| view.aligned).collect();
        // Under a folded grid a block runs many workgroups, and the copy engine's barriers would carry over.
        settings.tiles.has_tensor_maps = key.grid != GridMode::Folded;
        let Lowered { legal, target, dump } = lower(launch, info.specialize(launch.kernel(), settings)?, target)?;
        let module = kernel_ptx::emit(&legal, &target, architecture).map_err(|error| refusal(name, error))?;
        dump.iter().for_each(|dump| dump.write("ptx", &module.text));
        info.check_shared(name, module.interface.shared_bytes.into())?;
        info.check_matrix_shapes(name, &module.interface.matrix_shapes)?;
        Ok(module)
    }

    fn load(&self, launch: &Launch<'_>, Module { text, interface }: Module) -> Result<Program> {
        let context = &self.context;
        let c_string = |text: &str| CString::new(text).map_err(|why| Error::Backend(why.to_string()));
        let (library, entry_point) = (Library::load(context, &c_string(&text)?)?, c_string(&interface.entry_point)?);
        let (mut function, mut blocks) = (Handle::NULL, 0);
        let (threads, shared) = (interface.invocations as c_int, interface.dynamic_shared_bytes);
        // SAFETY: the module is loaded, the name ends in a zero, and each pointer is to as much as its call stores.
        unsafe {
            context.call(|driver| (driver.function)(&mut function, library.module, entry_point.as_ptr()))?;
            context.call(|driver| (driver.set_function_attribute)(function, DYNAMIC_SHARED_BYTES, shared as c_int))?;
            context.call(|driver| (driver.resident_blocks)(&mut blocks, function, threads, shared as usize))?;
        }
        if blocks == 0 {
            return Err(Error::Backend("the card has too few registers for one of its workgroups".to_owned()));
        }
        let resident_blocks = blocks as u32 * context.card.info.compute_units.unwrap_or(1) as u32;
        let decoder = ReportDecoder::new(launch.kernel(), &interface.reports);
        // A graph can hold such a launch from CUDA 12.3 on.
        let overlaps = interface.may_overlap && context.card.info.cuda.is_some_and(|cuda| cuda.version >= (12, 3));
        Ok(Program { function, interface, decoder, resident_blocks, overlaps, _library: library })
    }
}
