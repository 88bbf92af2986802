//! The executor's memory, which is the host's.

use crate::backend::Download;
use crate::error::{Error, Result};
use crate::lock::lock;
use crate::storage::{Memory, Storage};
use std::sync::{Mutex, MutexGuard};

#[derive(Default)]
pub(super) struct HostMemory(Mutex<Vec<u8>>);

impl Memory for HostMemory {}

impl HostMemory {
    /// Zeroed memory for `what`, which an error names.
    pub fn zeros(what: &str, bytes: u64) -> Result<Box<Self>> {
        let zeros = usize::try_from(bytes).ok().and_then(|bytes| bytemuck::allocation::try_zeroed_vec(bytes).ok());
        let zeros = zeros.ok_or_else(|| Error::OutOfMemory { what: format!("{what} of {bytes} bytes") })?;
        Ok(Box::new(Self(Mutex::new(zeros))))
    }

    pub fn bytes(&self) -> MutexGuard<'_, Vec<u8>> {
        lock(&self.0)
    }
}

impl Download for HostMemory {
    fn copy_to(self: Box<Self>, to: &mut [u8]) -> Result<()> {
        to.copy_from_slice(&self.bytes());
        Ok(())
    }
}

pub(super) fn host(storage: &Storage) -> MutexGuard<'_, Vec<u8>> {
    storage.memory::<HostMemory>().bytes()
}

/// Covers a target with copies of an element. Doubling what is there is quick in a debug build too.
pub(super) fn repeat(element: &[u8], target: &mut [u8]) {
    let mut done = element.len().min(target.len());
    target[..done].copy_from_slice(&element[..done]);
    while done < target.len() {
        let more = done.min(target.len() - done);
        target.copy_within(..more, done);
        done += more;
    }
}
