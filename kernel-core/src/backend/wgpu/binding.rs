//! Making and caching the bind group for a launch.

use super::context::Context;
use super::memory::raw;
use super::pipeline::Pipeline;
use super::texture::SampledView;
use super::window::Window;
use crate::backend::journal::REPORTS;
use crate::cache::Cache;
use crate::error::Result;
use crate::launch::{Few, ImageArgument};
use crate::lock::lock;
use crate::storage::Storage;
use kernel_naga::Resource;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

const MAX_BIND_GROUPS: usize = 4096;

/// A pipeline with the buffers and images of a launch.
pub(super) struct Bound {
    pub pipeline: Arc<Pipeline>,
    pub group: wgpu::BindGroup,
    storages: Vec<Arc<Storage>>,
}

impl Bound {
    /// Whether it holds a buffer or an image that has been dropped, and that no graph will use again.
    fn is_stale(&self) -> bool {
        self.storages.iter().any(|storage| storage.released.load(SeqCst) && !storage.is_captured())
    }
}

#[derive(PartialEq, Eq, Hash)]
struct BindingKey {
    pipeline: u64,
    /// The storage's id and the window's start, for each buffer.
    windows: Few<(u64, u64)>,
    images: Few<u64>,
}

/// The buffers that every pipeline may bind. One of each serves every batch, so that bind groups can be kept.
#[derive(Clone)]
pub(super) struct FixedBuffers {
    pub parameters: wgpu::Buffer,
    pub reports: wgpu::Buffer,
}

pub(super) struct BindGroups {
    context: Arc<Context>,
    fixed: FixedBuffers,
    cache: Mutex<Cache<BindingKey, Arc<Bound>>>,
    /// Whether an entry may be stale.
    has_stale: AtomicBool,
}

impl BindGroups {
    pub fn new(context: Arc<Context>, fixed: FixedBuffers) -> Self {
        Self { context, fixed, cache: Mutex::new(Cache::new(MAX_BIND_GROUPS)), has_stale: AtomicBool::new(false) }
    }

    pub fn get(
        &self,
        pipeline: Arc<Pipeline>,
        windows: &[Window<'_>],
        images: &[ImageArgument<'_>],
    ) -> Result<Arc<Bound>> {
        let key = BindingKey {
            pipeline: pipeline.id,
            windows: windows.iter().map(|window| (window.storage.id, window.start)).collect(),
            images: images.iter().map(|image| image.view.binding.id).collect(),
        };
        if let Some(bound) = lock(&self.cache).get(&key) {
            return Ok(bound);
        }
        let bound = Arc::new(self.bind(pipeline, windows, images)?);
        lock(&self.cache).insert(key, bound.clone());
        // A transaction may be committed after its buffers were dropped.
        if bound.is_stale() {
            self.mark_stale();
        }
        Ok(bound)
    }

    fn bind(&self, pipeline: Arc<Pipeline>, windows: &[Window<'_>], images: &[ImageArgument<'_>]) -> Result<Bound> {
        let sampled = |image: usize| images[image].view.binding.memory::<SampledView>();
        let part = |buffer, offset, bytes| {
            wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size: wgpu::BufferSize::new(bytes) })
        };
        let mut entries = Vec::new();
        for (binding, number) in pipeline.interface.bindings.iter().zip(0..) {
            let resource = match binding.resource {
                Resource::Buffer { buffer, .. } => {
                    let Window { storage, start, bytes, .. } = windows[buffer];
                    part(raw(storage), start, bytes)
                }
                Resource::Parameters => part(&self.fixed.parameters, 0, pipeline.interface.parameters.bytes().into()),
                Resource::Reports => part(&self.fixed.reports, 0, REPORTS.bytes()),
                Resource::Texture(image) => wgpu::BindingResource::TextureView(&sampled(image).view),
                Resource::Sampler(image) => wgpu::BindingResource::Sampler(&sampled(image).sampler),
            };
            entries.push(wgpu::BindGroupEntry { binding: number, resource });
        }
        let descriptor =
            wgpu::BindGroupDescriptor { label: Some(pipeline.name), layout: &pipeline.layout, entries: &entries };
        let group = self.context.guarded(
            || format!("the bindings of kernel `{}`", pipeline.name),
            || self.context.device.create_bind_group(&descriptor),
        )?;
        let storages =
            windows.iter().map(|window| window.storage).chain(images.iter().map(|image| &image.view.binding));
        Ok(Bound { pipeline, group, storages: storages.cloned().collect() })
    }

    /// Hears that a buffer or an image has been dropped.
    pub fn mark_stale(&self) {
        self.has_stale.store(true, SeqCst);
    }

    /// Lets go of the buffers and images that have been dropped.
    pub fn purge(&self) {
        if self.has_stale.swap(false, SeqCst) {
            lock(&self.cache).retain(|bound| !bound.is_stale());
        }
    }
}
