//! What the device and the launch settle about a kernel's code.

use super::{Feature, LaunchLayout, ReportBuffer};

/// The iterations that a `loop` or a `while` may take unless a launch says otherwise: a few seconds of a short loop.
pub const DEFAULT_ITERATION_LIMIT: u32 = 1 << 26;

/// All that legal IR depends on beside its kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// What the device has enabled.
    pub features: Vec<Feature>,
    /// The room for immediates, or 0.
    pub immediate_bytes: u32,
    /// The room for shared memory. The caller refuses a kernel that needs more: here it only guides placement.
    pub shared_bytes: u32,
    /// Whether something else zeroes shared memory, as a browser always does. If not, the kernel does.
    pub zeroes_shared: bool,
    /// The size of the largest private memory that something else zeroes. The kernel zeroes any larger one.
    pub zeroed_private_bytes: u32,
    /// Whether a memory is plain bytes, so that an access of one type or width has no bearing on the others.
    pub untyped_memory: bool,
    /// Whether a break out of the whole kernel is one branch. In a shading language it is a flag that each loop tests.
    pub has_cheap_exits: bool,
    /// Whether the device's compiler may keep a function as one. Those for HLSL and GLSL inline every call.
    pub has_calls: bool,
    /// Whether the device refuses a barrier that WGSL's rules do not show to be uniform, as a browser does.
    pub verifies_uniformity: bool,
    /// Whether the code may go to FXC, the older of DirectX's compilers, which needs workarounds of its own.
    pub for_fxc: bool,
    /// Whether the driver is told to keep each float operation as it is written, with NaN, infinities and signed zeros.
    pub strict_floats: bool,
    /// Whether the device's own `/` and `sqrt` of `f32` are correctly rounded.
    pub exact_division: bool,
    /// Whether the device's own conversion from `f16` to `f32` is exact.
    pub exact_from_f16: bool,
    /// Whether the one from `f32` to `f16` is.
    pub exact_f16: bool,
    /// Whether it has an exact conversion from `f32` to `bf16`.
    pub exact_bf16: bool,
    /// Whether the parameters say where each view starts. If not, each starts its binding.
    pub view_offsets: bool,
    /// Whether the code is only validated and never run, so that what has no bearing on its validity is skipped.
    pub validation_only: bool,
    /// The iterations after which a `loop` or a `while` panics.
    pub iteration_limit: u32,
    /// The shape of the buffer that takes panics and prints.
    pub reports: ReportBuffer,
    /// The launch's grid, buffers and textures.
    pub layout: LaunchLayout,
}

impl Target {
    /// A device with no features.
    pub fn plain(layout: LaunchLayout) -> Self {
        Self {
            features: Vec::new(),
            immediate_bytes: 0,
            shared_bytes: 16 << 10,
            zeroes_shared: false,
            zeroed_private_bytes: 0,
            untyped_memory: false,
            has_cheap_exits: false,
            has_calls: false,
            verifies_uniformity: false,
            for_fxc: false,
            strict_floats: false,
            exact_division: false,
            exact_from_f16: false,
            exact_f16: false,
            exact_bf16: false,
            view_offsets: true,
            validation_only: false,
            iteration_limit: DEFAULT_ITERATION_LIMIT,
            reports: ReportBuffer { slots: 1, print_bytes: 1 << 16 },
            layout,
        }
    }

    /// Whether the device has enabled a feature.
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }
}

/// Why a kernel cannot be compiled for a target. Each reads on from "kernel `name` cannot run here: ".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TargetError {
    /// The target lacks a feature.
    #[error("it needs {0}")]
    Missing(Feature),
    /// The kernel uses something in a way that the target cannot express.
    #[error("{0}")]
    Unsupported(String),
}
