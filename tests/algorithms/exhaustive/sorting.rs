//! Sorts of every key and value.

use crate::numbers::{Tested, assert_identical, for_each_number, picked, stable_order, tags};
use crate::setups::{Setup, assert_same, on_devices_cheaply, on_small_tiles};
use kernel_core::prelude::*;
use kernel_std::*;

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
