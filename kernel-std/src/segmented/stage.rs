//! Room in shared memory for the totals of a tile's segments, from where neighbouring lanes write neighbouring totals.

use crate::tiling::{Family, Tiling, Tilings};
use kernel_core::prelude::*;

pub(super) use definitions::Stage;

/// A pipeline takes only the words that its tiling reaches.
#[device]
const MAX_WORDS: usize = 8192;

/// Whether a reduction of values `A` should use a [`Stage`]. Through Vulkan it would leave room for too few workgroups.
pub(super) fn is_worth_it<A>(device: &Device, tiling: Tiling) -> bool {
    // The workgroup's scan needs room too: at worst, a value and a count for each invocation.
    let (bytes, for_scan) = (tiling.size() * size_of::<A>(), tiling.invocations * (size_of::<A>() + 8));
    let room = device.info().limits.max_compute_workgroup_storage_size as usize;
    Tilings::of(device).family == Family::Cuda && bytes <= 4 * MAX_WORDS && bytes + for_scan <= room
}

#[device]
mod definitions {
    use super::*;

    /// Values of any whole number of words. It has their first words side by side, then their second words, and so on.
    pub struct Stage<'a> {
        slots: usize,
        words: &'a mut [u32; MAX_WORDS],
    }

    impl<'a> Stage<'a> {
        pub fn new(slots: usize) -> Self {
            Self { slots, words: shared::<[u32; MAX_WORDS]>() }
        }

        pub fn set<A: Pod>(&mut self, slot: u32, value: A) {
            let values = [value];
            for (index, &word) in bytemuck::cast_slice::<A, u32>(&values).iter().enumerate() {
                self.words[self.place(slot, index)] = word;
            }
        }

        pub fn get<A: Pod>(&self, slot: u32) -> A {
            let mut values = [A::zeroed()];
            for (index, word) in bytemuck::cast_slice_mut::<A, u32>(&mut values).iter_mut().enumerate() {
                *word = self.words[self.place(slot, index)];
            }
            values[0]
        }

        /// The `min` is cheaper than a bounds check, and shows how far into the words it can reach.
        fn place(&self, slot: u32, word: usize) -> usize {
            word * self.slots + (slot as usize).min(self.slots - 1)
        }
    }
}
