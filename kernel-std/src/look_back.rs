//! How a tile learns the total of all the tiles before it, within one launch.
//!
//! This is Merrill and Garland's decoupled look-back, with the fallback of Smith, Levien and Owens. Each tile publishes
//! its own total at once, and its prefix (the total up to its end) when it knows it. A tile gathers totals backwards
//! until it meets a prefix. No GPU promises that another workgroup runs while this one waits, so after a bounded wait
//! it works out a missing total from the input.
//!
//! Atomics order nothing else, so a value travels inside them: 16 bits in each word, beside its state.

use crate::blocks::lanes::{from_lane, full_width, greatest, own_lane, subgroup_reduce, width};
use crate::operator::Operator;
use crate::tiling::Tiling;
use kernel_core::Result;
use kernel_core::prelude::*;

pub(crate) use chain::{Chain, Total};

/// The zeroed memory through which the tiles of one launch talk.
pub(crate) struct Statuses(Buffer<u32>);

impl Statuses {
    /// For `tiles` tiles that exchange a `T`.
    pub fn new<T>(recorder: &impl Recorder, tiling: Tiling, tiles: usize) -> Result<Self> {
        // A tile that is alone takes no ticket and tells nobody.
        let words = if tiles > 1 { TICKET_WORDS + tiles * stride::<T>(tiling) } else { 0 };
        recorder.scratch_zeros(words).map(Self)
    }

    /// The counter that hands out tiles, and their statuses. They are two views because a barrier between two accesses
    /// to one view needs a slow fence.
    pub fn split(&mut self) -> (ViewMut<'_, u32>, ViewMut<'_, u32>) {
        self.0.split_at_mut(TICKET_WORDS.min(self.0.len()))
    }
}

/// The counter has a cache line to itself.
pub(crate) const TICKET_WORDS: usize = 32;

/// The words from one tile's status to the next.
#[device]
fn stride<T>(tiling: Tiling) -> usize {
    tiling.reach.max(size_of::<T>() / 2)
}

/// Gives the workgroup the number of its tile. With a counter, tiles start in order even if workgroups do not.
#[device]
pub(crate) fn take_tile(ticket: &[AtomicU32], tiling: Tiling) -> usize {
    if !tiling.ticketed || ticket.is_empty() {
        return workgroup_id().x;
    }
    workgroup_broadcast(if local_index() == 0 { ticket[0].fetch_add(1, Relaxed) } else { 0 }) as usize
}

#[device]
mod chain {
    use super::*;

    // The states of a status word. Two that differ have no bit in common, so `&` tells whether all words agree.
    const TOTAL: u32 = 1;
    const PREFIX: u32 = 2;

    /// Some consecutive elements, combined.
    #[derive(Clone, Copy)]
    pub(crate) struct Total<T> {
        pub value: T,
        /// Whether what comes before them makes no difference, as when a segment starts among them.
        pub complete: bool,
    }

    /// The statuses of a launch's tiles.
    pub(crate) struct Chain<'a> {
        pub statuses: &'a [AtomicU32],
        pub tiling: Tiling,
    }

    impl<'a> Chain<'a> {
        /// Publishes a tile's `own` total, and gives every invocation the total of the tiles before it.
        ///
        /// `recompute` gives the total of an earlier tile. The lanes of one subgroup call it together.
        pub fn exchange<T: Pod, O: Operator<T>>(
            &self,
            tile: usize,
            own: Total<T>,
            operator: O,
            recompute: impl Fn(usize) -> Total<T>,
        ) -> T {
            let mut before = operator.identity();
            if local_index() < full_width() && !self.statuses.is_empty() {
                self.publish(tile, own.value, if own.complete { PREFIX } else { TOTAL });
                before = self.look_back(tile, operator, recompute);
                if !own.complete {
                    self.publish(tile, operator.combine(before, own.value), PREFIX);
                }
            }
            workgroup_broadcast(before)
        }

        /// The lanes read a window of the tiles before `end`, one each, and take what is there from the right.
        fn look_back<T: Pod, O: Operator<T>>(
            &self,
            tile: usize,
            operator: O,
            recompute: impl Fn(usize) -> Total<T>,
        ) -> T {
            let (mut before, mut end, mut waits) = (operator.identity(), tile, 0);
            while end > 0 {
                let exists = end + own_lane() >= width();
                let (state, value) =
                    if exists { self.read::<T>(end + own_lane() - width()) } else { (PREFIX, operator.identity()) };

                // The last lane without a mere total ends what is of use: after itself if it has a prefix.
                let past_last = greatest(if state == TOTAL { 0 } else { own_lane() + 1 });
                let found_prefix = from_lane(state, past_last.max(1) - 1) == PREFIX;
                let first = past_last - found_prefix as usize;
                let gathered = subgroup_reduce(if own_lane() >= first { value } else { operator.identity() }, operator);
                before = operator.combine(gathered, before);
                if found_prefix {
                    break;
                }

                end -= width() - first;
                waits = if first == width() { waits + 1 } else { 0 };
                if waits > self.tiling.patience {
                    let missing = recompute(end - 1);
                    before = operator.combine(missing.value, before);
                    end = if missing.complete { 0 } else { end - 1 };
                    waits = 0;
                }
            }
            before
        }

        fn publish<T: Pod>(&self, tile: usize, value: T, state: u32) {
            if own_lane() == 0 {
                let (values, start) = ([value], tile * stride::<T>(self.tiling));
                for (index, &word) in bytemuck::cast_slice::<T, u32>(&values).iter().enumerate() {
                    self.statuses[start + 2 * index].store(state << 16 | word & 0xffff, Relaxed);
                    self.statuses[start + 2 * index + 1].store(state << 16 | word >> 16, Relaxed);
                }
            }
        }

        /// A tile's state and value. The state is 0 until all its words are from one publication.
        fn read<T: Pod>(&self, tile: usize) -> (u32, T) {
            let (mut values, start) = ([T::zeroed()], tile * stride::<T>(self.tiling));
            let mut state = TOTAL | PREFIX;
            for (index, word) in bytemuck::cast_slice_mut::<T, u32>(&mut values).iter_mut().enumerate() {
                let low = self.statuses[start + 2 * index].load(Relaxed);
                let high = self.statuses[start + 2 * index + 1].load(Relaxed);
                state &= (low & high) >> 16;
                *word = high << 16 | low & 0xffff;
            }
            (state, values[0])
        }
    }
}

/// Combines `element(start)` to `element(start + len - 1)` in one subgroup, as a fallback must: a barrier among the
/// accesses to the statuses would cost every tile a fence. `len` is a multiple of the subgroup's width.
#[device]
pub(crate) fn reduce_in_subgroup<T: Copy, O: Operator<T>>(
    start: usize,
    len: usize,
    operator: O,
    element: impl Fn(usize) -> T,
) -> T {
    let share = len / width();
    let mut total = operator.identity();
    for offset in 0..share {
        total = operator.combine(total, element(start + own_lane() * share + offset));
    }
    subgroup_reduce(total, operator)
}
