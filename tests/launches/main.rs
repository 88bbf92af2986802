//! The runtime: buffers, launches, errors, and life inside another program.

mod aborts;
mod aliases;
mod all_or_nothing;
mod app;
mod arguments;
mod bad_days;
#[cfg(feature = "algorithms")]
mod captured_algorithms;
mod child;
mod choosing;
mod collectives;
#[cfg(feature = "algorithms")]
mod composed;
mod cuda;
#[cfg(target_os = "linux")]
mod cuda_failures;
mod drivers;
mod dump;
mod emitted;
#[cfg(feature = "export")]
mod export;
mod graphs;
mod grids;
mod indirect;
mod interop;
mod kernels;
mod labels;
mod layers;
#[cfg(target_os = "linux")]
mod memory;
mod panics;
#[cfg(feature = "pictures")]
mod pictures;
mod precompiling;
mod printing;
mod reading;
mod scratch;
mod textures;
mod threads;
mod timing;
mod transfers;
mod versions;
mod views;
mod volumes;
mod waiting;
