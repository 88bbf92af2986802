//! A word of the host's memory that a kernel sets when it panics.
//!
//! Copying a batch's reports from the card would add about 10 µs to every wait. While the alarm is silent, the host
//! knows that they are empty. Kernels find its address in the report buffer: see [`ReportBuffer::ALARM_OFFSET`].

use super::context::{Context, no_room_for};
use super::driver::Handle;
use super::memory::fill_words;
use super::stream::Stream;
use crate::error::Result;
use crate::lock::lock;
use kernel_ir::abi::ReportBuffer;
use std::ffi::c_uint;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

/// `CU_MEMHOSTALLOC_DEVICEMAP`.
const MAPPED: c_uint = 2;

const PAGE_WORDS: usize = 1024;

/// A word, and its address on the card.
type Word = (&'static AtomicU32, u64);

/// The alarms of a card that are not in use. Their pages are never freed, since that waits for the whole card.
pub(super) struct Alarms {
    context: Arc<Context>,
    idle: Mutex<Vec<Word>>,
}

pub(super) struct Alarm {
    word: Word,
    home: Arc<Alarms>,
}

impl Alarms {
    pub fn new(context: Arc<Context>) -> Arc<Self> {
        Arc::new(Self { context, idle: Mutex::default() })
    }

    /// A silent alarm. Work that its last owner left running may still set it, which only costs a copy.
    pub fn take(self: &Arc<Self>) -> Result<Alarm> {
        let mut idle = lock(&self.idle);
        if idle.is_empty() {
            idle.extend(self.new_page().map_err(no_room_for(|| "pinned memory on the host".to_owned()))?);
        }
        let alarm = Alarm { word: idle.pop().expect("a page has words"), home: self.clone() };
        alarm.reset();
        Ok(alarm)
    }

    fn new_page(&self) -> Result<impl Iterator<Item = Word>> {
        let (mut page, mut address) = (Handle::NULL, 0);
        // SAFETY: each call stores one address. The page is aligned, is zeroed here, and is never freed.
        let words: &'static [AtomicU32] = unsafe {
            self.context.call(|driver| (driver.allocate_pinned)(&mut page, 4 * PAGE_WORDS, MAPPED))?;
            self.context.call(|driver| (driver.mapped_address)(&mut address, page, 0))?;
            page.0.cast::<u32>().write_bytes(0, PAGE_WORDS);
            std::slice::from_raw_parts(page.0.cast(), PAGE_WORDS)
        };
        Ok(words.iter().zip((address..).step_by(4)))
    }
}

impl Alarm {
    /// Whether a kernel has panicked. A kernel is sure to have set it only once an event after that kernel has happened.
    pub fn is_set(&self) -> bool {
        self.word.0.load(SeqCst) != 0
    }

    /// No kernel whose reports are still wanted may be queued.
    pub fn reset(&self) {
        self.word.0.store(0, SeqCst);
    }

    /// Queues the zeroing of the first bytes of a report buffer, all but this alarm's address.
    pub fn prepare_reports(&self, stream: &Stream, reports: u64, bytes: u64) -> Result<()> {
        let (at, address) = (reports + u64::from(ReportBuffer::ALARM_OFFSET), self.word.1);
        fill_words(stream, reports, 0, bytes as usize / 4)?;
        fill_words(stream, at, address as u32, 1)?;
        fill_words(stream, at + 4, (address >> 32) as u32, 1)
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        // In a forked child the lock may be held by a thread that is gone.
        if self.home.context.check_alive().is_ok() {
            lock(&self.home.idle).push(self.word);
        }
    }
}
