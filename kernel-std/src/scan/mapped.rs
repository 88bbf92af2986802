//! Scans and reductions of what a map makes of each element, with no buffer in between.

use super::tiles::{MAX_ITEMS, Step, scan_tiles, total_of_tile};
use super::{Call, ScanOperator, check_whole_words, reduce_in_levels, reduction_tiling, scan_tiling};
use crate::blocks::Tile;
use crate::input::{Count, Input, check_same_len, check_single, counted_len};
use crate::look_back::{Chain, ChainHost, Statuses};
use crate::operator::Operator;
use crate::tiling::Tiling;
use kernel_core::prelude::*;
use kernel_core::{Instance, Launch, Parameter, Result};
use std::ops::Range;

/// What becomes of each element before it is combined.
///
/// It is passed by value, so it may carry settings. Implement it in a `#[device] mod`.
#[device]
pub trait Mapping<T, U>: Copy {
    /// What to combine in place of the element at `index`. It may be asked more than once.
    fn apply(self, index: usize, element: T) -> U;
}

/// Sets each of `items` that lies in `range` to what `map` gives for the item and its index. Padding is never mapped.
#[device]
fn map_items<U>(tile: Tile, range: Range<usize>, items: &mut [U], map: impl Fn(usize, usize) -> U) {
    let present = range.end - range.start;
    for item in 0..tile.items() {
        if present >= tile.size() || tile.position(item) < present {
            items[item] = map(item, range.start + tile.position(item));
        }
    }
}

/// The kernel of the mapped scans and of [`reduce_mapped`], for a mapping `M` from `T` to `U` and the operator `O`.
#[kernel(workgroup_size = invocations)]
pub fn scan_mapped<T: Pod, U: Pod, M: Mapping<T, U>, O: Operator<U>>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] step: Step,
    mapping: M,
    operator: O,
    input: &[T],
    count: &[u32],
    output: &mut [U],
    chain: Chain<'_>,
) {
    let load = |tile: Tile, range: Range<usize>, items: &mut [U]| {
        let mut elements = [T::zeroed(); MAX_ITEMS];
        tile.load(&input[range.start..range.end], &mut elements);
        map_items(tile, range, items, |item, index| mapping.apply(index, elements[item]));
    };
    if step.only_totals {
        return total_of_tile(tiling, operator, counted_len(input.len(), count), output, load);
    }
    let len = counted_len(input.len().min(output.len()), count);
    let load = |tile: Tile, range: Range<usize>, _: &[U], items: &mut [U]| load(tile, range, items);
    let (step, element) = (Step { in_place: false, is_retry: false, has_prefixes: false, ..step }, |at: usize| {
        mapping.apply(at, input[at])
    });
    scan_tiles(tiling, step, operator, len, &chain, output, load, element, |value: U| value);
}

/// The kernel of [`reduce_zipped`], for a mapping `M` from `(A, B)` to `U` and the operator `O`.
#[kernel(workgroup_size = invocations)]
pub fn reduce_pairs<A: Pod, B: Pod, U: Pod, M: Mapping<(A, B), U>, O: Operator<U>>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    mapping: M,
    operator: O,
    left: &[A],
    right: &[B],
    count: &[u32],
    totals: &mut [U],
) {
    let load = |tile: Tile, range: Range<usize>, items: &mut [U]| {
        let (mut firsts, mut seconds) = ([A::zeroed(); MAX_ITEMS], [B::zeroed(); MAX_ITEMS]);
        tile.load(&left[range.start..range.end], &mut firsts);
        tile.load(&right[range.start..range.end], &mut seconds);
        map_items(tile, range, items, |item, index| mapping.apply(index, (firsts[item], seconds[item])));
    };
    total_of_tile(tiling, operator, counted_len(left.len().min(right.len()), count), totals, load);
}

/// A [`Mapping`] for which `instantiate!(kernel_std::kernels::scan_mapped::<T, U, M, O>);` has been written.
pub trait ScanMapping<T: Pod, U: Pod, O>: Mapping<T, U> {
    #[doc(hidden)]
    fn launch<'a>(self, operator: O, tiling: Tiling, call: Call<'a, T, U>, chain: ChainHost<'a>) -> Launch<'a>;
}

impl<T: Pod, U: Pod, M, O> ScanMapping<T, U, O> for M
where
    M: Mapping<T, U> + for<'a> Parameter<'a, Host = M>,
    O: Operator<U> + for<'a> Parameter<'a, Host = O>,
    scan_mapped<T, U, M, O>: Instance<T, U, M, O>,
{
    fn launch<'a>(self, operator: O, tiling: Tiling, call: Call<'a, T, U>, chain: ChainHost<'a>) -> Launch<'a> {
        let Call { input, count, output, step, .. } = call;
        scan_mapped::<T, U, M, O>(tiling.invocations, tiling, step, self, operator, input, count, output, chain)
    }
}

/// A [`Mapping`] for which `instantiate!(kernel_std::kernels::reduce_pairs::<A, B, U, M, O>);` has been written.
pub trait ZipMapping<A: Pod, B: Pod, U: Pod, O>: Mapping<(A, B), U> {
    #[doc(hidden)]
    fn launch<'a>(self, operator: O, tiling: Tiling, call: Call<'a, A, U>, right: View<'a, B>) -> Launch<'a>;
}

impl<A: Pod, B: Pod, U: Pod, M, O> ZipMapping<A, B, U, O> for M
where
    M: Mapping<(A, B), U> + for<'a> Parameter<'a, Host = M>,
    O: Operator<U> + for<'a> Parameter<'a, Host = O>,
    reduce_pairs<A, B, U, M, O>: Instance<A, B, U, M, O>,
{
    fn launch<'a>(self, operator: O, tiling: Tiling, call: Call<'a, A, U>, right: View<'a, B>) -> Launch<'a> {
        let Call { input, count, output, .. } = call;
        reduce_pairs::<A, B, U, M, O>(tiling.invocations, tiling, self, operator, input, right, count, output)
    }
}

