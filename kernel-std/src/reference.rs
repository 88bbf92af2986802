//! Short kernels of the kind that people write in GLSL, Metal or WGSL, to read and to compare with.
//!
//! For real work, call the device-wide algorithms at the root of this crate.

pub mod convolution;
pub mod fifo;
pub mod gemm;
pub mod scan;
pub mod transpose;
