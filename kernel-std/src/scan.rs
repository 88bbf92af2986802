//! Scans and reductions of a whole buffer.

pub(crate) mod mapped;
pub(crate) mod tiles;

use crate::bits::Bits;
use crate::builtin::Builtin;
use crate::input::{Count, InPlace, Input, check_same_len, check_single};
use crate::look_back::fixed_order::launch_twice;
use crate::look_back::{ChainHost, Statuses};
use crate::operator::{Max, Min, Operator, Sum};
use crate::tiling::{Family, Tiling, Tilings};
use crate::tuning::{Tunable, size_class};
use kernel_core::prelude::*;
use kernel_core::{Instance, Launch, Parameter, Result, Transaction};
use tiles::{Step, narrow_total, reduce_numbers, scan, scan_numbers};

static SCAN: Tunable<Tiling> = Tunable::new("kernel_std::scan");
const SCAN_SHAPES: &[[usize; 3]] =
    &[[128, 48, 6], [256, 32, 4], [256, 40, 3], [256, 48, 0], [256, 48, 3], [512, 32, 2]];
static REDUCE: Tunable<Tiling> = Tunable::new("kernel_std::reduce");
const REDUCE_SHAPES: &[[usize; 3]] = &[[256, 16, 0], [256, 32, 0], [256, 48, 0], [512, 32, 0]];

/// An [`Operator`] that the scans and [`reduce`] can launch on elements `T`.
///
/// That holds for [`Sum`], [`Min`] and [`Max`], with any [`Number`](crate::Number). For any other pair, write
/// `instantiate!(kernel_std::kernels::scan::<T, O>);` in the crate that defines one of the two.
pub trait ScanOperator<T: Pod>: Operator<T> {
    #[doc(hidden)]
    fn queue_scan(self, recorder: &impl Recorder, call: Call<'_, T, T>) -> Result<()>;
    #[doc(hidden)]
    fn queue_reduction(self, recorder: &impl Recorder, call: Call<'_, T, T>) -> Result<()>;
}

/// The checked arguments of a scan or a reduction.
pub struct Call<'a, T, U> {
    operation: &'static str,
    /// A scan in place has an empty input, or its tiles' prefixes.
    input: View<'a, T>,
    count: View<'a, u32>,
    output: ViewMut<'a, U>,
    step: Step,
}

impl<'a, T: Pod> Call<'a, T, T> {
    fn cast<B: Pod>(self) -> Result<Call<'a, B, B>> {
        let Self { operation, input, count, output, step } = self;
        Ok(Call { operation, input: input.cast()?, count, output: output.cast()?, step })
    }
}

impl Step {
    const TOTALS: Self =
        Self { only_totals: true, inclusive: false, in_place: false, is_retry: false, has_prefixes: false };

    fn scan(inclusive: bool, in_place: bool) -> Self {
        Self { only_totals: false, inclusive, in_place, is_retry: false, has_prefixes: false }
    }
}

impl<T: Pod, O> ScanOperator<T> for O
where
    O: Operator<T> + for<'a> Parameter<'a, Host = O>,
    scan<T, O>: Instance<T, O>,
{
    fn queue_scan(self, recorder: &impl Recorder, call: Call<'_, T, T>) -> Result<()> {
        if align_of::<T>() < 4 && call.step.in_place {
            return recorder.all_or_nothing(|recorder| reduce_then_scan(recorder, self, call));
        }
        check_whole_words::<T>(call.operation)?;
        launch_scan::<T, T>(recorder, call, |tiling, Call { input, count, output, step, .. }, chain| {
            scan::<T, O>(tiling.invocations, tiling, step, self, input, count, output, chain)
        })
    }

    fn queue_reduction(self, recorder: &impl Recorder, call: Call<'_, T, T>) -> Result<()> {
        let Call { input, count, output, .. } = call;
        let tiling = reduction_tiling(recorder.device(), input.len(), size_of::<T>());
        let mut no_statuses = Statuses::new::<T>(recorder, tiling, 0)?;
        let first = |grid, totals: ViewMut<'_, T>| {
            let (size, chain) = (tiling.invocations, no_statuses.chain()?);
            recorder.dispatch(grid, scan::<T, O>(size, tiling, Step::TOTALS, self, input, count, totals, chain))
        };
        reduce_in_levels(recorder, tiling.tiles(input.len()), count, output, first, |rest| {
            self.queue_reduction(recorder, rest)
        })
    }
}

macro_rules! builtin_operators {
    ($($number:ty as $bits:ty, $reduce:ident;)*) => {$(
        builtin_operators!(Sum, $number, $bits, $reduce);
        builtin_operators!(Min, $number, $bits, $reduce);
        builtin_operators!(Max, $number, $bits, $reduce);
    )*};
    ($operator:ty, $number:ty, $bits:ty, $reduce:ident) => {
        impl ScanOperator<$number> for $operator {
            fn queue_scan(self, recorder: &impl Recorder, call: Call<'_, $number, $number>) -> Result<()> {
                scan_bits::<$bits>(recorder, Builtin::new::<$number, Self>(), call.cast()?)
            }

            fn queue_reduction(self, recorder: &impl Recorder, call: Call<'_, $number, $number>) -> Result<()> {
                $reduce(recorder, Builtin::new::<$number, Self>(), call.cast::<$bits>()?)
            }
        }
    };
}

