//! The executor's settings, and the device that they make it pretend to be.

use crate::error::{Error, Result};
use crate::info::{DeviceInfo, DeviceKind, flag_of, kernel_features, portable_tile_target};
use crate::launch::Launch;
use crate::printer::PRINT_BYTES;
use kernel_ir::Kernel;
use kernel_ir::abi::{Feature, MatrixShape};
use kernel_ir::tile::TileTarget;
use std::sync::Arc;

/// How the executor runs kernels, and what device it pretends to be. See [`Device::cpu_with`](crate::Device::cpu_with).
///
/// ```
/// use kernel_core::{CpuOptions, Device, wgpu};
///
/// let hostile = CpuOptions::default().subgroup_size(None).limits(wgpu::Limits::default()).seed(7);
/// assert_eq!(Device::cpu_with(hostile)?.info().subgroup_sizes, None);
/// # Ok::<(), kernel_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct CpuOptions {
    pub(super) run: kernel_cpu::Options,
    pub(super) overflow_checks: bool,
    subgroup_size: Option<usize>,
    limits: wgpu::Limits,
    features: wgpu::Features,
    matrix_shapes: Vec<MatrixShape>,
    tile_target: Option<TileTarget>,
    pub(super) edit: Option<Edit>,
    pub(super) legalizes: bool,
}

#[derive(Clone)]
pub(super) struct Edit(pub Arc<dyn Fn(&mut Kernel) + Send + Sync>);

impl std::fmt::Debug for Edit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Edit")
    }
}

/// Finds races, has subgroups of 32 and every feature, and has limits as wide as those of any GPU.
impl Default for CpuOptions {
    fn default() -> Self {
        let mut matrix_shapes = Vec::new();
        for [m, n, k] in (0..8).map(|bits| [4, 2, 1].map(|bit| if bits & bit == 0 { 16 } else { 8 })) {
            for (half_factors, half_sums) in [(true, false), (true, true), (false, false)] {
                matrix_shapes.push(MatrixShape::new([m, n, k], half_factors, half_sums));
            }
        }
        Self {
            run: kernel_cpu::Options { output_bytes: PRINT_BYTES as usize, ..kernel_cpu::Options::default() },
            overflow_checks: false,
            subgroup_size: Some(32),
            limits: wgpu::Limits {
                max_buffer_size: 1 << 40,
                max_storage_buffer_binding_size: u32::MAX.into(),
                max_storage_buffers_per_shader_stage: 1024,
                max_compute_workgroup_storage_size: 64 << 10,
                max_compute_invocations_per_workgroup: kernel_cpu::MAX_INVOCATIONS,
                max_compute_workgroup_size_x: kernel_cpu::MAX_INVOCATIONS,
                max_compute_workgroup_size_y: kernel_cpu::MAX_INVOCATIONS,
                max_compute_workgroup_size_z: kernel_cpu::MAX_INVOCATIONS,
                ..wgpu::Limits::default()
            },
            features: kernel_features(),
            matrix_shapes,
            tile_target: None,
            edit: None,
            legalizes: false,
        }
    }
}

impl CpuOptions {
    /// Whether to look for data races, which costs time and memory, and keeps a launch to one thread.
    pub fn find_races(mut self, on: bool) -> Self {
        self.run.find_races = on;
        self
    }

    /// Whether integer overflow is a panic, as in a debug build. Otherwise it wraps, as on a GPU.
    pub fn overflow_checks(mut self, on: bool) -> Self {
        self.overflow_checks = on;
        self
    }

    /// Interleaves and stalls workgroups as this seed decides. Without one they start in order.
    pub fn seed(mut self, seed: u64) -> Self {
        self.run.seed = Some(seed);
        self
    }

    /// The most threads that may share a launch. By default there is one for each core.
    ///
    /// Finding races, and a seed, keep to one. With one, atomics take effect in the same order every time.
    pub fn threads(mut self, most: usize) -> Self {
        self.run.threads = most.max(1);
        self
    }

    /// The [iteration limit](crate::Launch::iteration_limit) of each launch that does not set its own.
    pub fn turn_limit(mut self, iterations: u64) -> Self {
        self.run.iteration_limit = iterations.max(1);
        self
    }

