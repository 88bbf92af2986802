//! Binary search for many keys at once.

use crate::bits::{Bits, KeyOrder};
use crate::input::{Count, Input, check_as_long, counted_len};
use crate::number::{Order, SortKey, with_bits};
use kernel_core::Result;
use kernel_core::prelude::*;

/// Sets each of `positions` to the number of keys in `sorted` that come before its query in `order`.
///
/// That is where the query is, or where it would go. `positions` is as long as `queries`, which may be in any order.
///
/// ```
/// use kernel_core::prelude::*;
/// use kernel_std::{Order, lower_bound};
///
/// let device = Device::new()?;
/// let (sorted, queries) = (device.upload(&[10u64, 20, 20, 30])?, device.upload(&[20u64, 99, 5])?);
/// let mut positions = device.zeros(3)?;
/// lower_bound(&device, &sorted, &queries, &mut positions, Order::Ascending)?;
/// assert_eq!(positions.to_vec()?, [1, 4, 0]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn lower_bound<'a, K: SortKey>(
    recorder: &impl Recorder,
    sorted: impl Into<Input<'a, K>>,
    queries: impl Into<Input<'a, K>>,
    positions: impl Into<ViewMut<'a, u32>>,
    order: Order,
) -> Result<()> {
    search(recorder, "lower_bound", false, sorted.into(), queries.into(), positions.into(), order)
}

/// As [`lower_bound`], but keys that equal the query are counted too.
pub fn upper_bound<'a, K: SortKey>(
    recorder: &impl Recorder,
    sorted: impl Into<Input<'a, K>>,
    queries: impl Into<Input<'a, K>>,
    positions: impl Into<ViewMut<'a, u32>>,
    order: Order,
) -> Result<()> {
    search(recorder, "upper_bound", true, sorted.into(), queries.into(), positions.into(), order)
}

fn search<K: SortKey>(
    recorder: &impl Recorder,
    operation: &'static str,
    passes_equals: bool,
    sorted: Input<'_, K>,
    queries: Input<'_, K>,
    positions: ViewMut<'_, u32>,
    order: Order,
) -> Result<()> {
    check_as_long(operation, ("queries", queries.items.len()), ("positions", positions.len()))?;
    let counts = [Count::new(recorder, operation, sorted.count)?, Count::new(recorder, operation, queries.count)?];
    let ([sorted_count, query_count], grid) = (counts.each_ref().map(Count::view), Grid::covering(positions.len()));
    with_bits!(K as B => {
        let (order, sorted, queries) = (order.of::<K>(), sorted.items.cast::<B>()?, queries.items.cast::<B>()?);
        let launch = find_bounds::<B>(order, passes_equals, sorted, sorted_count, queries, query_count, positions);
        recorder.dispatch(grid, launch)
    })
}

#[kernel(workgroup_size = 256, instances(<u8>, <u16>, <u32>, <[u32; 2]>))]
fn find_bounds<B: Bits>(
    #[specialize] order: KeyOrder,
    passes_equals: bool,
    sorted: &[B],
    sorted_count: &[u32],
    queries: &[B],
    query_count: &[u32],
    positions: &mut [u32],
) {
    let (at, sorted) = (global_id().x, &sorted[..counted_len(sorted.len(), sorted_count)]);
    if at < counted_len(queries.len(), query_count) {
        let query = order.rank(queries[at]);
        let comes_first = |rank: u64| (rank < query) | (passes_equals & (rank == query));
        positions[at] = sorted.partition_point(|&key| comes_first(order.rank(key))) as u32;
    }
}
