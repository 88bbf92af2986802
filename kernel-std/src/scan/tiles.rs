//! The kernels of the scans and reductions. They differ in how they read and write elements, and share the rest.

use crate::bits::{Bits, narrow, widen};
use crate::blocks::{Tile, Workgroup, reduce_vector};
use crate::builtin::Builtin;
use crate::index::index32;
use crate::input::counted_len;
use crate::look_back::fixed_order::{for_own_tiles, prefix_in_fixed_order};
use crate::look_back::{Chain, gather_total};
use crate::operator::Operator;
use crate::tiling::{MAX_INVOCATIONS, Tiling};
use kernel_core::prelude::*;
use std::ops::Range;

#[device]
pub(crate) const MAX_ITEMS: usize = 48;

/// What a launch does with each tile.
#[device]
#[derive(Clone, Copy)]
pub struct Step {
    /// Whether it only writes the tile's total to its element of the output. Otherwise it scans.
    pub only_totals: bool,
    pub inclusive: bool,
    /// Whether the output is also the input. It then looks back in a fixed order.
    pub in_place: bool,
    /// Whether it is the second launch of a [look-back in a fixed order](crate::look_back::fixed_order).
    pub is_retry: bool,
    /// Whether a scan in place does not look back, since its input has the total of the tiles before each.
    pub has_prefixes: bool,
}

/// The kernel of the scans and of [`reduce`](crate::reduce), for elements `T` and the operator `O`.
#[kernel(workgroup_size = invocations)]
pub fn scan<T: Pod, O: Operator<T>>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] step: Step,
    operator: O,
    input: &[T],
    count: &[u32],
    output: &mut [T],
    chain: Chain<'_>,
) {
    if step.only_totals {
        let load = |tile: Tile, range: Range<usize>, items: &mut [T]| tile.load(&input[range], items);
        return total_of_tile(tiling, operator, counted_len(input.len(), count), output, load);
    }
    let len = counted_len(if step.in_place { output.len() } else { input.len().min(output.len()) }, count);
    let load = |tile: Tile, range: Range<usize>, output: &[T], items: &mut [T]| {
        if step.in_place { tile.load(&output[range], items) } else { tile.load(&input[range], items) }
    };
    scan_tiles(tiling, step, operator, len, &chain, output, load, |at: usize| input[at], |value: T| value);
}

/// The scans with a built-in operator.
#[kernel(workgroup_size = invocations, instances(<u8>, <u16>, <u32>, <[u32; 2]>))]
pub fn scan_numbers<B: Bits>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] step: Step,
    #[specialize] operator: Builtin,
    input: &[B],
    count: &[u32],
    output: &mut [B],
    chain: Chain<'_>,
) {
    let len = counted_len(if step.in_place { output.len() } else { input.len().min(output.len()) }, count);
    let load = |tile: Tile, range: Range<usize>, output: &[B], items: &mut [B::Word]| {
        if step.in_place {
            load_numbers(tile, operator, &output[range], items);
        } else {
            load_numbers(tile, operator, &input[range], items);
        }
    };
    let element = |at: usize| widen(input[at], operator.kind);
    let finish = |word: B::Word| narrow::<B>(word, operator.kind);
    scan_tiles(tiling, step, operator, len, &chain, output, load, element, finish);
}

/// Writes the total of each tile, under a built-in operator. Totals stay widened, so those of `f16` are not rounded.
#[kernel(workgroup_size = invocations, instances(<u8, u32>, <u16, u32>, <u32, u32>, <[u32; 2], [u32; 2]>))]
pub fn reduce_numbers<B: Bits<Word = W>, W: Bits>(
    #[specialize] invocations: usize,
    #[specialize] tiling: Tiling,
    #[specialize] operator: Builtin,
    input: &[B],
    count: &[u32],
    totals: &mut [W],
) {
    let load = |tile: Tile, range: Range<usize>, items: &mut [W]| load_numbers(tile, operator, &input[range], items);
    total_of_tile(tiling, operator, counted_len(input.len(), count), totals, load);
}

