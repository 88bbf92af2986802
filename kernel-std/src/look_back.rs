//! How a tile learns the total of all the tiles before it, within one launch.
//!
//! This is Merrill and Garland's decoupled look-back, with the fallback of Smith, Levien and Owens. Each tile publishes
//! its own total at once, and its prefix (the total up to its end) when it knows it. A tile gathers totals backwards
//! until it meets a prefix. No GPU promises that another workgroup runs while this one waits, so after a bounded wait
//! it works out a missing total from the input.
//!
//! Atomics order nothing else, so a value travels inside them: half of each word is value, and half is state.
//!
//! How it groups the totals depends on timing, and it needs the input to stay as it is. A scan in place takes [`fixed_order`].

pub(crate) mod fixed_order;

use crate::blocks::lanes::{full_width, greatest, own_lane, reduce_lanes, width};
use crate::index::index32;
use crate::operator::Operator;
use crate::tiling::Tiling;
use kernel_core::Result;
use kernel_core::prelude::*;

pub(crate) use chain::{Chain, ChainHost, MISSING, PREFIX, TOTAL, Total};

/// The zeroed memory through which the tiles of one launch talk.
pub(crate) struct Statuses {
    words: Buffer<u32>,
    long_words: bool,
    deferred_words: usize,
}

impl Statuses {
    /// The statuses for `tiles` tiles that exchange a `T`.
    pub fn new<T>(recorder: &impl Recorder, tiling: Tiling, tiles: usize) -> Result<Self> {
        Self::with_room(recorder, tiling, tiles, stride::<T>(tiling), 0)
    }

    fn with_room(
        recorder: &impl Recorder,
        tiling: Tiling,
        tiles: usize,
        words_per_tile: usize,
        deferred_words: usize,
    ) -> Result<Self> {
        // A tile that is alone takes no ticket and tells nobody.
        let deferred_words = if tiles > 1 { deferred_words.next_multiple_of(TICKET_WORDS) } else { 0 };
        let len = if tiles > 1 { TICKET_WORDS + deferred_words + tiles * words_per_tile } else { 0 };
        Ok(Self { words: recorder.scratch_zeros(len)?, long_words: tiling.long_words, deferred_words })
    }

    /// The argument for the launch.
    pub fn chain(&mut self) -> Result<ChainHost<'_>> {
        let (ticket, rest) = self.words.split_at_mut(TICKET_WORDS.min(self.words.len()));
        let (deferred, statuses) = rest.split_at_mut(self.deferred_words);
        let short_len = if self.long_words { 0 } else { statuses.len() };
        let (short, long) = statuses.split_at_mut(short_len);
        Ok(ChainHost { ticket, short, long: long.cast()?, deferred })
    }
}

impl<'a> ChainHost<'a> {
    /// The argument for a launch that never looks back, made of an empty view.
    pub(crate) fn empty(nothing: ViewMut<'a, u32>) -> Result<Self> {
        let (one, other) = nothing.split_at_mut(0);
        let ((ticket, short), (long, deferred)) = (one.split_at_mut(0), other.split_at_mut(0));
        Ok(Self { ticket, short, long: long.cast()?, deferred })
    }
}

/// The words before the first status. They give the ticket counter a cache line to itself.
pub(crate) const TICKET_WORDS: usize = 32;

