//! The digits of a key, and where the keys with each digit start.

use crate::blocks::{Tile, Workgroup};
use crate::input::counted_len;
use crate::operator::Sum;
use crate::tiling::Tiling;
use kernel_core::prelude::*;
use std::ops::Range;

pub use key::{Digit, KeyOrder};

#[device]
pub(crate) const DIGIT_BITS: usize = 8;
#[device]
pub(crate) const RADIX: usize = 1 << DIGIT_BITS;
#[device]
pub(crate) const MAX_PASSES: usize = 32 / DIGIT_BITS;
#[device]
const MAX_ITEMS: usize = 32;

#[device]
mod key {
    use super::*;

    /// How the bits of a key are ordered.
    #[derive(Clone, Copy)]
    pub enum KeyOrder {
        Unsigned,
        Signed,
        Float,
    }

    impl KeyOrder {
        /// A key's position among all values of its type.
        pub(crate) fn rank(self, key: u32) -> u32 {
            match self {
                Self::Unsigned => key,
                Self::Signed => key ^ 1 << 31,
                Self::Float => key ^ ((key as i32 >> 31) as u32 | 1 << 31),
            }
        }

        /// The key that sorts last.
        pub(crate) fn greatest(self) -> u32 {
            if matches!(self, Self::Unsigned) { u32::MAX } else { u32::MAX >> 1 }
        }
    }

    /// Which bits of a key's rank one pass sorts by.
    #[derive(Clone, Copy)]
    pub struct Digit {
        pub(crate) shift: u32,
        pub(crate) mask: u32,
    }

    impl Digit {
        pub(crate) fn of(self, key: u32, order: KeyOrder) -> usize {
            (order.rank(key) >> self.shift & self.mask.min(RADIX as u32 - 1)) as usize
        }
    }
}

impl Digit {
    /// The digit of one pass of a sort by `bits`. After the last pass it is empty.
    pub(crate) fn within(bits: &Range<u32>, pass: usize) -> Self {
        let shift = bits.start + (pass * DIGIT_BITS) as u32;
        let width = bits.end.saturating_sub(shift).min(DIGIT_BITS as u32);
        Self { shift: shift.min(31), mask: (1 << width) - 1 }
    }
}

/// For each pass and each value of its digit, adds to `starts` the number of keys whose digit is less.
#[kernel(workgroup_size = RADIX)]
pub(crate) fn find_digit_starts(
    #[specialize] tiling: Tiling,
    #[specialize] order: KeyOrder,
    #[specialize] passes: usize,
    digits: [Digit; MAX_PASSES],
    keys: &[u32],
    count: &[u32],
    starts: &[AtomicU32],
) {
    let (tile, len) = (Tile::wide(tiling.items), counted_len(keys.len(), count));
    let counts = shared::<[[AtomicU32; RADIX]; MAX_PASSES]>();
    for number in (workgroup_id().x..len.div_ceil(tile.size())).step_by(workgroup_count().x) {
        // Padding has the greatest digit, so it is less than none.
        let mut items = [order.greatest(); MAX_ITEMS];
        tile.load(&keys[number * tile.size()..len], &mut items);
        for item in 0..tile.items() {
            for pass in 0..passes {
                counts[pass][digits[pass].of(items[item], order)].fetch_add(1, Relaxed);
            }
        }
    }
    barrier();

    // The scan of a sum is the sum of the scans, so no later launch need scan these.
    let mut workgroup = Workgroup::<u32, RADIX>::new();
    let mut lesser = [0; MAX_PASSES];
    for pass in 0..passes {
        lesser[pass] = workgroup.scan(counts[pass][local_index()].load(Relaxed), Sum).exclusive;
    }
    for pass in 0..passes {
        starts[pass * RADIX + local_index()].fetch_add(lesser[pass], Relaxed);
    }
}
