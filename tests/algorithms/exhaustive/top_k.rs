//! The first keys of a sort.

use crate::numbers::{Tested, assert_identical, for_each_number, picked, stable_order};
use crate::setups::{Setup, assert_same, on_devices_cheaply, on_small_tiles};
use kernel_std::*;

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
