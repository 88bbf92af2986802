//! Kernels give rustc's answers. Most tests here run one `#[device]` function natively and on every device.
//!
//! The package is built without overflow checks, so the native side behaves as a release build does.

// Ordinary style gives way to covering the language.
#![allow(clippy::style, clippy::complexity, clippy::perf, clippy::pedantic)]

#[macro_use]
mod differential;

mod calls;
mod captures;
mod characters;
mod closures;
mod control;
mod direct3d;
mod drivers;
mod encoded;
mod floats;
mod functions;
mod fuzz;
mod generated;
mod int128;
mod integers;
mod items;
mod iterators;
mod memory;
mod panics;
mod patterns;
mod pitfalls;
mod programs;
mod real;
mod refusals;
mod shader_functions;
mod sizes;
mod slices;
mod stacks;
mod tables;
#[cfg(feature = "glam")]
mod vectors;
mod wide_collectives;
#[cfg(feature = "glam")]
mod wide_vectors;
