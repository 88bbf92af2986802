//! GPU kernels in plain Rust, with typed launches over wgpu.
