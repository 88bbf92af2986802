//! What the device and the launch settle about a shader.

use super::ReportBuffer;
use crate::{Builtin, Expression, Kernel, Op, Scalar, Space, Type, walk};
use std::fmt;

/// All that a shader depends on beside its kernel. Only the last four fields differ between launches on one device.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The language that naga will write.
    pub dialect: Dialect,
    /// What the device has enabled.
    pub features: Vec<Feature>,
    /// The room for immediates, or 0.
    pub immediate_bytes: u32,
    /// The room for workgroup memory. Passing it is for the caller to refuse: here it only rules out extras.
    pub shared_bytes: u32,
    /// Whether something else zeroes workgroup memory, as a browser always does. If not, the shader does.
    pub zeroes_shared: bool,
    /// The turns after which an open-ended loop panics. Rounded up to a multiple of 1,024.
    pub loop_turns: u32,
    /// The shape of the buffer that takes panics and prints.
    pub reports: ReportBuffer,
    /// Whether the parameters say where each view starts. If not, each starts its binding.
    pub view_offsets: bool,
    /// How a dispatch relates to the launch's grid.
    pub grid: GridMode,
    /// The distinct buffers of the launch.
    pub buffers: Vec<BufferTarget>,
    /// One for each of the kernel's buffer memories.
    pub views: Vec<ViewTarget>,
    /// The launch's textures.
    pub textures: Vec<TextureTarget>,
}

impl Target {
    /// The default for [`loop_turns`](Self::loop_turns): a few seconds of a short loop.
    pub const LOOP_TURNS: u32 = 1 << 26;

    /// A device with no features, and a launch that gives each view a buffer of its own and promises no alignment.
    pub fn plain(kernel: &Kernel, dialect: Dialect) -> Self {
        let views = kernel.memories.iter().filter(|memory| matches!(memory.space, Space::Buffer { .. })).count();
        Self {
            dialect,
            features: Vec::new(),
            immediate_bytes: 0,
            shared_bytes: 16 << 10,
            zeroes_shared: false,
            loop_turns: Self::LOOP_TURNS,
            reports: ReportBuffer { slots: 1, print_bytes: 1 << 16 },
            view_offsets: true,
            grid: GridMode::Whole,
            buffers: vec![BufferTarget::default(); views],
            views: (0..views).map(|buffer| ViewTarget { buffer, aligned: false }).collect(),
            textures: Vec::new(),
        }
    }

    pub(super) fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }
}

/// A shading language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// For Vulkan.
    SpirV,
    /// For Metal.
    Msl,
    /// For DirectX 12.
    Hlsl,
    /// For OpenGL.
    Glsl,
    /// For browsers.
    Wgsl,
}

/// How a dispatch relates to the launch's grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GridMode {
    /// The dispatch is the grid.
    Whole,
    /// The dispatch is a box within the grid, and the parameters say where it starts.
    Split,
    /// The dispatch has any shape. Its workgroups, fewer than 2^32, are numbered with x varying fastest and laid over
    /// the grid in that order; those left over do nothing. The grid's size is the first three words of the
    /// parameters, where another shader can put it.
    Folded,
}

/// A bound range of a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BufferTarget {
    /// Whether its size is a multiple of 16 bytes and not zero, so that it can be typed as vectors.
    pub whole_vectors: bool,
    /// Its size, a multiple of 4, if it is bound as a uniform buffer. The kernel may only read it.
    pub uniform_bytes: Option<u32>,
}

/// Where a view lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ViewTarget {
    /// Its position in [`Target::buffers`].
    pub buffer: usize,
    /// Whether it starts at a multiple of 16 bytes. If not, it starts at a multiple of its elements' alignment.
    pub aligned: bool,
}

/// A texture that a launch supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureTarget {
    /// The parameter that holds its position in [`Target::textures`].
    pub parameter: usize,
    /// `F32`, `U32` or `I32`.
    pub channel: Scalar,
    /// What the kernel may do with it.
    pub access: TextureAccess,
}

impl TextureTarget {
    /// The kernel's name for it, of which its parameter is a field.
    pub fn name(self, kernel: &Kernel) -> &str {
        let path = &kernel.parameters[self.parameter].name;
        path.rsplit_once('.').map_or(path, |(owner, _)| owner)
    }
}

/// How a texture is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextureAccess {
    /// As a sampled texture.
    Read,
    /// A depth, as a sampled texture of floats.
    ReadDepth,
    /// As a write-only storage texture.
    Write(naga::StorageFormat),
}

