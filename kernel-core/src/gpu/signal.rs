//! Waiting for the GPU, on a blocked thread or in a future, without spinning.

use crate::storage::lock;
use crate::{Error, Result};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, JoinHandle, Thread};

/// Wakes all who wait on a device whenever something ends there. Each then looks whether it was theirs.
#[derive(Default)]
pub(crate) struct Signal {
    wakers: Mutex<Vec<Waker>>,
    lost: OnceLock<String>,
    /// How many error scopes a browser has been asked about. Results are sound only once it has answered them.
    pub scopes_asked: AtomicU64,
    pub scopes_answered: AtomicU64,
}

impl Signal {
    /// Call this before looking, so that nothing can end unseen in between.
    pub fn register(&self, waker: &Waker) {
        let mut wakers = lock(&self.wakers);
        if !wakers.iter().any(|known| known.will_wake(waker)) {
            wakers.push(waker.clone());
        }
    }

    pub fn wake(&self) {
        let wakers = std::mem::take(&mut *lock(&self.wakers));
        wakers.into_iter().for_each(Waker::wake);
    }

    pub fn lose(&self, reason: impl Into<String>) -> Error {
        let error = Error::DeviceLost(self.lost.get_or_init(|| reason.into()).clone());
        self.wake();
        error
    }

    #[inline]
    pub fn check_alive(&self) -> Result<()> {
        self.lost.get().map_or(Ok(()), |reason| Err(Error::DeviceLost(reason.clone())))
    }

    /// Polls a device. wgpu panics if the driver reports a loss just then.
    pub fn poll(&self, device: &wgpu::Device, how: wgpu::PollType) {
        match catch_unwind(AssertUnwindSafe(|| device.poll(how))) {
            Ok(Ok(_)) => {}
            Ok(Err(error)) => _ = self.lose(error.to_string()),
            Err(_) => _ = self.lose("the driver failed while its work was awaited"),
        }
    }
}

/// How the mapping of a buffer ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Mapped,
    Failed,
    /// It was in an app's encoder, which was dropped.
    Abandoned,
}

#[derive(Clone, Default)]
pub(crate) struct Mapping(Arc<OnceLock<Ending>>);

struct Notifier(Mapping, Arc<Signal>);

impl Notifier {
    fn end(self, ending: Ending) {
        _ = self.0.0.set(ending);
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        _ = self.0.0.set(Ending::Abandoned);
        self.1.wake();
    }
}

impl Mapping {
    pub fn ending(&self) -> Option<Ending> {
        self.0.get().copied()
    }

    /// What to give wgpu.
    pub fn callback(&self, signal: &Arc<Signal>) -> impl FnOnce(Result<(), wgpu::BufferAsyncError>) + Send + use<> {
        let notifier = Notifier(self.clone(), signal.clone());
        move |result| notifier.end(result.map_or(Ending::Failed, |()| Ending::Mapped))
    }
}

pub(crate) fn until(submission: wgpu::SubmissionIndex) -> wgpu::PollType {
    wgpu::PollType::Wait { submission_index: Some(submission), timeout: None }
}

/// A thread that waits on behalf of futures, since native wgpu calls back only from within a poll.
pub(crate) struct Watcher {
    requests: Option<mpsc::Sender<wgpu::SubmissionIndex>>,
    thread: Option<JoinHandle<()>>,
}

impl Watcher {
    #[cfg(not(target_family = "wasm"))]
    pub fn spawn(device: wgpu::Device, signal: Arc<Signal>) -> Result<Self> {
        let (requests, submissions) = mpsc::channel();
        let watch = move || submissions.into_iter().for_each(|submission| signal.poll(&device, until(submission)));
        let thread = thread::Builder::new().name("kernel-core watcher".to_owned()).spawn(watch);
        let thread = thread.map_err(|why| Error::Backend(format!("no thread can be started to await it: {why}")))?;
        Ok(Self { requests: Some(requests), thread: Some(thread) })
    }

    /// A browser calls back by itself.
    #[cfg(target_family = "wasm")]
    pub fn spawn(_: wgpu::Device, _: Arc<Signal>) -> Result<Self> {
        Ok(Self { requests: None, thread: None })
    }

    pub fn watch(&self, submission: wgpu::SubmissionIndex) {
        if let Some(requests) = &self.requests {
            _ = requests.send(submission);
        }
    }
}

/// Drivers crash if a device is destroyed on one thread while the process exits on another.
impl Drop for Watcher {
    fn drop(&mut self) {
        self.requests = None;
        if let Some(watcher) = self.thread.take().filter(|watcher| watcher.thread().id() != thread::current().id()) {
            _ = watcher.join();
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// The one in `futures` panics when it is called from within another, as a blocking call in an async program may be.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut future = std::pin::pin!(future);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return value,
            Poll::Pending => thread::park(),
        }
    }
}
