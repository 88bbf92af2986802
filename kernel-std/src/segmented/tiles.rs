//! The kernels of the segmented scans and reductions.

use crate::bits::{Bits, narrow};
use crate::blocks::lanes::{from_lane, own_lane};
use crate::blocks::{Tile, Workgroup};
use crate::builtin::Builtin;
use crate::index::index32;
use crate::input::counted_len;
use crate::look_back::Chain;
use crate::look_back::fixed_order::{for_own_tiles, prefix_in_fixed_order, slot_words};
use crate::operator::Operator;
use crate::scan::tiles::load_numbers;
use crate::selection::places::{MAX_ITEMS, bits_where};
use crate::tiling::{MAX_INVOCATIONS, Tiling};
use kernel_core::prelude::*;

use definitions::scan_segments;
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
    segments: Segments<'_>,
    chain: Chain<'_>,
) {
    let load = |tile: Tile, data: &[T], items: &mut [T]| tile.load(data, items);
    scan_segments(tiling, step, operator, input, count, output, segments, &chain, load, |value: T| value);
}

/// The same with a built-in operator.
#[kernel(workgroup_size = invocations, instances(<u8>, <u16>, <u32>, <[u32; 2]>))]
pub fn segmented_scan_numbers<B: Bits>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] step: Step,
    #[specialize] operator: Builtin,
    input: &[B],
    count: &[u32],
    output: &mut [B],
    segments: Segments<'_>,
    chain: Chain<'_>,
) {
    let load = |tile: Tile, data: &[B], items: &mut [B::Word]| load_numbers(tile, operator, data, items);
    let finish = |word: B::Word| narrow::<B>(word, operator.kind);
    scan_segments(tiling, step, operator, input, count, output, segments, &chain, load, finish);
}

#[device]
mod definitions {
    use super::*;

    #[derive(Clone, Copy, PartialEq)]
    pub enum Job {
        Inclusive,
        Exclusive,
        /// Writes one total for each segment.
        Reduce,
    }

    /// What a launch does.
    #[derive(Clone, Copy)]
    pub struct Step {
        pub job: Job,
        /// The words of a key, or 0 if the marks are flags.
        pub key_words: usize,
        /// Whether it is the second launch of a look-back in a fixed order.
        pub is_retry: bool,
    }

    /// Where the segments start, and what a reduction tells of them.
    pub struct Segments<'a> {
        /// A flag or a key for each element. A segment starts where the flag is not 0, or where the key changes.
        pub marks: &'a [u32],
        /// The key of each segment.
        pub keys: &'a mut [u32],
        /// The number of segments.
        pub count: &'a mut [u32],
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

    /// `load` fetches a tile of the input as values to combine, and `finish` turns a result into an element.
    pub fn scan_segments<T: Pod, A: Pod, O: Operator<A>>(
        tiling: Tiling,
        step: Step,
        operator: O,
        input: &[T],
        count: &[u32],
        output: &mut [T],
        segments: Segments<'_>,
        chain: &Chain<'_>,
        load: impl Fn(Tile, &[T], &mut [A]),
        finish: impl Fn(A) -> T,
    ) {
        let (tile, restarting) = (Tile::in_vectors(tiling.items, tiling.vector_width), Restarting(operator));
        let Segments { marks, keys: segment_keys, count: segment_count } = segments;
        let len = counted_len(input.len().min(output.len()).min(marks.len() / step.key_words.max(1)), count);
        let mut workgroup = Workgroup::<Stretch<A>, MAX_INVOCATIONS>::new();
        for_own_tiles(chain, tiling, step.is_retry, |number| {
            let start = index32(number * tile.size());
            if start >= len {
                return;
            }
            let (mut values, mut keys) = ([operator.identity(); MAX_ITEMS], [[0; 2]; MAX_ITEMS]);
            load(tile, &input[start..len], &mut values);
            let heads = find_heads(tile, step.key_words, marks, start, len, &mut keys);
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
            let Some(before) = look_back(chain, tiling, step.is_retry, number, own, operator) else { return };

            // The shuffle changes nothing. It keeps the compiler from holding each bit in a register through the look-back.
            let heads = from_lane(heads, own_lane());
            let mut results = [T::zeroed(); MAX_ITEMS];
            for row in 0..rows {
                let mut running = restarting.combine(before, vectors[row]);
                for item in row * run..(row + 1) * run {
                    let (is_head, next) = (heads >> item & 1 != 0, restarting.combine(running, stretch(heads, item)));
                    if step.job == Job::Reduce && is_head {
                        // A head ends the segment before it, and the first head ends none.
                        if let Some(total) = output.get_mut(running.heads.wrapping_sub(1) as usize) {
                            *total = finish(running.value);
                        }
                        write_key(step.key_words, segment_keys, running.heads as usize, keys[item]);
                    }
                    let exclusive = if is_head { operator.identity() } else { running.value };
                    results[item] = finish(if step.job == Job::Inclusive { next.value } else { exclusive });
                    running = next;
                }
            }
            if step.job != Job::Reduce {
                tile.store(&results, &mut output[start..len]);
            } else if len - start <= tile.size() && local_index() == 0 {
                let all = restarting.combine(before, own);
                output[all.heads as usize - 1] = finish(all.value);
                segment_count[0] = all.heads;
            }
        });
        if step.job == Job::Reduce && len == 0 && global_id().x == 0 {
            segment_count[0] = 0;
        }
    }

    /// Loads a tile's marks into `keys`, and gives a bit for each item that starts a segment.
    fn find_heads(tile: Tile, key_words: usize, marks: &[u32], start: usize, len: usize, keys: &mut [[u32; 2]]) -> u32 {
        let pairs = marks.as_chunks::<2>().0;
        if key_words == 2 {
            tile.load(&pairs[start..len], keys);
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
                let at = index32(start + tile.position(item)).saturating_sub(1).min(len - 1);
                if key_words == 2 { pairs[at] } else { [marks[at], 0] }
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

    fn write_key(key_words: usize, keys: &mut [u32], segment: usize, key: [u32; 2]) {
        if key_words == 1 && segment < keys.len() {
            keys[segment] = key[0];
        } else if key_words == 2
            && let Some(pair) = keys.as_chunks_mut::<2>().0.get_mut(segment)
        {
            *pair = key;
        }
    }

    /// A slot holds the number of heads, and then the value.
    fn look_back<A: Pod, O: Operator<A>>(
        chain: &Chain<'_>,
        tiling: Tiling,
        is_retry: bool,
        tile: usize,
        own: Stretch<A>,
        operator: O,
    ) -> Option<Stretch<A>> {
        let start = |slot: usize| index32(slot * slot_words(tiling, size_of::<A>() + 4));
        let write = |slot: usize, state: u32, stretch: Stretch<A>| {
            chain.write(tiling, start(slot), state, stretch.heads);
            chain.write(tiling, start(slot) + 2, state, stretch.value);
        };
        let read = |slot: usize| {
            let (heads, value) = (chain.read::<u32>(tiling, start(slot)), chain.read::<A>(tiling, start(slot) + 2));
            (heads.0 & value.0, Stretch { value: value.1, heads: heads.1 })
        };
        prefix_in_fixed_order(chain, tiling, is_retry, tile, own, Restarting(operator), write, read)
    }
}
