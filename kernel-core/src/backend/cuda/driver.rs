//! The functions of NVIDIA's driver, which is loaded when a program first asks for it.

use super::descriptors::{ArrayShape, BoxCopy, LaunchConfig, Resource, Sampler};
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A context, stream, event, pool, module or function of the driver's.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(super) struct Handle(pub *mut c_void);

// SAFETY: a handle is never dereferenced here, and the driver takes its handles from any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    pub const NULL: Self = Self(std::ptr::null_mut());
}

/// A `CUresult`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub(super) struct Status(c_uint);

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const NOT_READY: Self = Self(600);

    /// Whether every later call in the process fails too: after a fault of the hardware or in a kernel, a time-out, the
    /// end of the context, or an error that the driver cannot name.
    pub fn is_fatal(self) -> bool {
        matches!(self.0, 4 | 214 | 220 | 226 | 700 | 702 | 709 | 710 | 714..=719 | 999)
    }
}

/// A `CUmemPoolProps`.
#[repr(C)]
pub(super) struct PoolProperties {
    pub allocation_type: c_uint,
    pub handle_types: c_uint,
    pub location_type: c_uint,
    pub location: c_int,
    pub reserved: [u64; 9],
}

#[cfg(target_pointer_width = "64")]
const _: () = assert!(size_of::<PoolProperties>() == 88);

macro_rules! functions {
    ($($field:ident = $symbol:ident($($argument:ty),*);)*) => {
        /// Each field is the function of `cuda.h` that is named beside it. A name that ends in `_v2` is what that header
        /// turns the plain name into.
        pub(super) struct Driver {
            $(pub $field: unsafe extern "system" fn($($argument),*) -> Status,)*
        }

        #[cfg(all(any(windows, target_os = "linux"), target_pointer_width = "64"))]
        impl Driver {
            fn of(library: &'static libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: each type is the function's own in `cuda.h`, and the library is never unloaded.
                unsafe { Ok(Self { $($field: *library.get(concat!(stringify!($symbol), "\0").as_bytes())?,)* }) }
            }
        }
    };
}

functions! {
    init = cuInit(c_uint);
    version = cuDriverGetVersion(*mut c_int);
    error_text = cuGetErrorString(Status, *mut *const c_char);
    device_count = cuDeviceGetCount(*mut c_int);
    device = cuDeviceGet(*mut c_int, c_int);
    device_name = cuDeviceGetName(*mut c_char, c_int, c_int);
    device_attribute = cuDeviceGetAttribute(*mut c_int, c_uint, c_int);
    device_bytes = cuDeviceTotalMem_v2(*mut usize, c_int);
    retain_context = cuDevicePrimaryCtxRetain(*mut Handle, c_int);
    push_context = cuCtxPushCurrent_v2(Handle);
    pop_context = cuCtxPopCurrent_v2(*mut Handle);
    create_stream = cuStreamCreate(*mut Handle, c_uint);
    destroy_stream = cuStreamDestroy_v2(Handle);
    stream_context = cuStreamGetCtx(Handle, *mut Handle);
    wait_for_stream = cuStreamSynchronize(Handle);
    begin_capture = cuStreamBeginCapture_v2(Handle, c_uint);
    end_capture = cuStreamEndCapture(Handle, *mut Handle);
    instantiate = cuGraphInstantiateWithFlags(*mut Handle, Handle, u64);
    launch_graph = cuGraphLaunch(Handle, Handle);
    destroy_graph = cuGraphDestroy(Handle);
    destroy_executable = cuGraphExecDestroy(Handle);
    create_event = cuEventCreate(*mut Handle, c_uint);
    destroy_event = cuEventDestroy_v2(Handle);
    record_event = cuEventRecord(Handle, Handle);
    query_event = cuEventQuery(Handle);
    wait_for_event = cuEventSynchronize(Handle);
    elapsed_time = cuEventElapsedTime(*mut f32, Handle, Handle);
    create_pool = cuMemPoolCreate(*mut Handle, *const PoolProperties);
    set_pool_attribute = cuMemPoolSetAttribute(Handle, c_uint, *mut c_void);
    trim_pool = cuMemPoolTrimTo(Handle, usize);
    allocate_from_pool = cuMemAllocFromPoolAsync(*mut u64, usize, Handle, Handle);
    free_to_pool = cuMemFreeAsync(u64, Handle);
    allocate = cuMemAlloc_v2(*mut u64, usize);
    free = cuMemFree_v2(u64);
    allocate_pinned = cuMemHostAlloc(*mut Handle, usize, c_uint);
    free_pinned = cuMemFreeHost(Handle);
    pointer_attribute = cuPointerGetAttribute(*mut c_void, c_uint, u64);
    fill_bytes = cuMemsetD8Async(u64, u8, usize, Handle);
    fill_words = cuMemsetD32Async(u64, c_uint, usize, Handle);
    copy_to_device = cuMemcpyHtoDAsync_v2(u64, *const c_void, usize, Handle);
    copy_to_host = cuMemcpyDtoHAsync_v2(*mut c_void, u64, usize, Handle);
    copy_on_device = cuMemcpyDtoDAsync_v2(u64, u64, usize, Handle);
    copy_box = cuMemcpy3DAsync_v2(*const BoxCopy, Handle);
    create_array = cuMipmappedArrayCreate(*mut Handle, *const ArrayShape, c_uint);
    array_level = cuMipmappedArrayGetLevel(*mut Handle, Handle, c_uint);
    destroy_array = cuMipmappedArrayDestroy(Handle);
    create_texture = cuTexObjectCreate(*mut u64, *const Resource, *const Sampler, *const c_void);
    destroy_texture = cuTexObjectDestroy(u64);
    create_surface = cuSurfObjectCreate(*mut u64, *const Resource);
    destroy_surface = cuSurfObjectDestroy(u64);
    load_library = cuLibraryLoadData(
        *mut Handle, *const c_void, *mut c_uint, *mut *mut c_void, c_uint, *mut c_uint, *mut *mut c_void, c_uint
    );
    library_module = cuLibraryGetModule(*mut Handle, Handle);
    unload_library = cuLibraryUnload(Handle);
    function = cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    set_function_attribute = cuFuncSetAttribute(Handle, c_uint, c_int);
    resident_blocks = cuOccupancyMaxActiveBlocksPerMultiprocessor(*mut c_int, Handle, c_int, usize);
    encode_tensor_map = cuTensorMapEncodeTiled(
        *mut c_void, c_uint, c_uint, u64, *const u64, *const u64, *const c_uint, *const c_uint, c_uint, c_uint, c_uint, c_uint
    );
    launch = cuLaunchKernelEx(*const LaunchConfig, Handle, *mut *mut c_void, *mut *mut c_void);
}

