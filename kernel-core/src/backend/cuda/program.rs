//! Compiling and caching the PTX for a launch.

use super::context::{Context, no_room_for};
use super::driver::Handle;
use crate::backend::journal::{REPORTS, ReportDecoder};
use crate::backend::lowering::{Lowered, lower, refusal};
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::launch::{Few, KernelKey, Launch};
use crate::lock::lock;
use kernel_ir::abi::{BufferTarget, GridMode, LaunchLayout, Target, TextureTarget, ViewTarget};
use kernel_ptx::{Interface, Module};
use std::ffi::{CStr, CString, c_int, c_uint};
use std::ptr;
use std::sync::{Arc, Mutex};

const MAX_PROGRAMS: usize = 1024;

/// `CU_JIT_ERROR_LOG_BUFFER` and `CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES`.
const ERROR_LOG_OPTIONS: [c_uint; 2] = [5, 6];

/// `CU_JIT_INPUT_PTX`.
const PTX: c_uint = 1;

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
    _module: LoadedModule,
}

struct LoadedModule(Arc<Context>, Handle);

impl Drop for LoadedModule {
    fn drop(&mut self) {
        // SAFETY: each batch holds the programs that it launches until it has run.
        self.0.free(|driver| unsafe { (driver.unload_module)(self.1) });
    }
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
        let Lowered { legal, target, dump } =
            lower(launch, info.specialize(launch.kernel(), launch.specialization())?, target)?;
        let module = kernel_ptx::emit(&legal, &target, architecture).map_err(|error| refusal(name, error))?;
        dump.iter().for_each(|dump| dump.write("ptx", &module.text));
        info.check_shared(name, module.interface.shared_bytes.into())?;
        info.check_matrix_shapes(name, &module.interface.matrix_shapes)?;
        Ok(module)
    }

    fn load(&self, launch: &Launch<'_>, Module { text, interface }: Module) -> Result<Program> {
        let context = &self.context;
        let c_string = |text: &str| CString::new(text).map_err(|why| Error::Backend(why.to_string()));
        let (module, entry_point) = (load_module(context, &c_string(&text)?)?, c_string(&interface.entry_point)?);
        let (mut function, mut blocks) = (Handle::NULL, 0);
        let (threads, shared) = (interface.invocations as c_int, interface.dynamic_shared_bytes);
        // SAFETY: the module is loaded, the name ends in a zero, and each pointer is to as much as its call stores.
        unsafe {
            context.call(|driver| (driver.function)(&mut function, module.1, entry_point.as_ptr()))?;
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
        Ok(Program { function, interface, decoder, resident_blocks, overlaps, _module: module })
    }
}

/// Has the driver compile PTX, and gives its log with any error.
///
/// Loading PTX directly would compile it under a lock of the driver's. Its linker lets threads compile side by side.
fn load_module(context: &Arc<Context>, text: &CStr) -> Result<LoadedModule> {
    let (mut log, mut options, text) = ([0u8; 4096], ERROR_LOG_OPTIONS, text.to_bytes_with_nul());
    let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len() - 1)];
    let (mut linker, mut module, mut cubin, mut bytes) = (Handle::NULL, Handle::NULL, ptr::null_mut(), 0);
    // SAFETY: each option has its value, and the log is as large as that says. All three outlive the linker.
    context.call(|driver| unsafe {
        (driver.create_linker)(options.len() as c_uint, options.as_mut_ptr(), values.as_mut_ptr(), &mut linker)
    })?;
    // SAFETY: the linker only reads the text, which ends in a zero. The cubin is the linker's, which is still alive.
    let mut compile = || unsafe {
        let (start, name) = (text.as_ptr().cast_mut().cast(), c"kernel".as_ptr());
        context.call(|driver| {
            (driver.add_to_linker)(linker, PTX, start, text.len(), name, 0, ptr::null_mut(), ptr::null_mut())
        })?;
        context.call(|driver| (driver.link)(linker, &mut cubin, &mut bytes))?;
        context.call(|driver| (driver.load_module)(&mut module, cubin))
    };
    let loaded = compile();
    // SAFETY: nothing else has the handle, and a loaded module does not need its cubin.
    context.free(|driver| unsafe { (driver.destroy_linker)(linker) });
    let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
    match loaded {
        Ok(()) => Ok(LoadedModule(context.clone(), module)),
        Err(Error::Backend(why)) if !log.is_empty() => Err(Error::Backend(format!("{why}: {}", log.trim_end()))),
        Err(error) => Err(error),
    }
}

/// Fails if the driver cannot compile PTX at all, as in a container that was given the driver without its compiler.
pub(super) fn check_compiler(context: &Arc<Context>) -> Result<()> {
    load_module(context, c".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry nothing() { ret; }\n")
        .map(drop)
}
