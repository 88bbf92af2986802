//! Bounded first-in, first-out queues: one in a buffer, and one in shared memory.
//!
//! Nothing orders one workgroup's writes with another's reads, so both work in rounds. Within a round the ends of the
//! ring stand still, and two counters hand out its free slots and its full ones. Between rounds the ends move.

mod queue;
mod ring;
mod workgroup;

use crate::index::index32;
use crate::input::{Count, Input, check_single, counted_len};
use crate::scan::check_whole_words;
use kernel_core::prelude::*;
use kernel_core::{Error, Result};
use ring::{Ends, HEAD, LEN, POPPED, PUSHED, copy_together};

pub use queue::{Queue, QueueHost};
pub use workgroup::WorkgroupFifo;

/// This limit leaves a counter room for the claims that overshoot the capacity.
const MAX_CAPACITY: u32 = 1 << 30;

/// The words that a workgroup moves for [`Fifo::push`] and [`Fifo::pop`].
#[device]
const TILE: usize = 2048;

/// A bounded queue in a buffer, which kernels push to and pop from through a [`Queue`](crate::blocks::Queue).
///
/// A launch pops only what earlier launches pushed, and pushes only into the room that was free when it began. So one
/// launch can do both. Elements leave in the order of the launches that pushed them. Within a launch, each push stays
/// together and in order, and the order of different pushes is unspecified.
///
/// ```
/// use kernel_core::prelude::*;
/// use kernel_std::{Fifo, blocks::Queue};
///
/// #[kernel(workgroup_size = 64)]
/// fn push_odd(input: &[u32], mut queue: Queue<'_, u32>) {
///     if global_id().x < input.len() && input[global_id().x] % 2 == 1 {
///         assert!(queue.push(input[global_id().x]), "the queue is full");
///     }
/// }
///
/// # fn main() -> kernel_core::Result<()> {
/// let device = Device::new()?;
/// let (input, mut fifo) = (device.upload(&[1u32, 2, 3])?, Fifo::new(&device, 100)?);
/// device.dispatch(Grid::covering(3), push_odd(&input, fifo.queue(&device)?))?;
/// assert_eq!(fifo.len()?, 2);
/// # Ok(()) }
/// ```
pub struct Fifo<T> {
    ring: Buffer<T>,
    ends: Buffer<u32>,
    /// The counters have their own buffer: reading the ends from a cache line that keeps changing would be slow.
    counters: Buffer<u32>,
}

#[expect(clippy::len_without_is_empty, reason = "each would wait for the device, so ask once")]
impl<T: Pod> Fifo<T> {
    /// An empty queue with room for `capacity` elements, at most 2³⁰.
    pub fn new(device: &Device, capacity: usize) -> Result<Self> {
        let most = MAX_CAPACITY / size_of::<T>().div_ceil(4).max(1) as u32;
        Error::check_limit(capacity, most, "elements in a FIFO", || "the capacity of a FIFO".to_owned())?;
        Ok(Self { ring: device.zeros(capacity)?, ends: device.zeros(2)?, counters: device.zeros(2)? })
    }

    /// The most elements that the queue holds.
    pub fn capacity(&self) -> usize {
        self.ring.len()
    }

    /// Waits for the work queued so far, and gives the number of elements.
    pub fn len(&self) -> Result<usize> {
        Ok(settled(self.capacity(), &self.ends.to_vec()?, &self.counters.to_vec()?).len)
    }

    /// See [`len`](Self::len).
    pub fn len_async(&self) -> impl Future<Output = Result<usize>> + use<T> {
        let (capacity, ends, counters) = (self.capacity(), self.ends.to_vec_async(), self.counters.to_vec_async());
        async move { Ok(settled(capacity, &ends.await?, &counters.await?).len) }
    }

