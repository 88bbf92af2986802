//! Sorting: the calls, and which algorithm each takes.

pub(crate) mod segments;
pub(crate) mod short;

use crate::input::{Count, InPlace, Input, check_same_len};
use crate::iota::iota;
use crate::number::{Order, SortKey, with_bits};
use crate::permute::gather;
use crate::radix::{MAX_LEN, radix_sort};
use kernel_core::prelude::*;
use kernel_core::{Error, Result, Transaction};
use std::ops::Range;

/// How to sort. The default is in ascending order, by the whole key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct SortOptions {
    order: Order,
    bits: Option<[u32; 2]>,
}

impl SortOptions {
    /// Sets which keys come first.
    pub fn order(self, order: Order) -> Self {
        Self { order, ..self }
    }

    /// Compares only some of the keys' bits. See [`sort_by_bits`].
    pub fn bits(self, bits: Range<u32>) -> Self {
        Self { bits: Some([bits.start, bits.end]), ..self }
    }
}

impl From<Order> for SortOptions {
    fn from(order: Order) -> Self {
        Self::default().order(order)
    }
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
    sort_with_words(recorder, "sort", keys.into(), None, SortOptions::default())
}

/// As [`sort`], with an [`Order`] or other [`SortOptions`].
pub fn sort_with<'a, K: SortKey>(
    recorder: &impl Recorder,
    keys: impl Into<InPlace<'a, K>>,
    options: impl Into<SortOptions>,
) -> Result<()> {
    sort_with_words(recorder, "sort_with", keys.into(), None, options.into())
}

/// Sorts `keys`, and moves each of `values` with its key. Equal keys keep their order.
///
/// Values may have any size. Those of 4 or 8 bytes travel with the keys, and others are gathered once at the end.
pub fn sort_pairs<'a, K: SortKey, V: Pod>(
    recorder: &impl Recorder,
    keys: impl Into<InPlace<'a, K>>,
    values: impl Into<ViewMut<'a, V>>,
) -> Result<()> {
    sort_with_values(recorder, "sort_pairs", keys.into(), values.into(), SortOptions::default())
}

/// As [`sort_pairs`], with an [`Order`] or other [`SortOptions`].
pub fn sort_pairs_with<'a, K: SortKey, V: Pod>(
    recorder: &impl Recorder,
    keys: impl Into<InPlace<'a, K>>,
    values: impl Into<ViewMut<'a, V>>,
    options: impl Into<SortOptions>,
) -> Result<()> {
    sort_with_values(recorder, "sort_pairs_with", keys.into(), values.into(), options.into())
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
    sort_with_words(recorder, "sort_by_bits", keys.into(), None, SortOptions::default().bits(bits))
}

/// As [`sort_pairs`], comparing only some of the keys' bits. See [`sort_by_bits`].
pub fn sort_pairs_by_bits<'a, K: SortKey, V: Pod>(
    recorder: &impl Recorder,
    keys: impl Into<InPlace<'a, K>>,
    values: impl Into<ViewMut<'a, V>>,
    bits: Range<u32>,
) -> Result<()> {
    sort_with_values(recorder, "sort_pairs_by_bits", keys.into(), values.into(), SortOptions::default().bits(bits))
}

/// Sets `indices` to the positions of `keys` in the order that a stable sort would give them. The keys stay as they are.
///
/// ```
/// use kernel_core::prelude::*;
/// use kernel_std::{Order, argsort};
///
/// let device = Device::new()?;
/// let (scores, mut ranking) = (device.upload(&[5i64, 9, -2, 9])?, device.zeros(4)?);
/// argsort(&device, &scores, &mut ranking, Order::Descending)?;
/// assert_eq!(ranking.to_vec()?, [1, 3, 0, 2]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn argsort<'a, K: SortKey>(
    recorder: &impl Recorder,
    keys: impl Into<Input<'a, K>>,
    indices: impl Into<ViewMut<'a, u32>>,
    options: impl Into<SortOptions>,
) -> Result<()> {
    const NAME: &str = "argsort";
    let (Input { items, count }, mut indices, options) = (keys.into(), indices.into(), options.into());
    check_same_len(NAME, items.len(), "indices", indices.len())?;
    check::<K>(NAME, items.len(), options)?;
    recorder.all_or_nothing(|recorder| {
        Count::new(recorder, NAME, count)?;
        let mut keys = recorder.scratch(items.len())?;
        recorder.copy(items, &mut keys)?;
        iota(recorder, InPlace { items: (&mut indices).into(), count }, 0)?;
        sort_with_words(recorder, NAME, InPlace { items: (&mut keys).into(), count }, Some(indices), options)
    })
}

