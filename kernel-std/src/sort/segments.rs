//! Sorting each segment of a buffer: a merge sort whose work is cut evenly, however long the segments are.
//!
//! The keys are cut into tiles, each cut moving to the start of a segment if one is near. A launch sorts every segment
//! within each tile. A segment that was cut is then in sorted *pieces*, which further launches merge two runs at a
//! time. The host cannot know how many levels of merging there are. So it queues enough for one segment of all the
//! keys, each segment takes part in the last few, and the launches that none needs return at once.
//!
//! Merges go back and forth between the keys and a spare copy, and the last one writes the keys. So the first launch puts
//! the pieces of a segment with an odd number of levels in the spare copy.

use super::{SortOptions, check, with_values_as_words};
use crate::bits::{Bits, KeyOrder};
use crate::input::check_same_len;
use crate::merge::stage::{Stage, merge_path};
use crate::merge::{Split, WorkHost, choose_tiling, merge_tiles};
use crate::number::{Order, SortKey, with_bits};
use crate::tiling::{MAX_INVOCATIONS, Tiling, Tilings};
use crate::tuning::Tunable;
use cutting::{Cut, IS_INVALID, LEVELS, Spacing};
use kernel_core::prelude::*;
use kernel_core::{Error, Instance, Result};

static TILING: Tunable<Tiling> = Tunable::new("kernel_std::segmented_sort");

/// Sorts each segment of `keys`. Segment `n` is `offsets[n]..offsets[n + 1]`, as in a CSR matrix.
///
/// Segments may have any lengths, and keys outside all of them stay where they are. An offset that is less than the one
/// before it, or past the end of `keys`, is a panic of the kernel.
///
/// ```
/// use kernel_core::prelude::*;
/// use kernel_std::{Order, sort_segmented};
///
/// let device = Device::new()?;
/// let (mut keys, offsets) = (device.upload(&[3, 1, 2, 9, 8])?, device.upload(&[0, 3, 3, 5])?);
/// sort_segmented(&device, &mut keys, &offsets, Order::Ascending)?;
/// assert_eq!(keys.to_vec()?, [1, 2, 3, 8, 9]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn sort_segmented<'a, K: SortKey>(
    recorder: &impl Recorder,
    keys: impl Into<ViewMut<'a, K>>,
    offsets: impl Into<View<'a, u32>>,
    order: Order,
) -> Result<()> {
    let (keys, offsets) = (keys.into(), offsets.into());
    check_sizes::<K>("sort_segmented", keys.len(), offsets.len())?;
    recorder.all_or_nothing(
        |recorder| with_bits!(K as B => sort_bits::<B>(recorder, order.of::<K>(), keys.cast()?, None, offsets)),
    )
}

/// As [`sort_segmented`], moving each of `values` with its key. Values may have any size, and equal keys keep their order.
pub fn sort_pairs_segmented<'a, K: SortKey, V: Pod>(
    recorder: &impl Recorder,
    keys: impl Into<ViewMut<'a, K>>,
    values: impl Into<ViewMut<'a, V>>,
    offsets: impl Into<View<'a, u32>>,
    order: Order,
) -> Result<()> {
    const NAME: &str = "sort_pairs_segmented";
    let (keys, values, offsets) = (keys.into(), values.into(), offsets.into());
    check_same_len(NAME, keys.len(), "values", values.len())?;
    check_sizes::<K>(NAME, keys.len(), offsets.len())?;
    with_values_as_words(
        recorder,
        values,
        |recorder, words| with_bits!(K as B => sort_bits::<B>(recorder, order.of::<K>(), keys.cast()?, Some(words), offsets)),
    )
}

fn check_sizes<K>(operation: &str, keys: usize, offsets: usize) -> Result<()> {
    if offsets == 0 {
        let problem = "`offsets` is empty, but it needs the start of each segment and the end of the last";
        return Err(Error::invalid_argument(format!("{operation}: {problem}")));
    }
    check::<K>(operation, keys, SortOptions::default()).map(drop)
}

