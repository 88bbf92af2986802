//! Moving a workgroup's share of a slice between memory and registers.

use super::lanes::{from_lane, full_width, invocations, own_lane, width};
use kernel_core::prelude::*;

pub use layout::Tile;

#[device]
mod layout {
    use super::*;

    /// How the consecutive elements that one workgroup handles are dealt to its invocations, `items` to each.
    ///
    /// Each subgroup gets a consecutive part, and deals it in rows: a vector of one or four elements to each lane in
    /// turn. So loads and stores are coalesced, and a scan needs no shared memory to put the elements in order.
    ///
    /// Give it a constant or a `#[specialize]` number of items, so that they stay in registers.
    #[derive(Clone, Copy)]
    pub struct Tile {
        items: usize,
        vector_width: usize,
        team: usize,
    }

    impl Tile {
        /// A tile with vectors of one element, which suit any alignment.
        pub fn striped(items: usize) -> Self {
            Self { items, vector_width: 1, team: full_width() }
        }

        /// A tile with vectors of four, each one access if the view is aligned to 16 bytes. `items` must be a multiple
        /// of four.
        pub fn wide(items: usize) -> Self {
            assert!(
                items.is_multiple_of(4),
                "a wide tile needs a multiple of 4 items for each invocation, not {}",
                items
            );
            Self { items, vector_width: 4, team: full_width() }
        }

        /// A tile with vectors of two, or of a multiple of four. Their width must divide `items`.
        pub(crate) fn in_vectors(items: usize, vector_width: usize) -> Self {
            Self { items, vector_width, team: full_width() }
        }

        /// Deals to teams of this many invocations, whatever the size of a subgroup.
        pub(crate) fn in_teams_of(self, team: usize) -> Self {
            Self { items: self.items, vector_width: self.vector_width, team }
        }

        /// The elements that each invocation holds.
        pub fn items(self) -> usize {
            self.items
        }

        /// The vector width: the consecutive elements that an invocation holds in each row.
        pub fn run(self) -> usize {
            self.vector_width
        }

        /// The elements that the whole workgroup holds.
        pub fn size(self) -> usize {
            self.items * invocations()
        }

        /// Where in the tile an item of this invocation lies.
        pub fn position(self, item: usize) -> usize {
            let (leader, lane) = (local_index() / self.team * self.team, local_index() % self.team);
            let width =
                if invocations().is_multiple_of(self.team) { self.team } else { self.team.min(invocations() - leader) };
            leader * self.items
                + (item / self.vector_width * width + lane) * self.vector_width
                + item % self.vector_width
        }

        /// Loads this invocation's items from the tile at the start of `data`. Those past its end keep their values.
        pub fn load<T: Copy>(self, data: &[T], items: &mut [T]) {
            if data.len() < self.size() {
                for item in 0..self.items {
                    if self.position(item) < data.len() {
                        items[item] = data[self.position(item)];
                    }
                }
            } else if self.vector_width.is_multiple_of(4) {
                self.load_vectors::<T, 4>(data, items);
            } else if self.vector_width == 2 {
                self.load_vectors::<T, 2>(data, items);
            } else {
                for item in 0..self.items {
                    items[item] = data[self.position(item)];
                }
            }
        }

        /// Stores this invocation's items in the tile at the start of `data`, but for those past its end.
        pub fn store<T: Copy>(self, items: &[T], data: &mut [T]) {
            if data.len() < self.size() {
                for item in 0..self.items {
                    if self.position(item) < data.len() {
                        data[self.position(item)] = items[item];
                    }
                }
            } else if self.vector_width.is_multiple_of(4) {
                self.store_vectors::<T, 4>(items, data);
            } else if self.vector_width == 2 {
                self.store_vectors::<T, 2>(items, data);
            } else {
                for item in 0..self.items {
                    data[self.position(item)] = items[item];
                }
            }
        }

        /// Takes a bit for each of this invocation's items, and gives those of the `items` consecutive elements from
        /// `local_index() * items` on. That form is the same for any vector width and any size of subgroup.
        pub(crate) fn bits_in_order(self, of_items: u32) -> u32 {
            let (run, mut in_order) = (self.vector_width, 0);
            for part in 0..self.items / run {
                let vector = own_lane() * (self.items / run) + part;
                let bits = from_lane(of_items, vector % width()) >> (vector / width() * run);
                in_order |= (bits & u32::MAX >> (32 - run)) << (part * run);
            }
            in_order
        }

        /// The inverse of [`bits_in_order`](Self::bits_in_order).
        pub(crate) fn bits_of_items(self, in_order: u32) -> u32 {
            let (run, rows, mut of_items) = (self.vector_width, self.items / self.vector_width, 0);
            for row in 0..rows {
                let vector = row * width() + own_lane();
                let bits = from_lane(in_order, vector / rows) >> (vector % rows * run);
                of_items |= (bits & u32::MAX >> (32 - run)) << (row * run);
            }
            of_items
        }

        fn load_vectors<T: Copy, const N: usize>(self, data: &[T], items: &mut [T]) {
            for vector in 0..self.items / N {
                items.as_chunks_mut::<N>().0[vector] = data.as_chunks::<N>().0[self.position(N * vector) / N];
            }
        }

        fn store_vectors<T: Copy, const N: usize>(self, items: &[T], data: &mut [T]) {
            for vector in 0..self.items / N {
                data.as_chunks_mut::<N>().0[self.position(N * vector) / N] = items.as_chunks::<N>().0[vector];
            }
        }
    }
}
