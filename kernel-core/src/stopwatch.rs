//! Collecting the times of work as it ends.

use crate::lock::lock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

/// When a piece of work started and ended, on a clock with an arbitrary zero.
#[derive(Clone, Copy)]
pub(crate) struct Lap {
    pub name: &'static str,
    pub start: Duration,
    pub end: Duration,
}

/// The laps of one call of `time` or `profile`.
#[derive(Default)]
pub(crate) struct Stopwatch {
    laps: Mutex<Vec<Lap>>,
    /// The zero of the host's clock. It is set on first use, since a browser has no such clock.
    origin: OnceLock<Instant>,
}

impl Stopwatch {
    pub fn add(&self, lap: Lap) {
        lock(&self.laps).push(lap);
    }

    /// Adds a lap for work that runs on this thread.
    pub fn time_on_host<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let origin = self.origin.get_or_init(Instant::now);
        let start = origin.elapsed();
        let result = work();
        self.add(Lap { name, start, end: origin.elapsed() });
        result
    }

    pub fn laps(&self) -> Vec<Lap> {
        lock(&self.laps).clone()
    }
}

/// The threads that are inside `Device::profile`, each with the stopwatch that times its launches.
#[derive(Default)]
pub(crate) struct Profilers {
    /// Whether there are any. It spares every other launch the lock.
    any: AtomicBool,
    active: Mutex<Vec<(ThreadId, Arc<Stopwatch>)>>,
}

impl Profilers {
    /// The stopwatch for the current thread's launches.
    pub fn current(&self) -> Option<Arc<Stopwatch>> {
        if !self.any.load(Relaxed) {
            return None;
        }
        let thread = thread::current().id();
        lock(&self.active).iter().rfind(|(owner, _)| *owner == thread).map(|(_, stopwatch)| stopwatch.clone())
    }

    /// Has `stopwatch` time the current thread's launches while `work` runs.
    pub fn during<T>(&self, stopwatch: &Arc<Stopwatch>, work: impl FnOnce() -> T) -> T {
        self.edit(|active| active.push((thread::current().id(), stopwatch.clone())));
        let _profiling = Profiling(self, stopwatch);
        work()
    }

    fn edit(&self, edit: impl FnOnce(&mut Vec<(ThreadId, Arc<Stopwatch>)>)) {
        let mut active = lock(&self.active);
        edit(&mut active);
        self.any.store(!active.is_empty(), Relaxed);
    }
}

/// Ends a profile, even if its closure unwinds.
struct Profiling<'a>(&'a Profilers, &'a Arc<Stopwatch>);

impl Drop for Profiling<'_> {
    fn drop(&mut self) {
        self.0.edit(|active| active.retain(|(_, stopwatch)| !Arc::ptr_eq(stopwatch, self.1)));
    }
}
