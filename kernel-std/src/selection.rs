//! Stable selection and partition.

pub(crate) mod places;

use crate::blocks::{Tile, Workgroup};
use crate::index::index32;
use crate::input::{Count, Input, check_same_len, check_single, counted_len};
use crate::look_back::{Chain, Statuses, gather_total, take_tile};
use crate::number::with_bits;
use crate::operator::Sum;
use crate::tiling::{MAX_INVOCATIONS, Tiling, Tilings};
use crate::tuning::Tunable;
use kernel_core::prelude::*;
use kernel_core::{Instance, Parameter, Result};
use places::{MAX_ITEMS, bits_where_present, visit_places};

pub use predicates::{Flagged, Predicate};

static TILING: Tunable<Tiling> = Tunable::new("kernel_std::select");
const SHAPES: &[[usize; 3]] = &[[128, 32, 0], [256, 16, 0], [256, 24, 0], [256, 32, 0], [512, 16, 0], [512, 24, 0]];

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
    /// As `Select`, and writes the rest backwards from the end.
    Split,
}

/// The kernel of the selections and partitions, for elements `T` and the predicate `P`.
#[kernel(workgroup_size = invocations, instances(<u8, Flagged>, <u16, Flagged>, <u32, Flagged>, <[u32; 2], Flagged>))]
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
    // Counting goes backwards, so that the launch after it starts with what is still in the cache.
    let number =
        if job == Job::Count { workgroup_count().x - 1 - workgroup_id().x } else { take_tile(chain.ticket, tiling) };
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
    let kept = bits_where_present(tile, present, |item| own_flags[item] != 0 && predicate.keeps(items[item]));
    let counts = Workgroup::<u32, MAX_INVOCATIONS>::new().scan(kept.count_ones(), Sum);
    if job == Job::Count {
        if local_index() == 0 {
            kept_count[0].fetch_add(counts.total, Relaxed);
        }
        return;
    }

    let is_kept = |at: usize| ((!has_flags || flags[at] != 0) && predicate.keeps(input[at])) as u32;
    let before = gather_total(&chain, tiling, number, counts.total, Sum, is_kept);
    if job != Job::Partition && present <= tile.size() && local_index() == 0 {
        kept_count[0].store(before + counts.total, Relaxed);
    }

    let rest_start = if job == Job::Partition { kept_count[0].load(Relaxed) as usize } else { 0 };
    visit_places(tile, kept, before, counts.exclusive, |item, keeps, kept_before| {
        let is_rest = job != Job::Select && !keeps;
        let rest_before = (start + tile.position(item)).wrapping_sub(kept_before);
        let rest_place = if job == Job::Split {
            len.wrapping_sub(1).wrapping_sub(rest_before)
        } else {
            rest_start.wrapping_add(rest_before)
        };
        let place = index32(if is_rest { rest_place } else { kept_before });
        if (keeps || is_rest && tile.position(item) < present) && place < output.len() {
            output[place] = items[item];
        }
    });
}

/// A [`Predicate`] for which [`kernels::select`](crate::kernels::select) has been compiled with elements `T`.
///
/// That holds for [`Flagged`], with any [`Number`](crate::Number). For any other pair, write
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
        let tiling = tiling_for::<T>(recorder.device(), items.len());
        let tiles = tiling.tiles(items.len());

        let (grid, size) = (Grid::workgroups(tiles), tiling.invocations);
        let mut statuses = Statuses::new::<u32>(recorder, tiling, tiles)?;
        if job != Job::Partition {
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

/// The tiling of a selection, or of a kernel that is built like one.
pub(crate) fn tiling_for<T>(device: &Device, len: usize) -> Tiling {
    TILING.choose_shape(device, len, size_of::<T>(), Tilings::of(device).select, SHAPES)
}

/// The other numbers are moved as the bits that hold them.
macro_rules! as_bits {
    ($($number:ty),*) => {$(
        impl SelectPredicate<$number> for Flagged {
            fn queue(
                self,
                recorder: &impl Recorder,
                operation: &'static str,
                job: Job,
                Call { input, flags, output, kept }: Call<'_, $number>,
            ) -> Result<()> {
                with_bits!($number as B => {
                    let input = Input { items: input.items.cast::<B>()?, count: input.count };
                    self.queue(recorder, operation, job, Call { input, flags, output: output.cast()?, kept })
                })
            }
        }
    )*};
}

as_bits!(i8, i16, f16, bf16, i32, f32, u64, i64, f64);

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

/// As [`partition_if`], but the other elements come in reverse order. It reads the input once.
pub fn partition_unstable_if<'a, T: Pod>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    output: impl Into<ViewMut<'a, T>>,
    kept: impl Into<ViewMut<'a, u32>>,
    predicate: impl SelectPredicate<T>,
) -> Result<()> {
    let call = Call { input: input.into(), flags: None, output: output.into(), kept: kept.into() };
    predicate.queue(recorder, "partition_unstable_if", Job::Split, call)
}

/// As [`partition_unstable_if`], putting first each element whose flag is not 0.
pub fn partition_unstable_flagged<'a, T: Pod>(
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
    Flagged.queue(recorder, "partition_unstable_flagged", Job::Split, call)
}
