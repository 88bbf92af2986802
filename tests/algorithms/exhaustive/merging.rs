//! Merging and searching sorted keys.

use crate::numbers::{Tested, assert_identical, for_each_number, in_order, picked, tags};
use crate::setups::{Setup, assert_same, on_devices_cheaply, on_small_tiles, on_stalling_executor};
use kernel_core::prelude::*;
use kernel_std::*;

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

    // Separate buffers take the most bindings.
    let ([left, right], counts) =
        ([&keys[..middle], &keys[middle..]].map(|it| setup.upload(it)), setup.upload(&counts.map(|it| it as u32)));
    let [left_values, right_values] = [&values[..middle], &values[middle..]].map(|it| setup.upload(it));
    let (left, right, left_values, right_values) = (&left, &right, &left_values, &right_values);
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
    on_stalling_executor(check_merge_and_bounds::<u64>);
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
