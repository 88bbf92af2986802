//! The executor's memory, which is the host's.

use crate::backend::Download;
use crate::error::{Error, Result};
use crate::lock::lock;
use crate::storage::{Memory, Storage};
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard};

const CACHE_LINE: usize = 64;

#[derive(Default)]
pub(super) struct HostMemory(Mutex<Aligned>);

/// Bytes that start a cache line, so that the executor's vectors do not straddle two.
///
/// They are cut from a longer allocation. Asked for that alignment, the allocator would touch every page to zero it.
#[derive(Default)]
pub(super) struct Aligned {
    allocation: Vec<u8>,
    start: usize,
}

impl Aligned {
    fn zeros(len: usize) -> Option<Self> {
        let mut allocation: Vec<u8> = bytemuck::allocation::try_zeroed_vec(len.checked_add(CACHE_LINE - 1)?).ok()?;
        let start = allocation.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        allocation.truncate(start + len);
        Some(Self { allocation, start })
    }
}

impl Deref for Aligned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.allocation[self.start..]
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.allocation[self.start..]
    }
}

impl Memory for HostMemory {}

impl HostMemory {
    /// Zeroed memory for `what`, which an error names.
    pub fn zeros(what: &str, bytes: u64) -> Result<Box<Self>> {
        let zeros = usize::try_from(bytes).ok().and_then(Aligned::zeros);
        let zeros = zeros.ok_or_else(|| Error::OutOfMemory { what: format!("{what} of {bytes} bytes") })?;
        Ok(Box::new(Self(Mutex::new(zeros))))
    }

    /// Asks for huge pages, if the memory is large. Streaming through it then waits less for its addresses to be translated.
    pub fn prefer_huge_pages(&self) {
        #[cfg(target_os = "linux")]
        {
            const HUGE_PAGE: usize = 2 << 20;
            let mut bytes = self.bytes();
            let start = bytes.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
            let len = bytes.len().saturating_sub(start) / HUGE_PAGE * HUGE_PAGE;
            if len > 0 {
                // SAFETY: the range is inside this allocation, and the advice changes no contents. It may be refused.
                unsafe { libc::madvise(bytes[start..].as_mut_ptr().cast(), len, libc::MADV_HUGEPAGE) };
            }
        }
    }

    pub fn bytes(&self) -> MutexGuard<'_, Aligned> {
        lock(&self.0)
    }
}

impl Download for HostMemory {
    fn copy_to(self: Box<Self>, to: &mut [u8]) -> Result<()> {
        to.copy_from_slice(&self.bytes());
        Ok(())
    }
}

pub(super) fn host(storage: &Storage) -> MutexGuard<'_, Aligned> {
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
