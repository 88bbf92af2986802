//! Histograms.

use crate::blocks::Tile;
use crate::input::{Count, Input, counted_len};
use crate::tiling::{Tiling, Tilings};
use crate::tuning::Tunable;
use kernel_core::prelude::*;
use kernel_core::{Error, Instance, Parameter, Result};

pub use bins::{Binning, EvenBins};

static TILING: Tunable<Tiling> = Tunable::new("kernel_std::histogram");
const SHAPES: &[[usize; 3]] = &[[128, 16, 0], [256, 8, 0], [256, 16, 0], [256, 32, 0], [512, 16, 0]];

#[device]
const MAX_ITEMS: usize = 32;

/// Up to this many bins, each workgroup counts in shared memory first. They fill WebGPU's default limit.
#[device]
const SHARED_BINS: usize = 4096;

#[device]
mod bins {
    use kernel_core::{bf16, f16};

    /// Which bin of a histogram each element falls in.
    ///
    /// It is passed by value, so it may carry settings. Implement it in a `#[device] mod`.
    pub trait Binning<T>: Copy {
        /// The bin of `element`. Any past the last, such as `usize::MAX`, is not counted.
        fn bin(self, element: T) -> usize;

        /// Whether the settings make sense. The host asks before it launches.
        fn is_valid(self) -> bool {
            true
        }

        /// Whether `bin_by_shift` may stand for `bin`. The host asks, so that a pipeline holds only one of the two.
        #[doc(hidden)]
        fn shifts(self) -> bool {
            false
        }

        #[doc(hidden)]
        fn bin_by_shift(self, element: T) -> usize {
            self.bin(element)
        }
    }

    /// Bins of one width, for any [`Number`](crate::Number): bin `n` starts at `start + n * width`.
    ///
    /// Integers are binned exactly. For floats, each bin's start is rounded once, to an `f64` for that type and else to
    /// an `f32`. NaN is not counted.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct EvenBins<T> {
        /// The least value of the first bin.
        pub start: T,
        /// The width of each bin. It must be greater than zero, and a float must be finite and not subnormal.
        pub width: T,
    }

    macro_rules! integers {
        ($($integer:ident as $unsigned:ident),*) => {$(
            impl Binning<$integer> for EvenBins<$integer> {
                fn bin(self, element: $integer) -> usize {
                    let distance = (element as $unsigned).wrapping_sub(self.start as $unsigned);
                    let bin = distance / (self.width as $unsigned).max(1);
                    if element >= self.start { bin.min(u32::MAX as $unsigned) as usize } else { usize::MAX }
                }

                fn is_valid(self) -> bool {
                    self.width > 0
                }

                fn shifts(self) -> bool {
                    (self.width as $unsigned).is_power_of_two()
                }

                fn bin_by_shift(self, element: $integer) -> usize {
                    let distance = (element as $unsigned).wrapping_sub(self.start as $unsigned);
                    let bin = distance >> (self.width as $unsigned).trailing_zeros();
                    if element >= self.start { bin.min(u32::MAX as $unsigned) as usize } else { usize::MAX }
                }
            }
        )*};
    }

    integers!(u8 as u32, i8 as u32, u16 as u32, i16 as u32, u32 as u32, i32 as u32, u64 as u64, i64 as u64);

    macro_rules! floats {
        ($($float:ident),*) => {$(
            impl Binning<$float> for EvenBins<$float> {
                fn bin(self, element: $float) -> usize {
                    // Halving is exact, and keeps the distance from a start far below zero finite.
                    let scale: $float = if self.start < -1e30 { 0.5 } else { 1.0 };
                    let (scaled, start, width) = (element * scale, self.start * scale, self.width * scale);
                    // The difference is rounded, which can carry an element over an edge: -1e-9 is not 1.0 away from -1.0.
                    let guess = (((scaled - start) / width) as u32).min(u32::MAX / 2);
                    let low = width.mul_add(guess as $float, start);
                    let high = width.mul_add((guess + 1) as $float, start);
                    let bin = guess + (scaled >= high && high > low) as u32 - (scaled < low && guess > 0) as u32;
                    if element >= self.start { bin as usize } else { usize::MAX }
                }

                fn is_valid(self) -> bool {
                    self.start.is_finite() && self.width.is_normal() && self.width > 0.0
                }
            }
        )*};
    }

    floats!(f32, f64);

    macro_rules! halves {
        ($($half:ty),*) => {$(
            impl Binning<$half> for EvenBins<$half> {
                fn bin(self, element: $half) -> usize {
                    EvenBins { start: self.start.to_f32(), width: self.width.to_f32() }.bin(element.to_f32())
                }

                fn is_valid(self) -> bool {
                    Binning::<f32>::is_valid(EvenBins { start: self.start.to_f32(), width: self.width.to_f32() })
                }
            }
        )*};
    }

    halves!(f16, bf16);
}