    /// A power of two from 4 to 128, or `None` for a device without subgroup operations.
    pub fn subgroup_size(mut self, size: Option<usize>) -> Self {
        self.subgroup_size = size;
        self
    }

    /// The limits to hold launches to. `wgpu::Limits::default()` is what every browser offers.
    pub fn limits(mut self, limits: wgpu::Limits) -> Self {
        self.limits = limits;
        self
    }

    /// The features to offer. Subgroups need both their feature and a size.
    pub fn features(mut self, features: wgpu::Features) -> Self {
        self.features = features;
        self
    }

    /// The cooperative matrix products to offer, if their feature is on.
    pub fn matrix_shapes(mut self, shapes: &[MatrixShape]) -> Self {
        self.matrix_shapes = shapes.to_vec();
        self
    }

    /// The way in which to compute with tiles. `Cooperative` needs square cooperative matrices, and the newer targets need
    /// subgroups of 32 too. The default is the best that these allow, up to `Mma`.
    pub fn tile_target(mut self, target: TileTarget) -> Self {
        self.tile_target = Some(target);
        self
    }

    /// Changes each kernel once it is specialised, so that tests can plant bugs. No part of the stable interface.
    #[doc(hidden)]
    pub fn edit_kernels(mut self, edit: impl Fn(&mut Kernel) + Send + Sync + 'static) -> Self {
        self.edit = Some(Edit(Arc::new(edit)));
        self
    }

    /// Runs each kernel's legal IR, which handles its own panics as on a GPU. No part of the stable interface.
    #[doc(hidden)]
    pub fn legalize_kernels(mut self) -> Self {
        self.legalizes = true;
        self
    }

    pub(super) fn run_options(&self, launch: &Launch<'_>) -> kernel_cpu::Options {
        let iteration_limit = launch.iteration_limit.map_or(self.run.iteration_limit, u64::from);
        kernel_cpu::Options { iteration_limit, ..self.run.clone() }
    }

    pub(crate) fn check(&self) -> Result<()> {
        match self.subgroup_size {
            Some(size) if !(size.is_power_of_two() && (4..=128).contains(&size)) => {
                Err(Error::InvalidArgument(format!("a subgroup's size is a power of two from 4 to 128, not {size}")))
            }
            _ if self.tile_target.is_some_and(|target| target != self.info().tile_target) => {
                Err(Error::InvalidArgument(
                    "that target for tiles needs square cooperative matrices, and `Mma` and `Wgmma` subgroups of 32"
                        .to_owned(),
                ))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn info(&self) -> DeviceInfo {
        let (subgroups, matrices) = (flag_of(Feature::Subgroups), flag_of(Feature::CooperativeMatrices));
        let size = self.subgroup_size.filter(|_| self.features.contains(subgroups));
        let mut features = if size.is_some() { self.features } else { self.features - subgroups - matrices };
        features.set(wgpu::Features::TIMESTAMP_QUERY, cfg!(not(target_family = "wasm")));
        let mut limits = self.limits.clone();
        limits.max_compute_invocations_per_workgroup =
            limits.max_compute_invocations_per_workgroup.min(kernel_cpu::MAX_INVOCATIONS);
        let halves = features.contains(flag_of(Feature::Float16));
        let offered = |shape: &MatrixShape| features.contains(matrices) && (halves || !shape.half_factors);
        let matrix_shapes: Vec<_> = self.matrix_shapes.iter().copied().filter(offered).collect();
        let portable = portable_tile_target(&matrix_shapes);
        let best = if size == Some(32) && portable != TileTarget::Plain { TileTarget::Wgmma } else { portable };
        DeviceInfo {
            name: match (self.legalizes, self.run.find_races) {
                (true, _) => "CPU executor, on legal IR",
                (false, true) => "CPU executor, finding races",
                (false, false) => "CPU executor",
            }
            .to_owned(),
            kind: DeviceKind::Executor,
            is_checking: self.run.find_races || self.run.seed.is_some() || self.legalizes,
            compute_units: None,
            adapter: None,
            cuda: None,
            limits,
            features,
            subgroup_sizes: size.map(|size| (size, size)),
            matrix_shapes,
            tile_target: self.tile_target.unwrap_or(TileTarget::Mma).min(best),
        }
    }
}
