//! Legalisation and the emitter: what becomes of a kernel on its way to a GPU.

mod endings;
mod gpu;
mod iterations;
mod legal;
mod local_arrays;
mod matrices;
mod operations;
mod programs;
mod shared;

#[cfg(feature = "export")]
pub use gpu::download;
