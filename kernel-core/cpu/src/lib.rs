//! The executor that runs and checks kernel-core kernels on the CPU. An internal part of `kernel-core`, with no stable
//! interface.
//!
//! A [`Program`] is a specialised kernel as a flat list of instructions. Each instruction acts on a whole workgroup,
//! under a mask of the invocations that take part. A launch stops at its first [`Fault`].
//!
//! Checking and speed share one interpreter. A run that checks keeps to one thread, and tells `race.rs` of each access.
//! Any other shares its workgroups among threads (`parallel.rs`).

mod absent_lanes;
mod affine;
mod arithmetic;
mod atomic;
mod atomic_order;
mod atomic_roles;
mod chain;
mod fault;
mod fusion;
mod gather;
mod hazard;
mod in_flight;
mod inputs;
mod lanes;
mod launch;
mod legal;
mod liveness;
mod machine;
mod matrix;
mod memory;
mod overflow;
mod parallel;
mod pattern;
mod port;
mod prepare;
mod program;
mod progress;
mod race;
mod records;
mod region;
mod registers;
mod schedule;
mod shape;
mod simd;
mod sparse;
mod strand;
mod strips;
mod subgroup;
#[cfg(test)]
mod tests;
mod texture;
mod tiles;
mod undo;
mod vector;
mod workgroup;

pub use fault::*;
pub use launch::*;
pub use program::Program;
pub use texture::Texture;
