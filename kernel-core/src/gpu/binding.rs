//! Turning a checked launch into dispatches: which part of each buffer is bound, and how the grid is cut.

use super::batch::{Dispatch, REPORTS};
use super::pipeline::{Pipeline, Shape};
use super::{Context, Stream};
use crate::cache::Key;
use crate::launch::{Few, ViewArgument};
use crate::recorder::Sink;
use crate::storage::{Storage, lock};
use crate::timing::Stopwatch;
use crate::view::Span;
use crate::{Error, Launch, Result};
use kernel_ir::abi::{BufferTarget, GridMode, ViewRange, ViewTarget};
use kernel_naga::Resource;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use wgpu::BufferUsages;

/// The size of a launch, in workgroups.
#[derive(Clone, Copy)]
pub(crate) enum Size<'a> {
    Direct([u32; 3]),
    /// Six words on the device: the size of the grid, then that of a dispatch with at least as many workgroups.
    Planned(Span<'a>),
}

/// A pipeline with the buffers of a launch.
pub(super) struct Bound {
    pub pipeline: Arc<Pipeline>,
    pub group: wgpu::BindGroup,
    storages: Vec<Arc<Storage>>,
    released_images: Vec<Arc<AtomicBool>>,
}

impl Bound {
    /// Whether it holds a buffer or an image that has been dropped.
    pub fn is_stale(&self) -> bool {
        self.storages.iter().any(|storage| storage.released.load(SeqCst))
            || self.released_images.iter().any(|released| released.load(SeqCst))
    }
}

/// The part of a buffer that is bound: all of it if that is allowed, so that every view of it shares a bind group.
struct Window<'a> {
    storage: &'a Arc<Storage>,
    start: u64,
    bytes: u64,
    uniform: bool,
}

impl Stream {
    pub fn launch(
        &self,
        sink: Sink<'_>,
        launch: &Launch<'_>,
        size: Size<'_>,
        stopwatch: Option<&Arc<Stopwatch>>,
    ) -> Result<()> {
        let context = &self.context;
        let most = context.info.limits.max_compute_workgroups_per_dimension.max(1);
        let (buffers, positions) = launch.distinct_buffers();
        let mut windows = Few::new();
        for buffer in buffers {
            windows.push(context.window(launch, &buffer.owner.storage)?);
        }
        let range = |(view, &buffer): (&ViewArgument<'_>, &usize)| {
            let offset = if view.span.bytes == 0 { 0 } else { view.span.offset as u64 - windows[buffer].start };
            ViewRange { offset_bytes: offset as u32, len: view.len() }
        };
        let views: Few<_> = launch.arguments.views.iter().zip(&positions).map(range).collect();
        let view_target =
            |(view, &buffer): (&ViewRange, _)| ViewTarget { buffer, aligned: view.offset_bytes & 15 == 0 };
        let shape = Shape {
            grid: match size {
                Size::Direct(workgroups) if workgroups.iter().all(|&count| count <= most) => GridMode::Whole,
                Size::Direct(_) => GridMode::Split,
                Size::Planned(_) => GridMode::Folded,
            },
            buffers: windows.iter().map(Window::target).collect(),
            views: views.iter().zip(&positions).map(view_target).collect(),
            textures: launch.texture_targets()?,
        };
        let bound = self.bind(launch, context.pipeline(launch, &shape)?, &windows)?;

        let alignment = context.info.limits.min_uniform_buffer_offset_alignment as usize;
        let failure = (shape.grid == GridMode::Split).then(Arc::default);
        let mut dispatch = Dispatch { launch, views: &views, size, first: [0; 3], most, alignment, stopwatch, failure };
        loop {
            sink.enqueue(self, |batch| batch.dispatch(&bound, &dispatch))?;
            if !dispatch.advance() {
                return Ok(());
            }
        }
    }

