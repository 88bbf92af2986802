//! Merging and merge sorting within one workgroup, by Odeh and others' merge path.

use crate::tiling::Tiling;
use kernel_core::DeviceInfo;

pub(crate) use definitions::{Stage, merge_path};

impl Tiling {
    /// This tiling, with as many of its items as fit a [`Stage`] of `bytes` for each key and value.
    pub(crate) fn fitted(mut self, device: &DeviceInfo, bytes: usize) -> Self {
        let room = device.limits.max_compute_workgroup_storage_size as usize;
        // Each invocation also has two words of its own.
        while self.items > 1 && self.size() * bytes + self.invocations * 8 + 64 > room {
            self.items -= 2;
        }
        self
    }
}

#[kernel_core::device]
mod definitions {
    use crate::bits::{Bits, KeyOrder};
    use crate::blocks::lanes::invocations;
    use kernel_core::prelude::*;

    // A pipeline takes only the registers and the shared memory that its tiling reaches.
    const MAX_ITEMS: usize = 31;
    const MAX_SLOTS: usize = 8192;
    const MAX_INVOCATIONS: usize = 1024;

    /// How many of the first `diagonal` elements of a stable merge come from its left side.
    ///
    /// `overtakes(left, right)` says whether that element of the right side sorts before that of the left.
    pub(crate) fn merge_path(lens: [u32; 2], diagonal: u32, overtakes: impl Fn(u32, u32) -> bool) -> u32 {
        let (mut taken, most) = (diagonal.saturating_sub(lens[1]), diagonal.min(lens[0]));
        // A binary search, by the bits of the answer. A counted loop needs no iteration limit, and the `min` shows how far
        // into shared memory it can reach.
        let bits = u32::BITS - most.saturating_sub(taken).leading_zeros();
        for round in 0..bits {
            let last = (taken + (1 << (bits - 1 - round)) - 1).min(most.max(1) - 1);
            if !overtakes(last, diagonal - 1 - last) {
                taken = last + 1;
            }
        }
        taken
    }

