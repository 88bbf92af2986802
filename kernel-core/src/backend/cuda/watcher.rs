//! The thread that waits for a stream on behalf of futures.
//!
//! CUDA's own callbacks would hold the stream up, and are never called once a kernel has faulted.

use super::driver::is_forked;
use super::stream::Event;
use crate::error::{Error, Result};
use futures::channel::oneshot;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

type Request = (Arc<Event>, oneshot::Sender<()>);

pub(super) struct Watcher(Option<(mpsc::Sender<Request>, JoinHandle<()>)>);

impl Watcher {
    pub fn spawn() -> Result<Self> {
        let (sender, requests) = mpsc::channel::<Request>();
        let watch = move || {
            for (event, done) in requests {
                // The future asks the event again, and so hears of any error.
                _ = event.wait();
                _ = done.send(());
            }
        };
        let thread = thread::Builder::new().name("kernel-core watcher".to_owned()).spawn(watch);
        let thread = thread.map_err(|why| Error::Backend(format!("no thread can be started to await it: {why}")))?;
        Ok(Self(Some((sender, thread))))
    }

    /// A future that is ready once waiting for `event` no longer blocks.
    pub fn watch(&self, event: Arc<Event>) -> oneshot::Receiver<()> {
        let (done, future) = oneshot::channel();
        if let Some((sender, _)) = &self.0 {
            _ = sender.send((event, done));
        }
        future
    }
}

/// Joins the thread, so that it is not inside the driver while the process exits.
impl Drop for Watcher {
    fn drop(&mut self) {
        match self.0.take() {
            // A forked child has no such thread.
            parts if is_forked() => std::mem::forget(parts),
            Some((sender, thread)) if thread.thread().id() != thread::current().id() => {
                drop(sender);
                _ = thread.join();
            }
            _ => {}
        }
    }
}
