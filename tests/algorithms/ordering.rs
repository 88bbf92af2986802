//! Sorts of every key and value, the segmented sort, top-k, merging and searching.

use crate::numbers::{Tested, assert_identical, for_each_number, in_order, picked, stable_order};
use crate::setups::{Setup, assert_same, on_devices_cheaply, on_hostile_devices, on_small_tiles};
use kernel_core::prelude::*;
use kernel_std::*;

/// A value of any size that tells its index.
fn tags<V: Pod>(len: usize) -> Vec<V> {
    let bytes = |index: usize| Vec::from_iter((0..size_of::<V>()).map(|at| (index >> (at % 3 * 8)) as u8 ^ at as u8));
    (0..len).map(|index| bytemuck::pod_read_unaligned(&bytes(index))).collect()
}

#[track_caller]
fn check_pairs<K: Tested, V: Pod>(setup: &mut Setup, len: usize, order: Order) {
    let (keys, values) = (setup.keys::<K>(len), tags::<V>(len));
    let (mut sorted, mut moved, indices) = (setup.embed(1, &keys), setup.embed(1, &values), stable_order(&keys, order));
    sort_pairs_with(&setup.device, sorted.view_mut(), moved.view_mut(), order).unwrap();
    assert_identical(&sorted.read(), &picked(&keys, &indices));
    assert_identical(&moved.read(), &picked(&values, &indices));
}

#[track_caller]
fn check_keys<K: Tested>(setup: &mut Setup, len: usize, order: Order) {
    let keys = setup.keys::<K>(len);
    let mut sorted = setup.embed(1, &keys);
    sort_with(&setup.device, sorted.view_mut(), order).unwrap();
    assert_identical(&sorted.read(), &picked(&keys, &stable_order(&keys, order)));
}

fn check_sorts<K: Tested>(setup: &mut Setup) {
    let (long, order) = (setup.tilings.short_sort.size() + 500, setup.order());
    let other = if order == Order::Ascending { Order::Descending } else { Order::Ascending };
    check_keys::<K>(setup, long, order);
    check_pairs::<K, u32>(setup, 300, other);
    if setup.is_thorough() {
        check_pairs::<K, u32>(setup, long, other);
        check_keys::<K>(setup, 300, order);
    }
}

#[test]
fn every_type_is_sorted_in_both_orders() {
    on_devices_cheaply(|setup| for_each_number!(check_sorts(setup)));
}

#[test]
fn wide_keys_are_stable_under_any_schedule() {
    on_small_tiles(|setup| {
        let len = 2 * setup.tilings.wide_sort.size() + 3;
        check_keys::<i64>(setup, len, Order::Descending);
        check_pairs::<f64, u64>(setup, len, Order::Ascending);
    });
}

#[test]
fn a_short_sort_takes_every_length() {
    on_small_tiles(|setup| {
        for len in [0, 1, 2, 3, 4, 63, 64, 100, 191, 192] {
            check_pairs::<i32, u32>(setup, len, Order::Ascending);
        }
    });
}

#[test]
fn values_may_have_any_size() {
    on_devices_cheaply(|setup| {
        check_pairs::<u32, u8>(setup, 700, Order::Ascending);
        check_pairs::<u32, [u8; 4]>(setup, 700, Order::Ascending);
        check_pairs::<u32, [u16; 3]>(setup, 700, Order::Ascending);
        check_pairs::<u32, [u32; 8]>(setup, 700, Order::Ascending);
        check_pairs::<u8, f64>(setup, 700, Order::Ascending);
    });
}

#[test]
fn some_bits_of_wide_keys_and_a_count_from_the_device() {
    on_devices_cheaply(|setup| {
        let (keys, values, len) = (setup.keys::<i64>(900), tags::<[u32; 3]>(900), 800);
        let (device, count, options) =
            (&setup.device, setup.upload(&[len as u32]), SortOptions::default().bits(27..44));
        let compared = Vec::from_iter(keys[..len].iter().map(|key| key >> 27 & 0x1ffff));
        let order = Vec::from_iter(stable_order(&compared, Order::Descending).into_iter().chain(len as u32..900));
        let (mut sorted, mut moved, mut indices) =
            (setup.upload(&keys), setup.upload(&values), setup.upload(&[7; 900]));

        argsort(device, Input::counted(&sorted, &count), &mut indices, options.order(Order::Descending)).unwrap();
        assert_same(&indices.to_vec().unwrap(), &[&order[..len], &[7; 100]].concat());
        assert_same(&sorted.to_vec().unwrap(), &keys);
        sort_pairs_with(device, InPlace::counted(&mut sorted, &count), &mut moved, options.order(Order::Descending))
            .unwrap();
        assert_same(&sorted.to_vec().unwrap(), &picked(&keys, &order));
        assert_same(&moved.to_vec().unwrap(), &picked(&values, &order));
        assert!(sort_by_bits(device, &mut setup.upload(&[1u8]), 0..9).unwrap_err().to_string().contains("within 0..8"));
    });
}

