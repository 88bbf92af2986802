//! Scans and reductions.

use crate::operators::{Compose, ComposeBytes, Fieldwise, host_scans, random_maps};
use crate::setups::{assert_same, everywhere, on_devices, on_executors_tilings, on_hostile_devices, on_small_tiles};
use kernel_core::prelude::*;
use kernel_std::*;

fn running_sums(input: &[u32]) -> Vec<u32> {
    let mut total = 0u32;
    Vec::from_iter(input.iter().map(|&element| {
        total = total.wrapping_add(element);
        total
    }))
}

#[test]
fn sums_keep_all_32_bits_at_every_length_and_offset() {
    everywhere(|setup| {
        for (case, len) in setup.lengths(setup.tilings.scan).into_iter().enumerate() {
            let values = setup.words(len);
            let expected = running_sums(&values);
            for (from, to) in [(4, 8), (1 + case % 3, 3 - case % 3)] {
                let (input, mut output) = (setup.embed(from, &values), setup.embed(to, &values));
                inclusive_sum(&setup.device, input.view(), output.view_mut()).unwrap();
                assert_same(&output.read(), &expected);
            }
        }
    });
}

#[test]
fn signed_and_float_sums() {
    on_devices(|setup| {
        let len = setup.long_length(setup.tilings.scan);
        let words = setup.words(len);
        let mut output = setup.device.zeros(len).unwrap();
        exclusive_sum(&setup.device, &setup.upload::<i32>(bytemuck::cast_slice(&words)), &mut output).unwrap();
        assert_same(
            &output.to_vec().unwrap(),
            bytemuck::cast_slice(&[&[0], &running_sums(&words)[..len - 1]].concat()),
        );

        // Every partial sum of these is exact, however they are grouped.
        let floats = Vec::from_iter(words.iter().map(|word| (word % 9) as f32 / 4.0 - 1.0));
        let mut output = setup.device.zeros(len).unwrap();
        inclusive_sum(&setup.device, &setup.upload(&floats), &mut output).unwrap();
        assert_same(&output.to_vec().unwrap(), &host_scans(&floats, Sum, |_| false)[1]);
    });
}

#[test]
fn an_operator_need_not_commute() {
    everywhere(|setup| {
        let len = setup.long_length(setup.tilings.scan) / 2;
        let maps = random_maps(&mut setup.random, len);
        let [exclusive, inclusive] = host_scans(&maps, Compose, |_| false);
        let (device, input, mut output) = (&setup.device, setup.upload(&maps), setup.embed(2, &maps));
        exclusive_scan(device, &input, output.view_mut(), Compose).unwrap();
        assert_same(&output.read(), &exclusive);

        let mut total = device.zeros(1).unwrap();
        reduce(device, &input, &mut total, Compose).unwrap();
        assert_eq!(total.to_vec().unwrap(), [inclusive[len - 1]]);

        if setup.is_thorough() {
            let mut data = setup.upload(&maps);
            inclusive_scan_in_place(device, &mut data, Compose).unwrap();
            assert_same(&data.to_vec().unwrap(), &inclusive);
        }
    });
}

#[test]
fn the_executors_own_tiles_keep_the_order_of_elements() {
    on_executors_tilings(|setup| {
        let len = setup.long_length(setup.tilings.scan);
        let (words, maps) = (setup.words(len), random_maps(&mut setup.random, len / 2));
        let (device, mut data, mut total) = (&setup.device, setup.embed(1, &words), setup.upload(&[7]));
        sum(device, data.view(), &mut total).unwrap();
        inclusive_scan_in_place(device, data.view_mut(), Sum).unwrap();
        assert_same(&data.read(), &running_sums(&words));
        assert_eq!(total.to_vec().unwrap(), running_sums(&words)[len - 1..]);
        inclusive_sum(device, &setup.upload(&words), data.view_mut()).unwrap();
        assert_same(&data.read(), &running_sums(&words));

        let [exclusive, inclusive] = host_scans(&maps, Compose, |_| false);
        let (input, mut output, mut total) = (setup.upload(&maps), setup.embed(2, &maps), setup.upload(&maps[..1]));
        exclusive_scan(device, &input, output.view_mut(), Compose).unwrap();
        assert_same(&output.read(), &exclusive);
        reduce(device, &input, &mut total, Compose).unwrap();
        assert_eq!(total.to_vec().unwrap(), inclusive[maps.len() - 1..]);
    });
}

#[test]
fn an_element_of_five_words_and_an_operator_with_settings() {
    everywhere(|setup| {
        let (operator, words) = (Fieldwise { modulus: 1_000_000_007 }, setup.words(5 * 3001));
        let input =
            Vec::from_iter(words.as_chunks::<5>().0.iter().map(|five| five.map(|word| word % operator.modulus)));
        let mut output = setup.embed(1, &input);
        inclusive_scan(&setup.device, &setup.upload(&input), output.view_mut(), operator).unwrap();
        assert_same(&output.read(), &host_scans(&input, operator, |_| false)[1]);
    });
}