/// The kernel of [`histogram`](crate::histogram), for elements `T` and the binning `B`.
#[kernel(workgroup_size = invocations, instances(
    <u8, EvenBins<u8>>, <u16, EvenBins<u16>>, <u32, EvenBins<u32>>, <u64, EvenBins<u64>>,
    <i8, EvenBins<i8>>, <i16, EvenBins<i16>>, <i32, EvenBins<i32>>, <i64, EvenBins<i64>>,
    <f16, EvenBins<f16>>, <bf16, EvenBins<bf16>>, <f32, EvenBins<f32>>, <f64, EvenBins<f64>>
))]
pub fn count_bins<T: Pod, B: Binning<T>>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] shared_bins: usize,
    #[specialize] by_shift: bool,
    binning: B,
    input: &[T],
    count: &[u32],
    bins: &[AtomicU32],
) {
    let (tile, len) = (Tile::wide(tiling.items), counted_len(input.len(), count));
    let own_bins = shared::<[AtomicU32; SHARED_BINS]>();
    let in_shared = shared_bins > 0;
    let tally = |element: T| {
        let bin = if by_shift { binning.bin_by_shift(element) } else { binning.bin(element) };
        if in_shared && bin < shared_bins {
            own_bins[bin].fetch_add(1, Relaxed);
        } else if !in_shared && bin < bins.len() {
            bins[bin].fetch_add(1, Relaxed);
        }
    };

    let whole_tiles = len / tile.size();
    for number in (workgroup_id().x..whole_tiles).step_by(workgroup_count().x) {
        let mut items = [T::zeroed(); MAX_ITEMS];
        tile.load(&input[number * tile.size()..][..tile.size()], &mut items);
        for item in 0..tile.items() {
            tally(items[item]);
        }
    }
    if workgroup_id().x == workgroup_count().x - 1 {
        for at in (whole_tiles * tile.size() + local_index()..len).step_by(invocations) {
            tally(input[at]);
        }
    }

    if in_shared {
        barrier();
        for bin in (local_index()..bins.len().min(shared_bins)).step_by(invocations) {
            let amount = own_bins[bin].load(Relaxed);
            if amount != 0 {
                bins[bin].fetch_add(amount, Relaxed);
            }
        }
    }
}

/// A [`Binning`] for which [`kernels::count_bins`](crate::kernels::count_bins) has been compiled with elements `T`.
///
/// That holds for [`EvenBins`]. For any other, write `instantiate!(kernel_std::kernels::count_bins::<T, B>);` in the crate that
/// defines one of the two.
pub trait HistogramBinning<T: Pod>: Binning<T> {
    #[doc(hidden)]
    fn queue(self, recorder: &impl Recorder, input: Input<'_, T>, bins: ViewMut<'_, u32>) -> Result<()>;
}

impl<T: Pod, B> HistogramBinning<T> for B
where
    B: Binning<T> + for<'a> Parameter<'a, Host = B>,
    count_bins<T, B>: Instance<T, B>,
{
    fn queue(self, recorder: &impl Recorder, input: Input<'_, T>, mut bins: ViewMut<'_, u32>) -> Result<()> {
        if !self.is_valid() {
            let problem = "histogram: the bins are not valid: even ones need a finite start and a normal width above 0";
            return Err(Error::invalid_argument(problem));
        }
        let count = Count::new(recorder, "histogram", input.count)?;
        let tilings = Tilings::of(recorder.device());
        let tiling =
            TILING.choose_shape(recorder.device(), input.items.len(), size_of::<T>(), tilings.histogram, SHAPES);
        // Less shared memory lets more workgroups run at once, and a few sizes make few pipelines.
        let shared_bins = [256, 1024, SHARED_BINS].into_iter().find(|&room| room >= bins.len()).unwrap_or(0);
        let grid = Grid::workgroups(tiling.tiles(input.items.len()).min(tilings.counting_workgroups));
        recorder.all_or_nothing(|recorder| {
            recorder.fill(&mut bins, 0)?;
            let (size, items, count) = (tiling.invocations, input.items, count.view());
            let launch = count_bins::<T, B>(size, tiling, shared_bins, self.shifts(), self, items, count, bins);
            recorder.dispatch(grid, launch)
        })
    }
}

/// Sets each of `bins` to the number of elements that `binning` puts there. Elements outside all of them are ignored.
///
/// ```
/// use kernel_core::prelude::*;
/// use kernel_std::{EvenBins, histogram};
///
/// let device = Device::new()?;
/// let (ages, mut decades) = (device.upload(&[4u32, 25, 29, 17, 61])?, device.zeros(3)?);
/// histogram(&device, &ages, &mut decades, EvenBins { start: 0, width: 10 })?;
/// assert_eq!(decades.to_vec()?, [1, 1, 2]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn histogram<'a, T: Pod>(
    recorder: &impl Recorder,
    input: impl Into<Input<'a, T>>,
    bins: impl Into<ViewMut<'a, u32>>,
    binning: impl HistogramBinning<T>,
) -> Result<()> {
    binning.queue(recorder, input.into(), bins.into())
}