#[track_caller]
fn check_segments<K: Tested, V: Pod>(setup: &mut Setup, len: usize, offsets: &[u32], order: Order, with_values: bool) {
    let (keys, values, mut indices) = (setup.keys::<K>(len), tags::<V>(len), Vec::from_iter(0..len as u32));
    for ends in offsets.windows(2) {
        indices[ends[0] as usize..ends[1] as usize]
            .sort_by(|&a, &b| in_order(order, &keys[a as usize], &keys[b as usize]));
    }
    let (mut sorted, mut moved, offsets) = (setup.embed(1, &keys), setup.embed(2, &values), setup.upload(offsets));
    if with_values {
        sort_pairs_segmented(&setup.device, sorted.view_mut(), moved.view_mut(), &offsets, order).unwrap();
        assert_identical(&moved.read(), &picked(&values, &indices));
    } else {
        sort_segmented(&setup.device, sorted.view_mut(), &offsets, order).unwrap();
    }
    assert_identical(&sorted.read(), &picked(&keys, &indices));
}

/// Segments whose lengths are below a power of two that is itself random, up to `longest`. Some keys are outside them all.
fn random_offsets(setup: &mut Setup, len: usize, longest: usize) -> Vec<u32> {
    let first = setup.random.usize(..=len / 8);
    let next = |&offset: &usize| {
        let below = 1 << setup.random.u32(..=longest.ilog2());
        Some(offset + setup.random.usize(..=below)).filter(|&next| next <= len)
    };
    std::iter::successors(Some(first), next).map(|offset| offset as u32).collect()
}

#[test]
fn segments_of_any_lengths_are_sorted() {
    on_small_tiles(|setup| {
        let tile = setup.tilings.merge.size();
        let (stride, slack) = ((tile - tile / 16) as u32, tile as u32 / 16);
        // Ends on either side of a cut, and of the furthest that a cut moves.
        let near_cuts =
            [0, stride - 1, 2 * stride, 3 * stride + slack, 5 * stride + slack + 1, 8 * stride + 1, 9 * stride];
        let fixed: [(usize, &[u32]); 5] = [
            (0, &[0]),
            (9, &[4]),
            (9, &[0, 9, 9]),
            (5 * tile, &[0, 5 * tile as u32]),
            (9 * stride as usize, &near_cuts),
        ];
        for (len, offsets) in fixed {
            check_segments::<u32, u32>(setup, len, offsets, Order::Ascending, true);
        }
        for longest in [4, tile, 8 * tile] {
            let offsets = random_offsets(setup, 12 * tile, longest);
            check_segments::<u32, u32>(setup, 12 * tile, &offsets, Order::Ascending, true);
        }
    });
}

fn check_segments_of<K: Tested>(setup: &mut Setup) {
    let (tile, order) = (setup.tilings.merge.size(), setup.order());
    let mut offsets = random_offsets(setup, tile / 2, 64);
    offsets.push(2 * tile as u32 + 200);
    check_segments::<K, u16>(setup, 2 * tile + 207, &offsets, order, K::IS_FLOAT);
}

#[test]
fn every_type_is_sorted_in_segments() {
    on_devices_cheaply(|setup| for_each_number!(check_segments_of(setup)));
}

#[test]
fn wrong_offsets_are_a_panic_that_moves_no_key() {
    on_small_tiles(|setup| {
        let (device, words) = (setup.device.clone(), setup.words(1000));
        let (mut keys, mut values) = (setup.embed(1, &words), setup.embed(2, &words));
        assert!(sort_segmented(&device, keys.view_mut(), &setup.upload(&[]), Order::Ascending).is_err());
        for (offsets, message) in [
            ([0, 900, 300, 1000], "offset 2 is 300, but the one before it is 900"),
            ([0, 5, 9, u32::MAX], "offset 3 is 4294967295, but there are only 1000 keys"),
        ] {
            let offsets = setup.upload(&offsets);
            sort_pairs_segmented(&device, keys.view_mut(), values.view_mut(), &offsets, Order::Ascending).unwrap();
            let error = device.sync().unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
            assert!(keys.view().to_vec().is_err());
            [&mut keys, &mut values].into_iter().for_each(|it| it.clear_poison());
            assert_same(&keys.read(), &words);
        }
    });
}

