//! The segmented sort.

use crate::numbers::{Tested, assert_identical, for_each_number, in_order, picked, tags};
use crate::setups::{Setup, assert_same, on_devices_cheaply, on_small_tiles};
use kernel_core::prelude::*;
use kernel_std::*;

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
        let tile = setup.tilings.wide_merge.size();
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
    let (tile, order) = (setup.tilings.wide_merge.size(), setup.order());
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
