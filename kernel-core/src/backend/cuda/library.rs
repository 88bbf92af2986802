//! Has the driver compile PTX.
//!
//! The driver compiles a module under a lock, and libraries side by side. Its linker needs no lock either, but makes
//! relocatable code, which can take more registers.

use super::context::Context;
use super::driver::Handle;
use crate::error::{Error, Result};
use std::ffi::{CStr, c_uint, c_void};
use std::ptr;
use std::sync::Arc;

const LOG_BYTES: usize = 4096;

/// The options of a compilation. The driver may compile again for another context, so they live as long as the library.
struct Options {
    names: [c_uint; 2],
    values: [Handle; 2],
    error_log: [u8; LOG_BYTES],
}

pub(super) struct Library {
    context: Arc<Context>,
    handle: Handle,
    /// Its code in our context.
    pub module: Handle,
    options: Box<Options>,
}

impl Library {
    /// An error holds the compiler's log.
    pub fn load(context: &Arc<Context>, text: &CStr) -> Result<Self> {
        // `CU_JIT_ERROR_LOG_BUFFER` and `CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES`.
        let options = Box::new(Options { names: [5, 6], values: [Handle::NULL; 2], error_log: [0; LOG_BYTES] });
        let mut library = Self { context: context.clone(), handle: Handle::NULL, module: Handle::NULL, options };
        let Err(error) = library.compile(text) else { return Ok(library) };
        let log = CStr::from_bytes_until_nul(&library.options.error_log).unwrap_or_default().to_string_lossy();
        Err(match error {
            Error::Backend(why) if !log.is_empty() => Error::Backend(format!("{why}: {}", log.trim_end())),
            other => other,
        })
    }

    fn compile(&mut self, text: &CStr) -> Result<()> {
        let Options { names, values, error_log } = &mut *self.options;
        *values = [error_log.as_mut_ptr().cast(), ptr::without_provenance_mut::<c_void>(LOG_BYTES - 1)].map(Handle);
        let (text, count, none) = (text.as_ptr().cast(), names.len() as c_uint, ptr::null_mut());
        let (names, values) = (names.as_mut_ptr(), values.as_mut_ptr().cast());
        // SAFETY: the text ends in a zero, and the driver copies it. Each option has its value.
        self.context.call(|driver| unsafe {
            (driver.load_library)(&mut self.handle, text, names, values, count, none, none.cast(), 0)
        })?;
        // SAFETY: the library is loaded, and the call stores one handle.
        self.context.call(|driver| unsafe { (driver.library_module)(&mut self.module, self.handle) })
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        if self.handle != Handle::NULL {
            // SAFETY: each batch holds the programs that it launches until it has run.
            self.context.free(|driver| unsafe { (driver.unload_library)(self.handle) });
        }
    }
}

/// Fails if the driver cannot compile PTX at all, as in a container that was given the driver without its compiler.
pub(super) fn check_compiler(context: &Arc<Context>) -> Result<()> {
    let text = c".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry nothing() { ret; }\n";
    Library::load(context, text).map(drop)
}