#[track_caller]
fn check_top<K: Tested>(setup: &Setup, keys: &[K], k: usize, order: Order) {
    let (mut top, mut indices) = (setup.embed(1, &keys[..k]), setup.embed(1, &vec![7; k]));
    top_k(&setup.device, setup.embed(3, keys).view(), top.view_mut(), indices.view_mut(), order).unwrap();
    let expected = &stable_order(keys, order)[..k];
    assert_same(&indices.read(), expected);
    assert_identical(&top.read(), &picked(keys, expected));
}

#[test]
fn the_top_is_the_start_of_a_stable_sort() {
    on_small_tiles(|setup| {
        let keys = setup.keys::<f32>(3000);
        // The first few are tournaments. Ties straddle the threshold in the others, and the last takes every key.
        for (len, k) in [(0, 0), (1, 1), (192, 192), (193, 5), (3000, 12), (3000, 13), (3000, 150), (257, 257)] {
            check_top(setup, &keys[..len], k, Order::Descending);
        }
        let distinct = Vec::from_iter((0..3000).map(|_| 1.0 + setup.random.f32() / 4096.0));
        check_top(setup, &distinct, 100, Order::Descending);
        check_top(setup, &[f32::from_bits(u32::MAX); 700], 100, Order::Descending);
    });
}

fn check_top_of<K: Tested>(setup: &mut Setup) {
    let size = setup.tilings.short_sort.size();
    let (keys, order) = (setup.keys::<K>(4 * size + 5), setup.order());
    check_top(setup, &keys, size / 3, order);
    if setup.is_thorough() {
        check_top(setup, &keys[..size + 5], 40, order);
    }
}

#[test]
fn every_type_has_a_top() {
    on_devices_cheaply(|setup| for_each_number!(check_top_of(setup)));
}

#[test]
fn the_top_takes_a_count_and_refuses_too_few_keys() {
    on_devices_cheaply(|setup| {
        let (device, keys) = (&setup.device, setup.upload(&[3u8, 8, 5, 9]));
        let (mut top, mut indices, order) = (setup.upload(&[0; 2]), setup.upload(&[0; 2]), Order::Descending);
        assert!(top_k(device, keys.slice(..1), &mut top, &mut indices, order).is_err());
        assert!(top_k(device, &keys, &mut top, indices.slice_mut(1..), order).is_err());
        top_k(device, Input::counted(&keys, &setup.upload(&[3])), &mut top, &mut indices, order).unwrap();
        assert_eq!((top.to_vec().unwrap(), indices.to_vec().unwrap()), (vec![8, 5], vec![1, 2]));
        top_k(device, Input::counted(&keys, &setup.upload(&[1])), &mut top, &mut indices, order).unwrap();
        assert!(device.sync().unwrap_err().to_string().contains("asked for 2 keys, but the count on the device is 1"));
    });
}

/// Merges the first `counts` keys of sides that have `spare` more.
#[track_caller]
fn check_merge<K: Tested, V: Pod>(setup: &mut Setup, counts: [usize; 2], spare: usize, order: Order) {
    let (middle, len) = (counts[0] + spare, counts[0] + counts[1] + 2 * spare);
    let (mut keys, values) = (setup.keys::<K>(len), tags::<V>(len));
    let ranges = [0..counts[0], middle..middle + counts[1]];
    ranges.iter().for_each(|range| keys[range.clone()].sort_by(|a, b| in_order(order, a, b)));
    let mut indices = Vec::from_iter(ranges.into_iter().flatten().map(|index| index as u32));
    indices.sort_by(|&a, &b| in_order(order, &keys[a as usize], &keys[b as usize]));
    indices.extend(indices.len() as u32..len as u32);

    let (both, tags, counts) = (setup.upload(&keys), setup.upload(&values), setup.upload(&counts.map(|it| it as u32)));
    let ((left, right), (left_values, right_values)) =
        (both.slice(..).split_at(middle), tags.slice(..).split_at(middle));
    let side = |keys, at| if spare > 0 { Input::counted(keys, counts.slice(at..=at)) } else { Input::from(keys) };
    let (mut merged, mut moved) = (setup.embed(1, &keys), setup.embed(1, &values));
    if size_of::<V>() == 1 {
        merge(&setup.device, side(left, 0), side(right, 1), merged.view_mut(), order).unwrap();
    } else {
        let output = (merged.view_mut(), moved.view_mut());
        merge_pairs(&setup.device, (side(left, 0), left_values), (side(right, 1), right_values), output, order)
            .unwrap();
        assert_identical(&moved.read(), &picked(&values, &indices));
    }
    assert_identical(&merged.read(), &picked(&keys, &indices));
}

