//! What only some devices can do, and which of it a kernel needs.

use crate::{Builtin, Expression, Kernel, Op, Scalar, Type, walk};
use std::fmt;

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
    /// 16-bit integers. No kernel requires them, but they make lone 2-byte stores faster.
    Int16,
    /// Atomic sums of floats in buffers. No kernel requires them, but they are faster than compare-exchange.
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
            Op::Let(_, Expression::Builtin(builtin)) if needs_subgroups(*builtin) => need(Feature::Subgroups),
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

fn needs_subgroups(builtin: Builtin) -> bool {
    matches!(builtin, Builtin::SubgroupSize | Builtin::SubgroupLane | Builtin::SubgroupId | Builtin::SubgroupCount)
}

impl Type {
    fn is_wide(self) -> bool {
        matches!(self, Self::Scalar(scalar) if scalar.bits() == 64)
    }
}
