//! The first few keys of a sort, without the sort.
//!
//! A radix select finds the rank of the last key that is wanted, 11 bits at a time from the top. One more pass over the
//! keys collects those that sort before it, and enough of those that equal it. Only the collected keys are sorted. A
//! short input takes a tournament instead, which is two launches.

use crate::bits::{Bits, KeyOrder};
use crate::blocks::lanes::on_any_lane;
use crate::blocks::{Tile, Workgroup};
use crate::index::index32;
use crate::input::{Count, Input, counted_len};
use crate::look_back::{Chain, Statuses, gather_total, take_tile};
use crate::number::{Order, SortKey, with_bits};
use crate::operator::Sum;
use crate::radix::MAX_LEN;
use crate::selection::places::{MAX_ITEMS, bits_where_present, visit_places};
use crate::selection::tiling_for;
use crate::sort::short::{self, Source, sort_tiles};
use crate::sort::sort_with_words;
use crate::tiling::{MAX_INVOCATIONS, Tiling, Tilings};
use kernel_core::prelude::*;
use kernel_core::{Error, Instance, Result};
use selecting::{BINS, DIGIT_BITS, INVOCATIONS, SumOfEach, Threshold};

/// Writes the keys that a stable sort in `order` would put first to `top`, in that order, and their positions to
/// `indices`. So [`Order::Descending`] gives the greatest, and of equal keys the earliest.
///
/// The length of `top` says how many. `indices` is as long, and `keys` at least as long.
///
/// ```
/// use kernel_core::prelude::*;
/// use kernel_std::{Order, top_k};
///
/// let device = Device::new()?;
/// let scores = device.upload(&[0.1f32, 0.7, 0.2, 0.7, 0.9])?;
/// let (mut best, mut indices) = (device.zeros(2)?, device.zeros(2)?);
/// top_k(&device, &scores, &mut best, &mut indices, Order::Descending)?;
/// assert_eq!((best.to_vec()?, indices.to_vec()?), (vec![0.9, 0.7], vec![4, 1]));
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn top_k<'a, K: SortKey>(
    recorder: &impl Recorder,
    keys: impl Into<Input<'a, K>>,
    top: impl Into<ViewMut<'a, K>>,
    indices: impl Into<ViewMut<'a, u32>>,
    order: Order,
) -> Result<()> {
    const NAME: &str = "top_k";
    let (Input { items: keys, count }, mut top, mut indices) = (keys.into(), top.into(), indices.into());
    let (len, k, is_counted) = (keys.len(), top.len(), count.is_some());
    if indices.len() != k || len < k {
        let other = if len < k { format!("`keys` has only {len}") } else { format!("`indices` has {}", indices.len()) };
        return Err(Error::shape_mismatch(NAME, format!("`top` has {k} elements"), other));
    }
    Error::check_limit(len, i32::MAX as u32, "keys in a top-k", || format!("{NAME}: the number of keys"))?;
    Error::check_limit(k, MAX_LEN, "keys in a sort", || format!("{NAME}: the length of `top`"))?;
    let count = Count::new(recorder, NAME, count)?;
    if k == 0 {
        return Ok(());
    }
    with_bits!(K as B => {
        let (keys, count, key_order) = (keys.cast::<B>()?, count.view(), order.of::<K>());
        let tiling = short::default_tiling::<B>(recorder.device(), true);
        if !is_counted && tiling.tiles(len).saturating_mul(k) <= tiling.size() {
            return hold_tournament(recorder, tiling, key_order, keys, count, top.cast()?, indices);
        }
        recorder.all_or_nothing(|recorder| {
            select_by_radix(recorder, key_order, keys, count, top.slice_mut(..).cast()?, (&mut indices).into())?;
            sort_with_words(recorder, NAME, top.into(), Some(indices), order.into())
        })
    })
}

