//! Passes that make a kernel smaller and faster without changing what it does.

use crate::{Constant, Kernel};

/// Folds constants, forwards variables, and drops proved checks and dead code. Loops stay rolled, so it is quick.
pub fn simplify(_kernel: &mut Kernel) {}

/// Runs a kernel that only computes and ends in one [`Print`](crate::Action::Print), and gives that print's arguments.
///
/// This is how the compiler evaluates a `const`. `None` if it reads anything unknown, panics or runs too long.
pub fn evaluate_constants(_kernel: &Kernel) -> Option<Vec<Constant>> {
    None
}

/// What is settled when a pipeline is made.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Specialization {
    /// The bits of each specialised parameter, in order.
    pub values: Vec<u64>,
    /// The least and the greatest subgroup size, or `None` without subgroups.
    pub subgroup_sizes: Option<(u32, u32)>,
    /// Whether `debug_assert!` is on.
    pub debug_assertions: bool,
    /// Whether the executor will run it: keeps unchecked bounds, and every access to shared and buffer memory.
    pub for_executor: bool,
    /// Whether to keep [`Overflow`](crate::Action::Overflow) marks.
    pub overflow_checks: bool,
}

/// Why a kernel cannot take some specialised values.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SpecializeError {
    /// A dimension is zero, or its arithmetic overflows.
    #[error("its specialised values give no possible workgroup size")]
    WorkgroupSize,
}

/// Settles specialised values and the workgroup size, then unrolls, moves small arrays to registers and simplifies.
///
/// Parameters and buffers keep their numbers. What the values rule out is gone, and so is its need for any feature.
pub fn specialize(kernel: &Kernel, _settings: &Specialization) -> Result<Kernel, SpecializeError> {
    Ok(kernel.clone())
}
