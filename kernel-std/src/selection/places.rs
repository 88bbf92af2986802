//! Stream compaction: where the kept items of a striped tile go.

use crate::blocks::Tile;
use crate::blocks::lanes::{LaneSet, from_lane};
use kernel_core::prelude::*;

/// An invocation notes which of its items it keeps in the bits of one word.
#[device]
pub(crate) const MAX_ITEMS: usize = 32;

/// A word with a bit for each item that is among the tile's first `present` elements and passes `test`.
#[device]
pub(crate) fn bits_where_present(tile: Tile, present: usize, test: impl Fn(usize) -> bool) -> u32 {
    if present >= tile.size() {
        bits_where(tile.items(), test)
    } else {
        bits_where(tile.items(), |item| tile.position(item) < present && test(item))
    }
}

/// A word with a bit for each of the first `count` numbers that passes `test`.
#[device]
pub(crate) fn bits_where(count: usize, test: impl Fn(usize) -> bool) -> u32 {
    (0..count).fold(0, |bits, bit| bits | (test(bit) as u32) << bit)
}

/// Calls `visit` with each item, whether it is kept, and how many elements before it are.
///
/// `earlier_tiles` and `earlier_invocations` are how many those keep. The kept items of a row are written side by side.
/// Gathering the whole tile's in shared memory first would leave room for too few workgroups at once.
#[device]
pub(crate) fn visit_places(
    tile: Tile,
    kept: u32,
    earlier_tiles: u32,
    earlier_invocations: u32,
    mut visit: impl FnMut(usize, bool, usize),
) {
    let mut row_start = (earlier_tiles + from_lane(earlier_invocations, 0)) as usize;
    for item in 0..tile.items() {
        let keeps = kept & (1 << item) != 0;
        let keepers = LaneSet::voting(keeps);
        visit(item, keeps, row_start + keepers.count_earlier());
        row_start += keepers.count();
    }
}
