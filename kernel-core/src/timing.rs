//! Timing work with the GPU's own clock.

use crate::device::Device;
use crate::error::{Error, Result};
use crate::stopwatch::{Lap, Stopwatch};
use std::sync::Arc;
use std::time::Duration;

/// How long one dispatch took. See [`Device::profile`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelTime {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The time from the dispatch's start to its end.
    pub duration: Duration,
}

impl Device {
    /// Runs `work`, [waits](Self::sync), and gives the time that the device took over all that it queued.
    ///
    /// A GPU needs the feature `TIMESTAMP_QUERY`. If `work` waits, or queues hundreds of launches, the time includes
    /// any for which the GPU stood idle. Run it once beforehand, since a kernel's first launch compiles it.
    ///
    /// ```
    /// use kernel_core::prelude::*;
    ///
    /// let device = Device::cpu();
    /// let (from, mut to) = (device.zeros::<u32>(1 << 20)?, device.zeros(1 << 20)?);
    /// println!("a copy takes {:?}", device.time(|| device.copy(&from, &mut to))?);
    /// # Ok::<(), kernel_core::Error>(())
    /// ```
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        self.check_may_block("time")?;
        let stopwatch = self.bracket(work)?;
        self.sync().map(|()| total(&stopwatch))
    }

    /// See [`time`](Self::time).
    pub async fn time_async(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let stopwatch = self.bracket(work)?;
        self.sync_async().await.map(|()| total(&stopwatch))
    }

    /// Runs `work`, [waits](Self::sync), and gives the time of each kernel that it dispatched on this thread.
    ///
    /// A GPU needs the feature `TIMESTAMP_QUERY`. Fills and copies may show as kernels of the runtime's own. Work that
    /// goes into an app's encoder is not timed.
    ///
    /// ```
    /// use kernel_core::prelude::*;
    ///
    /// #[kernel(workgroup_size = 64)]
    /// fn number(cells: &mut [u32]) {
    ///     cells[global_id().x] = global_id().x as u32;
    /// }
    ///
    /// let device = Device::cpu();
    /// let mut cells = device.zeros(640)?;
    /// for time in device.profile(|| device.dispatch(Grid::workgroups(10), number(&mut cells)))? {
    ///     println!("{} took {:?}", time.kernel, time.duration);
    /// }
    /// # Ok::<(), kernel_core::Error>(())
    /// ```
    pub fn profile(&self, work: impl FnOnce() -> Result<()>) -> Result<Vec<KernelTime>> {
        self.check_may_block("profile")?;
        let stopwatch = self.time_each(work)?;
        self.sync().map(|()| kernel_times(&stopwatch))
    }

    /// See [`profile`](Self::profile).
    pub async fn profile_async(&self, work: impl FnOnce() -> Result<()>) -> Result<Vec<KernelTime>> {
        let stopwatch = self.time_each(work)?;
        self.sync_async().await.map(|()| kernel_times(&stopwatch))
    }

    fn stopwatch(&self) -> Result<Arc<Stopwatch>> {
        if !self.info().features.contains(wgpu::Features::TIMESTAMP_QUERY) {
            let feature = "timestamps (wgpu's feature TIMESTAMP_QUERY)".to_owned();
            return Err(Error::MissingFeature { what: "timing".to_owned(), feature });
        }
        // In a batch of its own, the work neither overlaps what came before nor is cut in two by a full batch.
        self.flush().map(|()| Arc::default())
    }

    fn bracket(&self, work: impl FnOnce() -> Result<()>) -> Result<Arc<Stopwatch>> {
        let stopwatch = self.stopwatch()?;
        self.backend().timestamp(&stopwatch)?;
        work()?;
        self.backend().timestamp(&stopwatch).map(|()| stopwatch)
    }

    fn time_each(&self, work: impl FnOnce() -> Result<()>) -> Result<Arc<Stopwatch>> {
        let stopwatch = self.stopwatch()?;
        self.profilers().during(&stopwatch, work).map(|()| stopwatch)
    }
}

fn total(stopwatch: &Stopwatch) -> Duration {
    let laps = stopwatch.laps();
    laps.first().zip(laps.last()).map_or(Duration::ZERO, |(first, last)| last.end.saturating_sub(first.start))
}

fn kernel_times(stopwatch: &Stopwatch) -> Vec<KernelTime> {
    let time = |lap: Lap| KernelTime { kernel: lap.name, duration: lap.end.saturating_sub(lap.start) };
    stopwatch.laps().into_iter().map(time).collect()
}
