//! Waking those who wait for a GPU, and telling them when it is lost.

use crate::error::{Error, Result};
use crate::lock::lock;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, OnceLock};
use std::task::Waker;

/// Wakes all who wait on a device whenever something ends there. Each then looks whether it was theirs.
#[derive(Default)]
pub(super) struct Signal {
    wakers: Mutex<Vec<Waker>>,
    lost: OnceLock<String>,
    /// How many error scopes a browser has been asked about. Results are sound only once it has answered them.
    pub scopes_asked: AtomicU64,
    pub scopes_answered: AtomicU64,
}

thread_local! {
    /// The address of the signal of the device whose callbacks this thread may be running, or zero.
    static CALLING_BACK: Cell<usize> = const { Cell::new(0) };
}

/// Puts back what [`CALLING_BACK`] held, even if a callback unwinds.
struct Restore(usize);

impl Drop for Restore {
    fn drop(&mut self) {
        CALLING_BACK.set(self.0);
    }
}

impl Signal {
    /// Has `waker` woken when anything ends. Register before checking on work, so that none can end unseen in between.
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

    /// Makes a call within which wgpu may run the app's callbacks.
    pub fn with_callbacks<T>(&self, call: impl FnOnce() -> T) -> T {
        let _restore = Restore(CALLING_BACK.replace(std::ptr::from_ref(self).addr()));
        call()
    }

    /// Refuses a call from one of the app's callbacks, which would wait for the call that it is within.
    #[inline]
    pub fn check_not_in_callback(&self) -> Result<()> {
        if CALLING_BACK.get() != std::ptr::from_ref(self).addr() {
            return Ok(());
        }
        Err(Error::invalid_argument("a callback that wgpu runs cannot queue work or wait; do that after it returns"))
    }

    /// Polls a device. wgpu panics if the driver reports a loss just then, and so may an app's callback.
    pub fn poll(&self, device: &wgpu::Device, how: wgpu::PollType) {
        match catch_unwind(AssertUnwindSafe(|| self.with_callbacks(|| device.poll(how)))) {
            Ok(Ok(_)) => {}
            Ok(Err(error)) => _ = self.lose(error.to_string()),
            Err(_) => {
                _ = self.lose("the driver, or a callback that the app gave wgpu, panicked while work was awaited")
            }
        }
    }
}

pub(super) fn until(submission: wgpu::SubmissionIndex) -> wgpu::PollType {
    wgpu::PollType::Wait { submission_index: Some(submission), timeout: None }
}