#[test]
fn a_merge_is_stable_at_every_length() {
    on_small_tiles(|setup| {
        // The left sides are multiples of 4 long or just over, so the right ones make only two pipelines.
        for counts in [[0, 0], [0, 300], [301, 0], [1, 1], [96, 96], [4, 900], [701, 555]] {
            check_merge::<u32, u32>(setup, counts, 0, Order::Ascending);
        }
        check_merge::<u32, u32>(setup, [400, 0], 200, Order::Ascending);
        check_merge::<u32, [u32; 3]>(setup, [400, 333], 0, Order::Ascending);
        check_merge::<u32, [u32; 3]>(setup, [400, 333], 100, Order::Ascending);
    });
}

fn check_merge_and_bounds<K: Tested>(setup: &mut Setup) {
    let (tile, order) = (setup.tilings.merge.size(), setup.order());
    check_merge::<K, u8>(setup, [tile + 5, tile / 2], 0, order);

    let (mut sorted, queries) = (setup.keys::<K>(500), setup.keys::<K>(300));
    sorted.sort_by(|a, b| in_order(order, a, b));
    let (keys, asked) = (setup.upload(&sorted), setup.upload(&[sorted[..200].to_vec(), queries].concat()));
    for len in [0u32, 499] {
        let (count, mut lower, mut upper) = (setup.upload(&[len]), setup.upload(&[7; 500]), setup.upload(&[7; 500]));
        lower_bound(&setup.device, Input::counted(&keys, &count), &asked, &mut lower, order).unwrap();
        upper_bound(&setup.device, Input::counted(&keys, &count), &asked, &mut upper, order).unwrap();
        for (found, passes_equals) in [(lower, false), (upper, true)] {
            let precedes = |key, query| {
                in_order(order, key, query).is_lt() || passes_equals && in_order(order, key, query).is_eq()
            };
            let all = asked.to_vec().unwrap();
            let counts = all
                .iter()
                .map(|query| sorted[..len as usize].iter().filter(|key| precedes(*key, query)).count() as u32);
            assert_same(&found.to_vec().unwrap(), &Vec::from_iter(counts));
        }
    }
}

#[test]
fn every_type_is_merged_and_searched() {
    on_devices_cheaply(|setup| for_each_number!(check_merge_and_bounds(setup)));
}

#[test]
fn a_merge_of_unsorted_keys_stays_inside_its_output() {
    on_small_tiles(|setup| {
        let words = setup.words(2000);
        let (device, keys, mut merged) = (&setup.device, setup.upload(&words), setup.embed(1, &words));
        assert!(merge(device, &keys, &keys, merged.view_mut(), Order::Ascending).is_err());
        merge(device, keys.slice(..1000), keys.slice(1000..), merged.view_mut(), Order::Ascending).unwrap();
        if let Err(error) = device.sync() {
            assert!(error.to_string().contains("the keys to merge are not sorted"), "{error}");
        }
        merged.clear_poison();
        merged.read();
    });
}

/// The keys and the lengths of the runs.
fn runs_of<K: Tested>(keys: &[K]) -> (Vec<K>, Vec<u32>) {
    keys.chunk_by(|a, b| a.compare(b).is_eq()).map(|run| (run[0], run.len() as u32)).unzip()
}

