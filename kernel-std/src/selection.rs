//! Stable selection and partition.

use crate::blocks::lanes::{LaneSet, from_lane};
use crate::blocks::{Tile, Workgroup};
use crate::index::index32;
use crate::input::{Count, Input, check_same_len, check_single, counted_len};
use crate::look_back::{Chain, Statuses, Total, reduce_in_subgroup, take_tile};
use crate::operator::Sum;
use crate::tiling::{MAX_INVOCATIONS, Tiling, Tilings};
use crate::tuning::Tunable;
use kernel_core::prelude::*;
use kernel_core::{Instance, Parameter, Result};

pub use predicates::{Flagged, Predicate};

static TILING: Tunable<Tiling> = Tunable::new("kernel_std::select");
const SHAPES: &[[usize; 3]] = &[[128, 32, 0], [256, 16, 0], [256, 24, 0], [256, 32, 0], [512, 16, 0], [512, 24, 0]];

/// An invocation notes which of its items it keeps in the bits of one word.
#[device]
const MAX_ITEMS: usize = 32;

#[device]
mod predicates {
    /// Which elements a selection keeps.
    ///
    /// It is passed by value, so it may carry settings, such as a threshold. Implement it in a `#[device] mod`.
    pub trait Predicate<T>: Copy {
        /// Whether to keep `element`. It may be asked more than once.
        fn keeps(self, element: T) -> bool;
    }

    /// The predicate of [`select_flagged`](crate::select_flagged) and [`partition_flagged`](crate::partition_flagged),
    /// which leaves the choice to the flags. Name it to compile those for an element type of your own.
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Flagged;

    impl<T> Predicate<T> for Flagged {
        fn keeps(self, _element: T) -> bool {
            true
        }
    }
}

/// What a launch of [`select`] does.
#[device]
#[derive(Clone, Copy, PartialEq)]
pub enum Job {
    /// Writes the kept elements, and their number.
    Select,
    /// Adds their number to what is there.
    Count,
    /// Given their number, writes the kept elements and then the rest.
    Partition,
}

/// The kernel of the selections and partitions, for elements `T` and the predicate `P`.
#[kernel(workgroup_size = invocations, instances(<u32, Flagged>, <i32, Flagged>, <f32, Flagged>))]
pub fn select<T: Pod, P: Predicate<T>>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] job: Job,
    #[specialize] has_flags: bool,
    predicate: P,
    input: &[T],
    flags: &[u32],
    count: &[u32],
    output: &mut [T],
    kept_count: &[AtomicU32],
    chain: Chain<'_>,
) {
    let (tile, len) = (Tile::striped(tiling.items), counted_len(input.len(), count));
    let number = take_tile(chain.ticket, tiling);
    let start = index32(number * tile.size());
    // An empty tile at the very end goes on, so that even no elements get their count.
    if start > len {
        return;
    }
    let present = len - start;

    let (mut items, mut own_flags) = ([T::zeroed(); MAX_ITEMS], [1; MAX_ITEMS]);
    tile.load(&input[start..len], &mut items);
    if has_flags {
        tile.load(&flags[start..len], &mut own_flags);
    }
    let keeps = |item: usize| own_flags[item] != 0 && predicate.keeps(items[item]);
    let kept = if present >= tile.size() {
        bits_where(tile.items(), keeps)
    } else {
        bits_where(tile.items(), |item| tile.position(item) < present && keeps(item))
    };
    let counts = Workgroup::<u32, MAX_INVOCATIONS>::new().scan(kept.count_ones(), Sum);
    if job == Job::Count {
        if local_index() == 0 {
            kept_count[0].fetch_add(counts.total, Relaxed);
        }
        return;
    }

    let own = Total { value: counts.total, complete: false };
    chain.announce(tiling, number, own);
    let is_kept = |at: usize| ((!has_flags || flags[at] != 0) && predicate.keeps(input[at])) as u32;
    let recompute = |earlier: usize| Total {
        value: reduce_in_subgroup(earlier * tile.size(), tile.size(), Sum, is_kept),
        complete: false,
    };
    let before = chain.gather(tiling, number, own, Sum, recompute);
    if job == Job::Select && present <= tile.size() && local_index() == 0 {
        kept_count[0].store(before + counts.total, Relaxed);
    }

    // Gathering the elements in shared memory first would leave room for too few workgroups at once.
    let rest_start = if job == Job::Partition { kept_count[0].load(Relaxed) as usize } else { 0 };
    let mut row_start = (before + from_lane(counts.exclusive, 0)) as usize;
    for item in 0..tile.items() {
        let keeps = kept & (1 << item) != 0;
        let keepers = LaneSet::voting(keeps);
        let kept_before = row_start + keepers.count_earlier();
        let is_rest = job == Job::Partition && !keeps;
        let place =
            index32(if is_rest { rest_start + (start + tile.position(item) - kept_before) } else { kept_before });
        if (keeps || is_rest && tile.position(item) < present) && place < output.len() {
            output[place] = items[item];
        }
        row_start += keepers.count();
    }
}

