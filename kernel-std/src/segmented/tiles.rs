//! The kernels of the segmented scans and reductions.
//!
//! A scan is one pass with a look-back, which ends at the nearest tile that has a head. A reduction must also know how
//! many segments come before each tile, and a look-back for that waits for every earlier tile. So it waits for none, in
//! three steps that together read the input once:
//!
//! 1. [`count_heads`] reads the marks. It leaves a bit for each, and each tile's number of heads, which the host scans.
//! 2. [`Job::Reduce`] reads the values, and writes the total of each segment that lies within one tile.
//! 3. [`Job::Join`], in one workgroup, puts together the segments that cross from one tile to another.

use crate::bits::{Bits, narrow, widen};
use crate::blocks::lanes::{from_lane, invocations, own_lane};
use crate::blocks::{Tile, Workgroup};
use crate::builtin::Builtin;
use crate::index::index32;
use crate::input::counted_len;
use crate::look_back::{Chain, Total, reduce_in_subgroup, take_tile};
use crate::operator::{Operator, Sum};
use crate::scan::tiles::load_numbers;
use crate::selection::places::{MAX_ITEMS, bits_where};
use crate::tiling::{MAX_INVOCATIONS, Tiling};
use kernel_core::prelude::*;

pub use definitions::{Job, Segments, SegmentsHost, Step};
use definitions::{do_job, find_heads};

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

/// Writes each tile's number of heads, and for each invocation a word with a bit for each of its items that is one.
#[kernel(workgroup_size = invocations)]
pub fn count_heads(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] key_words: usize,
    marks: &[u32],
    count: &[u32],
    head_counts: &mut [u32],
    head_bits: &mut [u32],
) {
    let (tile, number) = (Tile::in_vectors(tiling.items, tiling.vector_width), workgroup_id().x);
    let (start, len) = (index32(number * tile.size()), counted_len(marks.len() / key_words.max(1), count));
    let heads = if start < len { find_heads(tile, key_words, marks, start, len) } else { 0 };
    let total = Workgroup::<u32, MAX_INVOCATIONS>::new().reduce(heads.count_ones(), Sum);
    head_bits[global_id().x] = heads;
    if local_index() == 0 {
        head_counts[number] = total;
    }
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
        /// The words of a key, or 0 if the marks are flags.
        pub key_words: usize,
        /// Whether `head_bits` tells the heads. Otherwise they are found from the marks.
        pub has_bits: bool,
    }

    /// Where the segments start, and what a reduction tells of them. A scan has only the marks.
    pub struct Segments<'a> {
        /// A flag or a key for each element. A segment starts where the flag is not 0, or where the key changes.
        pub marks: &'a [u32],
        /// The key of each segment.
        pub keys: &'a mut [u32],
        /// The number of segments.
        pub count: &'a mut [u32],
        pub head_bits: &'a [u32],
        /// The heads in each tile.
        pub head_counts: &'a mut [u32],
        /// The heads before each tile. It is empty if there is only one.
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
        let len = counted_len(len.min(marks.len() / step.key_words.max(1)), count);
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
        let (mut values, mut keys) = ([operator.identity(); MAX_ITEMS], [[0; 2]; MAX_ITEMS]);
        let earlier_heads = segments.earlier_heads.get(number).copied().unwrap_or(0);
        let mut heads = if step.has_bits { segments.head_bits[global_id().x] } else { 0 };
        load(tile, &input[start..len], &mut values);
        if !step.has_bits {
            heads = find_heads(tile, step.key_words, marks, start, len);
        }
        for item in 0..tile.items() {
            if step.key_words > 0 && heads >> item & 1 != 0 {
                keys[item] = key_at(step.key_words, marks, index32(start + tile.position(item)).min(len - 1));
            }
        }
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
        let (mut holds_first_head, mut before_first_head) = (false, operator.identity());
        for row in 0..rows {
            let mut running =
                if step.job == Job::Reduce { vectors[row] } else { restarting.combine(before, vectors[row]) };
            for item in row * run..(row + 1) * run {
                let (is_head, next) = (heads >> item & 1 != 0, restarting.combine(running, stretch(heads, item)));
                if step.job == Job::Reduce && is_head {
                    // A head ends the segment before it, which for the tile's first head began in an earlier tile.
                    let segment = earlier_heads + running.heads;
                    if running.heads == 0 {
                        (holds_first_head, before_first_head) = (true, running.value);
                    } else if let Some(total) = output.get_mut(segment.wrapping_sub(1) as usize) {
                        *total = finish(running.value);
                    }
                    write_key(step.key_words, segments.keys, segment as usize, keys[item]);
                }
                let exclusive = if is_head { operator.identity() } else { running.value };
                results[item] = finish(if step.job == Job::Inclusive { next.value } else { exclusive });
                running = next;
            }
        }
        if step.job != Job::Reduce {
            return tile.store(&results, &mut output[start..len]);
        }
        if holds_first_head {
            partials[number] = before_first_head;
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

    /// A bit for each item of the tile at `start` that starts a segment.
    pub fn find_heads(tile: Tile, key_words: usize, marks: &[u32], start: usize, len: usize) -> u32 {
        let mut keys = [[0; 2]; MAX_ITEMS];
        if key_words == 2 {
            tile.load(&marks.as_chunks::<2>().0[start..len], &mut keys);
        } else {
            let mut words = [0; MAX_ITEMS];
            tile.load(&marks[start..len], &mut words);
            for item in 0..tile.items() {
                keys[item][0] = words[item];
            }
        }
        let heads = bits_where(tile.items(), |item| {
            let previous = if key_words == 0 {
                [0; 2]
            } else if item % tile.run() > 0 {
                keys[item - 1]
            } else {
                key_at(key_words, marks, index32(start + tile.position(item)).saturating_sub(1).min(len - 1))
            };
            (keys[item][0] != previous[0]) | (keys[item][1] != previous[1])
        });
        let (heads, present) = (heads | (start == 0 && local_index() == 0) as u32, len - start);
        if present >= tile.size() {
            heads
        } else {
            heads & bits_where(tile.items(), |item| tile.position(item) < present)
        }
    }

    fn key_at(key_words: usize, marks: &[u32], at: usize) -> [u32; 2] {
        if key_words == 2 { marks.as_chunks::<2>().0[at] } else { [marks[at], 0] }
    }

    fn write_key(key_words: usize, keys: &mut [u32], segment: usize, key: [u32; 2]) {
        if key_words == 1 && segment < keys.len() {
            keys[segment] = key[0];
        } else if key_words == 2
            && let Some(pair) = keys.as_chunks_mut::<2>().0.get_mut(segment)
        {
            *pair = key;
        }
    }
}
