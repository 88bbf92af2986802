//! A look-back that always groups the totals in the same way, so that floats repeat to the bit.
//!
//! Tiles form groups, with one tile for each lane of a subgroup. The totals within a group are combined by a subgroup
//! scan. Those of the groups are combined strictly from left to right, so a tile gets the same bits from whichever
//! group's prefix it happens to find.
//!
//! A tile that waits too long reads nothing of another's input. It is *deferred*: it writes no output, and joins a list
//! that a second launch works through. By then every total is published, so that launch never waits. That is what a scan
//! in place needs, where another tile's input may be gone. On an H200 it takes a fifth longer than the other look-back.

use super::{Chain, ChainHost, MISSING, PREFIX, Statuses, TOTAL, take_tile};
use crate::blocks::lanes::{from_lane, full_width, greatest, on_any_lane, own_lane, scan_lanes, width};
use crate::index::index32;
use crate::operator::Operator;
use crate::tiling::Tiling;
use kernel_core::prelude::*;
use kernel_core::{Result, Transaction};

use definitions::slot_words;
pub(crate) use definitions::{for_own_tiles, prefix_in_fixed_order};

/// Few, since the second launch seldom has anything to do.
const RETRYING_WORKGROUPS: usize = 64;

/// Queues the two launches over `tiles` tiles that exchange values of `bytes` bytes. `launch` is told which is the retry.
pub(crate) fn launch_twice(
    recorder: &impl Recorder,
    tiling: Tiling,
    tiles: usize,
    bytes: usize,
    mut launch: impl FnMut(&Transaction<'_>, Grid, bool, ChainHost<'_>) -> Result<()>,
) -> Result<()> {
    recorder.all_or_nothing(|recorder| {
        let mut statuses = Statuses::with_room(recorder, tiling, tiles, 2 * slot_words(tiling, bytes), 2 + tiles)?;
        launch(recorder, Grid::workgroups(tiles), false, statuses.chain()?)?;
        if tiles > 1 {
            launch(recorder, Grid::workgroups(tiles.min(RETRYING_WORKGROUPS)), true, statuses.chain()?)?;
        }
        Ok(())
    })
}

#[device]
mod definitions {
    use super::*;

    // The positions in `Chain::deferred` of the list's length, of the entries that have been taken, and of the list.
    const LISTED: usize = 0;
    const TAKEN: usize = 1;
    const LIST: usize = 2;

    /// The words of one slot. Tile `n` has its total in slot `2 * n`. If it ends a group, that group's status is in the
    /// next slot.
    pub(crate) fn slot_words(tiling: Tiling, bytes: usize) -> usize {
        (tiling.status_stride / 2).max(bytes / 2)
    }

    /// Calls `work` with the number of the workgroup's one tile, or in the retry with each deferred tile that it takes.
    pub(crate) fn for_own_tiles(chain: &Chain<'_>, tiling: Tiling, is_retry: bool, mut work: impl FnMut(usize)) {
        loop {
            let tile = if is_retry { take_deferred(chain) } else { Some(take_tile(chain.ticket, tiling)) };
            let Some(tile) = tile else { break };
            work(tile);
            if !is_retry {
                break;
            }
        }
    }

    fn take_deferred(chain: &Chain<'_>) -> Option<usize> {
        let mut tile = u32::MAX;
        if local_index() == 0 {
            let entry = chain.deferred[TAKEN].fetch_add(1, Relaxed);
            if entry < chain.deferred[LISTED].load(Relaxed) {
                tile = chain.deferred[LIST + entry as usize].load(Relaxed);
            }
        }
        let tile = workgroup_broadcast(tile);
        if tile == u32::MAX { None } else { Some(tile as usize) }
    }

