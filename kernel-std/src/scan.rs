//! Scans and reductions of a whole buffer.

use crate::blocks::{Tile, Workgroup};
use crate::index::index32;
use crate::input::{Count, InPlace, Input, check_same_len, check_single, counted_len};
use crate::look_back::{Chain, Statuses, Total, reduce_in_subgroup, take_tile};
use crate::operator::{Max, Min, Operator, Sum};
use crate::tiling::{MAX_INVOCATIONS, Tiling, Tilings};
use kernel_core::prelude::*;
use kernel_core::{Instance, Parameter, Result};

#[device]
const MAX_ITEMS: usize = 48;

/// What a launch of [`scan`] does with each tile.
#[device]
#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// Scans it from `input` to `output`, looking back for what comes before it.
    Chained,
    /// Writes its total to its element of `output`.
    Totals,
    /// Scans it within `output`. Its element of `input`, if there is one, is what comes before it.
    InPlace,
}

/// The kernel of the scans and of [`reduce`](crate::reduce), for elements `T` and the operator `O`.
#[kernel(workgroup_size = invocations, instances(
    <u32, Sum>, <i32, Sum>, <f32, Sum>, <u32, Min>, <i32, Min>, <f32, Min>, <u32, Max>, <i32, Max>, <f32, Max>
))]
pub fn scan<T: Pod, O: Operator<T>>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] pass: Pass,
    #[specialize] inclusive: bool,
    operator: O,
    input: &[T],
    count: &[u32],
    output: &mut [T],
    chain: Chain<'_>,
) {
    let tile = Tile::wide(tiling.items);
    let capacity = match pass {
        Pass::Chained => input.len().min(output.len()),
        Pass::Totals => input.len(),
        Pass::InPlace => output.len(),
    };
    let (number, len) = (take_tile(chain.ticket, tiling), counted_len(capacity, count));
    let start = index32(number * tile.size());

    // A store to `output` ahead of the barriers would cost them a fence, so even an empty tile's total waits for them.
    if start >= len && pass != Pass::Totals {
        return;
    }
    let mut items = [operator.identity(); MAX_ITEMS];
    if start < len && pass == Pass::InPlace {
        tile.load(&output[start..len], &mut items);
    } else if start < len {
        tile.load(&input[start..len], &mut items);
    }

    let mut workgroup = Workgroup::<T, MAX_INVOCATIONS>::new();
    if pass == Pass::Totals {
        let total = workgroup.reduce_tile(tile, &items, operator);
        if local_index() == 0 {
            output[number] = total;
        }
        return;
    }
    let total = workgroup.scan_tile(tile, &mut items, operator, inclusive);

    let before = if pass == Pass::Chained {
        let recompute = |earlier: usize| Total {
            value: reduce_in_subgroup(earlier * tile.size(), tile.size(), operator, |at| input[at]),
            complete: false,
        };
        let own = Total { value: total, complete: false };
        chain.announce(tiling, number, own);
        chain.gather(tiling, number, own, operator, recompute)
    } else if number < input.len() {
        input[number]
    } else {
        operator.identity()
    };
    for item in 0..tile.items() {
        items[item] = operator.combine(before, items[item]);
    }
    tile.store(&items, &mut output[start..len]);
}

/// An [`Operator`] for which [`kernels::scan`](crate::kernels::scan) has been compiled with elements `T`.
///
/// That holds for [`Sum`], [`Min`] and [`Max`], with `u32`, `i32` and `f32`. For any other pair, write
/// `instantiate!(kernel_std::kernels::scan::<T, O>);` in the crate that defines one of the two.
pub trait ScanOperator<T: Pod>: Operator<T> {
    #[doc(hidden)]
    fn queue(self, recorder: &impl Recorder, step: Step<'_, T>) -> Result<()>;
}

/// One launch of [`scan`].
pub struct Step<'a, T> {
    tiling: Tiling,
    pass: Pass,
    inclusive: bool,
    input: View<'a, T>,
    count: View<'a, u32>,
    output: ViewMut<'a, T>,
}