builtin_operators! {
    u8 as u8, reduce_narrow;
    i8 as u8, reduce_narrow;
    u16 as u16, reduce_narrow;
    i16 as u16, reduce_narrow;
    f16 as u16, reduce_narrow;
    bf16 as u16, reduce_narrow;
    u32 as u32, reduce_to_word;
    i32 as u32, reduce_to_word;
    f32 as u32, reduce_to_word;
    u64 as [u32; 2], reduce_to_word;
    i64 as [u32; 2], reduce_to_word;
    f64 as [u32; 2], reduce_to_word;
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
/// [`inclusive_scan_in_place`] do not. In either, the running sums of positive floats may fall by a rounding error.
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

/// As [`inclusive_scan`], within one buffer. On one device it repeats to the bit.
pub fn inclusive_scan_in_place<'a, T: Pod>(
    recorder: &impl Recorder,
    data: impl Into<InPlace<'a, T>>,
    operator: impl ScanOperator<T>,
) -> Result<()> {
    scan_in_place(recorder, "inclusive_scan_in_place", data.into(), operator, true)
}

/// As [`exclusive_scan`], within one buffer. On one device it repeats to the bit.
pub fn exclusive_scan_in_place<'a, T: Pod>(
    recorder: &impl Recorder,
    data: impl Into<InPlace<'a, T>>,
    operator: impl ScanOperator<T>,
) -> Result<()> {
    scan_in_place(recorder, "exclusive_scan_in_place", data.into(), operator, false)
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
    let (count, step) = (Count::new(recorder, operation, input.count)?, Step::scan(inclusive, false));
    operator.queue_scan(recorder, Call { operation, input: input.items, count: count.view(), output, step })
}

/// Tiles pass their totals on as 32-bit words.
pub(crate) fn check_whole_words<T>(operation: &str) -> Result<()> {
    if align_of::<T>() >= 4 {
        return Ok(());
    }
    let name = std::any::type_name::<T>();
    Err(kernel_core::Error::invalid_argument(format!(
        "{operation}: `{name}` must be aligned to 4 bytes or more: widen it to 32 bits, or use a plain scan in place"
    )))
}

fn scan_in_place<T: Pod>(
    recorder: &impl Recorder,
    operation: &'static str,
    data: InPlace<'_, T>,
    operator: impl ScanOperator<T>,
    inclusive: bool,
) -> Result<()> {
    let (count, step) = (Count::new(recorder, operation, data.count)?, Step::scan(inclusive, true));
    let (nothing, output) = data.items.split_at_mut(0);
    operator.queue_scan(recorder, Call { operation, input: nothing.into(), count: count.view(), output, step })
}

fn reduce_into<T: Pod>(
    recorder: &impl Recorder,
    operation: &'static str,
    input: Input<'_, T>,
    output: ViewMut<'_, T>,
    operator: impl ScanOperator<T>,
) -> Result<()> {
    check_single(operation, "the result", output.len())?;
    let (count, step) = (Count::new(recorder, operation, input.count)?, Step::TOTALS);
    operator.queue_reduction(recorder, Call { operation, input: input.items, count: count.view(), output, step })
}

/// The tiling of a scan of elements of `bytes` bytes.
fn scan_tiling(device: &Device, len: usize, bytes: usize, in_place: bool) -> Tiling {
    let tilings = Tilings::of(device);
    // Left alone, CUDA's assembler spends so many registers on the fixed order that a third workgroup no longer fits.
    let resident = if in_place && bytes <= 4 && tilings.family == Family::Cuda { 3 } else { 0 };
    let default = Tiling { resident, ..tilings.scan };
    let others = || {
        let wider = (bytes == 8 && !default.scans_last).then_some(Tiling { vector_width: 8, ..default });
        default.reshaped(SCAN_SHAPES).chain(wider).map(|tiling| tiling.for_bytes(bytes)).collect()
    };
    SCAN.choose(device, &[size_class(len), bytes, in_place.into()], default.for_bytes(bytes), others)
}

fn reduction_tiling(device: &Device, len: usize, bytes: usize) -> Tiling {
    let default = Tilings::of(device).reduce;
    // The totals of the tiles are reduced in turn, and the last few are not worth tuning.
    if len <= default.size() {
        default.for_bytes(bytes)
    } else {
        REDUCE.choose_shape(device, len, bytes, default, REDUCE_SHAPES)
    }
}

