//! Sorting what fits one tile, in one launch of one workgroup. A top-k sorts several tiles side by side in the same way.

use crate::bits::{Bits, KeyOrder};
use crate::index::index32;
use crate::input::counted_len;
use crate::merge::stage::Stage;
use crate::tiling::{Tiling, Tilings};
use crate::tuning::{Tunable, size_class};
use kernel_core::prelude::*;
use kernel_core::{Instance, Result};

static TILING: Tunable<Tiling> = Tunable::new("kernel_std::short_sort");
const SHAPES: &[[usize; 3]] = &[[64, 5, 0], [256, 5, 0], [256, 9, 0], [256, 17, 0], [512, 9, 0], [1024, 5, 0]];

/// The largest tiling that a device has by default.
pub(crate) fn default_tiling<B: Bits>(device: &Device, has_values: bool) -> Tiling {
    Tilings::of(device).short_sort.fitted(device.info(), size_of::<B::Word>() + 4 * usize::from(has_values))
}

/// A tiling that holds `len` keys, if they are few enough.
pub(crate) fn tiling_for<B: Bits>(device: &Device, len: usize, has_values: bool) -> Option<Tiling> {
    let default = Some(default_tiling::<B>(device, has_values)).filter(|tiling| tiling.size() >= len)?;
    let others = || default.reshaped(SHAPES).filter(|tiling| tiling.size() >= len).collect();
    Some(TILING.choose(device, &[size_class(len), size_of::<B>(), has_values.into()], default, others))
}

pub(crate) fn sort_in_place<B: Bits>(
    recorder: &impl Recorder,
    tiling: Tiling,
    order: KeyOrder,
    keys: ViewMut<'_, B>,
    values: Option<ViewMut<'_, u32>>,
    count: View<'_, u32>,
) -> Result<()>
where
    sort_tiles<B>: Instance<B>,
{
    let (source, mut nothing) =
        (if values.is_some() { Source::OwnPairs } else { Source::OwnKeys }, recorder.scratch(0)?);
    let (keep, values, (no_keys, keys)) = (keys.len(), values.unwrap_or((&mut nothing).into()), keys.split_at_mut(0));
    let launch = sort_tiles::<B>(
        tiling.invocations,
        tiling,
        order,
        source,
        keep,
        no_keys,
        count.slice(..0),
        count,
        keys,
        values,
    );
    recorder.dispatch(Grid::workgroups(1), launch)
}

/// What [`sort_tiles`] reads.
#[device]
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    /// `keys`, which it sorts in place.
    OwnKeys,
    /// `keys` and `values`, which it sorts in place.
    OwnPairs,
    /// `input`, with its indices for values.
    IndexedKeys,
    /// `input` and `input_values`.
    Pairs,
}

/// Sorts each tile, and writes its first `keep` keys and values. Those of tile `n` start at `n * keep`.
#[kernel(workgroup_size = invocations, instances(<u8>, <u16>, <u32>, <[u32; 2]>))]
pub(crate) fn sort_tiles<B: Bits>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] order: KeyOrder,
    #[specialize] source: Source,
    keep: usize,
    input: &[B],
    input_values: &[u32],
    count: &[u32],
    keys: &mut [B],
    values: &mut [u32],
) {
    let (in_place, has_values) = (source == Source::OwnKeys || source == Source::OwnPairs, source != Source::OwnKeys);
    let (size, len) = (tiling.items * invocations, counted_len(if in_place { keys.len() } else { input.len() }, count));
    let start = index32(workgroup_id().x * size);
    if start >= len {
        return;
    }
    let (present, mut stage) = ((len - start).min(size), Stage::<B::Word>::new(tiling.items, has_values));
    let key = |at: usize| if in_place { keys[at] } else { input[at] };
    let value = |at: usize| match source {
        Source::IndexedKeys => at as u32,
        Source::Pairs => input_values[at],
        _ => values[at],
    };
    stage.fill(present, order, |slot| key(index32(start + slot)), |slot| value(index32(start + slot)));
    stage.sort(present, || 0);
    stage.drain(present.min(keep), |slot, rank, value| {
        let at = index32(workgroup_id().x * keep + slot);
        keys[at] = order.key::<B>(rank);
        if has_values {
            values[at] = value;
        }
    });
}
