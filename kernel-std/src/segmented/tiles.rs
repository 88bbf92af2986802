//! The kernels of the segmented scans and reductions.
//!
//! A scan is one pass with a look-back, which ends at the nearest tile that has a head. A reduction must also know how
//! many segments come before each tile, and a look-back for that waits for every earlier tile. So it takes three steps
//! that together read the input once:
//!
//! 1. The flags or the keys are boiled down to [`Heads`](super::heads::Heads).
//! 2. [`Job::Reduce`] reads the values, and writes the total of each segment that lies within one tile.
//! 3. [`Job::Join`], in one workgroup, puts together the segments that cross from one tile to another.

use super::heads::flagged_items;
use super::stage::Stage;
use crate::bits::{Bits, narrow, widen};
use crate::blocks::lanes::{from_lane, invocations, own_lane};
use crate::blocks::{Tile, Workgroup};
use crate::builtin::Builtin;
use crate::index::index32;
use crate::input::counted_len;
use crate::look_back::{Chain, Total, reduce_in_subgroup, take_tile};
use crate::operator::Operator;
use crate::scan::tiles::load_numbers;
use crate::selection::places::MAX_ITEMS;
use crate::tiling::{MAX_INVOCATIONS, Tiling};
use kernel_core::prelude::*;

use definitions::do_job;
pub use definitions::{Job, Segments, SegmentsHost, Step};

/// The kernel of the segmented calls and of [`reduce_by_key`](crate::reduce_by_key), for elements `T` and the operator `O`.
#[kernel(workgroup_size = invocations)]
pub fn segmented_scan<T: Pod, O: Operator<T>>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] step: Step,
    operator: O,
    input: &[T],
    count: &[u32],
    output: &mut [T],
    partials: &mut [T],
    segments: Segments<'_>,
    chain: Chain<'_>,
) {
    let load = |tile: Tile, data: &[T], items: &mut [T]| tile.load(data, items);
    do_job(tiling, step, operator, input, count, output, partials, segments, &chain, load, |it: T| it, |it: T| it);
}

/// The same with a built-in operator.
#[kernel(workgroup_size = invocations, instances(<u8, u32>, <u16, u32>, <u32, u32>, <[u32; 2], [u32; 2]>))]
pub fn segmented_scan_numbers<B: Bits<Word = W>, W: Bits>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] step: Step,
    #[specialize] operator: Builtin,
    input: &[B],
    count: &[u32],
    output: &mut [B],
    partials: &mut [W],
    segments: Segments<'_>,
    chain: Chain<'_>,
) {
    let load = |tile: Tile, data: &[B], items: &mut [W]| load_numbers(tile, operator, data, items);
    let (read, finish) = (|bits: B| widen(bits, operator.kind), |word: W| narrow::<B>(word, operator.kind));
    do_job(tiling, step, operator, input, count, output, partials, segments, &chain, load, read, finish);
}

#[device]
mod definitions {
    use super::*;

    /// The most tiles that each invocation of a join takes at once.
    const JOINED: usize = 16;

    #[derive(Clone, Copy, PartialEq)]
    pub enum Job {
        Inclusive,
        Exclusive,
        Reduce,
        Join,
    }

    /// What a launch does.
    #[derive(Clone, Copy)]
    pub struct Step {
        pub job: Job,
        /// Whether the marks are bits. Otherwise they are flags.
        pub has_bits: bool,
        /// Whether a reduction gathers a tile's totals in shared memory, so that it can write them side by side.
        pub stages: bool,
    }