    /// The argument for one launch of a kernel that takes a [`Queue`](crate::blocks::Queue).
    ///
    /// It queues a launch of one invocation, which takes note of what the last kernel pushed and popped.
    pub fn queue(&mut self, recorder: &impl Recorder) -> Result<QueueHost<'_, T>> {
        self.queue_and_len(recorder).map(|(queue, _)| queue)
    }

    /// As [`queue`](Self::queue), with a view of the number of elements, such as an [`IndirectGrid`] takes.
    pub fn queue_and_len(&mut self, recorder: &impl Recorder) -> Result<(QueueHost<'_, T>, View<'_, u32>)> {
        recorder.dispatch(Grid::workgroups(1), settle(self.ring.len(), &mut self.ends, &mut self.counters))?;
        let (ends, counters) = (View::from(&self.ends), (&mut self.counters).into());
        Ok((QueueHost { ring: (&mut self.ring).into(), ends, counters }, ends.slice(LEN..=LEN)))
    }

    /// Appends as many of the first elements of `input` as fit, in order, and sets `pushed[0]` to their number.
    pub fn push<'a>(
        &mut self,
        recorder: &impl Recorder,
        input: impl Into<Input<'a, T>>,
        pushed: impl Into<ViewMut<'a, u32>>,
    ) -> Result<()> {
        let (Input { items, count }, pushed) = (input.into(), pushed.into());
        check_single("Fifo::push", "the number pushed", pushed.len())?;
        check_whole_words::<T>("Fifo::push")?;
        let (count, words) = (Count::new(recorder, "Fifo::push", count)?, size_of::<T>() / 4);
        let grid = Grid::workgroups((items.len().min(self.capacity()) * words).div_ceil(TILE).max(1));
        let queue = self.queue_of_words(recorder)?;
        recorder.dispatch(grid, push_in_order(words, items.cast::<u32>()?, count.view(), queue, pushed))
    }

    /// Moves as many of the oldest elements as fit to the start of `output`, and sets `popped[0]` to their number.
    pub fn pop<'a>(
        &mut self,
        recorder: &impl Recorder,
        output: impl Into<ViewMut<'a, T>>,
        popped: impl Into<ViewMut<'a, u32>>,
    ) -> Result<()> {
        let (output, popped, words) = (output.into(), popped.into(), size_of::<T>() / 4);
        check_single("Fifo::pop", "the number popped", popped.len())?;
        check_whole_words::<T>("Fifo::pop")?;
        let grid = Grid::workgroups((output.len().min(self.capacity()) * words).div_ceil(TILE).max(1));
        let queue = self.queue_of_words(recorder)?;
        recorder.dispatch(grid, pop_in_order(words, queue, output.cast::<u32>()?, popped))
    }

    /// Empties the queue. That also clears the poison that a kernel's panic leaves.
    pub fn clear(&mut self, recorder: &impl Recorder) -> Result<()> {
        recorder.all_or_nothing(|recorder| {
            recorder.fill(&mut self.ends, 0)?;
            recorder.fill(&mut self.counters, 0)?;
            recorder.clear_poison(&self.ring)
        })
    }

    /// The ring as words, so that one kernel serves every element type.
    fn queue_of_words(&mut self, recorder: &impl Recorder) -> Result<QueueHost<'_, u32>> {
        let QueueHost { ring, ends, counters } = self.queue(recorder)?;
        Ok(QueueHost { ring: ring.cast()?, ends, counters })
    }
}

/// The ends of the ring, once the counted pushes and pops have taken effect.
#[device]
fn settled(capacity: usize, ends: &[u32], counters: &[u32]) -> Ends {
    let ends = Ends { head: ends[HEAD] as usize, len: ends[LEN] as usize, capacity };
    ends.after(counters[PUSHED] as usize, counters[POPPED] as usize)
}

#[kernel(workgroup_size = 1)]
fn settle(capacity: usize, ends: &mut [u32], counters: &mut [u32]) {
    let Ends { head, len, .. } = settled(capacity, ends, counters);
    (ends[HEAD], ends[LEN]) = (head as u32, len as u32);
    counters.fill(0);
}

/// The ends of a ring whose elements take `words` words, in words.
#[device]
fn ends_in_words(queue: &Queue<'_, u32>, words: usize) -> Ends {
    let ends = queue.ends();
    Ends { head: index32(ends.head * words), len: index32(ends.len * words), capacity: ends.capacity }
}

#[kernel(workgroup_size = 256)]
fn push_in_order(#[specialize] words: usize, input: &[u32], count: &[u32], queue: Queue<'_, u32>, pushed: &mut u32) {
    let ends = ends_in_words(&queue, words);
    let len = (counted_len(input.len() / words, count) * words).min(ends.room());
    if global_id().x == 0 {
        *pushed = (len / words) as u32;
        queue.counters[PUSHED].store(*pushed, Relaxed);
    }
    let start = index32(workgroup_id().x * TILE);
    let write = |at: usize, word: u32| queue.ring[ends.slot(ends.len + start + at)] = word;
    copy_together(len.saturating_sub(start).min(TILE), |at| input[index32(start + at)], write);
}

#[kernel(workgroup_size = 256)]
fn pop_in_order(#[specialize] words: usize, queue: Queue<'_, u32>, output: &mut [u32], popped: &mut u32) {
    let ends = ends_in_words(&queue, words);
    let len = output.len().min(ends.len);
    if global_id().x == 0 {
        *popped = (len / words) as u32;
        queue.counters[POPPED].store(*popped, Relaxed);
    }
    let start = index32(workgroup_id().x * TILE);
    let write = |at: usize, word: u32| output[index32(start + at)] = word;
    copy_together(len.saturating_sub(start).min(TILE), |at| queue.ring[ends.slot(start + at)], write);
}
