//! Which launches a segmented call takes.

use super::tiles::{Job, SegmentsHost, Step, count_heads};
use crate::look_back::{ChainHost, Statuses};
use crate::scan::exclusive_sum;
use crate::tiling::{Tiling, Tilings};
use crate::tuning::Tunable;
use kernel_core::prelude::*;
use kernel_core::{Launch, Result};

static SCAN: Tunable<Tiling> = Tunable::new("kernel_std::segmented_scan");
static REDUCE: Tunable<Tiling> = Tunable::new("kernel_std::segmented_reduce");
static BY_KEY: Tunable<Tiling> = Tunable::new("kernel_std::reduce_by_key");
const SHAPES: &[[usize; 3]] = &[[128, 16, 8], [128, 32, 0], [256, 16, 0], [256, 16, 4], [256, 32, 0], [256, 32, 3]];

/// The checked arguments of a segmented scan or reduction.
pub struct Call<'a, T> {
    pub(super) operation: &'static str,
    pub(super) job: Job,
    pub(super) key_words: usize,
    pub(super) input: View<'a, T>,
    pub(super) count: View<'a, u32>,
    pub(super) output: ViewMut<'a, T>,
    pub(super) marks: View<'a, u32>,
    /// Where a reduction by key puts the keys.
    pub(super) keys: Option<ViewMut<'a, u32>>,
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
        let Self { operation, job, key_words, input, count, output, marks, keys, segments } = self;
        Ok(Call {
            operation,
            job,
            key_words,
            input: input.cast()?,
            count,
            output: output.cast()?,
            marks,
            keys,
            segments,
        })
    }

    /// Queues the call. `launch` gives the kernel its operator.
    pub(super) fn queue<A: Pod>(
        self,
        recorder: &impl Recorder,
        launch: impl for<'b> Fn(Arguments<'b, T, A>) -> Launch<'b>,
    ) -> Result<()> {
        let Self { job, key_words, input, count, mut output, marks, keys, segments, .. } = self;
        let (device, bytes) = (recorder.device(), size_of::<T>().max(4 * key_words));
        let tilings = Tilings::of(device);
        let (tunable, default) = match job {
            Job::Reduce if key_words > 0 => (&BY_KEY, tilings.segmented_reduce),
            Job::Reduce => (&REDUCE, tilings.segmented_reduce),
            _ => (&SCAN, tilings.segmented_scan),
        };
        let tiling = tunable.choose_shape(device, input.len(), bytes, default, SHAPES);
        let (tiles, reduces) = (tiling.tiles(input.len()), job == Job::Reduce);

        // These share a buffer, since a launch has no bindings to spare. Each part starts at a multiple of 16 bytes.
        let (room, is_counted) = (if reduces { tiles.next_multiple_of(4) } else { 0 }, reduces && tiles > 1);
        let partial_words = 2 * room * size_of::<A>() / 4;
        let bit_words = if is_counted { tiles * tiling.invocations } else { 0 };
        let mut scratch = recorder.scratch::<u32>(partial_words + 2 * room + bit_words)?;
        let (partials, rest) = scratch.split_at_mut(partial_words);
        let (mut head_counts, rest) = rest.split_at_mut(room);
        let (earlier_heads, rest) = rest.split_at_mut(room);
        let (mut earlier_heads, _) = earlier_heads.split_at_mut(if is_counted { tiles } else { 0 });
        let (mut head_bits, rest) = rest.split_at_mut(bit_words);
        let (no_keys, no_count) = rest.split_at_mut(0);
        let (mut partials, mut keys, mut segments) =
            (partials.cast::<A>()?, keys.unwrap_or(no_keys), segments.unwrap_or(no_count));
        let mut statuses = if reduces { None } else { Some(Statuses::new::<A>(recorder, tiling, tiles)?) };

        // Which item a bit stands for depends on the size of a subgroup, which on some devices differs between pipelines.
        let has_bits = is_counted && device.info().subgroup_sizes.is_none_or(|(least, most)| least == most);
        let steps = [Step { job, key_words, has_bits }, Step { job: Job::Join, key_words: 0, has_bits: false }];
        recorder.all_or_nothing(|recorder| {
            if is_counted {
                let launch =
                    count_heads(tiling.invocations, tiling, key_words, marks, count, &mut head_counts, &mut head_bits);
                recorder.dispatch(Grid::workgroups(tiles), launch)?;
                exclusive_sum(recorder, head_counts.slice(..tiles), &mut earlier_heads)?;
            }
            for step in steps.into_iter().take(if reduces { 2 } else { 1 }) {
                let (unused, partials) = partials.slice_mut(..).split_at_mut(0);
                let chain = statuses.as_mut().map_or_else(|| ChainHost::empty(unused.cast()?), Statuses::chain)?;
                let segments = SegmentsHost {
                    marks,
                    keys: (&mut keys).into(),
                    count: (&mut segments).into(),
                    head_bits: (&head_bits).into(),
                    head_counts: (&mut head_counts).into(),
                    earlier_heads: (&earlier_heads).into(),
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
