//! Merging two sorted sequences. One launch finds where each tile of the output starts in both, and another merges.

pub(crate) mod stage;

use crate::bits::{Bits, KeyOrder};
use crate::index::index32;
use crate::input::{Count, Input, check_as_long, counted_len};
use crate::iota::iota;
use crate::number::{Order, SortKey, with_bits};
use crate::permute::gather;
use crate::tiling::{Tiling, Tilings};
use crate::tuning::{Tunable, size_class};
use kernel_core::prelude::*;
use kernel_core::{Error, Instance, Result};
use stage::{Stage, merge_path};

static TILING: Tunable<Tiling> = Tunable::new("kernel_std::merge");
const SHAPES: &[[usize; 3]] = &[
    [128, 11, 12],
    [128, 15, 10],
    [128, 23, 8],
    [128, 31, 6],
    [256, 7, 8],
    [256, 11, 6],
    [256, 15, 5],
    [256, 19, 4],
    [512, 15, 2],
];

/// Merges two sequences that are sorted in `order` into `output`, which is as long as both together.
///
/// Of equal keys, those of `left` come first. If either side is not sorted, the output is unspecified, and the kernel
/// may panic.
///
/// ```
/// use kernel_core::prelude::*;
/// use kernel_std::{Order, merge};
///
/// let device = Device::new()?;
/// let (left, right, mut all) = (device.upload(&[1, 4, 9])?, device.upload(&[-2, 5])?, device.zeros(5)?);
/// merge(&device, &left, &right, &mut all, Order::Ascending)?;
/// assert_eq!(all.to_vec()?, [-2, 1, 4, 5, 9]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn merge<'a, K: SortKey>(
    recorder: &impl Recorder,
    left: impl Into<Input<'a, K>>,
    right: impl Into<Input<'a, K>>,
    output: impl Into<ViewMut<'a, K>>,
    order: Order,
) -> Result<()> {
    let (sides, output) = ([left.into(), right.into()], output.into());
    check("merge", &sides, output.len())?;
    merge_with_words(recorder, "merge", sides, output, None, order)
}

/// As [`merge`], where each side and the output are keys and as many values, of any size.
pub fn merge_pairs<'a, K: SortKey, V: Pod>(
    recorder: &impl Recorder,
    left: (impl Into<Input<'a, K>>, impl Into<View<'a, V>>),
    right: (impl Into<Input<'a, K>>, impl Into<View<'a, V>>),
    output: (impl Into<ViewMut<'a, K>>, impl Into<ViewMut<'a, V>>),
    order: Order,
) -> Result<()> {
    const NAME: &str = "merge_pairs";
    let (sides, [left, right]) = ([left.0.into(), right.0.into()], [left.1.into(), right.1.into()]);
    let (keys, mut values) = (output.0.into(), output.1.into());
    let len = check(NAME, &sides, keys.len())?;
    check_as_long(NAME, ("left.0", sides[0].items.len()), ("left.1", left.len()))?;
    check_as_long(NAME, ("right.0", sides[1].items.len()), ("right.1", right.len()))?;
    check_as_long(NAME, ("output.0", len), ("output.1", values.len()))?;
    if const { size_of::<V>() == 4 && align_of::<V>() == 4 } {
        return merge_with_words(
            recorder,
            NAME,
            sides,
            keys,
            Some(([left.cast()?, right.cast()?], values.cast()?)),
            order,
        );
    }
    // Other values are gathered from both sides laid end to end. What lies past a count is gathered from a copy of itself.
    let is_counted = sides.iter().any(|side| side.count.is_some());
    recorder.all_or_nothing(|recorder| {
        let mut sources = recorder.scratch(if is_counted { 2 * len } else { len })?;
        let (mut indices, mut merged) = (recorder.scratch(len)?, recorder.scratch(len)?);
        recorder.copy(left, sources.slice_mut(..left.len()))?;
        recorder.copy(right, sources.slice_mut(left.len()..len))?;
        iota(recorder, &mut indices, 0)?;
        if is_counted {
            recorder.copy(&values, sources.slice_mut(len..))?;
            iota(recorder, &mut merged, len as u32)?;
        }
        let words = ([indices.slice(..left.len()), indices.slice(left.len()..)], (&mut merged).into());
        merge_with_words(recorder, NAME, sides, keys, Some(words), order)?;
        gather(recorder, &sources, &merged, &mut values)
    })
}