fn sort_bits<B: Bits>(
    recorder: &impl Recorder,
    order: KeyOrder,
    keys: ViewMut<'_, B>,
    values: Option<ViewMut<'_, u32>>,
    offsets: View<'_, u32>,
) -> Result<()>
where
    sort_pieces<B>: Instance<B>,
    split_pieces<B>: Instance<B>,
    merge_tiles<B>: Instance<B>,
{
    let (device, len, has_values) = (recorder.device(), keys.len(), values.is_some());
    let tiling = choose_tiling::<B>(&TILING, device, Tilings::of(device).wide_merge, len, has_values);
    let (size, slack) = (tiling.invocations, tiling.size() as u32 / 16);
    let spacing = Spacing { stride: tiling.size() as u32 - slack, slack };
    let tiles = len.div_ceil(spacing.stride as usize).max(1);

    let (mut cuts, mut summary) = (recorder.scratch::<Cut>(tiles + 1)?, recorder.scratch_zeros::<u32>(2)?);
    let grid = Grid::covering(offsets.len().max(tiles + 1));
    recorder.dispatch(grid, place_cuts(spacing, len as u32, offsets, &mut cuts, &mut summary))?;

    let spare_len = if tiles > 1 { len } else { 0 };
    let (mut spare_keys, mut no_values) = (recorder.scratch::<B>(spare_len)?, recorder.scratch(0)?);
    let mut spare_values = recorder.scratch(if has_values { spare_len } else { 0 })?;
    let mut own = (keys, values.unwrap_or((&mut no_values).into()));
    let mut spare = (ViewMut::from(&mut spare_keys), ViewMut::from(&mut spare_values));
    let (keys, values, spare_keys, spare_values) = (&mut own.0, &mut own.1, &mut spare.0, &mut spare.1);
    let launch = sort_pieces::<B>(
        size,
        tiling,
        order,
        has_values,
        spacing,
        offsets,
        &cuts,
        &summary,
        keys,
        values,
        spare_keys,
        spare_values,
    );
    recorder.dispatch(Grid::workgroups(tiles), launch.resident_workgroups(tiling.resident))?;

    // A tile has at most two pieces, and a piece has two splits.
    let mut splits = recorder.scratch::<Split>(4 * tiles)?;
    let filling = device.info().compute_units.map(|units| units * tiling.resident).filter(|&count| count > 0);
    let workgroups = filling.unwrap_or(Tilings::of(device).counting_workgroups).min(tiles);
    for level in (1..=tiles.next_power_of_two().ilog2()).rev() {
        let (from, to) = if level % 2 == 1 { (&spare, &mut own) } else { (&own, &mut spare) };
        let split = split_pieces::<B>(order, spacing, level, &cuts, &summary, &from.0, &mut splits);
        recorder.dispatch(Grid::covering(4 * tiles), split)?;
        let work = WorkHost { splits: (&splits).into(), levels: (&summary).into(), level };
        let launch = merge_tiles::<B>(
            size, tiling, order, has_values, true, work, &from.0, &from.0, &from.1, &from.1, &mut to.0, &mut to.1,
        );
        recorder.dispatch(Grid::workgroups(workgroups), launch.resident_workgroups(tiling.resident))?;
    }
    Ok(())
}

#[device]
mod cutting {
    use kernel_core::prelude::*;

    // The words of the summary: the most levels of merging that any segment needs, and whether an offset is wrong.
    pub const LEVELS: usize = 0;
    pub const IS_INVALID: usize = 1;

    /// Cut `n` lies at `n * stride`, or at the first start of a segment that is at most `slack` further on.
    #[derive(Clone, Copy)]
    pub struct Spacing {
        pub stride: u32,
        pub slack: u32,
    }

    /// The border between two tiles.
    #[repr(C)]
    #[derive(Clone, Copy, Pod, Zeroable)]
    pub struct Cut {
        pub position: u32,
        /// The index of the first offset from there on.
        pub next_offset: u32,
        /// The segment that it cuts in two, which is empty if there is none.
        pub start: u32,
        pub end: u32,
    }

    impl Cut {
        pub fn is_inside(self) -> bool {
            self.start < self.end
        }

        /// How many levels of merging its segment needs.
        pub fn levels(self, spacing: Spacing) -> u32 {
            if self.is_inside() { self.pieces(spacing).next_power_of_two().ilog2() } else { 0 }
        }

        /// Which piece of its segment starts here.
        pub fn next_piece(self, spacing: Spacing) -> u32 {
            self.position / spacing.stride - self.start / spacing.stride
        }

        /// Where a piece of its segment starts. Those after the last start at the segment's end.
        pub fn piece_start(self, spacing: Spacing, piece: u32) -> u32 {
            if piece >= self.pieces(spacing) {
                self.end
            } else {
                self.start.max((self.start / spacing.stride + piece) * spacing.stride)
            }
        }

        fn pieces(self, spacing: Spacing) -> u32 {
            (self.end - spacing.slack - 1) / spacing.stride - self.start / spacing.stride + 1
        }
    }
}