    /// A tile of the ranks of keys in shared memory, with a word of value for each if it `has_values`.
    ///
    /// Each invocation merges `items` consecutive slots. That number is odd, which spreads the lanes over the banks, and
    /// the number of invocations is a power of two.
    pub(crate) struct Stage<'a, W> {
        items: usize,
        has_values: bool,
        ranks: &'a mut [W; MAX_SLOTS],
        values: &'a mut [u32; MAX_SLOTS],
    }

    impl<'a, W: Bits> Stage<'a, W> {
        pub fn new(items: usize, has_values: bool) -> Self {
            Self { items, has_values, ranks: shared::<[W; MAX_SLOTS]>(), values: shared::<[u32; MAX_SLOTS]>() }
        }

        /// Sets the first `len` slots, which are at least one. The workgroup asks for neighbouring slots together.
        pub fn fill<B: Bits>(
            &mut self,
            len: usize,
            order: KeyOrder,
            key: impl Fn(usize) -> B,
            value: impl Fn(usize) -> u32,
        ) {
            // Nothing is done with a key until all the loads are under way.
            let (mut keys, mut values) = ([B::of(0); MAX_ITEMS], [0; MAX_ITEMS]);
            for item in 0..self.items {
                let slot = (item * invocations() + local_index()).min(len - 1);
                keys[item] = key(slot);
                if self.has_values {
                    values[item] = value(slot);
                }
            }
            for item in 0..self.items {
                self.set(item * invocations() + local_index(), W::of(order.rank(keys[item])), values[item]);
            }
        }

        /// Calls `emit` with each of the first `len` slots, its rank and its value. A `fill` may follow at once, since each
        /// invocation has the same slots in both.
        pub fn drain(&self, len: usize, mut emit: impl FnMut(usize, u64, u32)) {
            let mut emit_first = |len: usize| {
                for item in 0..self.items {
                    let slot = item * invocations() + local_index();
                    let (rank, value) = (self.ranks[slot].value(), if self.has_values { self.values[slot] } else { 0 });
                    if slot < len {
                        emit(slot, rank, value);
                    }
                }
            };
            // The first call is compiled without a test for each slot.
            if len >= self.items * invocations() { emit_first(usize::MAX) } else { emit_first(len) }
        }

        /// Merges the sorted slots before `middle` with those from there to `len`. It begins and ends with a barrier.
        pub fn merge(&mut self, middle: u32, len: u32) {
            let (mut ranks, mut values) = ([W::of(0); MAX_ITEMS], [0; MAX_ITEMS]);
            barrier();
            if self.first_slot() < len {
                self.merge_own_slots([0, middle, len], None, &mut ranks, &mut values);
            }
            barrier();
            self.set_own_slots(&ranks, &values);
            barrier();
        }

        /// Sorts each segment of the first `len` slots stably. It begins and ends with a barrier.
        ///
        /// `find_heads` is called after the first, and gives a bit for each of the invocation's slots that starts a
        /// segment. Where two sorted runs meet, only the one segment that crosses from one to the other is merged.
        pub fn sort(&mut self, len: usize, find_heads: impl Fn() -> u32) {
            let (items, local, first) = (self.items, local_index() as u32, self.first_slot());
            let (mut ranks, mut values) = ([W::of(0); MAX_ITEMS], [0; MAX_ITEMS]);
            barrier();
            for item in 0..items {
                ranks[item] = self.ranks[first as usize + item];
                values[item] = if self.has_values { self.values[first as usize + item] } else { 0 };
            }
            // Each slot past the end is a segment of its own, and so stays where it is.
            let padding = u32::MAX << (len as u32).saturating_sub(first).min(items as u32);
            let heads = (find_heads() | padding) & ((1 << items) - 1);

            // An odd-even transposition sort swaps only neighbours, and so is stable.
            for round in 0..items {
                for pair in 0..(items - round % 2) / 2 {
                    let later = 2 * pair + round % 2 + 1;
                    let (earlier_rank, later_rank) = (ranks[later - 1], ranks[later]);
                    let (earlier_value, later_value) = (values[later - 1], values[later]);
                    let swaps = (heads >> later & 1 == 0) & (later_rank.value() < earlier_rank.value());
                    ranks[later - 1] = if swaps { later_rank } else { earlier_rank };
                    ranks[later] = if swaps { earlier_rank } else { later_rank };
                    values[later - 1] = if swaps { later_value } else { earlier_value };
                    values[later] = if swaps { earlier_value } else { later_value };
                }
            }
            self.set_own_slots(&ranks, &values);

            // The first and the last head of the sorted run that each invocation belongs to, in the halves of a word.
            let run_heads = shared::<[u32; MAX_INVOCATIONS]>();
            let (mut first_head, mut last_head) = (0xffff, 0);
            if heads != 0 {
                (first_head, last_head) = (first + heads.trailing_zeros(), first + 31 - heads.leading_zeros());
            }
            run_heads[local as usize] = first_head << 16 | last_head;
            barrier();
            for round in 0..invocations().ilog2() {
                let (run, left) = (1 << round, local >> round >> 1 << 1 << round);
                let heads_of = |invocation: u32| run_heads[invocation as usize % invocations()];
                let (left_heads, right_heads) = (heads_of(left), heads_of(left + run));
                let low = (left * items as u32).max(left_heads & 0xffff);
                let (middle, high) =
                    ((left + run) * items as u32, ((left + 2 * run) * items as u32).min(right_heads >> 16));
                let takes_part = middle < high && low < first + items as u32 && first < high;
                if takes_part {
                    self.merge_own_slots([low, middle, high], Some(len), &mut ranks, &mut values);
                }
                barrier();
                if takes_part {
                    self.set_own_slots(&ranks, &values);
                }
                run_heads[local as usize] =
                    (left_heads >> 16).min(right_heads >> 16) << 16 | (left_heads & 0xffff).max(right_heads & 0xffff);
                barrier();
            }
        }

        /// Gives the invocation's slots of the merge of `low..middle` with `middle..high`. Those of its slots that lie
        /// outside both are left as they are in a sort, which gives its length, and are otherwise unspecified.
        fn merge_own_slots(
            &self,
            [low, middle, high]: [u32; 3],
            sorted_len: Option<usize>,
            ranks: &mut [W],
            values: &mut [u32],
        ) {
            // The `min` is cheaper than a bounds check, and what is read past the end of a side is never taken. A sort
            // clamps to its length, since the optimiser would drop a constant limit, and the pipeline would then no longer
            // know how little shared memory it needs.
            let last = (self.items * invocations() - 1).min(sorted_len.unwrap_or(usize::MAX));
            let inside = |slot: u32| (slot as usize).min(last);
            let rank = |slot: u32| self.ranks[inside(slot)].value();
            let (first, lens) = (self.first_slot(), [middle - low, high - middle]);
            let diagonal = first.saturating_sub(low);
            let taken = merge_path(lens, diagonal, |left, right| rank(middle + right) < rank(low + left));
            let (mut left, mut right) = (low + taken, middle + (diagonal - taken));
            let (mut left_rank, mut right_rank) = (rank(left), rank(right));
            for item in 0..self.items {
                if sorted_len.is_none() || (first + item as u32).wrapping_sub(low) < high - low {
                    let takes_right = (left >= middle) | ((right < high) & (right_rank < left_rank));
                    let source = if takes_right { right } else { left };
                    ranks[item] = W::of(if takes_right { right_rank } else { left_rank });
                    if self.has_values {
                        values[item] = self.values[inside(source)];
                    }
                    let next_rank = rank(source + 1);
                    if takes_right {
                        (right, right_rank) = (source + 1, next_rank);
                    } else {
                        (left, left_rank) = (source + 1, next_rank);
                    }
                }
            }
        }

        fn first_slot(&self) -> u32 {
            (local_index() * self.items) as u32
        }

        fn set_own_slots(&mut self, ranks: &[W], values: &[u32]) {
            for item in 0..self.items {
                self.set(local_index() * self.items + item, ranks[item], values[item]);
            }
        }

        fn set(&mut self, slot: usize, rank: W, value: u32) {
            self.ranks[slot] = rank;
            if self.has_values {
                self.values[slot] = value;
            }
        }
    }
}