/// Gives the length of both sides together.
fn check<K: Pod>(operation: &'static str, [left, right]: &[Input<'_, K>; 2], output: usize) -> Result<usize> {
    let (left, right) = (left.items.len(), right.items.len());
    if left + right != output {
        let sides = format!("the sides have {left} and {right} keys");
        return Err(Error::shape_mismatch(operation, sides, format!("the output has {output}")));
    }
    Error::check_limit(output, i32::MAX as u32, "keys in a merge", || format!("{operation}: the number of keys"))?;
    Ok(output)
}

fn merge_with_words<K: SortKey>(
    recorder: &impl Recorder,
    operation: &'static str,
    [left, right]: [Input<'_, K>; 2],
    output: ViewMut<'_, K>,
    values: Option<([View<'_, u32>; 2], ViewMut<'_, u32>)>,
    order: Order,
) -> Result<()> {
    let counts = [Count::new(recorder, operation, left.count)?, Count::new(recorder, operation, right.count)?];
    let (counts, order) = (counts.each_ref().map(Count::view), order.of::<K>());
    with_bits!(K as B => {
        let sides = [left.items.cast::<B>()?, right.items.cast()?];
        merge_bits(recorder, order, sides, counts, output.cast()?, values)
    })
}

fn merge_bits<B: Bits>(
    recorder: &impl Recorder,
    order: KeyOrder,
    [left, right]: [View<'_, B>; 2],
    counts: [View<'_, u32>; 2],
    output: ViewMut<'_, B>,
    values: Option<([View<'_, u32>; 2], ViewMut<'_, u32>)>,
) -> Result<()>
where
    split_merge<B>: Instance<B>,
    merge_tiles<B>: Instance<B>,
{
    let (device, has_values) = (recorder.device(), values.is_some());
    let tilings = Tilings::of(device);
    let default = if has_values || size_of::<B>() > 4 { tilings.wide_merge } else { tilings.merge };
    let tiling = choose_tiling::<B>(&TILING, device, default, output.len(), has_values);
    let tiles = tiling.tiles(output.len());
    let (mut splits, mut nothing) = (recorder.scratch(tiles + 1)?, recorder.scratch(0)?);
    let split = split_merge::<B>(order, tiling.size() as u32, left, right, counts[0], counts[1], &mut splits);
    recorder.dispatch(Grid::covering(tiles + 1), split)?;

    // With values this launch has all the buffers that WebGPU allows, so the unused arguments bring no more.
    let no_words = splits.slice(..0).cast::<u32>()?;
    let (sources, values) = values.unwrap_or(([no_words; 2], (&mut nothing).into()));
    let ([left, right], [left_values, right_values]) = (never_empty([left, right]), never_empty(sources));
    let (size, work) = (tiling.invocations, WorkHost { splits: (&splits).into(), levels: no_words, level: 0 });
    let launch = merge_tiles::<B>(
        size,
        tiling,
        order,
        has_values,
        false,
        work,
        left,
        right,
        left_values,
        right_values,
        output,
        values,
    );
    recorder.dispatch(Grid::workgroups(tiles), launch.resident_workgroups(tiling.resident))
}

/// The tiling of a kernel that is built on a [`Stage`].
pub(crate) fn choose_tiling<B: Bits>(
    tunable: &Tunable<Tiling>,
    device: &Device,
    default: Tiling,
    len: usize,
    has_values: bool,
) -> Tiling {
    let bytes = size_of::<B::Word>() + 4 * usize::from(has_values);
    // Each further word of an item takes a register. It costs a quarter of the items, and the first a resident workgroup.
    let fit = |tiling: Tiling| {
        let resident = tiling.resident.saturating_sub((bytes > 4).into());
        Tiling { items: (tiling.items * (20 - bytes) / 16) | 1, resident, ..tiling }.fitted(device.info(), bytes)
    };
    let class = [size_class(len), size_of::<B>(), has_values.into()];
    tunable.choose(device, &class, fit(default), || default.reshaped(SHAPES).map(fit).collect())
}

/// A point on a merge path: the next index of the left side, of the right side and of the output.
#[device]
pub(crate) type Split = [u32; 3];

/// Finds the split before each tile of `size` outputs, and the one after the last.
#[kernel(workgroup_size = 64, instances(<u8>, <u16>, <u32>, <[u32; 2]>))]
fn split_merge<B: Bits>(
    #[specialize] order: KeyOrder,
    size: u32,
    left: &[B],
    right: &[B],
    left_count: &[u32],
    right_count: &[u32],
    splits: &mut [Split],
) {
    let lens = [counted_len(left.len(), left_count) as u32, counted_len(right.len(), right_count) as u32];
    if let Some(split) = splits.get_mut(global_id().x) {
        let diagonal = (global_id().x as u32 * size).min(lens[0] + lens[1]);
        let taken = merge_path(lens, diagonal, |a, b| order.rank(right[b as usize]) < order.rank(left[a as usize]));
        *split = [taken, diagonal - taken, diagonal];
    }
}

/// The tiles that a launch of [`merge_tiles`] makes.
#[device]
pub(crate) struct Work<'a> {
    pub splits: &'a [Split],
    /// In a segmented sort, there is work only if `levels[0]` is at least `level`.
    pub levels: &'a [u32],
    pub level: u32,
}

/// Merges what lies between two splits. Those are neighbours, with a workgroup for each pair. But `in_segments` they are
/// separate pairs, most of which may be empty, and each workgroup goes through several.
#[kernel(workgroup_size = invocations, instances(<u8>, <u16>, <u32>, <[u32; 2]>))]
pub(crate) fn merge_tiles<B: Bits>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] order: KeyOrder,
    #[specialize] has_values: bool,
    #[specialize] in_segments: bool,
    work: Work<'_>,
    left: &[B],
    right: &[B],
    left_values: &[u32],
    right_values: &[u32],
    keys: &mut [B],
    values: &mut [u32],
) {
    let has_none = |left: usize, right: usize| left == 0 || right == 0;
    if has_none(left.len(), right.len()) || has_values && has_none(left_values.len(), right_values.len()) {
        return;
    }
    if in_segments && work.levels[0] < work.level {
        return;
    }
    let mut stage = Stage::<B::Word>::new(tiling.items, has_values);
    let rounds = if in_segments { (work.splits.len() / 2).div_ceil(workgroup_count().x) } else { 1 };
    for round in 0..rounds {
        let at = index32(round * workgroup_count().x + workgroup_id().x) * if in_segments { 2 } else { 1 };
        if at + 1 >= work.splits.len() {
            break;
        }
        let (from, to) = (work.splits[at], work.splits[at + 1]);
        let (len, middle) = (to[2].wrapping_sub(from[2]), to[0].wrapping_sub(from[0]));
        if len == 0 {
            continue;
        }
        assert!(middle <= len, "the keys to merge are not sorted");
        let (starts, lens) = ([from[0], from[1]], [middle, len.wrapping_sub(middle)]);
        let key = |slot: usize| from_sides([left, right], starts, lens, slot);
        let value = |slot: usize| from_sides([left_values, right_values], starts, lens, slot);
        stage.fill(tiling.items * invocations, order, key, value);
        stage.merge(middle.min(len), len);
        // Each `min` shows that adding a slot to the start cannot wrap, so the slots share one address.
        let (first_key, first_value) = ((from[2] as usize).min(keys.len()), (from[2] as usize).min(values.len()));
        let keys = &mut keys[first_key..][..len as usize];
        let values = &mut values[first_value..][..if has_values { len as usize } else { 0 }];
        stage.drain(len as usize, |slot, rank, value| {
            keys[slot] = order.key::<B>(rank);
            if has_values {
                values[slot] = value;
            }
        });
    }
}

/// An element of a part of the left side followed by a part of the right. Neither whole side may be empty.
///
/// It reads both sides, which is cheaper than a branch, and lets the loads of many slots be under way at once.
#[device]
fn from_sides<B: Bits>(sides: [&[B]; 2], starts: [u32; 2], lens: [u32; 2], slot: usize) -> B {
    let read = |side: usize, offset: u32| {
        let last = (starts[side].wrapping_add(lens[side]) as usize).min(sides[side].len() - 1);
        sides[side][(starts[side].wrapping_add(offset) as usize).min(last)]
    };
    let (left, right) = (read(0, slot as u32), read(1, (slot as u32).saturating_sub(lens[0])));
    if (slot as u32) < lens[0] { left } else { right }
}

/// Two sides for [`merge_tiles`]. An empty one is replaced by the other, from which nothing more is then taken.
fn never_empty<T: Pod>([left, right]: [View<'_, T>; 2]) -> [View<'_, T>; 2] {
    [if left.is_empty() { right } else { left }, if right.is_empty() { left } else { right }]
}
