//! Reductions and scans across a workgroup.

use super::lanes::{Scanned, check_lane_order, full_width, invocations, own_lane, reduce_lanes, scan_lanes};
use super::tile::Tile;
use crate::operator::Operator;
use kernel_core::prelude::*;

pub use collective::Workgroup;
pub(crate) use collective::reduce_vector;

#[device]
mod collective {
    use super::*;

    /// Reductions and scans of `T` across a workgroup of at most `N` invocations, in the order of `local_index()`.
    ///
    /// It owns `N` elements of shared memory, so make it outside any loop. It can then be used any number of times.
    /// Its methods hold barriers: all invocations must call them together.
    pub struct Workgroup<'a, T, const N: usize> {
        partials: &'a mut [T; N],
        /// Whether an invocation may still be reading the partials.
        in_use: bool,
    }

    #[expect(clippy::new_without_default, reason = "each call allocates shared memory")]
    impl<'a, T: Copy, const N: usize> Workgroup<'a, T, N> {
        /// Allocates the shared memory.
        pub fn new() -> Self {
            assert!(invocations() <= N, "a `Workgroup` for {} invocations cannot serve {}", N, invocations());
            check_lane_order();
            Self { partials: shared::<[T; N]>(), in_use: false }
        }

        /// Combines one value from each invocation, and gives every invocation the result.
        pub fn reduce<O: Operator<T>>(&mut self, value: T, operator: O) -> T {
            self.scan_subgroups(reduce_lanes(value, operator), operator).1
        }

        /// Scans one value from each invocation.
        pub fn scan<O: Operator<T>>(&mut self, value: T, operator: O) -> Scanned<T> {
            let within = scan_lanes(value, operator);
            let (before, total) = self.scan_subgroups(within.total, operator);
            let exclusive = operator.combine(before, within.exclusive);
            Scanned { exclusive, inclusive: operator.combine(before, within.inclusive), total }
        }

        /// Combines a whole tile in order, and gives every invocation the result.
        pub fn reduce_tile<O: Operator<T>>(&mut self, tile: Tile, items: &[T], operator: O) -> T {
            let mut total = operator.identity();
            for row in 0..tile.items() / tile.run() {
                total = operator.combine(total, reduce_lanes(reduce_vector(tile, items, row, operator), operator));
            }
            self.scan_subgroups(total, operator).1
        }

        /// Replaces each item of a tile by those up to and including it, combined. Gives the tile's total.
        pub fn inclusive_scan_tile<O: Operator<T>>(&mut self, tile: Tile, items: &mut [T], operator: O) -> T {
            self.scan_tile(tile, items, operator, true)
        }

        /// Replaces each item of a tile by those before it, combined. Gives the tile's total.
        pub fn exclusive_scan_tile<O: Operator<T>>(&mut self, tile: Tile, items: &mut [T], operator: O) -> T {
            self.scan_tile(tile, items, operator, false)
        }

        pub(crate) fn scan_tile<O: Operator<T>>(
            &mut self,
            tile: Tile,
            items: &mut [T],
            operator: O,
            inclusive: bool,
        ) -> T {
            let mut earlier_rows = operator.identity();
            for row in 0..tile.items() / tile.run() {
                let vectors = scan_lanes(reduce_vector(tile, items, row, operator), operator);
                let mut before = operator.combine(earlier_rows, vectors.exclusive);
                for offset in 0..tile.run() {
                    let item = &mut items[row * tile.run() + offset];
                    let after = operator.combine(before, *item);
                    *item = if inclusive { after } else { before };
                    before = after;
                }
                earlier_rows = operator.combine(earlier_rows, vectors.total);
            }
            let (before, total) = self.scan_subgroups(earlier_rows, operator);
            for item in 0..tile.items() {
                items[item] = operator.combine(before, items[item]);
            }
            total
        }

        /// Takes each subgroup's total, and gives that of the subgroups before this one and that of all.
        fn scan_subgroups<O: Operator<T>>(&mut self, own: T, operator: O) -> (T, T) {
            if self.in_use {
                barrier();
            }
            self.in_use = true;
            let position = local_index() / full_width();
            if own_lane() == 0 {
                self.partials[position] = own;
            }
            barrier();
            if !subgroup::available() {
                return self.scan_by_doubling(own, operator);
            }
            let (mut before, mut total) = (operator.identity(), self.partials[0]);
            for other in 1..invocations().div_ceil(full_width()) {
                if other == position {
                    before = total;
                }
                total = operator.combine(total, self.partials[other]);
            }
            (before, total)
        }

        /// Hillis and Steele's scan, for when each invocation has a partial of its own.
        fn scan_by_doubling<O: Operator<T>>(&mut self, own: T, operator: O) -> (T, T) {
            let (local, mut scanned) = (local_index(), own);
            for step in 0..invocations().next_power_of_two().ilog2() {
                // Read outside the test, the index is plainly below `invocations()`, so the pipeline drops the other partials.
                let earlier = self.partials[local.saturating_sub(1 << step)];
                if local >= 1 << step {
                    scanned = operator.combine(earlier, scanned);
                }
                barrier();
                self.partials[local] = scanned;
                barrier();
            }
            let previous = self.partials[local.saturating_sub(1)];
            (if local == 0 { operator.identity() } else { previous }, self.partials[invocations() - 1])
        }
    }

    /// Combines this invocation's vector in one row.
    pub(crate) fn reduce_vector<T: Copy, O: Operator<T>>(tile: Tile, items: &[T], row: usize, operator: O) -> T {
        let mut total = items[row * tile.run()];
        for offset in 1..tile.run() {
            total = operator.combine(total, items[row * tile.run() + offset]);
        }
        total
    }
}