impl<T: Pod, O> ScanOperator<T> for O
where
    O: Operator<T> + for<'a> Parameter<'a, Host = O>,
    scan<T, O>: Instance<T, O>,
{
    fn queue(self, recorder: &impl Recorder, step: Step<'_, T>) -> Result<()> {
        let Step { tiling, pass, inclusive, input, count, output } = step;
        let tiles = tiling.tiles(if pass == Pass::InPlace { output.len() } else { input.len() });
        let mut statuses = Statuses::new::<T>(recorder, tiling, if pass == Pass::Chained { tiles } else { 0 })?;
        let launch =
            scan::<T, O>(tiling.invocations, tiling, pass, inclusive, self, input, count, output, statuses.chain()?);
        recorder.dispatch(Grid::workgroups(tiles), launch)
    }
}

/// Writes the running sums of `input` to `output`, each with its own element, in one pass over memory. Integers wrap.
///
/// ```
/// use kernel_core::prelude::*;
///
/// let device = Device::new()?;
/// let (input, mut output) = (device.upload(&[3u32, 1, 4, 1])?, device.zeros(4)?);
/// kernel_std::inclusive_sum(&device, &input, &mut output)?;
/// assert_eq!(output.to_vec()?, [3, 4, 8, 9]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn inclusive_sum<'a, T: Pod>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    output: impl Into<ViewMut<'a, T>>,
) -> Result<()>
where
    Sum: ScanOperator<T>,
{
    scan_into(recorder, "inclusive_sum", input.into(), output.into(), Sum, true)
}

/// As [`inclusive_sum`], but each sum stops before its own element, so the first is zero.
pub fn exclusive_sum<'a, T: Pod>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    output: impl Into<ViewMut<'a, T>>,
) -> Result<()>
where
    Sum: ScanOperator<T>,
{
    scan_into(recorder, "exclusive_sum", input.into(), output.into(), Sum, false)
}

/// Sets `output[i]` to `input[0..=i]` combined in order, in one pass over memory.
///
/// How the elements are grouped depends on timing, so the last bits of a float may differ between runs. Those of
/// [`inclusive_scan_in_place`] do not.
pub fn inclusive_scan<'a, T: Pod>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    output: impl Into<ViewMut<'a, T>>,
    operator: impl ScanOperator<T>,
) -> Result<()> {
    scan_into(recorder, "inclusive_scan", input.into(), output.into(), operator, true)
}

/// As [`inclusive_scan`], but of `input[0..i]`, so the first result is the operator's identity.
pub fn exclusive_scan<'a, T: Pod>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    output: impl Into<ViewMut<'a, T>>,
    operator: impl ScanOperator<T>,
) -> Result<()> {
    scan_into(recorder, "exclusive_scan", input.into(), output.into(), operator, false)
}

/// As [`inclusive_scan`], within one buffer. It reads the data twice, and on one device it repeats to the bit.
pub fn inclusive_scan_in_place<'a, T: Pod>(
    recorder: &impl Recorder,
    data: impl Into<InPlace<'a, T>>,
    operator: impl ScanOperator<T>,
) -> Result<()> {
    let InPlace { items, count } = data.into();
    let count = Count::new(recorder, "inclusive_scan_in_place", count)?;
    scan_in_place(recorder, items, &count, operator, true)
}

/// As [`exclusive_scan`], within one buffer. It reads the data twice, and on one device it repeats to the bit.
pub fn exclusive_scan_in_place<'a, T: Pod>(
    recorder: &impl Recorder,
    data: impl Into<InPlace<'a, T>>,
    operator: impl ScanOperator<T>,
) -> Result<()> {
    let InPlace { items, count } = data.into();
    let count = Count::new(recorder, "exclusive_scan_in_place", count)?;
    scan_in_place(recorder, items, &count, operator, false)
}

/// Sets the one element of `result` to the sum of `input`. Integers wrap. On one device, floats repeat to the bit.
pub fn sum<'a, T: Pod>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    result: impl Into<ViewMut<'a, T>>,
) -> Result<()>
where
    Sum: ScanOperator<T>,
{
    reduce_into(recorder, "sum", input.into(), result.into(), Sum)
}