    fn bind(&self, launch: &Launch<'_>, pipeline: Arc<Pipeline>, windows: &[Window<'_>]) -> Result<Arc<Bound>> {
        let mut key = Key::new();
        key.push(pipeline.id);
        windows.iter().for_each(|window| key.extend_from_slice(&[window.storage.id, window.start]));
        let images = &launch.arguments.images;
        key.extend(images.iter().map(|argument| argument.image.handles().id));
        if let Some(bound) = lock(&self.bind_groups).get(&key) {
            return Ok(bound);
        }
        let part = |buffer, offset, bytes| {
            wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size: wgpu::BufferSize::new(bytes) })
        };
        let mut entries = Vec::new();
        for (binding, number) in pipeline.interface.bindings.iter().zip(0..) {
            let resource = match binding.resource {
                Resource::Buffer { buffer, .. } => {
                    let Window { storage, start, bytes, .. } = windows[buffer];
                    part(storage.raw(), start, bytes)
                }
                Resource::Parameters => part(&self.parameters, 0, pipeline.interface.parameters.bytes().into()),
                Resource::Reports => part(&self.reports, 0, REPORTS.bytes()),
                Resource::Texture(image) => wgpu::BindingResource::TextureView(&images[image].image.handles().view),
                Resource::Sampler(image) => wgpu::BindingResource::Sampler(&images[image].image.handles().sampler),
            };
            entries.push(wgpu::BindGroupEntry { binding: number, resource });
        }
        let descriptor =
            wgpu::BindGroupDescriptor { label: Some(launch.name()), layout: &pipeline.layout, entries: &entries };
        let group = self.context.guarded(
            || format!("the bindings of kernel `{}`", launch.name()),
            || self.context.device.create_bind_group(&descriptor),
        )?;
        let storages = windows.iter().map(|window| window.storage.clone()).collect();
        let released_images = images.iter().map(|argument| argument.image.handles().released.clone()).collect();
        let bound = Arc::new(Bound { pipeline, group, storages, released_images });
        lock(&self.bind_groups).insert(&key, bound.clone());
        Ok(bound)
    }
}

impl Context {
    fn window<'a>(&self, launch: &Launch<'_>, storage: &'a Arc<Storage>) -> Result<Window<'a>> {
        let (limits, most) = (&self.info.limits, self.info.binding_bytes());
        let whole = Window { storage, start: 0, bytes: storage.bytes, uniform: !storage.allows(BufferUsages::STORAGE) };
        if !whole.uniform && storage.bytes <= most {
            return Ok(whole);
        }
        let named = launch.arguments.views.iter().zip(&launch.kernel().memories);
        let views: Few<_> = named.filter(|(view, _)| view.span.storage().is(storage)).collect();
        let what = || format!("`{}` of kernel `{}`", views[0].1.name, launch.name());
        if whole.uniform {
            if !storage.allows(BufferUsages::UNIFORM) || views.iter().any(|(view, _)| view.writable) {
                let problem = "needs a buffer with the usage STORAGE, or UNIFORM if the kernel only reads it";
                return Err(Error::InvalidArgument(format!("{} {problem}", what())));
            }
            let allowed = limits.max_uniform_buffer_binding_size.min(most);
            Error::check_limit(storage.bytes, allowed, "max_uniform_buffer_binding_size", || {
                format!("the size in bytes of the uniform buffer for {}", what())
            })?;
            return Ok(whole);
        }
        let ranges = || views.iter().map(|(view, _)| view.span.range()).filter(|range| !range.is_empty());
        let alignment = u64::from(limits.min_storage_buffer_offset_alignment.max(16));
        let start = ranges().map(|range| range.start as u64).min().unwrap_or(0) / alignment * alignment;
        let end = ranges().map(|range| range.end as u64).max().unwrap_or(0);
        Error::check_limit(end - start, most, "max_storage_buffer_binding_size", || {
            format!("the stretch of its buffer that {} must bind, in bytes from a multiple of {alignment},", what())
        })?;
        Ok(Window { start, bytes: most.min(storage.bytes - start), ..whole })
    }
}

impl Window<'_> {
    fn target(&self) -> BufferTarget {
        let uniform_bytes = self.uniform.then_some(self.bytes as u32);
        BufferTarget { whole_vectors: self.bytes.is_multiple_of(16), uniform_bytes }
    }
}