/// Something that only some devices have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Feature {
    /// `u64` and `i64`.
    Int64,
    /// `f64`.
    Float64,
    /// Every atomic operation on 64 bits.
    Int64Atomics,
    /// Subgroup operations.
    Subgroups,
    /// Cooperative matrices.
    CooperativeMatrices,
    /// `f16` in cooperative matrices. Elsewhere `f16` needs no feature.
    Float16,
    /// Never required: it makes lone 2-byte stores faster.
    Int16,
    /// Never required: it makes atomic float sums in buffers faster.
    Float32Atomics,
}

impl Feature {
    /// Every feature.
    pub const ALL: [Self; 8] = [
        Self::Int64,
        Self::Float64,
        Self::Int64Atomics,
        Self::Subgroups,
        Self::CooperativeMatrices,
        Self::Float16,
        Self::Int16,
        Self::Float32Atomics,
    ];

    /// The name of its flag in `wgpu::Features`, as `Features::from_name` takes it.
    pub fn wgpu_name(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Int64 => ("64-bit integers", "SHADER_INT64"),
            Self::Float64 => ("`f64`", "SHADER_F64"),
            Self::Int64Atomics => ("64-bit atomics", "SHADER_INT64_ATOMIC_ALL_OPS"),
            Self::Subgroups => ("subgroup operations", "SUBGROUP"),
            Self::CooperativeMatrices => ("cooperative matrices", "EXPERIMENTAL_COOPERATIVE_MATRIX"),
            Self::Float16 => ("native `f16`", "SHADER_F16"),
            Self::Int16 => ("native 16-bit integers", "SHADER_I16"),
            Self::Float32Atomics => ("native float atomics", "SHADER_FLOAT32_ATOMIC"),
        }
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (meaning, flag) = self.names();
        write!(f, "{meaning} (wgpu's feature {flag})")
    }
}

/// A product of an `m`×`k` and a `k`×`n` cooperative matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MatrixShape {
    /// The rows of the sum.
    pub m: u32,
    /// The columns of the sum.
    pub n: u32,
    /// The dimension summed over.
    pub k: u32,
    /// Whether the factors are `f16` rather than `f32`.
    pub half_factors: bool,
    /// Whether the sum is `f16` rather than `f32`.
    pub half_sums: bool,
}

impl MatrixShape {
    /// The shape `[m, n, k]`, with factors and sums that are each `f16` or `f32`.
    pub const fn new([m, n, k]: [u32; 3], half_factors: bool, half_sums: bool) -> Self {
        Self { m, n, k, half_factors, half_sums }
    }
}

/// The features without which a specialised kernel cannot run.
pub fn required_features(kernel: &Kernel) -> Vec<Feature> {
    let mut needed = [false; Feature::ALL.len()];
    let mut need = |feature: Feature| needed[feature as usize] = true;
    walk(&kernel.body, &mut |statement| {
        match &statement.op {
            Op::Subgroup { .. } => need(Feature::Subgroups),
            Op::Let(_, Expression::Builtin(builtin)) if is_of_subgroups(*builtin) => need(Feature::Subgroups),
            Op::Atomic { result, .. } if kernel.values[result.index()].is_wide() => need(Feature::Int64Atomics),
            _ => {}
        }
        let mut need_type = |ty: Type| match ty {
            Type::Scalar(Scalar::U64 | Scalar::I64) => need(Feature::Int64),
            Type::Scalar(Scalar::F64) => need(Feature::Float64),
            Type::Scalar(_) => {}
            Type::Matrix(matrix) => {
                need(Feature::CooperativeMatrices);
                need(Feature::Subgroups);
                if matrix.half {
                    need(Feature::Float16);
                }
            }
        };
        // A wide constant that is only stored or printed is emitted as two words, and needs nothing.
        match &statement.op {
            Op::Let(result, _) | Op::Get(result, _) | Op::Atomic { result, .. } | Op::MatrixLoad { result, .. } => {
                need_type(kernel.values[result.index()])
            }
            Op::Set(variable, _) => need_type(kernel.variables[variable.index()].ty),
            Op::Load { results, .. } | Op::Broadcast { results, .. } => {
                results.iter().for_each(|result| need_type(kernel.values[result.index()]));
            }
            _ => {}
        }
    });
    Feature::ALL.into_iter().filter(|&feature| needed[feature as usize]).collect()
}

fn is_of_subgroups(builtin: Builtin) -> bool {
    matches!(builtin, Builtin::SubgroupSize | Builtin::SubgroupLane | Builtin::SubgroupId | Builtin::SubgroupCount)
}

impl Type {
    fn is_wide(self) -> bool {
        matches!(self, Self::Scalar(scalar) if scalar.bits() == 64)
    }
}
