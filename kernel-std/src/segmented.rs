//! Scans and reductions that start afresh at each segment.

use crate::blocks::{Tile, Workgroup};
use crate::index::index32;
use crate::input::{Count, Input, check_same_len, check_single, counted_len};
use crate::look_back::{Chain, Statuses, Total, reduce_in_subgroup, take_tile};
use crate::operator::{Operator, Sum};
use crate::scan::check_whole_words;
use crate::selection::{Flagged, SelectPredicate, select_flagged};
use crate::tiling::{MAX_INVOCATIONS, Tiling, Tilings};
use kernel_core::prelude::*;
use kernel_core::{Instance, Parameter, Result};
use segments::{Restarting, Stretch};

#[device]
const MAX_ITEMS: usize = 32;

#[device]
mod segments {
    use super::*;

    /// Some consecutive elements, combined from the last head among them on.
    #[derive(Clone, Copy)]
    pub(crate) struct Stretch<T> {
        pub value: T,
        /// Nonzero if there is a head among them.
        pub heads: u32,
    }

    /// An operator that forgets what comes before a head.
    #[derive(Clone, Copy)]
    pub(crate) struct Restarting<O>(pub O);

    impl<T: Copy, O: Operator<T>> Operator<Stretch<T>> for Restarting<O> {
        fn identity(self) -> Stretch<T> {
            Stretch { value: self.0.identity(), heads: 0 }
        }

        fn combine(self, earlier: Stretch<T>, later: Stretch<T>) -> Stretch<T> {
            let value = if later.heads != 0 { later.value } else { self.0.combine(earlier.value, later.value) };
            Stretch { value, heads: earlier.heads | later.heads }
        }
    }
}

/// The kernel of the segmented scans, for elements `T` and the operator `O`.
#[kernel(workgroup_size = invocations, instances(<u32, Sum>, <i32, Sum>, <f32, Sum>))]
pub fn segmented_scan<T: Pod, O: Operator<T>>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] inclusive: bool,
    operator: O,
    input: &[T],
    heads: &[u32],
    count: &[u32],
    output: &mut [T],
    chain: Chain<'_>,
) {
    let (tile, restarting) = (Tile::wide(tiling.items), Restarting(operator));
    let len = counted_len(input.len().min(heads.len()).min(output.len()), count);
    let number = take_tile(chain.ticket, tiling);
    let start = index32(number * tile.size());
    if start >= len {
        return;
    }

    let (mut values, mut own_heads) = ([operator.identity(); MAX_ITEMS], [0; MAX_ITEMS]);
    tile.load(&input[start..len], &mut values);
    tile.load(&heads[start..len], &mut own_heads);
    let mut stretches = [Stretch { value: operator.identity(), heads: 0 }; MAX_ITEMS];
    for item in 0..tile.items() {
        stretches[item] = Stretch { value: values[item], heads: own_heads[item] };
    }
    let own = Workgroup::<Stretch<T>, MAX_INVOCATIONS>::new().scan_tile(tile, &mut stretches, restarting, inclusive);

    let total_of = |stretch: Stretch<T>| Total { value: stretch.value, complete: stretch.heads != 0 };
    let recompute = |earlier: usize| {
        let element = |at: usize| Stretch { value: input[at], heads: heads[at] };
        total_of(reduce_in_subgroup(earlier * tile.size(), tile.size(), restarting, element))
    };
    chain.announce(tiling, number, total_of(own));
    let before = chain.gather(tiling, number, total_of(own), operator, recompute);

    for item in 0..tile.items() {
        let scanned = restarting.combine(Stretch { value: before, heads: 0 }, stretches[item]).value;
        values[item] = if !inclusive && own_heads[item] != 0 { operator.identity() } else { scanned };
    }
    tile.store(&values, &mut output[start..len]);
}

