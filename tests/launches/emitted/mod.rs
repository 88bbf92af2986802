//! The emitter alone: kernels built as IR, emitted for many targets, and run through plain wgpu.

mod endings;
mod gpu;
mod matrices;
mod operations;
mod programs;

#[cfg(feature = "export")]
pub use gpu::download;
