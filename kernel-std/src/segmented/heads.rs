//! The first step of a segmented reduction: finding the heads, which are the elements that start a segment.

use crate::blocks::{Tile, Workgroup};
use crate::index::index32;
use crate::input::counted_len;
use crate::operator::Sum;
use crate::scan::exclusive_sum;
use crate::selection::places::{MAX_ITEMS, bits_where};
use crate::tiling::{MAX_INVOCATIONS, Tiling};
use kernel_core::Result;
use kernel_core::prelude::*;

/// The heads of an input that is cut into tiles.
pub(crate) struct Heads {
    /// The bits, and then the earlier heads. They share a buffer, since a launch has no bindings to spare.
    words: Buffer<u32>,
    bit_words: usize,
}

impl Heads {
    /// Room for the heads of `len` elements.
    pub fn new(recorder: &impl Recorder, tiling: Tiling, len: usize) -> Result<Self> {
        let (tiles, bit_words) = (tiling.tiles(len), tiling.tiles(len) * tiling.invocations);
        Ok(Self { words: recorder.scratch(bit_words + tiles)?, bit_words })
    }

    /// The heads are the first element, and those whose flag is not 0.
    pub fn of_flags(
        recorder: &impl Recorder,
        tiling: Tiling,
        flags: View<'_, u32>,
        count: View<'_, u32>,
    ) -> Result<Self> {
        let mut heads = Self::new(recorder, tiling, flags.len())?;
        let (bits, earlier) = heads.parts_mut();
        let mut counts = recorder.scratch(earlier.len())?;
        let launch = count_heads(tiling.invocations, tiling, flags, count, &mut counts, bits);
        recorder.dispatch(Grid::workgroups(earlier.len()), launch)?;
        exclusive_sum(recorder, &counts, earlier)?;
        Ok(heads)
    }

    /// A word for each invocation, with its [`bits_in_order`](Tile::bits_in_order), and the number of heads before each tile.
    pub fn parts(&self) -> (View<'_, u32>, View<'_, u32>) {
        (self.words.slice(..self.bit_words), self.words.slice(self.bit_words..))
    }

    pub fn parts_mut(&mut self) -> (ViewMut<'_, u32>, ViewMut<'_, u32>) {
        self.words.split_at_mut(self.bit_words)
    }
}

/// Writes each tile's number of heads, and the bits that tell them.
#[kernel(workgroup_size = invocations)]
fn count_heads(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    flags: &[u32],
    count: &[u32],
    head_counts: &mut [u32],
    head_bits: &mut [u32],
) {
    let (tile, number) = (Tile::in_vectors(tiling.items, tiling.vector_width), workgroup_id().x);
    let (start, len) = (index32(number * tile.size()), counted_len(flags.len(), count));
    let heads = if start < len { flagged_items(tile, flags, start, len) } else { 0 };
    let total = Workgroup::<u32, MAX_INVOCATIONS>::new().reduce(heads.count_ones(), Sum);
    head_bits[global_id().x] = tile.bits_in_order(heads);
    if local_index() == 0 {
        head_counts[number] = total;
    }
}

/// A bit for each item of the tile at `start` that is a head.
#[device]
pub(super) fn flagged_items(tile: Tile, flags: &[u32], start: usize, len: usize) -> u32 {
    let mut own = [0; MAX_ITEMS];
    tile.load(&flags[start..len], &mut own);
    bits_where(tile.items(), |item| own[item] != 0) | (start == 0 && local_index() == 0) as u32
}
