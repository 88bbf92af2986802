//! What all the streams on one wgpu device share.
//!
//! Two `Device`s on one wgpu device can wrap the same buffer. Poison passes between them correctly only if they share
//! that buffer's poison, and retire their batches in one order.

use super::aliases::Aliases;
use super::context::Context;
use super::encode::BatchEncoder;
use super::progress::PassCounter;
use super::staging::StagingPool;
use super::timeline::Timeline;
use super::versions::is_same_device;
use crate::error::Result;
use std::sync::{Arc, Weak};
use wgpu::MapMode;

pub(super) struct Gpu {
    pub context: Arc<Context>,
    pub timeline: Arc<Timeline>,
    pub aliases: Arc<Aliases>,
    pub uploads: Arc<StagingPool>,
    pub downloads: Arc<StagingPool>,
}

impl Gpu {
    /// Finds or makes the state of a wgpu device. `aborted_kernel` is for the [`PassCounter`]'s tests.
    pub fn of(device: &wgpu::Device, queue: &wgpu::Queue, aborted_kernel: Option<&'static str>) -> Result<Arc<Self>> {
        with_all(|all| {
            all.retain(|gpu| gpu.strong_count() > 0);
            let is_it = |gpu: &Arc<Self>| {
                gpu.context.signal.check_alive().is_ok() && is_same_device(&gpu.context.device, device)
            };
            if let Some(known) = all.iter().filter_map(Weak::upgrade).find(is_it) {
                return Ok(known);
            }
            let context = Arc::new(Context::new(device.clone(), queue.clone()));
            let encoder = BatchEncoder::new(context.clone(), PassCounter::if_needed(&context, aborted_kernel)?)?;
            let timeline = Arc::new(Timeline::new(context.clone(), encoder));
            let [uploads, downloads] =
                [MapMode::Write, MapMode::Read].map(|mode| StagingPool::new(context.clone(), timeline.clone(), mode));
            let gpu = Arc::new(Self { context, timeline, aliases: Arc::default(), uploads, downloads });
            all.push(Arc::downgrade(&gpu));
            Ok(gpu)
        })
    }
}

#[cfg(not(target_family = "wasm"))]
fn with_all<T>(edit: impl FnOnce(&mut Vec<Weak<Gpu>>) -> T) -> T {
    static ALL: std::sync::Mutex<Vec<Weak<Gpu>>> = std::sync::Mutex::new(Vec::new());
    edit(&mut crate::lock::lock(&ALL))
}

/// In a browser, wgpu's objects cannot leave their thread.
#[cfg(target_family = "wasm")]
fn with_all<T>(edit: impl FnOnce(&mut Vec<Weak<Gpu>>) -> T) -> T {
    thread_local!(static ALL: std::cell::RefCell<Vec<Weak<Gpu>>> = const { std::cell::RefCell::new(Vec::new()) });
    ALL.with_borrow_mut(edit)
}
