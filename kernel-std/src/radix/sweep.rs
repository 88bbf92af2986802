//! One pass of the sort.

use super::digits::{Digit, RADIX};
use super::rank::Ranking;
use crate::bits::{Bits, KeyOrder};
use crate::blocks::lanes::invocations;
use crate::blocks::{Tile, Workgroup};
use crate::index::index32;
use crate::input::counted_len;
use crate::look_back::take_tile;
use crate::operator::Sum;
use crate::tiling::{MAX_INVOCATIONS, Tiling};
use kernel_core::prelude::*;

/// The most keys that a status word can count.
pub(crate) const MAX_LEN: u32 = TOTAL - 1;

// A status word is a count and one of these.
#[device]
const TOTAL: u32 = 1 << 30;
#[device]
const PREFIX: u32 = 1 << 31;

// A pipeline takes only the registers and the shared memory that its tiling reaches.
#[device]
const MAX_ITEMS: usize = 32;
#[device]
const MAX_WORDS: usize = 32768;
#[device]
const MAX_LOOK_BACK_WINDOW: usize = 8;

/// Moves keys and values to their places in the order of one digit. `starts` is where each value of it begins.
///
/// A workgroup first sorts its tile in shared memory, so that keys with one digit are written side by side.
/// `only_keys_matter` if there are no values and the sort compares every bit, so that equal keys cannot be told apart.
#[kernel(workgroup_size = size, instances(
    <u8, u32>, <u16, u32>, <u32, u32>, <[u32; 2], u32>, <u8, [u32; 2]>, <u16, [u32; 2]>, <u32, [u32; 2]>, <[u32; 2], [u32; 2]>
))]
pub(crate) fn sort_by_digit<B: Bits, V: Bits>(
    #[specialize] size: usize,
    #[specialize] tiling: Tiling,
    #[specialize] by_subgroups: bool,
    #[specialize] has_values: bool,
    #[specialize] only_keys_matter: bool,
    #[specialize] order: KeyOrder,
    digit: Digit,
    keys: &[B],
    values: &[V],
    count: &[u32],
    starts: &[u32],
    sorted_keys: &mut [B],
    sorted_values: &mut [V],
    ticket: &[AtomicU32],
    statuses: &[AtomicU32],
) {
    let ranking = Ranking::new(by_subgroups);
    let tile = Tile::striped(tiling.items).in_teams_of(ranking.team_size());
    let capacity = if has_values { keys.len().min(values.len()) } else { keys.len() };
    let (local, len) = (local_index(), counted_len(capacity, count));
    let number = take_tile(ticket, tiling);
    let start = index32(number * tile.size());
    if start >= len {
        return;
    }

    // Padding sorts after every key, so its places are past the end.
    let mut items = [order.last::<B>(); MAX_ITEMS];
    tile.load(&keys[start..len], &mut items);
    // Each slot has its key's digit in its high half, which saves a register.
    let mut slots = [0; MAX_ITEMS];
    for item in 0..tile.items() {
        let digit = digit.of(items[item], order);
        slots[item] = digit << 16 | ranking.count(digit);
    }
    barrier();

    // From here on, each of the first invocations also looks after one value of the digit.
    let total = if local < RADIX { ranking.total(local) } else { 0 };
    let publish = |word: u32| statuses[index32(number * RADIX + local)].store(word, Relaxed);
    if tiling.publishes_early && local < RADIX {
        publish(TOTAL | total);
    }
    let first_slot = Workgroup::<u32, MAX_INVOCATIONS>::new().scan(total, Sum).exclusive;
    if local < RADIX {
        ranking.share_out(local, first_slot);
    }
    barrier();

    // This holds tags, keys and values in turn.
    let staged = shared::<[u32; MAX_WORDS]>();
    // The `min` changes nothing, and is cheaper than a bounds check.
    let inside = |slot: usize| slot.min(tile.size() - 1);
    for item in 0..tile.items() {
        let digit = slots[item] >> 16 & (RADIX - 1);
        slots[item] = inside((slots[item] & 0xffff) + ranking.counter(digit));
        if only_keys_matter {
            put(staged, slots[item], items[item]);
        } else if by_subgroups {
            staged[slots[item]] = (digit << 16 | tile.position(item)) as u32;
        }
    }
    let rank_again = |item: usize| {
        let key = keys[start..len].get(tile.position(item)).copied().unwrap_or(order.last::<B>());
        (key, inside(ranking.count_by_ballot(digit.of(key, order))))
    };
    let present = len - start;
    if by_subgroups && only_keys_matter && (digit.shift > 0 || present < tile.size()) {
        // Padding that agrees with a key in the digits so far must not take that key's slot.
        let mut displaces = false;
        if present < tile.size() {
            for item in 0..tile.items() {
                displaces |= (tile.position(item) >= present) & (slots[item] < present);
            }
        }
        // The keys came in the order of their lower digits, so those and this one must ascend together.
        for item in 0..rows_to_redo(tile, displaces, |slot| digit.with_lower(get::<B>(staged, slot), order)) {
            let (key, slot) = rank_again(item);
            put(staged, slot, key);
        }
    } else if by_subgroups && !only_keys_matter {
        // The slots are stable just if they put the keys' digits and positions in order.
        for item in 0..rows_to_redo(tile, false, |slot| staged[slot] as u64) {
            // The slots move down through their array, since an index would put it in memory.
            for later in 1..tile.items() {
                slots[later - 1] = slots[later];
            }
            slots[tile.items() - 1] = rank_again(item).1;
        }
    }

    let mut digit_start = 0;
    if local < RADIX {
        if !tiling.publishes_early {
            publish(TOTAL | total);
        }
        digit_start = starts[local];
    }
    if !only_keys_matter {
        for item in 0..tile.items() {
            put(staged, inside(slots[item]), items[item]);
        }
    }
    let mut own_values = [V::of(0); MAX_ITEMS];
    if has_values {
        tile.load(&values[start..len], &mut own_values);
    }
    let slot_to_place = shared::<[u32; RADIX]>();
    if local < RADIX {
        let recount = |earlier: usize| {
            let keys = &keys[index32(earlier * tile.size())..][..tile.size()];
            keys.iter().filter(|&&key| digit.of(key, order) == local).count() as u32
        };
        let before = look_back(statuses, tiling, number, local, recount);
        publish(PREFIX | (before + total));
        slot_to_place[local] = (digit_start + before).wrapping_sub(first_slot);
    }
    barrier();

    let mut places = [0; MAX_ITEMS];
    for item in 0..tile.items() {
        let slot = item * size + local;
        let key = get::<B>(staged, slot);
        places[item] = slot_to_place[digit.of(key, order)].wrapping_add(slot as u32) as usize;
        if places[item] < len.min(sorted_keys.len()) {
            sorted_keys[places[item]] = key;
        }
    }

    if has_values {
        barrier();
        for item in 0..tile.items() {
            put(staged, inside(slots[item]), own_values[item]);
        }
        barrier();
        for item in 0..tile.items() {
            if places[item] < len.min(sorted_values.len()) {
                sorted_values[places[item]] = get::<V>(staged, item * size + local);
            }
        }
    }
}