/// Sets the one element of `result` to all of `input` combined in order, or to the identity if that is empty. On one
/// device it repeats to the bit.
///
/// ```
/// use kernel_core::prelude::*;
///
/// let device = Device::new()?;
/// let (input, mut greatest) = (device.upload(&[-3, 7, 5])?, device.zeros(1)?);
/// kernel_std::reduce(&device, &input, &mut greatest, kernel_std::Max)?;
/// assert_eq!(greatest.to_vec()?, [7]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn reduce<'a, T: Pod>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    result: impl Into<ViewMut<'a, T>>,
    operator: impl ScanOperator<T>,
) -> Result<()> {
    reduce_into(recorder, "reduce", input.into(), result.into(), operator)
}

fn scan_into<T: Pod>(
    recorder: &impl Recorder,
    operation: &'static str,
    input: Input<'_, T>,
    output: ViewMut<'_, T>,
    operator: impl ScanOperator<T>,
    inclusive: bool,
) -> Result<()> {
    check_same_len(operation, input.items.len(), "output", output.len())?;
    check_whole_words::<T>(operation)?;
    let count = Count::new(recorder, operation, input.count)?;
    let tiling = Tilings::of(recorder.device()).scan.for_element::<T>();
    let (input, count) = (input.items, count.view());
    operator.queue(recorder, Step { tiling, pass: Pass::Chained, inclusive, input, count, output })
}

/// Tiles pass their totals on as 32-bit words.
pub(crate) fn check_whole_words<T>(operation: &str) -> Result<()> {
    if align_of::<T>() >= 4 {
        return Ok(());
    }
    let name = std::any::type_name::<T>();
    Err(kernel_core::Error::invalid_argument(format!(
        "{operation}: `{name}` must be aligned to 4 bytes or more: widen it to 32 bits"
    )))
}

/// A fallback cannot read a tile that its owner may have overwritten, so the totals get a launch of their own.
fn scan_in_place<T: Pod>(
    recorder: &impl Recorder,
    data: ViewMut<'_, T>,
    count: &Count<'_>,
    operator: impl ScanOperator<T>,
    inclusive: bool,
) -> Result<()> {
    let tiling = Tilings::of(recorder.device()).reduce.for_element::<T>();
    let tiles = tiling.tiles(data.len());
    let mut totals = recorder.scratch::<T>(if tiles > 1 { tiles } else { 0 })?;
    if tiles > 1 {
        operator.queue(recorder, Step::totals(tiling, (&data).into(), count, (&mut totals).into()))?;
        scan_in_place(recorder, (&mut totals).into(), &Count::all(recorder)?, operator, false)?;
    }
    let (input, count) = ((&totals).into(), count.view());
    operator.queue(recorder, Step { tiling, pass: Pass::InPlace, inclusive, input, count, output: data })
}

fn reduce_into<T: Pod>(
    recorder: &impl Recorder,
    operation: &'static str,
    input: Input<'_, T>,
    result: ViewMut<'_, T>,
    operator: impl ScanOperator<T>,
) -> Result<()> {
    check_single(operation, "the result", result.len())?;
    let count = Count::new(recorder, operation, input.count)?;
    let tiling = Tilings::of(recorder.device()).reduce.for_element::<T>();
    let tiles = tiling.tiles(input.items.len());
    if tiles == 1 {
        return operator.queue(recorder, Step::totals(tiling, input.items, &count, result));
    }
    let mut totals = recorder.scratch::<T>(tiles)?;
    operator.queue(recorder, Step::totals(tiling, input.items, &count, (&mut totals).into()))?;
    reduce_into(recorder, operation, (&totals).into(), result, operator)
}

impl<'a, T> Step<'a, T> {
    fn totals(tiling: Tiling, input: View<'a, T>, count: &'a Count<'_>, output: ViewMut<'a, T>) -> Self {
        Self { tiling, pass: Pass::Totals, inclusive: false, input, count: count.view(), output }
    }
}
