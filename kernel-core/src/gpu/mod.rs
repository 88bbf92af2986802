//! The back end that runs launches through wgpu.
//!
//! A launch is checked in full and then added to a [`Batch`], which is plain data. Only when a batch is full, or
//! someone waits, is it encoded and submitted. When the GPU has done it, it is *settled*: its reports are read, and
//! poison is passed along its steps in order.

mod batch;
mod binding;
mod context;
mod download;
mod encode;
mod flights;
mod pipeline;
mod settle;
mod signal;
mod stream;

pub(crate) use batch::{Batch, Deferred};
pub(crate) use binding::Size;
pub(crate) use context::Context;
pub(crate) use download::Download;
pub(crate) use signal::block_on;
pub(crate) use stream::Stream;
