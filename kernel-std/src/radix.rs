//! A stable radix sort, after Adinets and Merrill's Onesweep.
//!
//! One launch counts every digit of every key. Then each 8-bit digit, from the lowest, takes one launch that reads and
//! writes each key once.

mod digits;
mod rank;
mod sweep;

use crate::input::{Count, InPlace, check_same_len};
use crate::look_back::TICKET_WORDS;
use crate::tiling::Tilings;
use digits::{DIGIT_BITS, Digit, KeyOrder, MAX_PASSES, RADIX, find_digit_starts};
use kernel_core::prelude::*;
use kernel_core::{Error, Result};
use std::ops::Range;
use sweep::sort_by_digit;

/// What can be sorted by: `u32`, `i32` and `f32`. Floats are ordered as by [`f32::total_cmp`].
pub trait SortKey: Pod + sealed::Ordered {}

mod sealed {
    pub trait Ordered {
        const ORDER: super::KeyOrder;
    }
}

impl SortKey for u32 {}
impl sealed::Ordered for u32 {
    const ORDER: KeyOrder = KeyOrder::Unsigned;
}

impl SortKey for i32 {}
impl sealed::Ordered for i32 {
    const ORDER: KeyOrder = KeyOrder::Signed;
}

impl SortKey for f32 {}
impl sealed::Ordered for f32 {
    const ORDER: KeyOrder = KeyOrder::Float;
}

/// Sorts `keys` in ascending order. It takes scratch memory for a copy of them.
///
/// ```
/// use kernel_core::prelude::*;
///
/// let device = Device::new()?;
/// let mut keys = device.upload(&[2.5f32, -1.0, 0.0])?;
/// kernel_std::sort(&device, &mut keys)?;
/// assert_eq!(keys.to_vec()?, [-1.0, 0.0, 2.5]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn sort<'a, K: SortKey>(recorder: &impl Recorder, keys: impl Into<InPlace<'a, K>>) -> Result<()> {
    radix_sort(recorder, "sort", keys.into(), None, 0..32)
}

/// Sorts `keys`, and moves each of `values` with its key. Equal keys keep their order.
///
/// A value is any one 32-bit word. To sort larger ones, sort their indices.
pub fn sort_pairs<'a, K: SortKey, V: Pod>(
    recorder: &impl Recorder,
    keys: impl Into<InPlace<'a, K>>,
    values: impl Into<ViewMut<'a, V>>,
) -> Result<()> {
    radix_sort(recorder, "sort_pairs", keys.into(), Some(as_words("sort_pairs", values.into())?), 0..32)
}

/// As [`sort`], comparing only some of the keys' bits, which saves a pass for each 8 left out. Keys that agree in those
/// keep their order.
///
/// The bits are those of the key's rank among all values of its type: for an `i32`, the key with its sign bit flipped.
pub fn sort_by_bits<'a, K: SortKey>(
    recorder: &impl Recorder,
    keys: impl Into<InPlace<'a, K>>,
    bits: Range<u32>,
) -> Result<()> {
    radix_sort(recorder, "sort_by_bits", keys.into(), None, bits)
}

/// As [`sort_pairs`], comparing only some of the keys' bits. See [`sort_by_bits`].
pub fn sort_pairs_by_bits<'a, K: SortKey, V: Pod>(
    recorder: &impl Recorder,
    keys: impl Into<InPlace<'a, K>>,
    values: impl Into<ViewMut<'a, V>>,
    bits: Range<u32>,
) -> Result<()> {
    let values = as_words("sort_pairs_by_bits", values.into())?;
    radix_sort(recorder, "sort_pairs_by_bits", keys.into(), Some(values), bits)
}

fn as_words<'a, V: Pod>(operation: &str, values: ViewMut<'a, V>) -> Result<ViewMut<'a, u32>> {
    if size_of::<V>() == 4 {
        return values.cast();
    }
    let (name, size) = (std::any::type_name::<V>(), size_of::<V>());
    Err(Error::invalid_argument(format!(
        "{operation}: a value must take 4 bytes, but `{name}` takes {size}: sort `u32` indices, and gather by them"
    )))
}

