//! Gather, scatter and iota.

use crate::numbers::{Tested, assert_identical, for_each_number, picked, tags};
use crate::setups::{Setup, assert_same, on_devices_cheaply, on_stalling_executor};
use kernel_core::prelude::*;
use kernel_std::*;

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
        let refusal = gather(device, &source, &setup.upload(&[0, 0, 0]), &mut output).unwrap_err().to_string();
        assert!(refusal.ends_with("`indices` has 3 elements, but `output` has 2"), "{refusal}");
        gather(device, &source, &setup.upload(&[1, 2]), &mut output).unwrap();
        assert!(
            device.sync().unwrap_err().to_string().contains("gather: `indices[1]` is 2, but `source` has 2 elements")
        );
        scatter(device, &source, &setup.upload(&[u32::MAX, 0]), &mut setup.upload(&[0; 9])).unwrap();
        assert!(device.sync().unwrap_err().to_string().contains("is 4294967295, but `output` has 9 elements"));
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

#[test]
fn elements_move_and_count_up_under_any_schedule() {
    on_stalling_executor(|setup| {
        check_moves::<[u8; 3]>(setup, 1);
        check_iota::<u8>(setup);
    });
}
