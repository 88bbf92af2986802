//! Runs of equal neighbours: their keys and their lengths.

use crate::bits::Bits;
use crate::blocks::lanes::{from_lane, own_lane, scan_lanes, width};
use crate::blocks::{Tile, Workgroup};
use crate::index::index32;
use crate::input::{Count, Input, check_same_len, check_single, counted_len};
use crate::look_back::{Chain, Statuses, gather_total, take_tile};
use crate::number::{SortKey, with_bits};
use crate::operator::Sum;
use crate::segmented::heads::Heads;
use crate::selection::places::{MAX_ITEMS, bits_where, visit_places};
use crate::selection::tiling_for;
use crate::tiling::{MAX_INVOCATIONS, Tiling, Tilings};
use kernel_core::prelude::*;
use kernel_core::{Instance, Result};

/// Copies the first key of each run of equal keys to the start of `output`, and sets `runs[0]` to their number.
///
/// After a sort, those are the distinct keys. `output` is as long as `keys`, and the rest of it is left as it is.
pub fn unique<'a, K: SortKey>(
    recorder: &impl Recorder,
    keys: impl Into<Input<'a, K>>,
    output: impl Into<ViewMut<'a, K>>,
    runs: impl Into<ViewMut<'a, u32>>,
) -> Result<()> {
    const NAME: &str = "unique";
    let (keys, output, runs) = (keys.into(), output.into(), runs.into());
    check_same_len(NAME, keys.items.len(), "output", output.len())?;
    check_single(NAME, "the number of runs", runs.len())?;
    let count = Count::new(recorder, NAME, keys.count)?;
    with_bits!(K as B => {
        unique_bits::<B>(recorder, keys.items.cast()?, count.view(), output.cast()?, Notes::Nothing, runs)
    })
}

/// As [`unique`], and writes the length of each run to the start of `lengths`, which is as long as `keys` too.
///
/// ```
/// use kernel_core::prelude::*;
///
/// let device = Device::new()?;
/// let text = device.upload(b"aaab")?;
/// let (mut letters, mut lengths, mut runs) = (device.zeros(4)?, device.zeros(4)?, device.zeros(1)?);
/// kernel_std::run_lengths(&device, &text, &mut letters, &mut lengths, &mut runs)?;
/// assert_eq!(runs.to_vec()?, [2]);
/// assert_eq!((letters.slice(..2).to_vec()?, lengths.slice(..2).to_vec()?), (b"ab".to_vec(), vec![3, 1]));
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn run_lengths<'a, K: SortKey>(
    recorder: &impl Recorder,
    keys: impl Into<Input<'a, K>>,
    output: impl Into<ViewMut<'a, K>>,
    lengths: impl Into<ViewMut<'a, u32>>,
    runs: impl Into<ViewMut<'a, u32>>,
) -> Result<()> {
    const NAME: &str = "run_lengths";
    let (keys, output, lengths, mut runs) = (keys.into(), output.into(), lengths.into(), runs.into());
    let len = keys.items.len();
    check_same_len(NAME, len, "output", output.len())?;
    check_same_len(NAME, len, "lengths", lengths.len())?;
    check_single(NAME, "the number of runs", runs.len())?;
    recorder.all_or_nothing(|recorder| {
        let (count, mut starts) = (Count::new(recorder, NAME, keys.count)?, recorder.scratch(len)?);
        with_bits!(K as B => {
            let (keys, starts) = (keys.items.cast()?, Notes::Starts((&mut starts).into()));
            unique_bits::<B>(recorder, keys, count.view(), output.cast()?, starts, (&mut runs).into())?;
        });
        let grid = Grid::workgroups(len.div_ceil(256).min(4 * Tilings::of(recorder.device()).counting_workgroups));
        recorder.dispatch(grid, measure_runs(&starts, &runs, count.view(), lengths))
    })
}

