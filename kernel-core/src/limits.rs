//! Holding a kernel to a device's limits, with errors that read alike on every back end.

use crate::error::{Error, Result};
use crate::info::DeviceInfo;
use kernel_ir::abi::MatrixShape;

impl DeviceInfo {
    pub(crate) fn check_workgroup(&self, kernel: &str, size: [u32; 3]) -> Result<()> {
        let limits = &self.limits;
        let invocations = size.iter().fold(1, |product: u64, &side| product.saturating_mul(side.into()));
        let allowed = limits.max_compute_invocations_per_workgroup;
        Error::check_limit(invocations, allowed, "max_compute_invocations_per_workgroup", || {
            format!("the workgroup size of kernel `{kernel}`")
        })?;
        let sides = [
            ("x", limits.max_compute_workgroup_size_x, "max_compute_workgroup_size_x"),
            ("y", limits.max_compute_workgroup_size_y, "max_compute_workgroup_size_y"),
            ("z", limits.max_compute_workgroup_size_z, "max_compute_workgroup_size_z"),
        ];
        size.into_iter().zip(sides).try_for_each(|(side, (axis, allowed, limit))| {
            Error::check_limit(side, allowed, limit, || format!("the workgroup size of kernel `{kernel}` along {axis}"))
        })
    }

    pub(crate) fn check_shared(&self, kernel: &str, bytes: u64) -> Result<()> {
        let allowed = self.limits.max_compute_workgroup_storage_size;
        Error::check_limit(bytes, allowed, "max_compute_workgroup_storage_size", || {
            format!("the shared memory of kernel `{kernel}`, in bytes,")
        })
    }

    pub(crate) fn check_bindings(&self, kernel: &str, count: usize) -> Result<()> {
        let allowed = self.limits.max_storage_buffers_per_shader_stage;
        Error::check_limit(count, allowed, "max_storage_buffers_per_shader_stage", || {
            format!("the number of buffers that kernel `{kernel}` binds, with the one that reports its panics,")
        })
    }

    pub(crate) fn check_matrix_shapes(&self, kernel: &str, used: &[MatrixShape]) -> Result<()> {
        let Some(shape) = used.iter().find(|shape| !self.matrix_shapes.contains(shape)) else { return Ok(()) };
        let MatrixShape { m, n, k, half_factors, half_sums, .. } = *shape;
        let [factors, sums] = [half_factors, half_sums].map(|half| if half { "f16" } else { "f32" });
        Err(Error::missing_feature(kernel, format!("{m}×{n}×{k} cooperative matrices of {factors} with {sums} sums")))
    }
}