/// An [`Operator`] for which [`kernels::segmented_scan`](crate::kernels::segmented_scan) has been compiled with
/// elements `T`.
///
/// That holds for [`Sum`], with `u32`, `i32` and `f32`. For any other pair, write
/// `instantiate!(kernel_std::kernels::segmented_scan::<T, O>);` in the crate that defines one of the two.
pub trait SegmentedOperator<T: Pod>: Operator<T> {
    #[doc(hidden)]
    fn queue(self, recorder: &impl Recorder, operation: &'static str, call: Call<'_, T>) -> Result<()>;
}

/// The arguments of a segmented scan.
pub struct Call<'a, T> {
    input: Input<'a, T>,
    heads: View<'a, u32>,
    output: ViewMut<'a, T>,
    inclusive: bool,
}

impl<T: Pod, O> SegmentedOperator<T> for O
where
    O: Operator<T> + for<'a> Parameter<'a, Host = O>,
    segmented_scan<T, O>: Instance<T, O>,
{
    fn queue(self, recorder: &impl Recorder, operation: &'static str, call: Call<'_, T>) -> Result<()> {
        let Call { input: Input { items, count }, heads, output, inclusive } = call;
        check_same_len(operation, items.len(), "heads", heads.len())?;
        check_same_len(operation, items.len(), "output", output.len())?;
        check_whole_words::<T>(operation)?;
        let count = Count::new(recorder, operation, count)?;
        let tiling = Tilings::of(recorder.device()).segmented_scan.for_element::<T>();
        let tiles = tiling.tiles(items.len());
        let mut statuses = Statuses::new::<T>(recorder, tiling, tiles)?;
        let (chain, count, size) = (statuses.chain()?, count.view(), tiling.invocations);
        let launch = segmented_scan::<T, O>(size, tiling, inclusive, self, items, heads, count, output, chain);
        recorder.dispatch(Grid::workgroups(tiles), launch)
    }
}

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
    let call = Call { input: input.into(), heads: heads.into(), output: output.into(), inclusive: true };
    operator.queue(recorder, "inclusive_scan_segmented", call)
}

/// As [`inclusive_scan_segmented`], but each result stops before its own element, so a head gets the identity.
pub fn exclusive_scan_segmented<'a, T: Pod>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    heads: impl Into<View<'a, u32>>,
    output: impl Into<ViewMut<'a, T>>,
    operator: impl SegmentedOperator<T>,
) -> Result<()> {
    let call = Call { input: input.into(), heads: heads.into(), output: output.into(), inclusive: false };
    operator.queue(recorder, "exclusive_scan_segmented", call)
}

/// Writes the total of each segment to the start of `output`, in order, and sets `segments[0]` to their number.
///
/// A segment starts at the first element, and at each whose entry in `heads` is not 0. `output` is as long as `input`,
/// and the rest of it is left as it is. This is a segmented scan and then a selection, so a type of your own needs
/// both: see [`SegmentedOperator`] and [`Flagged`].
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
) -> Result<()>
where
    Flagged: SelectPredicate<T>,
{
    const NAME: &str = "reduce_segmented";
    let (Input { items, count }, heads, output, segments) =
        (input.into(), heads.into(), output.into(), segments.into());
    check_same_len(NAME, items.len(), "output", output.len())?;
    check_single(NAME, "the number of segments", segments.len())?;
    let (mut scanned, mut ends) = (recorder.scratch(items.len())?, recorder.scratch(items.len())?);
    let call = Call { input: Input { items, count }, heads, output: (&mut scanned).into(), inclusive: true };
    operator.queue(recorder, NAME, call)?;
    let len = Count::new(recorder, NAME, count)?;
    recorder.dispatch(Grid::covering(heads.len()), mark_ends(heads, len.view(), &mut ends))?;
    select_flagged(recorder, Input { items: (&scanned).into(), count }, &ends, output, segments)
}

/// Flags the last element of each segment.
#[kernel(workgroup_size = 256)]
fn mark_ends(heads: &[u32], count: &[u32], ends: &mut [u32]) {
    let (at, len) = (global_id().x, counted_len(heads.len(), count));
    if at < len {
        ends[at] = (at + 1 == len || heads[at + 1] != 0) as u32;
    }
}