/// Keeps the first keys of each tile, which together fit one tile, and then the first of those.
fn hold_tournament<B: Bits>(
    recorder: &impl Recorder,
    tiling: Tiling,
    order: KeyOrder,
    keys: View<'_, B>,
    no_count: View<'_, u32>,
    top: ViewMut<'_, B>,
    indices: ViewMut<'_, u32>,
) -> Result<()>
where
    sort_tiles<B>: Instance<B>,
{
    let (k, tiles) = (top.len(), tiling.tiles(keys.len()));
    let round = |tiling: Tiling, source, from: (View<'_, B>, View<'_, u32>), to: (ViewMut<'_, B>, ViewMut<'_, u32>)| {
        let launch =
            sort_tiles::<B>(tiling.invocations, tiling, order, source, k, from.0, from.1, no_count, to.0, to.1);
        recorder.dispatch(Grid::workgroups(tiling.tiles(from.0.len())), launch)
    };
    if tiles == 1 {
        return round(tiling, Source::IndexedKeys, (keys, no_count), (top, indices));
    }
    let finalists = (tiles - 1) * k + k.min(keys.len() - (tiles - 1) * tiling.size());
    let (mut best, mut origins) = (recorder.scratch(finalists)?, recorder.scratch(finalists)?);
    round(tiling, Source::IndexedKeys, (keys, no_count), ((&mut best).into(), (&mut origins).into()))?;
    let last = short::tiling_for::<B>(recorder.device(), finalists, true).unwrap_or(tiling);
    round(last, Source::Pairs, ((&best).into(), (&origins).into()), (top, indices))
}

/// Collects the wanted keys. Equal ones come in the order of their indices.
fn select_by_radix<B: Bits>(
    recorder: &impl Recorder,
    order: KeyOrder,
    keys: View<'_, B>,
    count: View<'_, u32>,
    top: ViewMut<'_, B>,
    indices: ViewMut<'_, u32>,
) -> Result<()>
where
    count_digits<B>: Instance<B>,
    collect<B>: Instance<B>,
{
    let (tilings, passes) = (Tilings::of(recorder.device()), B::WIDTH.div_ceil(DIGIT_BITS));
    let mut control = recorder.scratch_zeros::<u32>(passes as usize * BINS + size_of::<Threshold>() / 4)?;
    let (mut all_counts, threshold) = control.split_at_mut(passes as usize * BINS);
    let (mut threshold, counting) = (threshold.cast::<Threshold>()?, tilings.histogram);
    // Each workgroup adds all its bins to the buffer, and these are many.
    let grid = Grid::workgroups(counting.tiles(keys.len()).min(tilings.counting_workgroups.div_ceil(2)));
    for pass in 0..passes {
        // The last digit may overlap the one before it, which does no harm.
        let shift = B::WIDTH.saturating_sub((pass + 1) * DIGIT_BITS);
        let mut counts = all_counts.slice_mut(pass as usize * BINS..(pass as usize + 1) * BINS);
        recorder.dispatch(grid, count_digits::<B>(counting, order, shift, keys, count, &threshold, &mut counts))?;
        recorder.dispatch(Grid::workgroups(1), settle_digit(top.len() as u32, shift, &counts, &mut threshold))?;
    }
    let tiling = tiling_for::<B>(recorder.device(), keys.len());
    let tiles = tiling.tiles(keys.len());
    let mut statuses = Statuses::new::<[u32; 2]>(recorder, tiling, tiles)?;
    let launch =
        collect::<B>(tiling.invocations, tiling, order, keys, count, &threshold, top, indices, statuses.chain()?);
    recorder.dispatch(Grid::workgroups(tiles), launch)
}

#[device]
mod selecting {
    use crate::operator::Operator;
    use kernel_core::prelude::*;

    pub const DIGIT_BITS: u32 = 11;
    pub const BINS: usize = 1 << DIGIT_BITS;
    pub const INVOCATIONS: usize = 256;

    /// What is known of the last key that is wanted.
    #[repr(C)]
    #[derive(Clone, Copy, Pod, Zeroable)]
    pub struct Threshold {
        /// Its rank, with zeros for the bits that are not yet in `known`.
        pub rank: [u32; 2],
        pub known: [u32; 2],
        /// How many keys sort before it in those bits.
        pub earlier: u32,
    }

    /// Adds two counts at once.
    #[derive(Clone, Copy)]
    pub struct SumOfEach;

    impl Operator<[u32; 2]> for SumOfEach {
        fn identity(self) -> [u32; 2] {
            [0; 2]
        }

        fn combine(self, earlier: [u32; 2], later: [u32; 2]) -> [u32; 2] {
            [earlier[0] + later[0], earlier[1] + later[1]]
        }
    }
}