#[test]
fn an_element_of_three_bytes_is_scanned_only_in_place() {
    on_small_tiles(|setup| {
        // The longest needs three levels of tiles.
        let tile = setup.tilings.reduce.size();
        for (capacity, len) in [(0, 0), (1, 1), (3 * tile, tile + 1), (tile * tile + 2, tile * tile + 1)] {
            let maps = Vec::from_iter(setup.words(capacity).iter().map(|&word| [word as u8 | 1, (word >> 8) as u8, 1]));
            let [exclusive, inclusive] = host_scans(&maps[..len], ComposeBytes, |_| false);
            let (device, mut data, count) = (&setup.device, setup.embed(1, &maps), setup.upload(&[len as u32]));
            inclusive_scan_in_place(device, InPlace::counted(data.view_mut(), &count), ComposeBytes).unwrap();
            assert_same(&data.read(), &[&inclusive, &maps[len..]].concat());
            if len < 2 * tile {
                let mut data = setup.embed(1, &maps[..len]);
                exclusive_scan_in_place(device, data.view_mut(), ComposeBytes).unwrap();
                assert_same(&data.read(), &exclusive);
            }
            let refusal = inclusive_scan(device, &setup.upload(&maps), data.view_mut(), ComposeBytes).unwrap_err();
            assert!(refusal.to_string().contains("aligned to 4 bytes"), "{refusal}");
        }
    });
}

#[test]
fn scans_in_place_and_sums_at_every_length() {
    everywhere(|setup| {
        let tile = setup.tilings.reduce.size();
        // Where tiles are small, one length needs three levels of them.
        let deep = (tile <= 256).then_some(tile * tile + 1);
        for len in setup.lengths(setup.tilings.reduce).into_iter().chain(deep) {
            let values = setup.words(len);
            let (expected, mut data, mut total) = (running_sums(&values), setup.embed(4, &values), setup.upload(&[7]));
            sum(&setup.device, data.view(), &mut total).unwrap();
            assert_eq!(total.to_vec().unwrap(), [expected.last().copied().unwrap_or(0)]);
            inclusive_scan_in_place(&setup.device, data.view_mut(), Sum).unwrap();
            assert_same(&data.read(), &expected);
        }
    });
}

#[test]
fn least_and_greatest() {
    on_devices(|setup| {
        let (device, floats) = (&setup.device, [f32::NAN, -2.5, 9.0, f32::NAN, 1.0]);
        let mut result = device.zeros(1).unwrap();
        reduce(device, &setup.upload(&floats), &mut result, Min).unwrap();
        assert_eq!(result.to_vec().unwrap(), [-2.5]);

        let mut data = setup.upload(&[-5, -7, 3, 2, 4]);
        exclusive_scan_in_place(device, &mut data, Max).unwrap();
        assert_eq!(data.to_vec().unwrap(), [i32::MIN, -5, -5, 3, 3]);
    });
}

#[test]
fn float_sums_repeat_to_the_bit_under_any_schedule() {
    let mut random = fastrand::Rng::with_seed(3);
    let values = Vec::from_iter((0..40_000).map(|_| (random.f32() - 0.3) * 10f32.powi(random.i32(-3..4))));
    let results = [(1, 0), (2, 1), (3, 0)].map(|(seed, offset)| {
        let device = Device::cpu_with(kernel_core::CpuOptions::default().seed(seed)).unwrap();
        let mut data = device.upload(&[&vec![0.0; offset], &values[..]].concat()).unwrap();
        let mut total = device.zeros(1).unwrap();
        sum(&device, data.slice(offset..), &mut total).unwrap();
        inclusive_scan_in_place(&device, data.slice_mut(offset..), Sum).unwrap();
        (total.to_vec().unwrap()[0], data.slice(offset..).to_vec().unwrap())
    });
    assert!(results[0] == results[1] && results[0] == results[2]);
    let exact: f64 = values.iter().copied().map(f64::from).sum();
    assert!((f64::from(results[0].0) / exact - 1.0).abs() < 1e-6);
}

#[test]
fn segments_start_afresh() {
    everywhere(|setup| {
        let tiling = setup.tilings.segmented_scan;
        for (case, len) in setup.lengths(tiling).into_iter().enumerate() {
            let maps = random_maps(&mut setup.random, len);
            let odds = if case % 2 == 0 { 2 * tiling.size() } else { 5 };
            let heads = Vec::from_iter((0..len).map(|at| (setup.random.usize(..odds) == 0) as u32 * (at as u32 | 2)));
            let expected = host_scans(&maps, Compose, |at| heads[at] != 0);
            let (input, heads, mut output) = (setup.upload(&maps), setup.upload(&heads), setup.embed(2, &maps));
            exclusive_scan_segmented(&setup.device, &input, &heads, output.view_mut(), Compose).unwrap();
            assert_same(&output.read(), &expected[0]);
        }
    });
    on_devices(|setup| {
        let len = setup.long_length(setup.tilings.segmented_scan);
        let values = setup.words(len);
        let heads = Vec::from_iter(values.iter().map(|value| (value % 3000 == 0) as u32));
        let (input, mut output) = (setup.upload(&values), setup.device.zeros(len).unwrap());
        inclusive_scan_segmented(&setup.device, &input, &setup.upload(&heads), &mut output, Sum).unwrap();
        assert_same(&output.to_vec().unwrap(), &host_scans(&values, Sum, |at| heads[at] != 0)[1]);
    });
}

