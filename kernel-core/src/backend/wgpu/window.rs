//! Which part of each buffer a launch binds.

use super::memory::allows;
use crate::error::{Error, Result};
use crate::info::DeviceInfo;
use crate::launch::{Few, Launch};
use crate::storage::Storage;
use kernel_ir::abi::BufferTarget;
use std::sync::Arc;
use wgpu::BufferUsages;

/// The part of a buffer that is bound: all of it if that is allowed, so that every view of it shares a bind group.
pub(super) struct Window<'a> {
    pub storage: &'a Arc<Storage>,
    pub start: u64,
    pub bytes: u64,
    uniform: bool,
}

impl<'a> Window<'a> {
    pub fn new(info: &DeviceInfo, launch: &Launch<'_>, storage: &'a Arc<Storage>) -> Result<Self> {
        let (limits, max_bytes) = (&info.limits, info.binding_bytes());
        let whole =
            Window { storage, start: 0, bytes: storage.bytes, uniform: !allows(storage, BufferUsages::STORAGE) };
        if !whole.uniform && storage.bytes <= max_bytes {
            return Ok(whole);
        }
        let named = launch.arguments.views.iter().zip(&launch.kernel().memories);
        let views: Few<_> = named.filter(|(view, _)| view.span.storage.is(storage)).collect();
        let what = || format!("`{}` of kernel `{}`", views[0].1.name, launch.name());
        if whole.uniform {
            if !allows(storage, BufferUsages::UNIFORM) || views.iter().any(|(view, _)| view.writable) {
                let problem = "needs a buffer with the usage STORAGE, or UNIFORM if the kernel only reads it";
                return Err(Error::InvalidArgument(format!("{} {problem}", what())));
            }
            let allowed = limits.max_uniform_buffer_binding_size.min(max_bytes);
            Error::check_limit(storage.bytes, allowed, "max_uniform_buffer_binding_size", || {
                format!("the size in bytes of the uniform buffer for {}", what())
            })?;
            return Ok(whole);
        }
        let ranges = || views.iter().map(|(view, _)| view.span.range()).filter(|range| !range.is_empty());
        let alignment = u64::from(limits.min_storage_buffer_offset_alignment.max(16));
        let start = ranges().map(|range| range.start as u64).min().unwrap_or(0) / alignment * alignment;
        let end = ranges().map(|range| range.end as u64).max().unwrap_or(0);
        Error::check_limit(end - start, max_bytes, "max_storage_buffer_binding_size", || {
            format!("the stretch of its buffer that {} must bind, in bytes from a multiple of {alignment},", what())
        })?;
        Ok(Window { start, bytes: max_bytes.min(storage.bytes - start), ..whole })
    }

    pub fn target(&self) -> BufferTarget {
        let uniform_bytes = self.uniform.then_some(self.bytes as u32);
        BufferTarget { whole_vectors: self.bytes.is_multiple_of(16), uniform_bytes }
    }
}