/// Gives the bits to sort by.
fn check<K>(operation: &str, len: usize, options: SortOptions) -> Result<Range<u32>> {
    Error::check_limit(len, MAX_LEN, "keys in a sort", || format!("{operation}: the number of keys"))?;
    let width = 8 * size_of::<K>() as u32;
    match options.bits.unwrap_or([0, width]) {
        [start, end] if start <= end && end <= width => Ok(start..end),
        [start, end] => Err(Error::invalid_argument(format!(
            "{operation}: the bits {start}..{end} are not a range within 0..{width}"
        ))),
    }
}

fn sort_with_values<K: SortKey, V: Pod>(
    recorder: &impl Recorder,
    operation: &'static str,
    keys: InPlace<'_, K>,
    values: ViewMut<'_, V>,
    options: SortOptions,
) -> Result<()> {
    check_same_len(operation, keys.items.len(), "values", values.len())?;
    let bits = check::<K>(operation, values.len(), options)?;
    if const { size_of::<V>() == 8 } && values.byte_offset().is_multiple_of(4) && !bits.is_empty() {
        let (count, order) = (Count::new(recorder, operation, keys.count)?, options.order.of::<K>());
        return recorder.all_or_nothing(|recorder| {
            let values = Some(values.cast::<[u32; 2]>()?);
            with_bits!(K as B => radix_sort(recorder, order, bits, keys.items.cast::<B>()?, values, count.view()))
        });
    }
    with_values_as_words(recorder, values, |recorder, words| {
        sort_with_words(recorder, operation, keys, Some(words), options)
    })
}

/// Has `reorder` move words, which are the values themselves if they fit, and otherwise indices to gather them by.
fn with_values_as_words<V: Pod>(
    recorder: &impl Recorder,
    values: ViewMut<'_, V>,
    reorder: impl FnOnce(&Transaction<'_>, ViewMut<'_, u32>) -> Result<()>,
) -> Result<()> {
    recorder.all_or_nothing(|recorder| {
        if const { size_of::<V>() == 4 && align_of::<V>() == 4 } {
            return reorder(recorder, values.cast()?);
        }
        let (mut indices, mut unsorted) = (recorder.scratch(values.len())?, recorder.scratch(values.len())?);
        iota(recorder, &mut indices, 0u32)?;
        reorder(recorder, (&mut indices).into())?;
        recorder.copy(&values, &mut unsorted)?;
        gather(recorder, &unsorted, &indices, values)
    })
}

pub(crate) fn sort_with_words<K: SortKey>(
    recorder: &impl Recorder,
    operation: &'static str,
    keys: InPlace<'_, K>,
    values: Option<ViewMut<'_, u32>>,
    options: SortOptions,
) -> Result<()> {
    let (bits, order) = (check::<K>(operation, keys.items.len(), options)?, options.order.of::<K>());
    let count = Count::new(recorder, operation, keys.count)?;
    if bits.is_empty() {
        return Ok(());
    }
    with_bits!(K as B => {
        let (keys, count) = (keys.items.cast::<B>()?, count.view());
        let is_whole = bits.len() == 8 * size_of::<K>();
        match is_whole.then(|| short::tiling_for::<B>(recorder.device(), keys.len(), values.is_some())).flatten() {
            Some(tiling) => short::sort_in_place(recorder, tiling, order, keys, values, count),
            None => recorder.all_or_nothing(|recorder| radix_sort(recorder, order, bits, keys, values, count)),
        }
    })
}
