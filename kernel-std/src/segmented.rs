//! Scans and reductions that start afresh at each segment.

pub(crate) mod heads;
mod launches;
mod stage;
pub(crate) mod tiles;

use crate::bits::Bits;
use crate::builtin::Builtin;
use crate::input::{Count, Input, check_same_len, check_single};
use crate::number::{SortKey, with_bits};
use crate::operator::{Max, Min, Operator, Sum};
use crate::runs::{Notes, unique_bits};
use crate::scan::check_whole_words;
use heads::Heads;
use kernel_core::prelude::*;
use kernel_core::{Instance, Parameter, Result};
use launches::{Arguments, Call, tiling_for};
use tiles::{Job, segmented_scan, segmented_scan_numbers};

/// An [`Operator`] that the segmented calls and [`reduce_by_key`] can launch on elements `T`.
///
/// That holds for [`Sum`], [`Min`] and [`Max`], with any [`Number`](crate::Number). For any other pair, write
/// `instantiate!(kernel_std::kernels::segmented_scan::<T, O>);` in the crate that defines one of the two.
pub trait SegmentedOperator<T: Pod>: Operator<T> {
    #[doc(hidden)]
    fn queue(self, recorder: &impl Recorder, call: Call<'_, T>) -> Result<()>;
}

impl<T: Pod, O> SegmentedOperator<T> for O
where
    O: Operator<T> + for<'a> Parameter<'a, Host = O>,
    segmented_scan<T, O>: Instance<T, O>,
{
    fn queue(self, recorder: &impl Recorder, call: Call<'_, T>) -> Result<()> {
        check_whole_words::<T>(call.operation)?;
        call.queue::<T>(recorder, |Arguments { tiling, step, input, count, output, partials, segments, chain }| {
            segmented_scan::<T, O>(
                tiling.invocations,
                tiling,
                step,
                self,
                input,
                count,
                output,
                partials,
                segments,
                chain,
            )
        })
    }
}

fn queue_on_bits<B: Bits<Word = W>, W: Bits>(
    recorder: &impl Recorder,
    operator: Builtin,
    call: Call<'_, B>,
) -> Result<()>
where
    segmented_scan_numbers<B, W>: Instance<B, W>,
{
    call.queue::<W>(recorder, |Arguments { tiling, step, input, count, output, partials, segments, chain }| {
        let size = tiling.invocations;
        segmented_scan_numbers::<B, W>(size, tiling, step, operator, input, count, output, partials, segments, chain)
    })
}

macro_rules! builtin_operators {
    ($($operator:ty),*) => {$(
        builtin_operators!($operator: u8, i8, u16, i16, f16, bf16, u32, i32, f32, u64, i64, f64);
    )*};
    ($operator:ty: $($number:ty),*) => {$(
        impl SegmentedOperator<$number> for $operator {
            fn queue(self, recorder: &impl Recorder, call: Call<'_, $number>) -> Result<()> {
                let operator = Builtin::new::<$number, Self>();
                with_bits!($number as B => queue_on_bits::<B, <B as Bits>::Word>(recorder, operator, call.cast()?))
            }
        }
    )*};
}

builtin_operators!(Sum, Min, Max);

/// As [`inclusive_scan`](crate::inclusive_scan), but it starts afresh at each element whose entry in `heads` is not 0.
///
/// ```
/// use kernel_core::prelude::*;
/// use kernel_std::{Sum, inclusive_scan_segmented};
///
/// let device = Device::new()?;
/// let (input, heads) = (device.upload(&[1u32, 2, 3, 4, 5])?, device.upload(&[1u32, 0, 0, 1, 0])?);
/// let mut output = device.zeros(5)?;
/// inclusive_scan_segmented(&device, &input, &heads, &mut output, Sum)?;
/// assert_eq!(output.to_vec()?, [1, 3, 6, 4, 9]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn inclusive_scan_segmented<'a, T: Pod>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    heads: impl Into<View<'a, u32>>,
    output: impl Into<ViewMut<'a, T>>,
    operator: impl SegmentedOperator<T>,
) -> Result<()> {
    let (input, heads, output) = (input.into(), heads.into(), output.into());
    by_heads(recorder, "inclusive_scan_segmented", Job::Inclusive, input, heads, output, None, operator)
}

/// As [`inclusive_scan_segmented`], but each result stops before its own element, so a head gets the identity.
pub fn exclusive_scan_segmented<'a, T: Pod>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    heads: impl Into<View<'a, u32>>,
    output: impl Into<ViewMut<'a, T>>,
    operator: impl SegmentedOperator<T>,
) -> Result<()> {
    let (input, heads, output) = (input.into(), heads.into(), output.into());
    by_heads(recorder, "exclusive_scan_segmented", Job::Exclusive, input, heads, output, None, operator)
}

