//! GPU kernels in plain Rust, with typed launches over wgpu.

mod lang;

pub use lang::*;

/// What a program that defines and launches kernels needs.
pub mod prelude {
    pub use crate::lang::prelude::*;
}