/// Why a forked child has no CUDA.
pub(super) const FORKED: &str =
    "a process that was forked after CUDA was started cannot use it; start a new one instead";

static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// Whether this process was forked from one that had loaded the driver. It must then make no call to it.
#[inline]
pub(super) fn is_forked() -> bool {
    IS_FORKED.load(Relaxed)
}

impl Driver {
    /// The driver, started, or why there is none.
    pub fn get() -> Result<&'static Self, String> {
        static DRIVER: OnceLock<Result<Driver, String>> = OnceLock::new();
        if is_forked() {
            return Err(FORKED.to_owned());
        }
        let start = || {
            let driver = Self::load()?;
            // SAFETY: the only flags that it takes are zero.
            driver.describe(unsafe { (driver.init)(0) }).map(|()| driver)
        };
        DRIVER.get_or_init(start).as_ref().map_err(Clone::clone)
    }

    #[cfg(all(any(windows, target_os = "linux"), target_pointer_width = "64"))]
    fn load() -> Result<Self, String> {
        // A plain `libcuda.so` may be a toolkit's stub.
        let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
        // SAFETY: NVIDIA's driver is made to be loaded at run time.
        let library = unsafe { libloading::Library::new(name) };
        let library = library.map_err(|why| format!("NVIDIA's driver cannot be loaded: {why}"))?;
        #[cfg(unix)]
        {
            extern "C" fn in_child() {
                IS_FORKED.store(true, Relaxed);
            }
            // SAFETY: the handler only stores to an atomic, which is allowed between `fork` and `exec`.
            unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        }
        Self::of(Box::leak(Box::new(library))).map_err(|why| format!("NVIDIA's driver is too old: {why}"))
    }

    #[cfg(not(all(any(windows, target_os = "linux"), target_pointer_width = "64")))]
    fn load() -> Result<Self, String> {
        Err("CUDA exists only on 64-bit Linux and Windows".to_owned())
    }

    /// Turns a failure into the driver's own words for it.
    pub fn describe(&self, status: Status) -> Result<(), String> {
        if status == Status::SUCCESS {
            return Ok(());
        }
        let mut text = std::ptr::null();
        // SAFETY: on success the driver stores the address of a static string.
        let known = unsafe { (self.error_text)(status, &mut text) } == Status::SUCCESS;
        // SAFETY: as above.
        let text = if known { unsafe { CStr::from_ptr(text) }.to_string_lossy() } else { "an unknown error".into() };
        Err(format!("{text} (CUDA error {})", status.0))
    }
}