/// Writes the total of each segment to the start of `output`, in order, and sets `segments[0]` to their number.
///
/// A segment starts at the first element, and at each whose entry in `heads` is not 0. `output` is as long as `input`,
/// and the rest of it is left as it is.
///
/// ```
/// use kernel_core::prelude::*;
/// use kernel_std::{Sum, reduce_segmented};
///
/// let device = Device::new()?;
/// let (input, heads) = (device.upload(&[1u32, 2, 3, 4, 5])?, device.upload(&[1u32, 0, 0, 1, 0])?);
/// let (mut totals, mut segments) = (device.zeros(5)?, device.zeros(1)?);
/// reduce_segmented(&device, &input, &heads, &mut totals, &mut segments, Sum)?;
/// assert_eq!((totals.to_vec()?, segments.to_vec()?), (vec![6, 9, 0, 0, 0], vec![2]));
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn reduce_segmented<'a, T: Pod>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    heads: impl Into<View<'a, u32>>,
    output: impl Into<ViewMut<'a, T>>,
    segments: impl Into<ViewMut<'a, u32>>,
    operator: impl SegmentedOperator<T>,
) -> Result<()> {
    let (input, heads, output, segments) = (input.into(), heads.into(), output.into(), Some(segments.into()));
    by_heads(recorder, "reduce_segmented", Job::Reduce, input, heads, output, segments, operator)
}

/// Combines the values of each run of equal keys. After a sort by the keys, that is SQL's `GROUP BY`.
///
/// Each run's key goes to the start of `unique`, its total to the start of `totals`, and their number to `runs[0]`. All
/// four buffers are as long as `keys`, and the rest of the outputs is left as it is.
///
/// ```
/// use kernel_core::prelude::*;
/// use kernel_std::{Sum, reduce_by_key};
///
/// let device = Device::new()?;
/// let (keys, values) = (device.upload(&[7u64, 7, 9, 7])?, device.upload(&[1.0f32, 2.0, 3.0, 4.0])?);
/// let (mut unique, mut totals, mut runs) = (device.zeros(4)?, device.zeros(4)?, device.zeros(1)?);
/// reduce_by_key(&device, &keys, &values, &mut unique, &mut totals, &mut runs, Sum)?;
/// assert_eq!(runs.to_vec()?, [3]);
/// assert_eq!((unique.to_vec()?, totals.to_vec()?), (vec![7, 9, 7, 0], vec![3.0, 3.0, 4.0, 0.0]));
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn reduce_by_key<'a, K: SortKey, T: Pod>(
    recorder: &impl Recorder,
    keys: impl Into<Input<'a, K>>,
    values: impl Into<View<'a, T>>,
    unique: impl Into<ViewMut<'a, K>>,
    totals: impl Into<ViewMut<'a, T>>,
    runs: impl Into<ViewMut<'a, u32>>,
    operator: impl SegmentedOperator<T>,
) -> Result<()> {
    const NAME: &str = "reduce_by_key";
    let (keys, input, unique, output, mut runs) =
        (keys.into(), values.into(), unique.into(), totals.into(), runs.into());
    for (name, len) in [("values", input.len()), ("unique", unique.len()), ("totals", output.len())] {
        check_same_len(NAME, keys.items.len(), name, len)?;
    }
    check_single(NAME, "the number of runs", runs.len())?;
    let count = Count::new(recorder, NAME, keys.count)?;
    let (job, count) = (Job::Reduce, count.view());
    let tiling = tiling_for::<T>(recorder.device(), job, input.len(), Some(size_of::<K>()));
    recorder.all_or_nothing(|recorder| {
        let mut heads = Heads::new(recorder, tiling, input.len())?;
        with_bits!(K as B => {
            let notes = Notes::Heads(tiling, &mut heads);
            unique_bits::<B>(recorder, keys.items.cast()?, count, unique.cast()?, notes, (&mut runs).into())?;
        });
        let ((marks, earlier_heads), segments) = (heads.parts(), Some(runs));
        let earlier_heads = Some(earlier_heads);
        operator.queue(
            recorder,
            Call { operation: NAME, job, tiling, input, count, output, marks, earlier_heads, segments },
        )
    })
}

fn by_heads<T: Pod>(
    recorder: &impl Recorder,
    operation: &'static str,
    job: Job,
    input: Input<'_, T>,
    heads: View<'_, u32>,
    output: ViewMut<'_, T>,
    segments: Option<ViewMut<'_, u32>>,
    operator: impl SegmentedOperator<T>,
) -> Result<()> {
    check_same_len(operation, input.items.len(), "heads", heads.len())?;
    check_same_len(operation, input.items.len(), "output", output.len())?;
    segments.as_ref().map_or(Ok(()), |it| check_single(operation, "the number of segments", it.len()))?;
    let count = Count::new(recorder, operation, input.count)?;
    let (input, count) = (input.items, count.view());
    let tiling = tiling_for::<T>(recorder.device(), job, input.len(), None);
    let call = Call { operation, job, tiling, input, count, output, marks: heads, earlier_heads: None, segments };
    if job != Job::Reduce || input.len() <= tiling.size() {
        return operator.queue(recorder, call);
    }
    recorder.all_or_nothing(|recorder| {
        let heads = Heads::of_flags(recorder, tiling, heads, count)?;
        let (marks, earlier_heads) = heads.parts();
        operator.queue(recorder, Call { marks, earlier_heads: Some(earlier_heads), ..call })
    })
}