/// The words from one tile's status to the next.
#[device]
fn stride<T>(tiling: Tiling) -> usize {
    tiling.status_stride.max(size_of::<T>() / 2)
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
    pub(crate) const MISSING: u32 = 0;
    pub(crate) const TOTAL: u32 = 1;
    pub(crate) const PREFIX: u32 = 2;

    /// Some consecutive elements, combined.
    #[derive(Clone, Copy)]
    pub(crate) struct Total<T> {
        pub value: T,
        /// Whether what comes before these elements makes no difference, as when a segment starts among them.
        pub complete: bool,
    }

    /// The statuses of a launch's tiles. They are views of their own, because a barrier between two accesses to one
    /// view needs a slow fence.
    pub struct Chain<'a> {
        /// The counter that hands out tiles.
        pub ticket: &'a [AtomicU32],
        /// The statuses are in `short` or in `long`, as the tiling says.
        pub short: &'a [AtomicU32],
        pub long: &'a [AtomicU64],
        /// The list of the tiles that a look-back in a fixed order has deferred.
        pub deferred: &'a [AtomicU32],
    }

    impl<'a> Chain<'a> {
        /// Publishes a tile's own total. No barrier should come between this and [`gather`](Self::gather).
        pub(crate) fn announce<T: Pod>(&self, tiling: Tiling, tile: usize, own: Total<T>) {
            if self.is_in_use() {
                self.publish(tiling, tile, own.value, if own.complete { PREFIX } else { TOTAL });
            }
        }

        /// Gives every invocation the total of the tiles before this one. It ends with a barrier.
        ///
        /// `recompute` gives the total of an earlier tile. The lanes of one subgroup call it together.
        pub(crate) fn gather<T: Pod, O: Operator<T>>(
            &self,
            tiling: Tiling,
            tile: usize,
            own: Total<T>,
            operator: O,
            recompute: impl Fn(usize) -> Total<T>,
        ) -> T {
            let mut before = operator.identity();
            if local_index() < full_width() && self.is_in_use() {
                before = self.look_back(tiling, tile, operator, recompute);
                if !own.complete {
                    self.publish(tiling, tile, operator.combine(before, own.value), PREFIX);
                }
            }
            workgroup_broadcast(before)
        }

        /// The lanes watch a window of the tiles before `end`, one each, and take what is there from the right.
        fn look_back<T: Pod, O: Operator<T>>(
            &self,
            tiling: Tiling,
            tile: usize,
            operator: O,
            recompute: impl Fn(usize) -> Total<T>,
        ) -> T {
            let (mut before, mut end) = (operator.identity(), tile);
            while end > 0 {
                // A lane that would watch a tile before the first has an empty prefix.
                let (mut state, mut value) =
                    (if index32(end + own_lane()) >= width() { MISSING } else { PREFIX }, operator.identity());
                let (mut first_usable, mut found_prefix) = (0, false);
                for _ in 0..=tiling.spin_limit {
                    if state == MISSING {
                        (state, value) =
                            self.read::<T>(tiling, index32((end + own_lane() - width()) * stride::<T>(tiling)));
                    }
                    // The usable lanes are those after the last that lacks a plain total, and that one if it has a
                    // prefix.
                    let stop =
                        greatest(if state == TOTAL { 0 } else { 2 * own_lane() + 1 + (state == MISSING) as usize });
                    (first_usable, found_prefix) = (stop / 2, stop % 2 == 1);
                    if found_prefix || first_usable == 0 {
                        break;
                    }
                }
                let usable = if own_lane() >= first_usable { value } else { operator.identity() };
                before = operator.combine(reduce_lanes(usable, operator), before);
                end = if found_prefix { 0 } else { index32(end - (width() - first_usable)) };

                if !found_prefix && first_usable > 0 {
                    let missing = recompute(end - 1);
                    before = operator.combine(missing.value, before);
                    end = if missing.complete { 0 } else { index32(end - 1) };
                }
            }
            before
        }

        pub(crate) fn is_in_use(&self) -> bool {
            !self.ticket.is_empty()
        }

        fn publish<T: Pod>(&self, tiling: Tiling, tile: usize, value: T, state: u32) {
            self.write(tiling, index32(tile * stride::<T>(tiling)), state, value);
        }

        /// Has the first invocation write the status that starts at the word `start`.
        pub(crate) fn write<T: Pod>(&self, tiling: Tiling, start: usize, state: u32, value: T) {
            if local_index() == 0 {
                let values = [value];
                for (index, &word) in bytemuck::cast_slice::<T, u32>(&values).iter().enumerate() {
                    if tiling.long_words {
                        self.long[start / 2 + index].store((state as u64) << 32 | word as u64, Relaxed);
                    } else {
                        self.short[start + 2 * index].store(state << 16 | word & 0xffff, Relaxed);
                        self.short[start + 2 * index + 1].store(state << 16 | word >> 16, Relaxed);
                    }
                }
            }
        }

        /// The state and the value of a status. It is missing until all its words are from one publication.
        pub(crate) fn read<T: Pod>(&self, tiling: Tiling, start: usize) -> (u32, T) {
            let mut values = [T::zeroed()];
            let mut state = TOTAL | PREFIX;
            for (index, word) in bytemuck::cast_slice_mut::<T, u32>(&mut values).iter_mut().enumerate() {
                if tiling.long_words {
                    let both = self.long[start / 2 + index].load(Relaxed);
                    state &= (both >> 32) as u32;
                    *word = both as u32;
                } else {
                    let low = self.short[start + 2 * index].load(Relaxed);
                    let high = self.short[start + 2 * index + 1].load(Relaxed);
                    state &= (low & high) >> 16;
                    *word = high << 16 | low & 0xffff;
                }
            }
            (state, values[0])
        }
    }
}

/// Publishes a tile's total, and gives that of the tiles before it. `element` fetches one for the fallback.
#[device]
pub(crate) fn gather_total<T: Pod, O: Operator<T>>(
    chain: &Chain<'_>,
    tiling: Tiling,
    tile: usize,
    total: T,
    operator: O,
    element: impl Fn(usize) -> T,
) -> T {
    let (own, size) = (Total { value: total, complete: false }, tiling.items * tiling.invocations);
    chain.announce(tiling, tile, own);
    let recompute =
        |earlier: usize| Total { value: reduce_in_subgroup(earlier * size, size, operator, &element), complete: false };
    chain.gather(tiling, tile, own, operator, recompute)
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
        total = operator.combine(total, element(index32(start + own_lane() * share + offset)));
    }
    reduce_lanes(total, operator)
}