    /// Publishes a tile's total, and gives every invocation that of the tiles before it, or `None` if the tile has been
    /// deferred. It ends with a barrier.
    pub(crate) fn prefix_in_fixed_order<T: Pod, O: Operator<T>>(
        chain: &Chain<'_>,
        tiling: Tiling,
        is_retry: bool,
        tile: usize,
        own: T,
        operator: O,
    ) -> Option<T> {
        let start = |slot: usize| index32(slot * slot_words(tiling, size_of::<T>()));
        let write = |slot: usize, state: u32, value: T| chain.write(tiling, start(slot), state, value);
        let read = |slot: usize| chain.read::<T>(tiling, start(slot));
        let mut before = Some(operator.identity());
        if local_index() < full_width() && chain.is_in_use() {
            write(2 * tile, TOTAL, own);
            let spin_limit = if is_retry { 0 } else { tiling.spin_limit };
            before = look_back(spin_limit, is_retry, tile, own, operator, write, read);
            if before.is_none() && !is_retry && local_index() == 0 {
                let entry = chain.deferred[LISTED].fetch_add(1, Relaxed);
                chain.deferred[LIST + entry as usize].store(tile as u32, Relaxed);
            }
        }
        let (is_known, before) = workgroup_broadcast((before.is_some(), before.unwrap_or(own)));
        if is_known { Some(before) } else { None }
    }

    fn look_back<T: Copy, O: Operator<T>>(
        spin_limit: u32,
        is_retry: bool,
        tile: usize,
        own: T,
        operator: O,
        write: impl Fn(usize, u32, T),
        read: impl Fn(usize) -> (u32, T),
    ) -> Option<T> {
        let (lane, group, place) = (own_lane(), index32(tile / width()), index32(tile % width()));
        let read_tile = |group: usize| read(2 * index32(group * width() + lane));
        // The lanes watch the groups before `end`, one each. Before the first group there is an empty prefix.
        let read_group = |end: usize| {
            if index32(end + lane) < width() {
                return (PREFIX, operator.identity());
            }
            let (state, value) = read(2 * index32((end + lane - width() + 1) * width()) - 1);
            // The first launch may have had subgroups of another size, and then only its prefixes mean the same here.
            (if is_retry && state == TOTAL { MISSING } else { state }, value)
        };

        // This read is under way while the search for a prefix goes on.
        let (mut state, mut value) = (TOTAL, if lane == place { own } else { operator.identity() });
        if lane < place {
            (state, value) = read_tile(group);
        }
        let (mut end, mut watched) = (group, read_group(group));
        while !on_any_lane(watched.0 == PREFIX) {
            end = index32(end - width());
            watched = read_group(end);
        }

        let mut spins = 0;
        while on_any_lane(state == MISSING) {
            if spins == spin_limit {
                return None;
            }
            spins += 1;
            if state == MISSING {
                (state, value) = read_tile(group);
            }
        }
        let (within, ends_group) = (scan_lanes(value, operator), place == width() - 1);
        if ends_group {
            write(2 * tile + 1, TOTAL, within.total);
        }

        let mut before = operator.identity();
        loop {
            let latest_prefix = |state: u32| greatest(if state == PREFIX { lane } else { 0 });
            let (mut first, mut spins) = (latest_prefix(watched.0), 0);
            while spins < spin_limit && on_any_lane(lane >= first && watched.0 == MISSING) {
                if lane >= first && watched.0 == MISSING {
                    watched = read_group(end);
                }
                (first, spins) = (latest_prefix(watched.0), spins + 1);
            }
            for other in first..width() {
                let (state, mut value) = from_lane(watched, other);
                if state == MISSING {
                    let (state, total) = read_tile(index32(end + other - width()));
                    if on_any_lane(state == MISSING) {
                        return None;
                    }
                    value = scan_lanes(total, operator).total;
                }
                before = if state == PREFIX { value } else { operator.combine(before, value) };
            }
            if end == group {
                break;
            }
            end = index32(end + width());
            watched = read_group(end);
        }
        if ends_group {
            write(2 * tile + 1, PREFIX, operator.combine(before, within.total));
        }
        Some(operator.combine(before, from_lane(within.exclusive, place)))
    }
}
