//! The executor that runs and checks kernel-core kernels on the CPU. An internal part of `kernel-core`, with no stable
//! interface.
//!
//! A [`Program`] is a specialised kernel as a flat list of instructions. Each instruction acts on a whole workgroup,
//! under a mask of the invocations that take part. A launch stops at its first [`Fault`].

mod absent_lanes;
mod arithmetic;
mod atomic_order;
mod atomic_roles;
mod fault;
mod hazard;
mod lanes;
mod launch;
mod legal;
mod machine;
mod matrix;
mod memory;
mod prepare;
mod program;
mod progress;
mod race;
mod registers;
mod schedule;
mod strand;
mod subgroup;
#[cfg(test)]
mod tests;
mod texture;
mod workgroup;

pub use fault::*;
pub use launch::*;
pub use program::Program;
pub use texture::Texture;
