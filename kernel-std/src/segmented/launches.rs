//! Which launches a segmented call takes.

use super::stage;
use super::tiles::{Job, SegmentsHost, Step};
use crate::look_back::{ChainHost, Statuses};
use crate::tiling::{Tiling, Tilings};
use crate::tuning::Tunable;
use kernel_core::prelude::*;
use kernel_core::{Launch, Result};

static SCAN: Tunable<Tiling> = Tunable::new("kernel_std::segmented_scan");
static REDUCE: Tunable<Tiling> = Tunable::new("kernel_std::segmented_reduce");
static BY_KEY: Tunable<Tiling> = Tunable::new("kernel_std::reduce_by_key");
const SHAPES: &[[usize; 3]] = &[[128, 16, 8], [128, 32, 0], [256, 16, 0], [256, 16, 4], [256, 32, 0], [256, 32, 3]];

/// The tiling of a job on `len` elements `T`, which have flags or else keys of `key_bytes` bytes.
pub(super) fn tiling_for<T>(device: &Device, job: Job, len: usize, key_bytes: Option<usize>) -> Tiling {
    let tilings = Tilings::of(device);
    let (tunable, default) = match job {
        Job::Reduce if key_bytes.is_some() => (&BY_KEY, tilings.segmented_reduce),
        Job::Reduce => (&REDUCE, tilings.segmented_reduce),
        _ => (&SCAN, tilings.segmented_scan),
    };
    tunable.choose_shape(device, len, size_of::<T>().max(key_bytes.unwrap_or(0)), default, SHAPES)
}

/// The checked arguments of a segmented scan or reduction.
pub struct Call<'a, T> {
    pub(super) operation: &'static str,
    pub(super) job: Job,
    pub(super) tiling: Tiling,
    pub(super) input: View<'a, T>,
    pub(super) count: View<'a, u32>,
    pub(super) output: ViewMut<'a, T>,
    /// The flags, or the bits of some [`Heads`](super::heads::Heads) if there are `earlier_heads`.
    pub(super) marks: View<'a, u32>,
    pub(super) earlier_heads: Option<View<'a, u32>>,
    /// Where a reduction puts the number of segments.
    pub(super) segments: Option<ViewMut<'a, u32>>,
}

/// The arguments of one launch on elements `T`, which are combined as `A`.
pub(super) struct Arguments<'a, T, A> {
    pub tiling: Tiling,
    pub step: Step,
    pub input: View<'a, T>,
    pub count: View<'a, u32>,
    pub output: ViewMut<'a, T>,
    pub partials: ViewMut<'a, A>,
    pub segments: SegmentsHost<'a>,
    pub chain: ChainHost<'a>,
}

impl<'a, T: Pod> Call<'a, T> {
    pub(super) fn cast<B: Pod>(self) -> Result<Call<'a, B>> {
        let Self { operation, job, tiling, input, count, output, marks, earlier_heads, segments } = self;
        let (input, output) = (input.cast()?, output.cast()?);
        Ok(Call { operation, job, tiling, input, count, output, marks, earlier_heads, segments })
    }

    /// Queues the call. `launch` gives the kernel its operator.
    pub(super) fn queue<A: Pod>(
        self,
        recorder: &impl Recorder,
        launch: impl for<'b> Fn(Arguments<'b, T, A>) -> Launch<'b>,
    ) -> Result<()> {
        let Self { job, tiling, input, count, mut output, marks, earlier_heads, segments, .. } = self;
        let (tiles, reduces) = (tiling.tiles(input.len()), job == Job::Reduce);

        // These share a buffer, since a launch has no bindings to spare. Each part starts at a multiple of 16 bytes.
        let room = if reduces { tiles.next_multiple_of(4) } else { 0 };
        let partial_words = 2 * room * size_of::<A>() / 4;
        let mut scratch = recorder.scratch::<u32>(partial_words + room)?;
        let (partials, rest) = scratch.split_at_mut(partial_words);
        let (mut head_counts, no_count) = rest.split_at_mut(room);
        let (mut partials, mut segments) = (partials.cast::<A>()?, segments.unwrap_or(no_count));
        let mut statuses = if reduces { None } else { Some(Statuses::new::<A>(recorder, tiling, tiles)?) };

        let stages = reduces && stage::is_worth_it::<A>(recorder.device(), tiling);
        let first = Step { job, has_bits: earlier_heads.is_some(), stages };
        let steps = [first, Step { job: Job::Join, has_bits: true, stages: false }];
        recorder.all_or_nothing(|recorder| {
            for step in steps.into_iter().take(if reduces { 2 } else { 1 }) {
                let (unused, partials) = partials.slice_mut(..).split_at_mut(0);
                let chain = statuses.as_mut().map_or_else(|| ChainHost::empty(unused.cast()?), Statuses::chain)?;
                let segments = SegmentsHost {
                    marks,
                    count: (&mut segments).into(),
                    head_counts: (&mut head_counts).into(),
                    earlier_heads: earlier_heads.unwrap_or(marks.slice(..0)),
                };
                let launch = launch(Arguments {
                    tiling,
                    step,
                    input,
                    count,
                    output: (&mut output).into(),
                    partials,
                    segments,
                    chain,
                });
                if step.job == Job::Join {
                    recorder.dispatch(Grid::workgroups(1), launch)?;
                } else {
                    recorder.dispatch(Grid::workgroups(tiles), launch.resident_workgroups(tiling.resident))?;
                }
            }
            Ok(())
        })
    }
}
