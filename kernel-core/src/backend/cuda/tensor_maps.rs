//! Describes a launch's matrices to Hopper's copy engine.

use super::context::Context;
use crate::error::Result;
use kernel_ir::abi::LaunchValues;
use kernel_ptx::{TENSOR_MAP_BYTES, TensorMap};
use std::ffi::c_uint;

/// A `CUtensorMap`.
#[repr(C, align(128))]
struct Encoded([u8; TENSOR_MAP_BYTES]);

/// `CU_TENSOR_MAP_L2_PROMOTION_L2_128B`.
const WHOLE_CACHE_LINES: c_uint = 2;

/// `address` is where the map's view starts.
pub(super) fn encode(
    context: &Context,
    map: &TensorMap,
    address: u64,
    launch: &LaunchValues<'_>,
) -> Result<[u8; TENSOR_MAP_BYTES]> {
    let ((sizes, strides), mut encoded) = (map.dimensions(launch), Encoded([0; TENSOR_MAP_BYTES]));
    let (strip, steps) = ([map.strip_bytes / map.element_bytes, map.strip_rows, 1], [1; 3]);
    // `CUtensorMapDataType` has unsigned integers of 1, 2 and 4 bytes at 0, 1 and 2, and one of 8 at 4.
    let element = map.element_bytes / 2;
    // `CUtensorMapSwizzle` has none at 0, and periods of 32, 64 and 128 bytes at 1, 2 and 3.
    let swizzle = map.strip_bytes.ilog2() - 4;
    // The driver refuses a null address, which an empty view may have. Nothing is read through its map.
    let address = address.max(16);
    // SAFETY: each array is as long as three dimensions need, and the driver stores one aligned map.
    context.call(|driver| unsafe {
        let (sizes, strides, strip, steps) = (sizes.as_ptr(), strides.as_ptr(), strip.as_ptr(), steps.as_ptr());
        let to = encoded.0.as_mut_ptr().cast();
        (driver.encode_tensor_map)(
            to,
            element,
            3,
            address,
            sizes,
            strides,
            strip,
            steps,
            0,
            swizzle,
            WHOLE_CACHE_LINES,
            0,
        )
    })?;
    Ok(encoded.0)
}
