//! Taking an app's buffers and textures, and lending it ours.

use super::aliases::Handle;
use super::memory::BufferMemory;
use super::stream::Stream;
use super::texture::{TextureMemory, check_wrappable, footprint};
use crate::error::Result;
use crate::poison::Poison;
use crate::storage::{Memory, Storage};
use std::sync::Arc;

impl Stream {
    pub fn device_and_queue(&self) -> (&wgpu::Device, &wgpu::Queue) {
        (&self.gpu.context.device, &self.gpu.context.queue)
    }

    /// An app's buffer, and the poison that all its wrappers share.
    pub fn wrap_buffer(&self, raw: &wgpu::Buffer) -> Result<(Box<dyn Memory>, Arc<Poison>)> {
        self.gpu.context.check_owns_buffer(raw)?;
        let alias = self.gpu.aliases.join(Handle::Buffer(raw.clone()), raw.size(), &Arc::default());
        let poison = alias.poison.clone();
        Ok((
            Box::new(BufferMemory { raw: raw.clone(), usage: raw.usage(), wrapped: true, alias: alias.into() }),
            poison,
        ))
    }

    /// An app's texture, and the poison that all its wrappers share.
    pub fn wrap_texture(&self, raw: &wgpu::Texture, dimensions: usize) -> Result<(Box<dyn Memory>, Arc<Poison>)> {
        check_wrappable(raw, dimensions, self.gpu.context.api)?;
        self.gpu.context.check_owns_texture(raw)?;
        let alias = self.gpu.aliases.join(Handle::Texture(raw.clone()), footprint(raw), &Arc::default());
        let poison = alias.poison.clone();
        Ok((Box::new(TextureMemory { raw: raw.clone(), alias: alias.into() }), poison))
    }

    /// The wgpu buffer of a storage. If the app wraps it, the wrapper gets the storage's poison.
    pub fn lend_buffer<'a>(&self, storage: &'a Storage) -> &'a wgpu::Buffer {
        let BufferMemory { raw, alias, .. } = storage.memory();
        alias.get_or_init(|| self.gpu.aliases.join(Handle::Buffer(raw.clone()), raw.size(), &storage.poison));
        raw
    }

    /// The wgpu texture of a storage. If the app wraps it, the wrapper gets the storage's poison.
    pub fn lend_texture<'a>(&self, storage: &'a Storage) -> &'a wgpu::Texture {
        let TextureMemory { raw, alias } = storage.memory();
        alias.get_or_init(|| self.gpu.aliases.join(Handle::Texture(raw.clone()), footprint(raw), &storage.poison));
        raw
    }
}