/// Gives a widened total its own type again.
#[kernel(workgroup_size = 1, instances(<u8>, <u16>))]
pub fn narrow_total<B: Bits<Word = u32>>(#[specialize] operator: Builtin, total: &[u32], result: &mut [B]) {
    result[0] = narrow::<B>(total[0], operator.kind);
}

/// Loads a tile and widens it. The items past the end of `data` are the identity.
#[device]
pub(crate) fn load_numbers<B: Bits>(tile: Tile, operator: Builtin, data: &[B], items: &mut [B::Word]) {
    let mut loaded = [narrow::<B>(<Builtin as Operator<B::Word>>::identity(operator), operator.kind); MAX_ITEMS];
    tile.load(data, &mut loaded);
    for item in 0..tile.items() {
        items[item] = widen(loaded[item], operator.kind);
    }
}

/// Writes the total of the workgroup's tile to its element of `totals`. `load` fetches the elements in a range.
#[device]
pub(crate) fn total_of_tile<A: Copy, O: Operator<A>>(
    tiling: Tiling,
    operator: O,
    len: usize,
    totals: &mut [A],
    load: impl Fn(Tile, Range<usize>, &mut [A]),
) {
    let (tile, number) = (Tile::in_vectors(tiling.items, tiling.vector_width), workgroup_id().x);
    let start = index32(number * tile.size());
    // A store to `totals` ahead of the barriers would cost them a fence, so even an empty tile's total waits for them.
    let mut items = [operator.identity(); MAX_ITEMS];
    if start < len {
        load(tile, start..len, &mut items);
    }
    let total = Workgroup::<A, MAX_INVOCATIONS>::new().reduce_tile(tile, &items, operator);
    if local_index() == 0 {
        totals[number] = total;
    }
}

/// Scans the workgroup's tiles into `output`.
///
/// `load` fetches the elements in a range, and is lent the output. `element` fetches one of the input: a tile's
/// prefix, or for the fallback of a look-back. `finish` turns a result into an element of the output.
#[device]
pub(crate) fn scan_tiles<A: Pod, U: Pod, O: Operator<A>>(
    tiling: Tiling,
    step: Step,
    operator: O,
    len: usize,
    chain: &Chain<'_>,
    output: &mut [U],
    load: impl Fn(Tile, Range<usize>, &[U], &mut [A]),
    element: impl Fn(usize) -> A,
    finish: impl Fn(A) -> U,
) {
    let tile = Tile::in_vectors(tiling.items, tiling.vector_width);
    let mut workgroup = Workgroup::<A, MAX_INVOCATIONS>::new();
    for_own_tiles(chain, tiling, step.is_retry, |number| {
        let start = index32(number * tile.size());
        if start >= len {
            return;
        }
        let mut items = [operator.identity(); MAX_ITEMS];
        load(tile, start..len, output, &mut items);
        let (earlier_invocations, total) = if tiling.scans_last {
            let scanned = workgroup.scan(reduce_vector(tile, &items, 0, operator), operator);
            (scanned.exclusive, scanned.total)
        } else {
            (operator.identity(), workgroup.scan_tile(tile, &mut items, operator, step.inclusive))
        };
        let before = if step.has_prefixes {
            if number == 0 { operator.identity() } else { element(number) }
        } else if step.in_place {
            let Some(before) = prefix_in_fixed_order(chain, tiling, step.is_retry, number, total, operator) else {
                return;
            };
            before
        } else {
            gather_total(chain, tiling, number, total, operator, &element)
        };
        let mut results = [U::zeroed(); MAX_ITEMS];
        if tiling.scans_last {
            let mut before = operator.combine(before, earlier_invocations);
            for item in 0..tile.items() {
                let after = operator.combine(before, items[item]);
                results[item] = finish(if step.inclusive { after } else { before });
                before = after;
            }
        } else {
            for item in 0..tile.items() {
                results[item] = finish(operator.combine(before, items[item]));
            }
        }
        tile.store(&results, &mut output[start..len]);
    });
}
