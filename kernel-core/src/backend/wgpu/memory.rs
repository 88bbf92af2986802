//! Buffers in wgpu.

use super::aliases::Alias;
use super::context::Context;
use crate::error::Result;
use crate::storage::{Memory, Storage};
use std::sync::OnceLock;
use wgpu::BufferUsages;

/// What our buffers can be used for, by us or by the app.
const USAGES: BufferUsages = BufferUsages::STORAGE
    .union(BufferUsages::COPY_SRC)
    .union(BufferUsages::COPY_DST)
    .union(BufferUsages::INDIRECT)
    .union(BufferUsages::VERTEX)
    .union(BufferUsages::INDEX)
    .union(BufferUsages::UNIFORM);

pub(super) struct BufferMemory {
    pub raw: wgpu::Buffer,
    pub usage: BufferUsages,
    /// Whether it came from the app, so that none of it is padding.
    pub wrapped: bool,
    /// Set once the app has the buffer too.
    pub alias: OnceLock<Alias>,
}

impl Memory for BufferMemory {}

impl BufferMemory {
    pub fn new(context: &Context, bytes: u64) -> Result<Self> {
        let raw = context.buffer("kernel-core buffer", bytes, USAGES)?;
        Ok(Self { raw, usage: USAGES, wrapped: false, alias: OnceLock::new() })
    }
}

pub(super) fn raw(storage: &Storage) -> &wgpu::Buffer {
    &storage.memory::<BufferMemory>().raw
}

pub(super) fn allows(storage: &Storage, usage: BufferUsages) -> bool {
    storage.memory::<BufferMemory>().usage.contains(usage)
}

/// Whether a storage, which may be a texture's, is a buffer that came from the app.
pub(super) fn is_wrapped(storage: &Storage) -> bool {
    storage.try_memory::<BufferMemory>().is_some_and(|memory| memory.wrapped)
}

/// Whether the app has a handle to a buffer too.
pub(super) fn is_shared(storage: &Storage) -> bool {
    storage.memory::<BufferMemory>().alias.get().is_some()
}
