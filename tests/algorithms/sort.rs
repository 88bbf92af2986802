//! The radix sort.

use crate::setups::{Setup, assert_same, everywhere, on_devices, on_hostile_devices};
use kernel_std::{InPlace, sort, sort_by_bits, sort_pairs, sort_pairs_by_bits};
use std::ops::Range;

/// Sorts `keys` with their indices as values, which shows whether equal keys keep their order.
#[track_caller]
fn check_pairs(setup: &Setup, keys: &[u32], bits: Range<u32>) {
    let mut order = Vec::from_iter(0..keys.len() as u32);
    let (mut sorted, mut values) = (setup.embed(1, keys), setup.embed(2, &order));
    sort_pairs_by_bits(&setup.device, sorted.view_mut(), values.view_mut(), bits.clone()).unwrap();
    order.sort_by_key(|&at| (u64::from(keys[at as usize]) % (1 << bits.end)) >> bits.start);
    assert_same(&values.read(), &order);
    assert_same(&sorted.read(), &Vec::from_iter(order.iter().map(|&at| keys[at as usize])));
}

#[test]
fn pairs_are_stable_at_every_length() {
    everywhere(|setup| {
        let tile = setup.tilings.stable_sort.size();
        for len in [0, 1, 33, tile - 1, tile, tile + 1] {
            // Few distinct keys, some of them equal to the padding.
            let keys = Vec::from_iter(setup.words(len).into_iter().map(|word| word | 0xfcfe_7ef6));
            check_pairs(setup, &keys, 0..32);
        }
    });
    on_devices(|setup| {
        let len = setup.long_length(setup.tilings.stable_sort);
        let keys = setup.words(len);
        check_pairs(setup, &keys, 0..32);
        check_pairs(setup, &vec![5; len], 0..8);
    });
}

#[test]
fn stalled_tiles_are_counted_again() {
    on_hostile_devices(|setup| {
        let keys = setup.words(14 * setup.tilings.stable_sort.size() + 9);
        check_pairs(setup, &keys, 3..11);
    });
}

/// Keys alone are checked for order by their own bits, and a hostile device runs a subgroup's atomics out of order.
#[test]
fn keys_are_ranked_again_where_atomics_are_out_of_order() {
    everywhere(|setup| {
        let words = setup.words(2 * setup.tilings.sort.size() + 5);
        let mut signed = Vec::from_iter(words.into_iter().map(|word| (word & 0x8303_03ff) as i32));
        let mut keys = setup.upload(&signed);
        sort(&setup.device, &mut keys).unwrap();
        signed.sort();
        assert_same(&keys.to_vec().unwrap(), &signed);
    });
}

/// The last tile is padded with the greatest key, which has the same low digits as these.
#[test]
fn padding_never_takes_the_place_of_a_key() {
    on_hostile_devices(|setup| {
        let mut words =
            Vec::from_iter(setup.words(setup.tilings.sort.size() + 5).into_iter().map(|word| word | 0xffff));
        let mut keys = setup.upload(&words);
        sort(&setup.device, &mut keys).unwrap();
        words.sort();
        assert_same(&keys.to_vec().unwrap(), &words);
    });
}

#[test]
fn bit_ranges() {
    on_devices(|setup| {
        let keys = setup.words(setup.tilings.sort.size() + 77);
        for bits in [0..0, 0..1, 5..14, 9..32, 31..32, 32..32] {
            check_pairs(setup, &keys, bits);
        }
    });
}

#[test]
fn signed_and_float_keys() {
    on_devices(|setup| {
        let special = [0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, -f32::NAN].map(f32::to_bits);
        let words = [&setup.words(setup.tilings.sort.size() + 100)[..], &special, &[u32::MAX, u32::MAX >> 1]].concat();

        let mut signed: Vec<i32> = bytemuck::cast_slice(&words).to_vec();
        let mut keys = setup.upload(&signed);
        sort(&setup.device, &mut keys).unwrap();
        signed.sort();
        assert_same(&keys.to_vec().unwrap(), &signed);

        let mut floats: Vec<f32> = bytemuck::cast_slice(&words).to_vec();
        let mut keys = setup.upload(&floats);
        sort(&setup.device, &mut keys).unwrap();
        floats.sort_by(f32::total_cmp);
        assert_same::<u32>(bytemuck::cast_slice(&keys.to_vec().unwrap()), bytemuck::cast_slice(&floats));
    });
}

#[test]
fn keys_past_a_count_are_left_alone() {
    on_devices(|setup| {
        let tile = setup.tilings.sort.size();
        let words = setup.words(2 * tile + 3);
        for (len, bits) in [(0, 32), (tile, 32), (tile + 5, 24)] {
            let (mut keys, count, mut expected) = (setup.upload(&words), setup.upload(&[len as u32]), words.clone());
            sort_by_bits(&setup.device, InPlace::counted(&mut keys, &count), 0..bits).unwrap();
            expected[..len].sort_by_key(|key| key << (32 - bits));
            assert_same(&keys.to_vec().unwrap(), &expected);
        }
    });
}

#[test]
fn bad_arguments_leave_the_keys_alone() {
    on_devices(|setup| {
        let (device, mut keys) = (&setup.device, setup.upload(&[2u32, 1]));
        assert!(sort_pairs(device, &mut keys, &mut setup.upload(&[1.0f32])).is_err());
        assert!(sort_pairs(device, &mut keys, &mut setup.upload(&[1u64, 2, 3])).is_err());
        assert!(sort_by_bits(device, &mut keys, 8..33).is_err());
        assert_eq!(keys.to_vec().unwrap(), [2, 1]);
    });
}
