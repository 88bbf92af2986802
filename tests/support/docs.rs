//! Runs the code blocks of the manual as doctests.

#[doc = include_str!("../../README.md")]
mod readme {}

#[doc = include_str!("../../docs/guide.md")]
mod guide {}

#[doc = include_str!("../../docs/tiles.md")]
mod tiles {}

#[doc = include_str!("../../docs/launching.md")]
mod launching {}

#[doc = include_str!("../../docs/interop.md")]
mod interop {}

#[doc = include_str!("../../docs/cuda.md")]
mod cuda {}

#[doc = include_str!("../../docs/cpu.md")]
mod cpu {}

#[doc = include_str!("../../docs/browser.md")]
mod browser {}

#[doc = include_str!("../../docs/language.md")]
mod language {}

#[doc = include_str!("../../docs/debugging.md")]
mod debugging {}

#[cfg(feature = "algorithms")]
#[doc = include_str!("../../docs/kernel-std.md")]
mod algorithms {}

#[doc = include_str!("../../docs/textures.md")]
mod textures {}

#[cfg(feature = "export")]
#[doc = include_str!("../../docs/export.md")]
mod export {}
