//! CUDA's streams and events.

use super::context::Context;
use super::driver::{Handle, Status};
use crate::error::{Error, Result};
use std::ffi::c_uint;
use std::sync::Arc;
use std::time::Duration;

/// `CU_STREAM_NON_BLOCKING`: the stream does not wait for the default stream, which other libraries use.
const NON_BLOCKING: c_uint = 1;

/// `CU_STREAM_PER_THREAD`, which means another stream on each thread.
const PER_THREAD: usize = 2;

pub(super) struct Stream {
    pub context: Arc<Context>,
    pub handle: Handle,
    is_ours: bool,
}

impl Stream {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        let mut handle = Handle::NULL;
        // SAFETY: the call stores one handle.
        context.call(|driver| unsafe { (driver.create_stream)(&mut handle, NON_BLOCKING) })?;
        Ok(Self { context: context.clone(), handle, is_ours: true })
    }

    /// Another library's stream.
    ///
    /// # Safety
    /// `handle` must be a stream, and must outlive the result.
    pub unsafe fn borrowed(context: &Arc<Context>, handle: Handle) -> Result<Self> {
        if handle.0.addr() == PER_THREAD {
            return Err(Error::invalid_argument(
                "the per-thread stream is another stream on each thread, so a device cannot use it; give a stream of its own",
            ));
        }
        let mut owner = Handle::NULL;
        // SAFETY: the caller vouches for the stream, and the call stores one handle.
        context.call(|driver| unsafe { (driver.stream_context)(handle, &mut owner) })?;
        if owner != context.handle {
            return Err(Error::invalid_argument("the stream does not belong to the primary context of that card"));
        }
        Ok(Self { context: context.clone(), handle, is_ours: false })
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        self.context.call(|driver| unsafe { (driver.wait_for_stream)(self.handle) })
    }

    /// A new event that happens once the work queued so far has ended.
    pub fn event(&self, kind: EventKind) -> Result<Event> {
        let event = Event::new(&self.context, kind)?;
        event.record(self).map(|()| event)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.is_ours {
            // SAFETY: nothing else has the handle. The driver lets queued work finish.
            self.context.free(|driver| unsafe { (driver.destroy_stream)(self.handle) });
        }
    }
}

/// Values of `CUevent_flags`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EventKind {
    /// The event records the time at which it happens.
    Timed = 0,
    /// A thread that waits for it may spin, which is quickest.
    Plain = 2,
    /// A thread that waits for it sleeps.
    Sleeping = 3,
}

/// A point in a stream. One that was never recorded has happened.
pub(super) struct Event {
    context: Arc<Context>,
    handle: Handle,
    pub kind: EventKind,
}

impl Event {
    pub fn new(context: &Arc<Context>, kind: EventKind) -> Result<Self> {
        let mut handle = Handle::NULL;
        // SAFETY: the call stores one handle.
        context.call(|driver| unsafe { (driver.create_event)(&mut handle, kind as c_uint) })?;
        Ok(Self { context: context.clone(), handle, kind })
    }

    /// Moves the event to the end of a stream.
    pub fn record(&self, stream: &Stream) -> Result<()> {
        // SAFETY: both are alive.
        self.context.call(|driver| unsafe { (driver.record_event)(self.handle, stream.handle) })
    }

    pub fn has_happened(&self) -> Result<bool> {
        let mut status = Status::SUCCESS;
        self.context.call(|driver| {
            // SAFETY: the event is alive.
            status = unsafe { (driver.query_event)(self.handle) };
            if status == Status::NOT_READY { Status::SUCCESS } else { status }
        })?;
        Ok(status == Status::SUCCESS)
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        self.context.call(|driver| unsafe { (driver.wait_for_event)(self.handle) })
    }

    /// The time between two timed events that have happened.
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: both are alive, and the call stores one `float`.
        self.context.call(|driver| unsafe { (driver.elapsed_time)(&mut milliseconds, earlier.handle, self.handle) })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1000.0).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: nothing else has the handle.
        self.context.free(|driver| unsafe { (driver.destroy_event)(self.handle) });
    }
}
