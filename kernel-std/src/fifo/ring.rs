//! The arithmetic of a ring buffer, which both queues share.

use crate::blocks::lanes::invocations;
use crate::index::index32;
use kernel_core::prelude::*;

pub(crate) use arithmetic::{Claim, Ends};

// The positions of the ends in their slice, and of the counters in theirs.
#[device]
pub(crate) const HEAD: usize = 0;
#[device]
pub(crate) const LEN: usize = 1;
#[device]
pub(crate) const PUSHED: usize = 0;
#[device]
pub(crate) const POPPED: usize = 1;

#[device]
mod arithmetic {
    use super::*;

    /// A claim of up to this many slots may overshoot its counter for a moment. It would take 3 · 2¹⁷ of them at once
    /// to wrap it, which is more workgroups than any GPU runs.
    const SMALL_CLAIM: usize = 1 << 13;

    /// Where the elements lie in a ring when a round begins.
    #[derive(Clone, Copy)]
    pub(crate) struct Ends {
        /// The slot of the oldest element.
        pub head: usize,
        pub len: usize,
        pub capacity: usize,
    }

    /// Consecutive slots that one caller may use, counted from the head.
    #[derive(Clone, Copy)]
    pub(crate) struct Claim {
        pub first: usize,
        pub len: usize,
    }

    impl Ends {
        pub fn room(self) -> usize {
            index32(self.capacity - self.len)
        }

        /// The slot that is `distance` past the head, which is at most the capacity.
        pub fn slot(self, distance: usize) -> usize {
            let slot = index32(self.head + distance);
            if slot >= self.capacity { slot - self.capacity } else { slot }
        }

        /// The ends for the next round.
        pub fn after(self, pushed: usize, popped: usize) -> Self {
            let (pushed, popped) = (pushed.min(self.room()), popped.min(self.len));
            Self { head: self.slot(popped), len: index32(self.len + pushed - popped), capacity: self.capacity }
        }

        pub fn claim_free(self, counters: &[AtomicU32], wanted: usize) -> Claim {
            let claim = claim(&counters[PUSHED], wanted, self.room());
            Claim { first: index32(self.len + claim.first), len: claim.len }
        }

        pub fn claim_full(self, counters: &[AtomicU32], wanted: usize) -> Claim {
            claim(&counters[POPPED], wanted, self.len)
        }
    }

    /// Takes up to `wanted` of the `available` slots that a counter hands out.
    fn claim(counter: &AtomicU32, wanted: usize, available: usize) -> Claim {
        let taken = if wanted <= SMALL_CLAIM {
            counter.fetch_add(wanted as u32, Relaxed)
        } else {
            let add = |taken: u32| Some(index32(taken as usize + wanted.min(available)).min(available) as u32);
            let (Ok(taken) | Err(taken)) = counter.fetch_update(Relaxed, Relaxed, add);
            taken
        };
        let first = available.min(taken as usize);
        let len = wanted.min(available - first);
        if len < wanted {
            // Otherwise failed attempts would add up until the counter wrapped.
            counter.fetch_min(available as u32, Relaxed);
        }
        Claim { first, len }
    }
}

/// The elements that an invocation reads before it writes any, so that their latencies overlap.
#[device]
const BATCH: usize = 8;

/// Has the workgroup call `write(at, read(at))` for each `at` below `len`.
#[device]
pub(crate) fn copy_together<T: Copy>(len: usize, read: impl Fn(usize) -> T, mut write: impl FnMut(usize, T)) {
    for start in (local_index()..len).step_by(BATCH * invocations()) {
        write_batch(start, len, read_clamped(start, len, &read), &mut write);
    }
}

/// As [`copy_together`], for as many of `elements` as `claim` grants. The first batch is read while that is awaited.
#[device]
pub(crate) fn copy_claimed<T: Copy>(
    elements: &[T],
    claim: impl Fn() -> Claim,
    mut write: impl FnMut(usize, T),
) -> usize {
    let read = |at: usize| elements[at];
    let early = if elements.is_empty() { None } else { Some(read_batch(local_index(), elements.len(), &read)) };
    let Claim { first, len } = claim();
    let mut write = |at: usize, element: T| write(first + at, element);
    if let Some(items) = early {
        write_batch(local_index(), len, items, &mut write);
    }
    for start in (local_index() + BATCH * invocations()..len).step_by(BATCH * invocations()) {
        write_batch(start, len, read_batch(start, len, &read), &mut write);
    }
    len
}

#[device]
fn read_clamped<T: Copy>(start: usize, len: usize, read: &impl Fn(usize) -> T) -> [T; BATCH] {
    core::array::from_fn(|item| read((start + item * invocations()).min(len - 1)))
}

/// A whole batch is read without clamping, so that its addresses differ by constants and share their registers. That pays in
/// a push. In a pop, whose reads wrap round the ring anyway, the second path costs more than it saves.
#[device]
fn read_batch<T: Copy>(start: usize, len: usize, read: &impl Fn(usize) -> T) -> [T; BATCH] {
    let position = |item: usize| start + item * invocations();
    if position(BATCH - 1) < len {
        core::array::from_fn(|item| read(position(item)))
    } else {
        read_clamped(start, len, read)
    }
}

#[device]
fn write_batch<T: Copy>(start: usize, len: usize, items: [T; BATCH], write: &mut impl FnMut(usize, T)) {
    for (item, element) in items.into_iter().enumerate() {
        if start + item * invocations() < len {
            write(start + item * invocations(), element);
        }
    }
}