/// What [`find_runs`] writes beside the keys.
pub(crate) enum Notes<'a> {
    Nothing,
    /// The index at which each run starts.
    Starts(ViewMut<'a, u32>),
    /// Which keys start a run, for a reduction with this tiling.
    Heads(Tiling, &'a mut Heads),
}

/// Queues [`find_runs`] on checked arguments.
pub(crate) fn unique_bits<B: Bits>(
    recorder: &impl Recorder,
    keys: View<'_, B>,
    count: View<'_, u32>,
    output: ViewMut<'_, B>,
    notes: Notes<'_>,
    runs: ViewMut<'_, u32>,
) -> Result<()>
where
    find_runs<B>: Instance<B>,
{
    let has_starts = matches!(notes, Notes::Starts(_));
    let (nothing, runs) = runs.split_at_mut(0);
    let usual = tiling_for::<B>(recorder.device(), keys.len());
    let (tiling, part, (notes, earlier_heads)) = match notes {
        Notes::Nothing => (usual, 0, nothing.split_at_mut(0)),
        Notes::Starts(starts) => (usual, 0, (starts, nothing)),
        // A look-back is quicker with long tiles, so one of these may stand for several of the reduction's.
        Notes::Heads(theirs, heads) => {
            let invocations = (usual.invocations / theirs.invocations).max(1) * theirs.invocations;
            (Tiling { invocations, items: theirs.items, ..usual }, theirs.invocations, heads.parts_mut())
        }
    };
    let (size, tiles) = (tiling.invocations, tiling.tiles(keys.len()));
    let mut statuses = Statuses::new::<u32>(recorder, tiling, tiles)?;
    let chain = statuses.chain()?;
    let launch = find_runs::<B>(size, tiling, has_starts, part, keys, count, output, notes, earlier_heads, runs, chain);
    recorder.dispatch(Grid::workgroups(tiles), launch)
}

/// Selects the keys that differ from the one before them, and notes their indices if it `has_starts`, or, unless `part` is 0,
/// the [`Heads`] for tiles of that many invocations.
#[kernel(workgroup_size = invocations, instances(<u8>, <u16>, <u32>, <[u32; 2]>))]
pub(crate) fn find_runs<B: Bits>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] has_starts: bool,
    #[specialize] part: usize,
    keys: &[B],
    count: &[u32],
    output: &mut [B],
    notes: &mut [u32],
    earlier_heads: &mut [u32],
    runs: &mut [u32],
    chain: Chain<'_>,
) {
    let (tile, len) = (Tile::striped(tiling.items), counted_len(keys.len(), count));
    let number = take_tile(chain.ticket, tiling);
    let start = index32(number * tile.size());
    // An empty tile at the very end goes on, so that even no keys get their count.
    if start > len {
        return;
    }
    let (present, mut items) = (len - start, [B::of(0); MAX_ITEMS]);
    tile.load(&keys[start..len], &mut items);

    // Each lane's key follows that of the lane below, and the first lane's follows the last lane's in the row above.
    let (is_last, below) = (own_lane() == width() - 1, (own_lane() + width() - 1) % width());
    let row_above = keys.get(index32(start + tile.position(0)).wrapping_sub(width())).copied().unwrap_or(B::of(0));
    let changes = bits_where(tile.items(), |item| {
        let above = if item == 0 { row_above } else { items[item - 1] };
        from_lane(if is_last { above } else { items[item] }, below).value() != items[item].value()
    });
    let mut heads = changes | (start == 0 && local_index() == 0) as u32;
    if present < tile.size() {
        heads &= bits_where(tile.items(), |item| tile.position(item) < present);
    }

    let counts = Workgroup::<u32, MAX_INVOCATIONS>::new().scan(heads.count_ones(), Sum);
    let before = gather_total(&chain, tiling, number, counts.total, Sum, |at| is_head(keys, at) as u32);
    // If the keys end with a tile, the empty one after it leaves this to that tile.
    if present <= tile.size() && (present > 0 || len == 0) && local_index() == 0 {
        runs[0] = before + counts.total;
    }
    visit_places(tile, heads, before, counts.exclusive, |item, is_head, run| {
        let run = index32(run);
        if is_head && run < output.len() {
            output[run] = items[item];
        }
        if has_starts && is_head && run < notes.len() {
            notes[run] = (start + tile.position(item)) as u32;
        }
    });
    if part > 0 {
        let (bits, word) = (tile.bits_in_order(heads), index32(number * invocations) + local_index());
        let earlier = before + from_lane(counts.exclusive, 0) + scan_lanes(bits.count_ones(), Sum).exclusive;
        if word < notes.len() {
            notes[word] = bits;
            if word.is_multiple_of(part) {
                earlier_heads[word / part] = earlier;
            }
        }
    }
}

#[device]
fn is_head<B: Bits>(keys: &[B], at: usize) -> bool {
    at == 0 || keys[at].value() != keys[at - 1].value()
}

/// Turns the starts of the runs into their lengths.
#[kernel(workgroup_size = 256)]
fn measure_runs(starts: &[u32], runs: &[u32], count: &[u32], lengths: &mut [u32]) {
    let (len, runs) = (counted_len(starts.len(), count), (runs[0] as usize).min(starts.len()));
    for run in (global_id().x..runs).step_by(index32(workgroup_count().x * 256)) {
        let end = if run + 1 < runs { starts[run + 1] } else { len as u32 };
        lengths[run] = end.wrapping_sub(starts[run]);
    }
}