#[test]
fn each_segment_is_reduced_to_its_total() {
    everywhere(|setup| {
        let capacity = 3 * setup.tilings.segmented_reduce.size() + 5;
        let maps = random_maps(&mut setup.random, capacity);
        for (len, odds) in [(0, 2), (1, 1), (capacity / 2, 1), (capacity - 1, 7), (capacity, capacity / 2)] {
            let heads = Vec::from_iter((0..capacity).map(|_| (setup.random.usize(..odds) == 0) as u32 * 3));
            let [_, scanned] = host_scans(&maps, Compose, |at| heads[at] != 0);
            let totals =
                Vec::from_iter((1..=len).filter(|&end| end == len || heads[end] != 0).map(|end| scanned[end - 1]));

            let (input, heads, count) = (setup.upload(&maps), setup.upload(&heads), setup.upload(&[len as u32]));
            let input = if len == capacity { Input::from(&input) } else { Input::counted(&input, &count) };
            let (mut output, mut segments) = (setup.embed(1, &maps), setup.upload(&[7]));
            reduce_segmented(&setup.device, input, &heads, output.view_mut(), &mut segments, Compose).unwrap();
            assert_eq!(segments.to_vec().unwrap(), [totals.len() as u32]);
            assert_same(&output.read(), &[&totals, &maps[totals.len()..]].concat());
        }
    });
    on_devices(|setup| {
        let (nothing, mut output, mut segments) = (setup.upload::<u32>(&[]), setup.upload(&[]), setup.upload(&[7]));
        reduce_segmented(&setup.device, &nothing, &nothing, &mut output, &mut segments, Sum).unwrap();
        assert_eq!(segments.to_vec().unwrap(), [0]);
    });
}

#[test]
fn a_length_can_come_from_the_device() {
    on_devices(|setup| {
        let tile = setup.tilings.scan.size();
        let values = setup.words(3 * tile + 5);
        let (device, input) = (&setup.device, setup.upload(&values));
        for len in [0, 1, tile, tile + 1, values.len()] {
            let (count, sums) = (setup.upload(&[len as u32]), running_sums(&values[..len]));
            let (mut output, mut data, mut total) = (setup.upload(&values), setup.upload(&values), setup.upload(&[7]));
            inclusive_sum(device, Input::counted(&input, &count), &mut output).unwrap();
            inclusive_scan_in_place(device, InPlace::counted(&mut data, &count), Sum).unwrap();
            sum(device, Input::counted(&input, &count), &mut total).unwrap();
            assert_same(&output.to_vec().unwrap(), &[&sums, &values[len..]].concat());
            assert_same(&data.to_vec().unwrap(), &[&sums, &values[len..]].concat());
            assert_eq!(total.to_vec().unwrap(), [sums.last().copied().unwrap_or(0)]);
        }

        let (count, mut output) = (setup.upload(&[values.len() as u32 + 1]), setup.upload(&values));
        inclusive_sum(device, Input::counted(&input, &count), &mut output).unwrap();
        assert!(device.sync().unwrap_err().to_string().contains("the count on the device is"));
    });
}

#[test]
fn shapes_that_do_not_agree_leave_the_output_alone() {
    on_hostile_devices(|setup| {
        let (device, input, mut output) = (&setup.device, setup.upload(&[1u32, 2, 3]), setup.upload(&[9, 9]));
        let error = inclusive_sum(device, &input, &mut output).unwrap_err().to_string();
        assert_eq!(error, "inclusive_sum: the shapes do not agree: the input has 3 elements, but `output` has 2");
        assert!(sum(device, &input, &mut output).is_err());
        assert!(inclusive_sum(device, Input::counted(input.slice(..2), &input), &mut output).is_err());
        assert!(inclusive_scan_segmented(device, input.slice(..2), &input, &mut output, Sum).is_err());
        let (two, mut segments) = (input.slice(..2), setup.upload(&[9]));
        let error = reduce_segmented(device, two, &input, &mut output, &mut segments, Sum).unwrap_err().to_string();
        assert!(error.starts_with("reduce_segmented:") && error.ends_with("`heads` has 3"), "{error}");
        assert_eq!((output.to_vec().unwrap(), segments.to_vec().unwrap()), (vec![9, 9], vec![9]));
    });
}