/// A word with a bit for each of the first `count` numbers that passes `test`.
#[device]
fn bits_where(count: usize, test: impl Fn(usize) -> bool) -> u32 {
    (0..count).fold(0, |bits, bit| bits | (test(bit) as u32) << bit)
}

/// A [`Predicate`] for which [`kernels::select`](crate::kernels::select) has been compiled with elements `T`.
///
/// That holds for [`Flagged`], with `u32`, `i32` and `f32`. For any other pair, write
/// `instantiate!(kernel_std::kernels::select::<T, P>);` in the crate that defines one of the two.
pub trait SelectPredicate<T: Pod>: Predicate<T> {
    #[doc(hidden)]
    fn queue(self, recorder: &impl Recorder, operation: &'static str, job: Job, call: Call<'_, T>) -> Result<()>;
}

/// The buffers of a selection or a partition.
pub struct Call<'a, T> {
    input: Input<'a, T>,
    flags: Option<View<'a, u32>>,
    output: ViewMut<'a, T>,
    kept: ViewMut<'a, u32>,
}

impl<T: Pod, P> SelectPredicate<T> for P
where
    P: Predicate<T> + for<'a> Parameter<'a, Host = P>,
    select<T, P>: Instance<T, P>,
{
    fn queue(self, recorder: &impl Recorder, operation: &'static str, job: Job, call: Call<'_, T>) -> Result<()> {
        let Call { input: Input { items, count }, flags, mut output, mut kept } = call;
        flags.map_or(Ok(()), |flags| check_same_len(operation, items.len(), "flags", flags.len()))?;
        check_same_len(operation, items.len(), "output", output.len())?;
        check_single(operation, "the number kept", kept.len())?;
        let count = Count::new(recorder, operation, count)?;
        let (count, has_flags) = (count.view(), flags.is_some());
        let flags = flags.unwrap_or(count.slice(..0));
        let tiling =
            TILING.choose_for::<T>(recorder.device(), items.len(), Tilings::of(recorder.device()).select, SHAPES);
        let tiles = tiling.tiles(items.len());

        let (grid, size) = (Grid::workgroups(tiles), tiling.invocations);
        let mut statuses = Statuses::new::<u32>(recorder, tiling, tiles)?;
        if job == Job::Select {
            let chain = statuses.chain()?;
            let launch = select::<T, P>(size, tiling, job, has_flags, self, items, flags, count, output, kept, chain);
            return recorder.dispatch(grid, launch);
        }
        recorder.all_or_nothing(|recorder| {
            recorder.fill(&mut kept, 0)?;
            let mut no_statuses = Statuses::new::<u32>(recorder, tiling, 0)?;
            for (job, statuses) in [(Job::Count, &mut no_statuses), (job, &mut statuses)] {
                let (output, kept, chain) = (&mut output, &mut kept, statuses.chain()?);
                let launch =
                    select::<T, P>(size, tiling, job, has_flags, self, items, flags, count, output, kept, chain);
                recorder.dispatch(grid, launch)?;
            }
            Ok(())
        })
    }
}

/// Copies the elements that `predicate` keeps to the start of `output`, in order, and sets `kept[0]` to their number.
///
/// `output` is as long as `input`. The rest of it is left as it is.
pub fn select_if<'a, T: Pod>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    output: impl Into<ViewMut<'a, T>>,
    kept: impl Into<ViewMut<'a, u32>>,
    predicate: impl SelectPredicate<T>,
) -> Result<()> {
    let call = Call { input: input.into(), flags: None, output: output.into(), kept: kept.into() };
    predicate.queue(recorder, "select_if", Job::Select, call)
}

/// As [`select_if`], keeping each element whose flag is not 0. [`Input`] has an example.
pub fn select_flagged<'a, T: Pod>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    flags: impl Into<View<'a, u32>>,
    output: impl Into<ViewMut<'a, T>>,
    kept: impl Into<ViewMut<'a, u32>>,
) -> Result<()>
where
    Flagged: SelectPredicate<T>,
{
    let call = Call { input: input.into(), flags: Some(flags.into()), output: output.into(), kept: kept.into() };
    Flagged.queue(recorder, "select_flagged", Job::Select, call)
}

/// As [`select_if`], but the other elements follow the kept ones, in order too. It reads the input twice.
pub fn partition_if<'a, T: Pod>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    output: impl Into<ViewMut<'a, T>>,
    kept: impl Into<ViewMut<'a, u32>>,
    predicate: impl SelectPredicate<T>,
) -> Result<()> {
    let call = Call { input: input.into(), flags: None, output: output.into(), kept: kept.into() };
    predicate.queue(recorder, "partition_if", Job::Partition, call)
}

/// As [`partition_if`], putting first each element whose flag is not 0.
pub fn partition_flagged<'a, T: Pod>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    flags: impl Into<View<'a, u32>>,
    output: impl Into<ViewMut<'a, T>>,
    kept: impl Into<ViewMut<'a, u32>>,
) -> Result<()>
where
    Flagged: SelectPredicate<T>,
{
    let call = Call { input: input.into(), flags: Some(flags.into()), output: output.into(), kept: kept.into() };
    Flagged.queue(recorder, "partition_flagged", Job::Partition, call)
}
