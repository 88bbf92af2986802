//! The digits of a key, and where the keys with each digit start.

use crate::bits::{Bits, KeyOrder};
use crate::blocks::{Tile, Workgroup};
use crate::input::counted_len;
use crate::operator::Sum;
use crate::tiling::Tiling;
use kernel_core::prelude::*;
use std::ops::Range;

pub use key::Digit;

#[device]
pub(crate) const DIGIT_BITS: usize = 8;
#[device]
pub(crate) const RADIX: usize = 1 << DIGIT_BITS;
#[device]
pub(crate) const MAX_PASSES: usize = 64 / DIGIT_BITS;
#[device]
const MAX_ITEMS: usize = 32;

#[device]
mod key {
    use super::*;

    /// Which bits of a key's rank one pass sorts by.
    #[derive(Clone, Copy)]
    pub struct Digit {
        pub(crate) shift: u32,
        pub(crate) mask: u32,
    }

    impl Digit {
        pub(crate) fn of<B: Bits>(self, key: B, order: KeyOrder) -> usize {
            let rank = order.rank(key);
            let shifted = if B::WIDTH <= 32 { rank as u32 >> self.shift } else { (rank >> self.shift) as u32 };
            (shifted & self.mask.min(RADIX as u32 - 1)) as usize
        }

        /// A key's rank without the bits above this digit. Only the order of the results means anything.
        pub(crate) fn with_lower<B: Bits>(self, key: B, order: KeyOrder) -> u64 {
            let (rank, width) = (order.rank(key), B::WIDTH.max(32));
            let higher_bits = (width - DIGIT_BITS as u32).wrapping_sub(self.shift) % width;
            if B::WIDTH <= 32 { ((rank as u32) << higher_bits) as u64 } else { rank << higher_bits }
        }
    }
}

impl Digit {
    /// The digit of one pass of a sort by `bits`. After the last pass it is empty.
    pub(crate) fn within(bits: &Range<u32>, pass: usize) -> Self {
        let shift = bits.start + (pass * DIGIT_BITS) as u32;
        let width = bits.end.saturating_sub(shift).min(DIGIT_BITS as u32);
        Self { shift: shift.min(bits.end - 1), mask: (1 << width) - 1 }
    }
}

/// For each pass and each value of its digit, adds to `starts` the number of keys whose digit is less.
#[kernel(workgroup_size = RADIX, instances(<u8>, <u16>, <u32>, <[u32; 2]>))]
pub(crate) fn find_digit_starts<B: Bits>(
    #[specialize] tiling: Tiling,
    #[specialize] order: KeyOrder,
    #[specialize] passes: usize,
    digits: [Digit; MAX_PASSES],
    keys: &[B],
    count: &[u32],
    starts: &[AtomicU32],
) {
    let (tile, len) = (Tile::wide(tiling.items), counted_len(keys.len(), count));
    let counts = shared::<[[AtomicU32; RADIX]; MAX_PASSES]>();
    for number in (workgroup_id().x..len.div_ceil(tile.size())).step_by(workgroup_count().x) {
        // Padding has the greatest digit, so it is less than none.
        let mut items = [order.last::<B>(); MAX_ITEMS];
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