    /// Where the segments start, and what a reduction tells of them. A scan has only the marks.
    pub struct Segments<'a> {
        /// A flag for each element, or a word of bits for each invocation. Any but 0 starts a segment.
        pub marks: &'a [u32],
        /// The number of segments.
        pub count: &'a mut [u32],
        /// The heads in each tile.
        pub head_counts: &'a mut [u32],
        /// The heads before each tile. It may be empty if there is only one.
        pub earlier_heads: &'a [u32],
    }

    /// Some consecutive elements, combined from the last head among them on.
    #[derive(Clone, Copy)]
    struct Stretch<A> {
        value: A,
        /// How many of them start a segment.
        heads: u32,
    }

    /// An operator that forgets what comes before a head.
    #[derive(Clone, Copy)]
    struct Restarting<O>(O);

    impl<A: Copy, O: Operator<A>> Operator<Stretch<A>> for Restarting<O> {
        fn identity(self) -> Stretch<A> {
            Stretch { value: self.0.identity(), heads: 0 }
        }

        fn combine(self, earlier: Stretch<A>, later: Stretch<A>) -> Stretch<A> {
            let value = if later.heads != 0 { later.value } else { self.0.combine(earlier.value, later.value) };
            Stretch { value, heads: earlier.heads + later.heads }
        }
    }

    /// `load` fetches a tile of the input as values to combine, and `read` converts one element. `finish` turns a result
    /// into an element. The first half of `partials` has what each tile holds before its first head, and the second half
    /// what it holds from its last head on.
    pub fn do_job<T: Pod, A: Pod, O: Operator<A>>(
        tiling: Tiling,
        step: Step,
        operator: O,
        input: &[T],
        count: &[u32],
        output: &mut [T],
        partials: &mut [A],
        segments: Segments<'_>,
        chain: &Chain<'_>,
        load: impl Fn(Tile, &[T], &mut [A]),
        read: impl Fn(T) -> A,
        finish: impl Fn(A) -> T,
    ) {
        let (tile, restarting) = (Tile::in_vectors(tiling.items, tiling.vector_width), Restarting(operator));
        let (marks, len) = (segments.marks, input.len().min(output.len()));
        let len = counted_len(if step.has_bits { len } else { len.min(marks.len()) }, count);
        let mut workgroup = Workgroup::<Stretch<A>, MAX_INVOCATIONS>::new();
        if step.job == Job::Join {
            let tiles = len.div_ceil(tile.size());
            return join(&mut workgroup, tiling.items.min(JOINED), operator, tiles, partials, segments, output, finish);
        }
        let number = take_tile(chain.ticket, tiling);
        let start = index32(number * tile.size());
        if start >= len {
            return;
        }
        let mut values = [operator.identity(); MAX_ITEMS];
        let earlier_heads = segments.earlier_heads.get(number).copied().unwrap_or(0);
        let bits = if step.has_bits { marks[global_id().x] } else { 0 };
        load(tile, &input[start..len], &mut values);
        let heads = if step.has_bits { tile.bits_of_items(bits) } else { flagged_items(tile, marks, start, len) };
        let stretch = |heads: u32, item: usize| Stretch { value: values[item], heads: heads >> item & 1 };

        // Only a whole vector's stretch is kept across the barriers, which spares a register for each item.
        let (rows, run) = (tile.items() / tile.run(), tile.run());
        let mut vectors = [restarting.identity(); MAX_ITEMS / 2];
        for row in 0..rows {
            vectors[row] = stretch(heads, row * run);
            for item in row * run + 1..(row + 1) * run {
                vectors[row] = restarting.combine(vectors[row], stretch(heads, item));
            }
        }
        let own = workgroup.exclusive_scan_tile(Tile::striped(rows), &mut vectors, restarting);

        let mut before = restarting.identity();
        if step.job != Job::Reduce {
            let total_of = |stretch: Stretch<A>| Total { value: stretch.value, complete: stretch.heads != 0 };
            let element = |at: usize| Stretch { value: read(input[at]), heads: (marks[at] != 0) as u32 };
            let recompute =
                |earlier: usize| total_of(reduce_in_subgroup(earlier * tile.size(), tile.size(), restarting, element));
            chain.announce(tiling, number, total_of(own));
            before.value = chain.gather(tiling, number, total_of(own), operator, recompute);
        }

        // The shuffle changes nothing. It keeps the compiler from holding each bit in a register across the barriers.
        let (heads, mut results) = (from_lane(heads, own_lane()), [T::zeroed(); MAX_ITEMS]);
        let mut stage = Stage::new(tile.size());
        // A head ends the segment before it, which for the tile's first head began in an earlier tile.
        let mut write_total = |head: u32, value: A, output: &mut [T]| {
            if head == 0 {
                partials[number] = value;
            } else if let Some(total) = output.get_mut((earlier_heads + head - 1) as usize) {
                *total = finish(value);
            }
        };
        for row in 0..rows {
            let mut running =
                if step.job == Job::Reduce { vectors[row] } else { restarting.combine(before, vectors[row]) };
            for item in row * run..(row + 1) * run {
                let (is_head, next) = (heads >> item & 1 != 0, restarting.combine(running, stretch(heads, item)));
                if step.job == Job::Reduce && is_head {
                    if step.stages {
                        stage.set(running.heads, running.value);
                    } else {
                        write_total(running.heads, running.value, output);
                    }
                }
                let exclusive = if is_head { operator.identity() } else { running.value };
                results[item] = finish(if step.job == Job::Inclusive { next.value } else { exclusive });
                running = next;
            }
        }
        if step.job != Job::Reduce {
            return tile.store(&results, &mut output[start..len]);
        }
        if step.stages {
            barrier();
            for round in 0..own.heads.div_ceil(invocations() as u32) {
                let head = round * invocations() as u32 + local_index() as u32;
                if head < own.heads {
                    write_total(head, stage.get(head), output);
                }
            }
        }
        if local_index() == 0 {
            partials[partials.len() / 2 + number] = own.value;
            segments.head_counts[number] = own.heads;
        }
    }

    /// Scans the stretches of the first `tiles` tiles, and writes the total of each segment that a tile's first head ends.
    fn join<T, A: Pod, O: Operator<A>>(
        workgroup: &mut Workgroup<'_, Stretch<A>, MAX_INVOCATIONS>,
        items: usize,
        operator: O,
        tiles: usize,
        partials: &[A],
        segments: Segments<'_>,
        output: &mut [T],
        finish: impl Fn(A) -> T,
    ) {
        let (tile, restarting, (firsts, lasts)) =
            (Tile::wide(items), Restarting(operator), partials.split_at(partials.len() / 2));
        let mut earlier = restarting.identity();
        for round in 0..tiles.div_ceil(tile.size()) {
            let start = index32(round * items * invocations());
            let (mut own_firsts, mut own_lasts, mut heads) =
                ([A::zeroed(); JOINED], [operator.identity(); JOINED], [0; JOINED]);
            tile.load(&firsts[start..tiles], &mut own_firsts);
            tile.load(&lasts[start..tiles], &mut own_lasts);
            tile.load(&segments.head_counts[start..tiles], &mut heads);
            let mut stretches = [restarting.identity(); JOINED];
            for item in 0..items {
                stretches[item] = Stretch { value: own_lasts[item], heads: heads[item] };
            }
            let total = workgroup.exclusive_scan_tile(tile, &mut stretches, restarting);
            for item in 0..items {
                let before = restarting.combine(earlier, stretches[item]);
                if heads[item] != 0
                    && let Some(total) = output.get_mut(before.heads.wrapping_sub(1) as usize)
                {
                    *total = finish(operator.combine(before.value, own_firsts[item]));
                }
            }
            earlier = restarting.combine(earlier, total);
        }
        if local_index() == 0 {
            segments.count[0] = earlier.heads;
            if let Some(last) = output.get_mut(earlier.heads.wrapping_sub(1) as usize) {
                *last = finish(earlier.value);
            }
        }
    }
}