/// As [`inclusive_scan`](crate::inclusive_scan), of what `mapping` makes of each element.
pub fn inclusive_scan_mapped<'a, T: Pod, U: Pod, O: Operator<U>>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    output: impl Into<ViewMut<'a, U>>,
    mapping: impl ScanMapping<T, U, O>,
    operator: O,
) -> Result<()> {
    scan_into(recorder, "inclusive_scan_mapped", input.into(), output.into(), mapping, operator, true)
}

/// As [`exclusive_scan`](crate::exclusive_scan), of what `mapping` makes of each element.
pub fn exclusive_scan_mapped<'a, T: Pod, U: Pod, O: Operator<U>>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    output: impl Into<ViewMut<'a, U>>,
    mapping: impl ScanMapping<T, U, O>,
    operator: O,
) -> Result<()> {
    scan_into(recorder, "exclusive_scan_mapped", input.into(), output.into(), mapping, operator, false)
}

fn scan_into<T: Pod, U: Pod, O: Operator<U>>(
    recorder: &impl Recorder,
    operation: &'static str,
    input: Input<'_, T>,
    output: ViewMut<'_, U>,
    mapping: impl ScanMapping<T, U, O>,
    operator: O,
    inclusive: bool,
) -> Result<()> {
    check_same_len(operation, input.items.len(), "output", output.len())?;
    check_whole_words::<U>(operation)?;
    let (device, len, count) = (recorder.device(), output.len(), Count::new(recorder, operation, input.count)?);
    let tiling = scan_tiling(device, len, size_of::<T>().max(size_of::<U>()), false);
    let (tiles, step) = (tiling.tiles(len), Step::scan(inclusive, false));
    let mut statuses = Statuses::new::<U>(recorder, tiling, tiles)?;
    let call = Call { operation, input: input.items, count: count.view(), output, step };
    let launch = mapping.launch(operator, tiling, call, statuses.chain()?);
    recorder.dispatch(Grid::workgroups(tiles), launch.resident_workgroups(tiling.resident))
}

/// As [`reduce`](crate::reduce), of what `mapping` makes of each element. Here it sums bytes without wrapping:
///
/// ```
/// use kernel_core::prelude::*;
/// use kernel_std::{Sum, kernels, reduce_mapped};
///
/// #[device]
/// mod widening {
///     #[derive(Clone, Copy)]
///     pub struct Widen;
///
///     impl kernel_std::Mapping<u8, u32> for Widen {
///         fn apply(self, _index: usize, byte: u8) -> u32 {
///             byte as u32
///         }
///     }
/// }
/// use widening::Widen;
///
/// instantiate!(kernels::scan_mapped::<u8, u32, Widen, Sum>);
///
/// fn main() -> kernel_core::Result<()> {
///     let device = Device::new()?;
///     let (bytes, mut total) = (device.upload(&[200u8, 100])?, device.zeros(1)?);
///     reduce_mapped(&device, &bytes, &mut total, Widen, Sum)?;
///     assert_eq!(total.to_vec()?, [300]);
///     Ok(())
/// }
/// ```
pub fn reduce_mapped<'a, T: Pod, U: Pod, O: ScanOperator<U>>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    result: impl Into<ViewMut<'a, U>>,
    mapping: impl ScanMapping<T, U, O>,
    operator: O,
) -> Result<()> {
    let (operation, Input { items: input, count }, result) = ("reduce_mapped", input.into(), result.into());
    check_single(operation, "the result", result.len())?;
    let count = Count::new(recorder, operation, count)?;
    let tiling = reduction_tiling(recorder.device(), input.len(), size_of::<T>().max(size_of::<U>()));
    let (count, mut no_statuses) = (count.view(), Statuses::new::<U>(recorder, tiling, 0)?);
    let first = |grid, output: ViewMut<'_, U>| {
        let call = Call { operation, input, count, output, step: Step::TOTALS };
        recorder.dispatch(grid, mapping.launch(operator, tiling, call, no_statuses.chain()?))
    };
    reduce_in_levels(recorder, tiling.tiles(input.len()), count, result, first, |rest| {
        operator.queue_reduction(recorder, rest)
    })
}

/// As [`reduce_mapped`], of each pair `(left[i], right[i])`, as in a dot product.
pub fn reduce_zipped<'a, A: Pod, B: Pod, U: Pod, O: ScanOperator<U>>(
    recorder: &impl Recorder,
    left: impl Into<Input<'a, A>>,
    right: impl Into<View<'a, B>>,
    result: impl Into<ViewMut<'a, U>>,
    mapping: impl ZipMapping<A, B, U, O>,
    operator: O,
) -> Result<()> {
    let (operation, Input { items: input, count }) = ("reduce_zipped", left.into());
    let (right, result) = (right.into(), result.into());
    check_same_len(operation, input.len(), "right", right.len())?;
    check_single(operation, "the result", result.len())?;
    let count = Count::new(recorder, operation, count)?;
    let (count, bytes) = (count.view(), (size_of::<A>() + size_of::<B>()).max(size_of::<U>()));
    let tiling = reduction_tiling(recorder.device(), input.len(), bytes);
    let first = |grid, output: ViewMut<'_, U>| {
        let call = Call { operation, input, count, output, step: Step::TOTALS };
        recorder.dispatch(grid, mapping.launch(operator, tiling, call, right))
    };
    reduce_in_levels(recorder, tiling.tiles(input.len()), count, result, first, |rest| {
        operator.queue_reduction(recorder, rest)
    })
}
