//! A card's primary context, and calls within it that give a typed `Err`.
//!
//! Other libraries use the primary context too, so addresses and streams are valid on both sides. It is never released.

use super::card::Card;
use super::driver::{Driver, FORKED, Handle, Status, is_forked};
use crate::error::{Error, Result};
use std::sync::OnceLock;

pub(super) struct Context {
    pub card: Card,
    pub handle: Handle,
    lost: OnceLock<String>,
}

impl Context {
    pub fn new(card: Card) -> Result<Self> {
        let mut handle = Handle::NULL;
        // SAFETY: the call stores one handle.
        let status = unsafe { (card.driver.retain_context)(&mut handle, card.device) };
        card.driver.describe(status).map_err(|why| Error::NoAdapter(format!("{}: {why}", card.info.name)))?;
        Ok(Self { card, handle, lost: OnceLock::new() })
    }

    #[inline]
    pub fn check_alive(&self) -> Result<()> {
        match self.lost.get() {
            None if is_forked() => Err(Error::DeviceLost(FORKED.to_owned())),
            None => Ok(()),
            Some(reason) => Err(Error::DeviceLost(reason.clone())),
        }
    }

    /// Makes a call to the driver with this context current, and then puts back the thread's own.
    #[inline]
    pub fn call(&self, call: impl FnOnce(&Driver) -> Status) -> Result<()> {
        self.check_alive()?;
        let (driver, mut popped) = (self.card.driver, Handle::NULL);
        // SAFETY: the context is retained.
        self.check(unsafe { (driver.push_context)(self.handle) })?;
        let status = call(driver);
        // SAFETY: the context was pushed above, and the call stores one handle.
        let restored = unsafe { (driver.pop_context)(&mut popped) };
        self.check(status).and_then(|()| self.check(restored))
    }

    /// Frees something. That can fail only on a lost device or in a forked child, where nothing is left to free.
    pub fn free(&self, call: impl FnOnce(&Driver) -> Status) {
        _ = self.call(call);
    }

    #[inline]
    fn check(&self, status: Status) -> Result<()> {
        if status == Status::SUCCESS {
            return Ok(());
        }
        self.card.driver.describe(status).map_err(|why| match status {
            Status::OUT_OF_MEMORY => Error::OutOfMemory { what: "the driver's own needs".to_owned() },
            _ if status.is_fatal() => Error::DeviceLost(self.lost.get_or_init(|| why).clone()),
            _ => Error::Backend(why),
        })
    }
}

/// Names what there was no room for, if that is the error.
pub(super) fn no_room_for(what: impl FnOnce() -> String) -> impl FnOnce(Error) -> Error {
    |error| if let Error::OutOfMemory { .. } = error { Error::OutOfMemory { what: what() } } else { error }
}