/// Has `first` write the totals of the input's tiles. If there are several, `rest` reduces them to the result.
fn reduce_in_levels<A: Pod>(
    recorder: &impl Recorder,
    tiles: usize,
    count: View<'_, u32>,
    output: ViewMut<'_, A>,
    first: impl FnOnce(Grid, ViewMut<'_, A>) -> Result<()>,
    rest: impl FnOnce(Call<'_, A, A>) -> Result<()>,
) -> Result<()> {
    if tiles == 1 {
        return first(Grid::workgroups(1), output);
    }
    let mut totals = recorder.scratch::<A>(tiles)?;
    first(Grid::workgroups(tiles), (&mut totals).into())?;
    rest(Call { operation: "reduce", input: (&totals).into(), count: count.slice(..0), output, step: Step::TOTALS })
}

fn scan_bits<B: Bits>(recorder: &impl Recorder, operator: Builtin, call: Call<'_, B, B>) -> Result<()>
where
    scan_numbers<B>: Instance<B>,
{
    launch_scan::<B, B::Word>(recorder, call, |tiling, Call { input, count, output, step, .. }, chain| {
        scan_numbers::<B>(tiling.invocations, tiling, step, operator, input, count, output, chain)
    })
}

/// Queues a scan of elements `T`, which are combined as `A`. `launch` gives the kernel its operator.
fn launch_scan<T: Pod, A>(
    recorder: &impl Recorder,
    call: Call<'_, T, T>,
    launch: impl for<'a> Fn(Tiling, Call<'a, T, T>, ChainHost<'a>) -> Launch<'a>,
) -> Result<()> {
    let tiling = scan_tiling(recorder.device(), call.output.len(), size_of::<T>(), call.step.in_place);
    let tiles = tiling.tiles(call.output.len());
    if !call.step.in_place {
        let mut statuses = Statuses::new::<A>(recorder, tiling, tiles)?;
        let launch = launch(tiling, call, statuses.chain()?);
        return recorder.dispatch(Grid::workgroups(tiles), launch.resident_workgroups(tiling.resident));
    }
    let Call { operation, input, count, mut output, step } = call;
    launch_twice(recorder, tiling, tiles, size_of::<A>(), |recorder, grid, is_retry, chain| {
        let call = Call { operation, input, count, output: (&mut output).into(), step: Step { is_retry, ..step } };
        // A retry is rare and loops, so it gets all the registers that it wants.
        recorder
            .dispatch(grid, launch(tiling, call, chain).resident_workgroups(if is_retry { 0 } else { tiling.resident }))
    })
}

/// Scans in place without a look-back, for elements that are not made of words. It reads them twice.
fn reduce_then_scan<T: Pod, O>(recorder: &Transaction<'_>, operator: O, call: Call<'_, T, T>) -> Result<()>
where
    O: Operator<T> + for<'a> Parameter<'a, Host = O>,
    scan<T, O>: Instance<T, O>,
{
    let Call { operation, input: nothing, count, output: data, step } = call;
    let tiling = reduction_tiling(recorder.device(), data.len(), size_of::<T>());
    let (tiles, mut no_statuses) = (tiling.tiles(data.len()), Statuses::new::<T>(recorder, tiling, 0)?);
    let mut run = |step, input: View<'_, T>, output: ViewMut<'_, T>| {
        let launch =
            scan::<T, O>(tiling.invocations, tiling, step, operator, input, count, output, no_statuses.chain()?);
        recorder.dispatch(Grid::workgroups(tiles), launch)
    };
    let mut prefixes = recorder.scratch::<T>(tiles)?;
    if tiles > 1 {
        run(Step::TOTALS, (&data).into(), (&mut prefixes).into())?;
        let (count, output) = (count.slice(..0), (&mut prefixes).into());
        let totals = Call { operation, input: nothing, count, output, step: Step::scan(false, true) };
        reduce_then_scan(recorder, operator, totals)?;
    }
    run(Step { has_prefixes: true, ..step }, (&prefixes).into(), data)
}

/// Reduces numbers to one that is still [widened](crate::bits::widen).
fn reduce_to_word<B: Bits<Word = W>, W: Bits<Word = W>>(
    recorder: &impl Recorder,
    operator: Builtin,
    Call { input, count, output, .. }: Call<'_, B, W>,
) -> Result<()>
where
    reduce_numbers<B, W>: Instance<B, W>,
    reduce_numbers<W, W>: Instance<W, W>,
{
    let tiling = reduction_tiling(recorder.device(), input.len(), size_of::<B>());
    let first = |grid, totals: ViewMut<'_, W>| {
        recorder.dispatch(grid, reduce_numbers::<B, W>(tiling.invocations, tiling, operator, input, count, totals))
    };
    reduce_in_levels(recorder, tiling.tiles(input.len()), count, output, first, |rest| {
        reduce_to_word::<W, W>(recorder, Builtin { width: W::WIDTH, ..operator }, rest)
    })
}

/// Reduces numbers of 8 or 16 bits.
fn reduce_narrow<B: Bits<Word = u32>>(recorder: &impl Recorder, operator: Builtin, call: Call<'_, B, B>) -> Result<()>
where
    reduce_numbers<B, u32>: Instance<B, u32>,
    narrow_total<B>: Instance<B>,
{
    let (Call { operation, input, count, output, step }, mut total) = (call, recorder.scratch(1)?);
    reduce_to_word(recorder, operator, Call { operation, input, count, output: (&mut total).into(), step })?;
    recorder.dispatch(Grid::workgroups(1), narrow_total::<B>(operator, &total, output))
}
