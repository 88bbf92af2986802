//! Finds out which of its back ends glam was built with.

use glam::Vec4;
use kernel_ir::GlamBackend;

/// Another crate may have turned on glam's `scalar-math` or `core-simd`, which no `cfg` shows here. But each back end
/// adds four numbers in its own order, and so loses a different count of the small ones.
pub(super) fn detect() -> GlamBackend {
    let terms = Vec4::new(1e30, 1.0, -1e30, 1.0);
    match (terms.dot(Vec4::ONE) as u32, terms.element_sum() as u32) {
        (0, _) => GlamBackend::Neon,
        (1, _) => GlamBackend::Scalar,
        (_, 1) => GlamBackend::CoreSimd,
        _ if cfg!(target_family = "wasm") => GlamBackend::Wasm,
        _ if cfg!(target_feature = "fma") => GlamBackend::Sse2WithFma,
        _ => GlamBackend::Sse2,
    }
}
