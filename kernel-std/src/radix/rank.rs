//! Where each key of a tile goes when the tile is sorted by one digit.

use super::digits::{DIGIT_BITS, RADIX};
use crate::blocks::lanes::{LaneSet, from_lane, full_width, invocations, own_lane};
use crate::tiling::MAX_INVOCATIONS;
use kernel_core::prelude::*;

pub(crate) use ranking::Ranking;

/// The fewest invocations in a team.
#[device]
pub(crate) const TEAM: usize = 32;

#[device]
mod ranking {
    use super::*;

    /// Counts the digits of a tile. Each team of invocations has consecutive keys, and takes them a row at a time.
    pub(crate) struct Ranking<'a> {
        /// Whether a team is a subgroup. Otherwise it is `TEAM` invocations that talk through shared memory.
        by_subgroups: bool,
        /// A 16-bit counter for each team and digit. Two teams share each word.
        counters: &'a [AtomicU32],
        /// For each team, the members whose digit has each value of its low half, and then of its high half.
        members: &'a [AtomicU32],
    }

    impl<'a> Ranking<'a> {
        pub fn new(by_subgroups: bool) -> Self {
            let counters = shared::<[AtomicU32; MAX_INVOCATIONS / (2 * TEAM) * RADIX]>();
            Self { by_subgroups, counters, members: shared::<[AtomicU32; MAX_INVOCATIONS]>() }
        }

        pub fn team_size(&self) -> usize {
            if self.by_subgroups { full_width() } else { TEAM }
        }

        /// Counts one row. Gives the number of the team's keys that have this key's digit and come before it.
        ///
        /// In a subgroup, keys of one row come in the order that the device runs its lanes' atomics. That is the order
        /// of the lanes on the devices that we know, but nothing promises it, so the caller must check.
        pub fn count(&self, digit: usize) -> usize {
            if self.by_subgroups { self.own_half(self.add(digit, 1)) } else { self.count_in_shared(digit) }
        }

        /// As [`count`](Self::count) in a subgroup, but slower, and in the order of the lanes on any device.
        pub fn count_by_ballot(&self, digit: usize) -> usize {
            let peers = LaneSet::matching(digit, DIGIT_BITS);
            let (earlier, last) = (peers.count_earlier(), peers.last());
            let word = if own_lane() == last { self.add(digit, earlier + 1) } else { 0 };
            self.own_half(from_lane(word, last)) + earlier
        }

        fn count_in_shared(&self, digit: usize) -> usize {
            let (leader, own_bit) = (local_index() / TEAM * TEAM, 1 << (local_index() % TEAM));
            let (low, high) = (&self.members[leader + digit % 16], &self.members[leader + 16 + digit / 16]);
            low.fetch_or(own_bit, Relaxed);
            high.fetch_or(own_bit, Relaxed);
            barrier();
            let (peers, earlier_rows) = (low.load(Relaxed) & high.load(Relaxed), self.counter(digit));
            barrier();
            low.fetch_and(!own_bit, Relaxed);
            high.fetch_and(!own_bit, Relaxed);
            let earlier = (peers & (own_bit - 1)).count_ones() as usize;
            if earlier == 0 {
                self.add(digit, peers.count_ones() as usize);
            }
            earlier_rows + earlier
        }

        /// The keys of all teams that have this digit.
        pub fn total(&self, digit: usize) -> u32 {
            let both: u32 = (0..self.team_pairs()).map(|pair| self.counters[pair * RADIX + digit].load(Relaxed)).sum();
            (both & 0xffff) + (both >> 16)
        }

        /// Replaces the counts of a digit by the slot at which each team's keys start, given that of the first team.
        pub fn share_out(&self, digit: usize, first_slot: u32) {
            let mut slot = first_slot;
            for pair in 0..self.team_pairs() {
                let word = &self.counters[pair * RADIX + digit];
                let counts = word.load(Relaxed);
                let middle = slot + (counts & 0xffff);
                word.store(middle << 16 | slot, Relaxed);
                slot = middle + (counts >> 16);
            }
        }

        /// This team's counter for a digit.
        pub fn counter(&self, digit: usize) -> usize {
            self.own_half(self.counters[self.team() / 2 * RADIX + digit].load(Relaxed))
        }

        /// Adds to this team's counter for a digit, and gives the word that held it.
        fn add(&self, digit: usize, amount: usize) -> u32 {
            self.counters[self.team() / 2 * RADIX + digit].fetch_add((amount as u32) << (self.team() % 2 * 16), Relaxed)
        }

        fn own_half(&self, word: u32) -> usize {
            (word >> (self.team() % 2 * 16) & 0xffff) as usize
        }

        fn team(&self) -> usize {
            local_index() / self.team_size()
        }

        fn team_pairs(&self) -> usize {
            invocations().div_ceil(2 * TEAM)
        }
    }
}
