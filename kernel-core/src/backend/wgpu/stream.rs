//! One `Device`'s share of a GPU: the batch that it is filling, its caches, and its outcomes.

use super::batch::{Batch, max_workgroups};
use super::binding::{BindGroups, Bound};
use super::gpu::Gpu;
use super::in_flight::Origin;
use super::layout::TextureLayout;
use super::pipeline::{PipelineKey, Pipelines};
use super::timeline::Fence;
use super::window::Window;
use crate::backend::Size;
use crate::backend::held::HeldMemory;
use crate::error::Result;
use crate::launch::{Few, Launch, ViewArgument};
use crate::lock::lock;
use crate::outcomes::Outcomes;
use kernel_ir::abi::{GridMode, ViewRange, ViewTarget};
use std::sync::{Arc, Mutex, MutexGuard};

/// Whether a thread may wait for the GPU. A browser forbids it.
pub(super) const MAY_BLOCK: bool = cfg!(not(target_family = "wasm"));

pub(crate) struct Stream {
    batch: Mutex<Batch>,
    pub(super) bind_groups: BindGroups,
    pub(super) pipelines: Arc<Pipelines>,
    pub(super) held: Arc<HeldMemory>,
    pub(super) outcomes: Arc<Outcomes>,
    pub(super) gpu: Arc<Gpu>,
}

/// A launch with all that the GPU needs of it.
pub(super) struct BoundLaunch {
    pub bound: Arc<Bound>,
    /// Where each view lies in its buffer's window.
    pub views: Few<ViewRange>,
    pub grid: GridMode,
}

impl Stream {
    pub(super) fn new(gpu: Arc<Gpu>, pipelines: Arc<Pipelines>) -> Self {
        let bind_groups = BindGroups::new(gpu.context.clone(), gpu.timeline.encoder.fixed.clone());
        Self { batch: Mutex::default(), bind_groups, pipelines, held: Arc::default(), outcomes: Arc::default(), gpu }
    }

    /// Finds or makes a launch's pipeline and bind group. Whatever wgpu would refuse is refused here, since one invalid
    /// command discards its whole batch.
    pub(super) fn bind(&self, launch: &Launch<'_>, size: Size<'_>) -> Result<BoundLaunch> {
        let (info, images) = (&self.pipelines.info, &launch.arguments.images);
        let (buffers, positions) = launch.distinct_buffers();
        let mut windows = Few::new();
        for buffer in buffers {
            windows.push(Window::new(info, launch, buffer.storage)?);
        }
        let range = |(view, &buffer): (&ViewArgument<'_>, &usize)| {
            let offset = if view.span.bytes == 0 { 0 } else { view.span.offset as u64 - windows[buffer].start };
            ViewRange { offset_bytes: offset as u32, len: view.len() }
        };
        let views: Few<_> = launch.arguments.views.iter().zip(&positions).map(range).collect();
        let view_target =
            |(view, &buffer): (&ViewRange, _)| ViewTarget { buffer, aligned: view.offset_bytes & 15 == 0 };
        let grid = match size {
            Size::Direct(counts) if counts.iter().all(|&count| count <= max_workgroups(&info.limits)) => {
                GridMode::Whole
            }
            Size::Direct(_) => GridMode::Split,
            Size::Planned(_) => GridMode::Folded,
        };
        let key = PipelineKey {
            kernel: launch.key(),
            grid,
            buffers: windows.iter().map(Window::target).collect(),
            views: views.iter().zip(&positions).map(view_target).collect(),
            textures: launch.texture_targets()?,
            texture_layouts: images.iter().map(TextureLayout::of).collect(),
        };
        let bound = self.bind_groups.get(self.pipelines.get(launch, key)?, &windows, images)?;
        Ok(BoundLaunch { bound, views, grid })
    }

    /// The batch that is being filled. Every call that queues or waits takes this first.
    #[inline]
    pub(super) fn batch(&self) -> Result<MutexGuard<'_, Batch>> {
        let signal = &self.gpu.context.signal;
        signal.check_alive()?;
        signal.check_not_in_callback()?;
        Ok(lock(&self.batch))
    }

    /// Submits the batch after `add` has put a last step in it. Even an empty one ends after all the app's submits.
    pub(super) fn submit_with(&self, add: impl FnOnce(&mut Batch)) -> Result<Fence> {
        let mut batch = self.batch()?;
        add(&mut batch);
        self.submit(&mut batch)
    }

    pub(super) fn submit(&self, batch: &mut Batch) -> Result<Fence> {
        self.gpu.timeline.submit(batch, self.origin())
    }

    /// Submits the batch unless it is empty.
    pub(super) fn submit_queued(&self) -> Result<()> {
        let mut batch = self.batch()?;
        if batch.journal.is_empty() { Ok(()) } else { self.submit(&mut batch).map(drop) }
    }

    /// Where the effects of the next batch go. The memory released so far is free once that has run, so the bind
    /// groups let go of it here.
    pub(super) fn origin(&self) -> Origin {
        let released = self.held.released();
        self.bind_groups.purge();
        Origin { outcomes: self.outcomes.clone(), released }
    }

    /// Comes before each allocation. If queued work holds much memory, it waits for that work, where that is allowed.
    pub(super) fn limit_held_memory(&self) -> Result<()> {
        match (self.held.is_too_much(), MAY_BLOCK) {
            (false, _) => Ok(()),
            (true, false) => self.submit_queued(),
            (true, true) => self.gpu.timeline.wait(&self.submit_with(|_| {})?),
        }
    }
}
