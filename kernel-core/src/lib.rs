//! GPU kernels in plain Rust, with typed launches through wgpu or CUDA.
//!
//! [`#[kernel]`](macro@kernel) compiles a function while `cargo build` runs. A [`Device`] makes [`Buffer`]s, and runs a
//! kernel's [`Launch`] over a [`Grid`]. The [`prelude`] has all that most programs need.
//!
//! ```
//! use kernel_core::prelude::*;
//!
//! #[kernel(workgroup_size = 64)]
//! fn square(values: &mut [u32]) {
//!     if let Some(value) = values.get_mut(global_id().x) {
//!         *value *= *value;
//!     }
//! }
//!
//! let device = Device::new()?;
//! let mut values = device.upload(&[1, 2, 3])?;
//! device.dispatch(Grid::covering(values.len()), square(&mut values))?;
//! assert_eq!(values.to_vec()?, [1, 4, 9]);
//! # Ok::<(), kernel_core::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | Share code with the host | [`#[device]`](macro@device) |
//! | Write, fill and copy buffers | [`Recorder`], [`View`] |
//! | Work together in a kernel | [`shared`], [`barrier`], [`subgroup`], [`cooperative`] |
//! | Multiply matrices on tensor cores | [`tile`] |
//! | Spend less time on launching and compiling | [`Device::capture`], [`Device::precompile`] |
//! | Find races | [`Device::cpu`], [`CpuOptions`], [`Fault`] |
//! | Run inside a wgpu app | [`Device::from_wgpu`], [`Device::record`], [`Image`] |
//! | Run beside PyTorch or another CUDA library | [`Device::from_cuda_stream`], [`Device::wrap_cuda`] |
//!
//! | Cargo feature | Adds |
//! |---|---|
//! | `export` | The module `export`: kernels as WGSL, MSL, GLSL, HLSL, SPIR-V and PTX |
//! | `glam` | glam 0.34's vectors, matrices and `Quat` in kernels |
//! | `glam-0-33` | The same with glam 0.33, as in Bevy 0.20 |
//! | `wgpu-31` | The default: builds on wgpu 31 |
//! | `wgpu-30` | Builds on wgpu 30, as in Bevy 0.20 and eframe 0.38. Turn off the default features with it |

// Our own kernels name this crate as those of its users do.
extern crate self as kernel_core;

// The Cargo features choose which version of each of these the whole crate means.
#[cfg(all(feature = "glam", not(feature = "glam-0-33")))]
pub extern crate glam;
#[cfg(feature = "glam-0-33")]
pub extern crate glam_0_33 as glam;
#[cfg(feature = "wgpu-30")]
pub extern crate wgpu_30 as wgpu;
#[cfg(not(feature = "wgpu-30"))]
pub extern crate wgpu_31 as wgpu;
#[cfg(feature = "wgpu-30")]
extern crate wgpu_naga_bridge_30 as wgpu_naga_bridge;
#[cfg(not(feature = "wgpu-30"))]
extern crate wgpu_naga_bridge_31 as wgpu_naga_bridge;

mod adapter;
mod allocation;
mod backend;
mod block_on;
mod buffer;
mod builtin;
mod cache;
#[doc(hidden)]
pub mod checks;
mod choice;
mod cuda_interop;
mod deferred;
mod device;
mod encode;
mod error;
#[cfg(feature = "export")]
pub mod export;
mod fault;
mod generated;
mod graph;
mod grid;
mod id;
mod image;
mod indirect;
mod info;
mod interop;
mod lang;
mod launch;
mod limits;
mod lock;
mod macros;
mod outcomes;
mod owner;
mod parallel;
mod parameter;
mod poison;
mod pool;
mod precompile;
mod printer;
mod readback;
mod real;
mod recorder;
mod sink;
mod specialize;
mod stopwatch;
mod storage;
mod texture;
pub mod tile;
mod timing;
mod transfer;
mod view;

pub use adapter::Adapter;
pub use backend::cpu::CpuOptions;
pub use buffer::Buffer;
pub use device::Device;
pub use encode::Encode;
pub use error::{Error, Result};
pub use fault::{Fault, FaultKind};
pub use graph::Graph;
pub use grid::{Grid, GridSize};
pub use image::Image;
pub use indirect::IndirectGrid;
pub use info::{CudaInfo, DeviceInfo, DeviceKind};
pub use interop::Recording;
#[doc(inline)]
pub use kernel_ir::abi::MatrixShape;
pub use lang::*;
pub use launch::{Instance, Launch};
pub use macros::{device, instantiate, kernel};
pub use parameter::{Parameter, Stored};
pub use real::Real;
pub use recorder::{Recorder, Transaction};
pub use timing::KernelTime;
pub use view::{View, ViewMut};

pub use {bytemuck, half};

/// What a program that defines and launches kernels needs.
pub mod prelude {
    pub use crate::lang::prelude::*;
    pub use crate::macros::{device, instantiate, kernel};
    pub use crate::{Buffer, Device, Grid, IndirectGrid, Recorder, View, ViewMut};
    pub use bytemuck::{Pod, Zeroable};
}

/// What generated code needs. It is no part of the stable interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::__later as later;
    pub use crate::encode::{Fields, Layout};
    pub use crate::generated::*;
    pub use crate::launch::{Arguments, Compiled, launch};
    pub use crate::{Instance, Launch, Parameter, Stored, View, ViewMut};
    pub use kernel_macro::{compile, define, missing_dependency};
}