fn radix_sort<K: SortKey>(
    recorder: &impl Recorder,
    operation: &'static str,
    keys: InPlace<'_, K>,
    values: Option<ViewMut<'_, u32>>,
    bits: Range<u32>,
) -> Result<()> {
    recorder.all_or_nothing(|recorder| queue_passes(recorder, operation, keys, values, bits))
}

fn queue_passes<K: SortKey>(
    recorder: &impl Recorder,
    operation: &'static str,
    keys: InPlace<'_, K>,
    values: Option<ViewMut<'_, u32>>,
    bits: Range<u32>,
) -> Result<()> {
    let (len, has_values) = (keys.items.len(), values.is_some());
    values.as_ref().map_or(Ok(()), |values| check_same_len(operation, len, "values", values.len()))?;
    Error::check_limit(len, sweep::MAX_LEN, "keys in a sort", || format!("{operation}: the number of keys"))?;
    if bits.start > bits.end || bits.end > 32 {
        return Err(Error::invalid_argument(format!("{operation}: the bits {bits:?} are not a range within 0..32")));
    }
    let count = Count::new(recorder, operation, keys.count)?;
    if bits.is_empty() {
        return Ok(());
    }
    let passes = bits.len().div_ceil(DIGIT_BITS);
    let digits: [Digit; MAX_PASSES] = std::array::from_fn(|pass| Digit::within(&bits, pass));
    let tuning = Tilings::of(recorder.device());
    let only_keys_matter = !has_values && bits.len() == 32;
    let (tiling, count) = (if only_keys_matter { tuning.sort } else { tuning.stable_sort }, count.view());
    let tiles = tiling.tiles(len);
    let by_subgroups = recorder.device().info().subgroup_sizes.is_some_and(|(least, _)| least >= rank::TEAM);

    let mut spare_keys = recorder.scratch::<u32>(len)?;
    let (mut spare_values, mut no_values) = (recorder.scratch(if has_values { len } else { 0 })?, recorder.scratch(0)?);
    let pass_words = TICKET_WORDS + tiles * RADIX;
    let mut control = recorder.scratch_zeros::<u32>(passes * (RADIX + pass_words))?;
    let (mut starts, mut statuses) = control.split_at_mut(passes * RADIX);

    let mut from = (keys.items.cast::<u32>()?, values.unwrap_or((&mut no_values).into()));
    let mut to = (ViewMut::from(&mut spare_keys), ViewMut::from(&mut spare_values));
    let counting = tuning.histogram;
    let grid = Grid::workgroups(counting.tiles(len).min(tuning.counting_workgroups));
    recorder.dispatch(grid, find_digit_starts(counting, K::ORDER, passes, digits, &from.0, count, &mut starts))?;
    if passes % 2 == 1 {
        // Copying first, rather than last, leaves alone the elements past a count.
        recorder.copy(&from.0, &mut to.0)?;
        recorder.copy(&from.1, &mut to.1)?;
        (from, to) = (to, from);
    }

    for (pass, digit) in digits.into_iter().enumerate().take(passes) {
        let starts = starts.slice(pass * RADIX..(pass + 1) * RADIX);
        let statuses = statuses.slice_mut(pass * pass_words..(pass + 1) * pass_words);
        let (ticket, statuses) = statuses.split_at_mut(TICKET_WORDS);
        let (keys, values, sorted_keys, sorted_values) = (&from.0, &from.1, &mut to.0, &mut to.1);
        let launch = sort_by_digit(
            tiling.invocations,
            tiling,
            by_subgroups,
            has_values,
            only_keys_matter,
            K::ORDER,
            digit,
            keys,
            values,
            count,
            starts,
            sorted_keys,
            sorted_values,
            ticket,
            statuses,
        );
        recorder.dispatch(Grid::workgroups(tiles), launch.resident_workgroups(tiling.resident))?;
        (from, to) = (to, from);
    }
    Ok(())
}
