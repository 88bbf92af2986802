//! The thread that waits for a GPU on behalf of futures.

use super::signal::Signal;
use crate::error::Result;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

/// Native wgpu calls back only from within a poll, so somebody must poll while a future is pending.
pub(super) struct Watcher {
    requests: Option<mpsc::Sender<wgpu::SubmissionIndex>>,
    thread: Option<JoinHandle<()>>,
}

impl Watcher {
    #[cfg(not(target_family = "wasm"))]
    pub fn spawn(device: wgpu::Device, signal: Arc<Signal>) -> Result<Self> {
        use super::signal::until;
        use crate::error::Error;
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
