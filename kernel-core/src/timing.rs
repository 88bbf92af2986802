//! Timing work with the GPU's own clock.

use crate::storage::lock;
use crate::{Device, Error, Result};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

/// How long one dispatch took. See [`Device::profile`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelTime {
    /// The kernel's name.
    pub kernel: &'static str,
    /// From its start to its end.
    pub duration: Duration,
}

/// When something started and ended, on a clock with an arbitrary zero.
pub(crate) struct Lap {
    pub name: &'static str,
    pub start: Duration,
    pub end: Duration,
}

/// Collects laps as their work ends.
#[derive(Default)]
pub(crate) struct Stopwatch(Mutex<Vec<Lap>>);

impl Stopwatch {
    pub fn add(&self, lap: Lap) {
        lock(&self.0).push(lap);
    }

    pub fn time_on_host<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.add(Lap { name, start: Duration::ZERO, end: start.elapsed() });
        result
    }

    fn total(&self) -> Duration {
        let laps = lock(&self.0);
        laps.first().zip(laps.last()).map_or(Duration::ZERO, |(first, last)| last.end.saturating_sub(first.start))
    }

    fn kernel_times(&self) -> Vec<KernelTime> {
        let time = |lap: &Lap| KernelTime { kernel: lap.name, duration: lap.end.saturating_sub(lap.start) };
        lock(&self.0).iter().map(time).collect()
    }
}

/// The threads that are inside [`Device::profile`].
#[derive(Default)]
pub(crate) struct Profilers {
    /// Spares every other launch the lock.
    any: AtomicBool,
    active: Mutex<Vec<(ThreadId, Arc<Stopwatch>)>>,
}

impl Profilers {
    pub fn current(&self) -> Option<Arc<Stopwatch>> {
        if !self.any.load(Relaxed) {
            return None;
        }
        let thread = thread::current().id();
        lock(&self.active).iter().rfind(|(owner, _)| *owner == thread).map(|(_, stopwatch)| stopwatch.clone())
    }

    fn edit(&self, edit: impl FnOnce(&mut Vec<(ThreadId, Arc<Stopwatch>)>)) {
        let mut active = lock(&self.active);
        edit(&mut active);
        self.any.store(!active.is_empty(), Relaxed);
    }
}

/// Ends a profile, even if its closure unwinds.
struct Profiling<'a>(&'a Profilers, Arc<Stopwatch>);

impl Drop for Profiling<'_> {
    fn drop(&mut self) {
        self.0.edit(|active| active.retain(|(_, stopwatch)| !Arc::ptr_eq(stopwatch, &self.1)));
    }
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
        self.sync().map(|()| stopwatch.total())
    }

    /// See [`time`](Self::time).
    pub async fn time_async(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let stopwatch = self.bracket(work)?;
        self.sync_async().await.map(|()| stopwatch.total())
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
        self.sync().map(|()| stopwatch.kernel_times())
    }

    /// See [`profile`](Self::profile).
    pub async fn profile_async(&self, work: impl FnOnce() -> Result<()>) -> Result<Vec<KernelTime>> {
        let stopwatch = self.time_each(work)?;
        self.sync_async().await.map(|()| stopwatch.kernel_times())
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
        match self.stream() {
            Some(stream) => {
                stream.enqueue(|batch| batch.mark(&stopwatch))?;
                work()?;
                stream.enqueue(|batch| batch.mark(&stopwatch))?;
            }
            None => stopwatch.time_on_host("", work)?,
        }
        Ok(stopwatch)
    }

    fn time_each(&self, work: impl FnOnce() -> Result<()>) -> Result<Arc<Stopwatch>> {
        let profiling = Profiling(&self.0.profilers, self.stopwatch()?);
        profiling.0.edit(|active| active.push((thread::current().id(), profiling.1.clone())));
        work().map(|()| profiling.1.clone())
    }
}
