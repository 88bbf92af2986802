//! Selection and partition.

use crate::operators::{MultipleOf, random_maps};
use crate::setups::{assert_same, everywhere, on_devices, small_tilings, stalling_executor};
use kernel_core::prelude::*;
use kernel_std::tiling::{TILINGS, Tiling};
use kernel_std::*;
use std::sync::Arc;

#[test]
fn flags_select_and_partition_in_order() {
    everywhere(|setup| {
        for (case, len) in setup.lengths(setup.tilings.select).into_iter().enumerate() {
            let (values, odds) = (setup.words(len), [2, 1, 50, u32::MAX][case % 4]);
            let is_kept = |value: &u32| value.is_multiple_of(odds);
            let flags = setup.upload(&Vec::from_iter(values.iter().map(|value| is_kept(value) as u32 * 6)));
            let (first, rest): (Vec<u32>, Vec<u32>) = values.iter().copied().partition(is_kept);
            let (device, input) = (&setup.device, setup.embed(1, &values));

            let (mut output, mut kept) = (setup.embed(3, &values), setup.upload(&[7]));
            select_flagged(device, input.view(), &flags, output.view_mut(), &mut kept).unwrap();
            assert_eq!(kept.to_vec().unwrap(), [first.len() as u32]);
            assert_same(&output.read(), &[&first, &values[first.len()..]].concat());

            partition_flagged(device, input.view(), &flags, output.view_mut(), &mut kept).unwrap();
            assert_eq!(kept.to_vec().unwrap(), [first.len() as u32]);
            assert_same(&output.read(), &[&first[..], &rest].concat());

            partition_unstable_flagged(device, input.view(), &flags, output.view_mut(), &mut kept).unwrap();
            assert_eq!(kept.to_vec().unwrap(), [first.len() as u32]);
            assert_same(&output.read(), &Vec::from_iter(first.into_iter().chain(rest.into_iter().rev())));
        }
    });
}

#[test]
fn a_predicate_of_ones_own_and_a_count_from_the_device() {
    on_devices(|setup| {
        let (tile, capacity) = (setup.tilings.select.size(), setup.long_length(setup.tilings.select));
        let maps = random_maps(&mut setup.random, capacity);
        let (device, input) = (&setup.device, setup.upload(&maps));
        for len in [0, tile, tile + 1, capacity] {
            let (first, rest): (Vec<_>, Vec<_>) = maps[..len].iter().copied().partition(|map| map.shift % 3 == 0);
            let (count, mut output, mut kept) = (setup.upload(&[len as u32]), setup.upload(&maps), setup.upload(&[7]));
            select_if(device, Input::counted(&input, &count), &mut output, &mut kept, MultipleOf(3)).unwrap();
            assert_eq!(kept.to_vec().unwrap(), [first.len() as u32]);
            assert_same(&output.to_vec().unwrap(), &[&first, &maps[first.len()..]].concat());

            partition_if(device, Input::counted(&input, &count), &mut output, &mut kept, MultipleOf(3)).unwrap();
            assert_same(&output.to_vec().unwrap(), &[&first, &rest, &maps[len..]].concat());

            if setup.is_thorough() {
                let (input, reversed) = (Input::counted(&input, &count), Vec::from_iter(rest.into_iter().rev()));
                partition_unstable_if(device, input, &mut output, &mut kept, MultipleOf(3)).unwrap();
                assert_same(&output.to_vec().unwrap(), &[&first, &reversed, &maps[len..]].concat());
            }
        }
    });
}

#[device]
mod telling {
    use super::*;

    /// Keeps everything, and prints a line whenever it is asked about a 1.
    #[derive(Clone, Copy)]
    pub struct Telling;

    impl Predicate<u32> for Telling {
        fn keeps(self, element: u32) -> bool {
            if element == 1 {
                println!("asked");
            }
            true
        }
    }
}

instantiate!(kernels::select::<u32, telling::Telling>);

/// Only a fallback asks about an element again. So the other tests on these executors do take it.
#[test]
fn a_stalled_tile_is_worked_out_by_those_after_it() {
    let (device, asked, tiles) = (stalling_executor(Some(32)), Arc::new(AtomicU32::new(0)), 80);
    let counter = asked.clone();
    device.on_print(move |text| _ = counter.fetch_add(text.matches("asked").count() as u32, Relaxed));
    let input = device.upload(&Vec::from_iter((0..tiles * 256).map(|at| at % 256))).unwrap();
    let (mut output, mut kept) = (device.zeros(input.len()).unwrap(), device.zeros(1).unwrap());
    TILINGS.force(&device, Some(small_tilings(&device).map(|tiling| Tiling { spin_limit: 2, ..tiling })));
    select_if(&device, &input, &mut output, &mut kept, telling::Telling).unwrap();
    device.sync().unwrap();
    assert_same(&output.to_vec().unwrap(), &input.to_vec().unwrap());
    assert!(asked.load(Relaxed) > tiles + 10, "it was asked {asked:?} times");
}

#[test]
fn shapes_that_do_not_agree_leave_the_output_alone() {
    on_devices(|setup| {
        let (device, three) = (&setup.device, setup.upload(&[1u32, 2, 3]));
        let (mut output, mut kept) = (setup.upload(&[9, 9, 9]), setup.upload(&[9, 9]));
        assert!(select_flagged(device, &three, three.slice(1..), &mut output, kept.slice_mut(..1)).is_err());
        assert!(partition_flagged(device, &three, &three, output.slice_mut(1..), kept.slice_mut(..1)).is_err());
        assert!(partition_flagged(device, &three, &three, &mut output, &mut kept).is_err());
        assert_eq!((output.to_vec().unwrap(), kept.to_vec().unwrap()), (vec![9; 3], vec![9; 2]));
    });
}