#[track_caller]
fn check_runs<K: Tested>(setup: &mut Setup, len: usize, spare: usize, longest: usize) {
    let (mut keys, values) = (Vec::new(), setup.words(len + spare));
    while keys.len() < len + spare {
        keys.extend(vec![setup.keys::<K>(1)[0]; setup.random.usize(1..=longest)]);
    }
    keys.truncate(len + spare);
    let ((firsts, lengths), mut rest) = (runs_of(&keys[..len]), &values[..]);
    let sums = Vec::from_iter(
        lengths.iter().map(|&len| rest.split_off(..len as usize).unwrap().iter().copied().fold(0, u32::wrapping_add)),
    );
    let (device, buffer, count, runs) =
        (&setup.device, setup.embed(1, &keys), setup.upload(&[len as u32]), firsts.len());
    let input = || if spare > 0 { Input::counted(buffer.view(), &count) } else { buffer.view().into() };

    for call in 0..if setup.is_thorough() { 3 } else { 2 } {
        let (mut output, mut totals, mut found) = (setup.embed(1, &keys), setup.embed(1, &values), setup.upload(&[7]));
        let (unique_keys, column) = (output.view_mut(), totals.view_mut());
        let expected: &[u32] = match call {
            0 => reduce_by_key(device, input(), &setup.upload(&values), unique_keys, column, &mut found, Sum)
                .map(|()| &sums[..]),
            1 => run_lengths(device, input(), unique_keys, column, &mut found).map(|()| &lengths[..]),
            _ => unique(device, input(), unique_keys, &mut found).map(|()| &[][..]),
        }
        .unwrap();
        assert_eq!(found.to_vec().unwrap(), [runs as u32]);
        assert_identical(&output.read(), &[&firsts, &keys[runs..]].concat());
        assert_same(&totals.read(), &[expected, &values[expected.len()..]].concat());
    }
}

#[test]
fn runs_are_found_at_every_length() {
    on_hostile_devices(|setup| {
        let tile = setup.tilings.select.size();
        let long = setup.long_length(setup.tilings.segmented_scan) / 2;
        for (len, spare, longest) in
            [(0, 0, 1), (0, 5, 2), (1, 0, 1), (tile, 0, 1), (tile, 9, 3), (tile + 1, 0, 40), (long, 0, 3 * tile)]
        {
            check_runs::<u32>(setup, len, spare, longest);
        }
    });
}

fn check_runs_of<K: Tested>(setup: &mut Setup) {
    check_runs::<K>(setup, setup.tilings.select.size() + 77, 3, 6);
}

#[test]
fn every_type_has_runs() {
    on_devices_cheaply(|setup| for_each_number!(check_runs_of(setup)));
}

fn check_moves<T: Pod>(setup: &mut Setup, offset: usize) {
    let (source, mut indices) = (tags::<T>(700), Vec::from_iter(0..700));
    setup.random.shuffle(&mut indices);
    let (device, from, count) = (&setup.device, setup.embed(offset, &source), setup.upload(&[600]));
    let (listed, mut gathered, mut scattered) =
        (setup.upload(&indices), setup.embed(offset, &source), setup.embed(offset, &source));
    gather(device, from.view(), &listed, gathered.view_mut()).unwrap();
    assert_identical(&gathered.read(), &picked(&source, &indices));
    scatter(device, from.view(), Input::counted(&listed, &count), scattered.view_mut()).unwrap();
    let mut expected = source.clone();
    indices[..600].iter().zip(&source).for_each(|(&index, &element)| expected[index as usize] = element);
    assert_identical(&scattered.read(), &expected);
}

#[test]
fn elements_of_any_size_are_gathered_and_scattered() {
    on_devices_cheaply(|setup| {
        check_moves::<[u8; 3]>(setup, 1);
        check_moves::<u16>(setup, 1);
        check_moves::<[u32; 3]>(setup, 1);
        check_moves::<f64>(setup, 1);
        check_moves::<[f32; 8]>(setup, 0);

        let (device, source, mut output) = (&setup.device, setup.upload(&[1u16, 2]), setup.upload(&[0; 2]));
        assert!(gather(device, &source, &setup.upload(&[0]), &mut output).is_err());
        gather(device, &source, &setup.upload(&[1, 2]), &mut output).unwrap();
        assert!(device.sync().unwrap_err().to_string().contains("index number 1 is 2, but there are only 2 elements"));
        scatter(device, &source, &setup.upload(&[u32::MAX, 0]), &mut setup.upload(&[0; 9])).unwrap();
        assert!(device.sync().unwrap_err().to_string().contains("is 4294967295, but there are only 9 elements"));
    });
}

fn check_iota<T: Tested>(setup: &mut Setup) {
    if setup.computes_in::<T>() {
        let mut numbers = setup.embed(1, &[T::of(0); 3000]);
        iota(&setup.device, numbers.view_mut(), T::of(-300)).unwrap();
        assert_same(&numbers.read(), &Vec::from_iter((-300..2700).map(T::of)));
    }
}

#[test]
fn every_type_counts_up() {
    on_devices_cheaply(|setup| for_each_number!(check_iota(setup)));
}