/// Checks the offsets, places each cut, and fills in the summary.
#[kernel(workgroup_size = 256)]
fn place_cuts(spacing: Spacing, len: u32, offsets: &[u32], cuts: &mut [Cut], summary: &[AtomicU32]) {
    let at = global_id().x;
    if at < cuts.len() {
        let nominal = at as u32 * spacing.stride;
        let next = offsets.partition_point(|&offset| offset < nominal);
        let position = offsets[next.min(offsets.len() - 1)];
        let mut cut = Cut { position, next_offset: next as u32, start: 0, end: 0 };
        // Only wrong offsets can put the one before `next` at or after the cut.
        if next > 0 && next < offsets.len() && position > nominal + spacing.slack && offsets[next - 1] < nominal {
            cut = Cut { position: nominal, next_offset: next as u32, start: offsets[next - 1], end: position };
            summary[LEVELS].fetch_max(cut.levels(spacing), Relaxed);
        }
        cuts[at] = cut;
    }
    if at < offsets.len() {
        let (offset, previous) = (offsets[at], offsets[at.saturating_sub(1)]);
        if offset < previous || offset > len {
            summary[IS_INVALID].store(1, Relaxed);
        }
        assert!(offset >= previous, "offset {} is {}, but the one before it is {}", at, offset, previous);
        assert!(offset <= len, "offset {} is {}, but there are only {} keys", at, offset, len);
    }
}

/// Sorts each segment, or piece of one, within each tile.
#[kernel(workgroup_size = invocations, instances(<u8>, <u16>, <u32>, <[u32; 2]>))]
fn sort_pieces<B: Bits>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] order: KeyOrder,
    #[specialize] has_values: bool,
    #[specialize] spacing: Spacing,
    offsets: &[u32],
    cuts: &[Cut],
    summary: &[u32],
    keys: &mut [B],
    values: &mut [u32],
    spare_keys: &mut [B],
    spare_values: &mut [u32],
) {
    let (before, after) = (cuts[workgroup_id().x], cuts[workgroup_id().x + 1]);
    if summary[IS_INVALID] != 0 || before.position >= after.position {
        return;
    }
    let (start, end) = (before.position as usize, after.position as usize);
    let (len, mut stage) = (end - start, Stage::<B::Word>::new(tiling.items, has_values));
    let (keys, values) = (&mut keys[start..end], &mut values[if has_values { start..end } else { 0..0 }]);
    stage.fill(len, order, |slot| keys[slot], |slot| values[slot]);

    let heads = shared::<[AtomicU32; MAX_INVOCATIONS]>();
    for at in (before.next_offset as usize + local_index()..after.next_offset as usize).step_by(invocations) {
        let slot = (offsets[at] - before.position) as usize;
        if slot < len.min(tiling.items * invocations) {
            heads[slot / tiling.items].fetch_or(1 << (slot % tiling.items), Relaxed);
        }
    }
    stage.sort(len, || heads[local_index()].load(Relaxed));

    let spare_until = if before.levels(spacing) % 2 == 1 { before.end } else { 0 };
    let spare_from = if after.levels(spacing) % 2 == 1 { after.start } else { u32::MAX };
    stage.drain(len, |slot, rank, value| {
        let (at, key) = (before.position + slot as u32, order.key::<B>(rank));
        if at < spare_until || at >= spare_from {
            spare_keys[at as usize] = key;
            if has_values {
                spare_values[at as usize] = value;
            }
        } else {
            keys[slot] = key;
            if has_values {
                values[slot] = value;
            }
        }
    });
}

/// Finds the splits at both ends of each piece, for the merges that are `level` levels from the end.
///
/// Each cut has the piece that starts there, and further on the first piece of its segment if that ends there.
#[kernel(workgroup_size = 64, instances(<u8>, <u16>, <u32>, <[u32; 2]>))]
fn split_pieces<B: Bits>(
    #[specialize] order: KeyOrder,
    #[specialize] spacing: Spacing,
    level: u32,
    cuts: &[Cut],
    summary: &[u32],
    keys: &[B],
    splits: &mut [Split],
) {
    let (at, tiles) = (global_id().x, splits.len() / 4);
    if summary[LEVELS] < level || at >= splits.len() {
        return;
    }
    let (is_first, is_end) = (at / 2 >= tiles, at % 2 == 1);
    let cut = cuts[if is_first { at / 2 - tiles } else { at / 2 }];
    if summary[IS_INVALID] != 0 || cut.levels(spacing) < level || is_first && cut.next_piece(spacing) != 1 {
        splits[at] = [0; 3];
        return;
    }
    let (piece, run) = (if is_first { 0 } else { cut.next_piece(spacing) }, 1 << (cut.levels(spacing) - level));
    let first = piece & !(2 * run - 1);
    let [low, middle, high] = [0, 1, 2].map(|runs| cut.piece_start(spacing, first + runs * run));
    let output = cut.piece_start(spacing, piece + is_end as u32);
    let rank = |at: u32| order.rank(keys[at as usize]);
    let taken = merge_path([middle - low, high - middle], output - low, |a, b| rank(middle + b) < rank(low + a));
    splits[at] = [low + taken, middle + (output - low - taken), output];
}
