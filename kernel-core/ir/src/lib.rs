//! The compiled form of a kernel, and the passes over it. An internal part of `kernel-core`, with no stable interface.
//!
//! A [`Kernel`] is one function with every call inlined, on scalars alone. The macro builds it, [`simplify`]s and
//! [`check`]s it, and embeds it. When a pipeline is made, [`specialize`] settles what depends on the device or the
//! launch, and [`legalize`] leaves only what an emitter can spell, and makes some calls [`Function`]s again. This crate
//! knows nothing of syn, naga or wgpu.

pub mod abi;
mod builder;
mod calls;
pub mod check;
mod display;
mod effects;
mod eval;
mod kernel;
pub mod legalize;
pub mod liveness;
mod message;
mod optimize;
#[cfg(any(test, feature = "random"))]
pub mod random;
mod scalar;
mod statement;
pub mod tile;
mod verify;
mod visit;

pub use builder::Builder;
pub use effects::{Access, Convergence, Effects};
pub use kernel::*;
pub use message::*;
pub use optimize::{
    MAX_INLINED_TABLE_BYTES, Ranges, Specialization, SpecializeError, evaluate_constants, inline_tables,
    lower_for_validation, simplify, specialize,
};
pub use scalar::*;
pub use statement::*;
pub use verify::{VerifyError, verify, verify_after, verify_every_pass};
pub use visit::{always_breaks, walk, walk_mut};