/// Counts the digit at `shift` of each key that agrees with the threshold so far.
#[kernel(workgroup_size = INVOCATIONS, instances(<u8>, <u16>, <u32>, <[u32; 2]>))]
fn count_digits<B: Bits>(
    #[specialize] tiling: Tiling,
    #[specialize] order: KeyOrder,
    shift: u32,
    keys: &[B],
    count: &[u32],
    threshold: &Threshold,
    counts: &[AtomicU32],
) {
    let (tile, len) = (Tile::wide(tiling.items), counted_len(keys.len(), count));
    let (wanted, known) = (B::of(threshold.rank.value()).value(), B::of(threshold.known.value()).value());
    let own_counts = shared::<[AtomicU32; BINS]>();
    for number in (workgroup_id().x..len.div_ceil(tile.size())).step_by(workgroup_count().x) {
        // Padding sorts last, so it is counted among the threshold's equals at most, and those are never too few.
        let mut items = [order.last::<B>(); MAX_ITEMS];
        tile.load(&keys[number * tile.size()..len], &mut items);
        for item in 0..tile.items() {
            let rank = order.rank(items[item]);
            if rank & known == wanted {
                let digit = if B::WIDTH <= 32 { rank as u32 >> shift } else { (rank >> shift) as u32 };
                own_counts[digit as usize % BINS].fetch_add(1, Relaxed);
            }
        }
    }
    barrier();
    for bin in (local_index()..BINS).step_by(INVOCATIONS) {
        let amount = own_counts[bin].load(Relaxed);
        if amount != 0 {
            counts[bin].fetch_add(amount, Relaxed);
        }
    }
}

/// Adds to the threshold the digit in which the `k`th key falls.
#[kernel(workgroup_size = INVOCATIONS)]
fn settle_digit(k: u32, shift: u32, counts: &[u32], threshold: &mut Threshold) {
    let (before, first) = (*threshold, local_index() * (BINS / INVOCATIONS));
    let own: [u32; BINS / INVOCATIONS] = core::array::from_fn(|bin| counts[first + bin]);
    let mut earlier =
        before.earlier + Workgroup::<u32, INVOCATIONS>::new().scan(own.iter().sum::<u32>(), Sum).exclusive;
    for bin in 0..BINS / INVOCATIONS {
        if earlier < k && k - earlier <= own[bin] {
            let rank = Bits::of(before.rank.value() | ((first + bin) as u64) << shift);
            *threshold = Threshold { rank, known: Bits::of(u64::MAX << shift), earlier };
        }
        earlier += own[bin];
    }
}

/// Writes the keys that sort before the threshold, and then as many that equal it as there is room for.
#[kernel(workgroup_size = invocations, instances(<u8>, <u16>, <u32>, <[u32; 2]>))]
fn collect<B: Bits>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] order: KeyOrder,
    keys: &[B],
    count: &[u32],
    threshold: &Threshold,
    top: &mut [B],
    indices: &mut [u32],
    chain: Chain<'_>,
) {
    let (tile, len) = (Tile::striped(tiling.items), counted_len(keys.len(), count));
    assert!(top.len() <= len, "top_k is asked for {} keys, but the count on the device is {}", top.len(), len);
    let number = take_tile(chain.ticket, tiling);
    let start = index32(number * tile.size());
    if start >= len {
        return;
    }
    let (last, mut items) = (B::of(threshold.rank.value()).value(), [B::of(0); MAX_ITEMS]);
    tile.load(&keys[start..len], &mut items);
    let kept = [
        bits_where_present(tile, len - start, |item| order.rank(items[item]) < last),
        bits_where_present(tile, len - start, |item| order.rank(items[item]) == last),
    ];
    let counts =
        Workgroup::<[u32; 2], MAX_INVOCATIONS>::new().scan([kept[0].count_ones(), kept[1].count_ones()], SumOfEach);
    let count_one = |at: usize| [(order.rank(keys[at]) < last) as u32, (order.rank(keys[at]) == last) as u32];
    let before = gather_total(&chain, tiling, number, counts.total, SumOfEach, count_one);

    // Few keys are kept, so reading those again costs less than holding them all through the look-back.
    for (side, first) in [0, threshold.earlier].into_iter().enumerate() {
        if on_any_lane(kept[side] != 0) && before[side] < (top.len() as u32).saturating_sub(first) {
            visit_places(tile, kept[side], first + before[side], counts.exclusive[side], |item, keeps, place| {
                let (at, place) = (index32(start + tile.position(item)), index32(place));
                if keeps && place < top.len() {
                    (top[place], indices[place]) = (keys[at], at as u32);
                }
            });
        }
    }
}
