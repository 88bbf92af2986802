//! Building blocks to call inside your own kernels. The device-wide algorithms are made of them.
//!
//! | Scope | Blocks |
//! |---|---|
//! | Subgroup | [`subgroup_reduce`], [`subgroup_scan`] |
//! | Workgroup | [`Workgroup`] for reductions and scans, [`Tile`] for loads and stores, [`WorkgroupFifo`] |
//! | Device | [`Queue`], a kernel's end of a [`Fifo`](crate::Fifo) |
//!
//! All work on devices without subgroups, where each invocation counts as a subgroup of one lane.

pub(crate) mod lanes;
mod tile;
mod workgroup;

pub use crate::fifo::{Queue, QueueHost, WorkgroupFifo};
pub use lanes::{Scanned, subgroup_reduce, subgroup_scan};
pub use tile::Tile;
pub use workgroup::Workgroup;
pub(crate) use workgroup::reduce_vector;