/// Stages a key or a value, which takes one word or two.
#[device]
fn put<B: Bits>(staged: &mut [u32], slot: usize, bits: B) {
    if B::WIDTH == 64 {
        staged.as_chunks_mut::<2>().0[slot] = <[u32; 2] as Bits>::of(bits.value());
    } else {
        staged[slot] = bits.value() as u32;
    }
}

#[device]
fn get<B: Bits>(staged: &[u32], slot: usize) -> B {
    B::of(if B::WIDTH == 64 { staged.as_chunks::<2>().0[slot].value() } else { staged[slot] as u64 })
}

/// The rows that must be ranked again: none if `rank` ascends over the slots that the workgroup has just staged, and no
/// invocation knows that the ranking `is_wrong`. Otherwise it is all of them.
///
/// It holds two barriers. A loop whose length is known only now stays rolled, which saves code and registers.
#[device]
fn rows_to_redo(tile: Tile, is_wrong: bool, rank: impl Fn(usize) -> u64) -> usize {
    let rows = shared::<AtomicU32>();
    barrier();
    let mut in_order = !is_wrong;
    for item in 0..tile.items() {
        // Neighbouring slots share their loads, but only an odd number of them spreads the lanes over the banks.
        let is_odd = tile.items() % 2 == 1;
        let slot = if is_odd { local_index() * tile.items() + item } else { item * invocations() + local_index() };
        in_order &= rank(slot.max(1) - 1) <= rank(slot);
    }
    if !in_order {
        rows.store(tile.items() as u32, Relaxed);
    }
    barrier();
    (rows.load(Relaxed) as usize).min(tile.items())
}

/// The keys before a tile that have one digit. See [`look_back`](crate::look_back): here each invocation looks back
/// alone, and falls back on `recount`.
#[device]
fn look_back(statuses: &[AtomicU32], tiling: Tiling, tile: usize, digit: usize, recount: impl Fn(usize) -> u32) -> u32 {
    let (mut before, mut end, mut waits) = (0, tile, 0);
    while end > 0 {
        // Reading several at once hides their latency.
        let mut words = [PREFIX; MAX_LOOK_BACK_WINDOW];
        for back in 0..tiling.look_back_window {
            let word = statuses[index32(end.saturating_sub(back + 1) * RADIX + digit)].load(Relaxed);
            words[back] = if back < end { word } else { PREFIX };
        }
        let mut goes_on = true;
        for back in 0..tiling.look_back_window {
            if goes_on && words[back] != 0 {
                before += words[back] % TOTAL;
                end = if words[back] >= PREFIX { 0 } else { index32(end - 1) };
            }
            goes_on &= words[back] & TOTAL != 0;
        }
        waits = if words[0] == 0 { waits + 1 } else { 0 };
        if waits > tiling.spin_limit {
            before += recount(end - 1);
            (end, waits) = (index32(end - 1), 0);
        }
    }
    before
}
