//! The structs of `cuda.h` that describe launches and textures to the driver.

use std::ffi::{c_uint, c_void};

/// A `CUlaunchConfig`.
#[repr(C)]
pub(super) struct LaunchConfig {
    pub blocks: [c_uint; 3],
    pub threads: [c_uint; 3],
    pub dynamic_shared_bytes: c_uint,
    pub stream: *mut c_void,
    pub attributes: *const LaunchAttribute,
    pub attribute_count: c_uint,
}

/// A `CUlaunchAttribute`.
#[repr(C)]
pub(super) struct LaunchAttribute {
    id: c_uint,
    value: [u64; 8],
}

/// `CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION`, set.
pub(super) static MAY_OVERLAP: LaunchAttribute = LaunchAttribute { id: 6, value: [1, 0, 0, 0, 0, 0, 0, 0] };

// The driver is loaded only on 64-bit systems, but this file is built for all.
#[cfg(target_pointer_width = "64")]
const _: () = assert!(size_of::<LaunchConfig>() == 56 && size_of::<LaunchAttribute>() == 72);

/// A `CUDA_ARRAY3D_DESCRIPTOR`.
#[repr(C)]
pub(super) struct ArrayShape {
    pub size: [usize; 3],
    pub format: c_uint,
    pub channels: c_uint,
    pub flags: c_uint,
}

/// A `CUDA_RESOURCE_DESC` of an array.
#[repr(C)]
pub(super) struct Resource {
    pub is_mipmapped: c_uint,
    pub array: *mut c_void,
    pub unused: [u64; 16],
}

/// A `CUDA_TEXTURE_DESC`.
#[derive(Default)]
#[repr(C)]
pub(super) struct Sampler {
    pub edges: [c_uint; 3],
    pub filter: c_uint,
    pub flags: c_uint,
    pub max_anisotropy: c_uint,
    pub level_filter: c_uint,
    pub level_bias: f32,
    pub level_range: [f32; 2],
    pub border: [f32; 4],
    pub reserved: [c_uint; 12],
}

/// A `CUDA_MEMCPY3D`.
#[repr(C)]
pub(super) struct BoxCopy {
    pub from: BoxCopyEnd,
    pub to: BoxCopyEnd,
    pub row_bytes: usize,
    pub rows: usize,
    pub slices: usize,
}

#[repr(C)]
pub(super) struct BoxCopyEnd {
    pub start: [usize; 3],
    pub level: usize,
    /// A `CUmemorytype`, which says which of the next three fields counts.
    pub memory_type: c_uint,
    pub host: *const c_void,
    pub address: u64,
    pub array: *mut c_void,
    pub reserved: usize,
    pub pitch: usize,
    /// The rows from one slice to the next.
    pub rows: usize,
}

#[cfg(target_pointer_width = "64")]
const _: () = assert!(size_of::<ArrayShape>() == 40 && size_of::<Resource>() == 144);
#[cfg(target_pointer_width = "64")]
const _: () = assert!(size_of::<Sampler>() == 104 && size_of::<BoxCopy>() == 200);
