//! Scans, reductions, selections and histograms of every number type, and those that are fused with a map.

use crate::numbers::{Tested, assert_identical, for_each_number};
use crate::operators::{Affine, Compose, host_scans};
use crate::setups::{Setup, assert_same, on_devices_cheaply, on_small_tiles, run, small_tilings, stalling_executor};
use kernel_core::prelude::*;
use kernel_core::wgpu::Features;
use kernel_std::tiling::Tiling;
use kernel_std::*;
use maps::{Product, ToMap};

/// The exclusive and the inclusive scan. A sum of floats is exact until it is rounded once.
fn scans<T: Tested>(values: &[T], operator: impl Operator<T>, is_sum: bool, heads: &[u32]) -> [Vec<T>; 2] {
    let is_head = |at: usize| heads.get(at).is_some_and(|&head| head != 0);
    if !(is_sum && T::IS_FLOAT) {
        return host_scans(values, operator, is_head);
    }
    let whole = Vec::from_iter(values.iter().map(|value| value.wide() as i64));
    host_scans(&whole, Sum, is_head).map(|sums| sums.into_iter().map(T::of).collect())
}

fn check_operator<T: Tested>(setup: &mut Setup, operator: impl ScanOperator<T> + SegmentedOperator<T>, is_sum: bool) {
    let len = setup.tilings.scan.size() + setup.random.usize(1..900);
    let values = setup.operands::<T>(len);
    let heads = Vec::from_iter((0..len).map(|at| u32::from(at == 0 || setup.random.usize(..700) == 0)));
    let (device, input, mut output) = (&setup.device, setup.embed(1, &values), setup.embed(3, &values));
    let ([exclusive, inclusive], mut result) = (scans(&values, operator, is_sum, &[]), setup.embed(1, &values[..1]));

    exclusive_scan(device, input.view(), output.view_mut(), operator).unwrap();
    assert_same(&output.read(), &exclusive);
    reduce(device, input.view(), result.view_mut(), operator).unwrap();
    assert_eq!(result.read(), [inclusive[len - 1]]);
    reduce(device, input.view().slice(..0), result.view_mut(), operator).unwrap();
    assert_eq!(result.read(), [operator.identity()]);
    inclusive_scan_segmented(device, input.view(), &setup.upload(&heads), output.view_mut(), operator).unwrap();
    let [_, in_segments] = scans(&values, operator, is_sum, &heads);
    assert_same(&output.read(), &in_segments);

    if is_sum && setup.is_thorough() {
        let ends = (1..=len).filter(|&end| end == len || heads[end] != 0);
        let (totals, mut data) = (Vec::from_iter(ends.map(|end| in_segments[end - 1])), setup.embed(1, &values));
        reduce_segmented(
            device,
            data.view(),
            &setup.upload(&heads),
            output.view_mut(),
            &mut setup.upload(&[0]),
            operator,
        )
        .unwrap();
        assert_same(&output.read()[..totals.len()], &totals);
        inclusive_scan_in_place(device, data.view_mut(), operator).unwrap();
        assert_same(&data.read(), &inclusive);
    }
}

fn check_operators<T: Tested>(setup: &mut Setup)
where
    Sum: ScanOperator<T> + SegmentedOperator<T>,
    Min: ScanOperator<T> + SegmentedOperator<T>,
    Max: ScanOperator<T> + SegmentedOperator<T>,
{
    if setup.computes_in::<T>() {
        check_operator::<T>(setup, Sum, true);
    }
    if setup.computes_in::<T>() && setup.is_thorough() {
        check_operator::<T>(setup, Min, false);
        check_operator::<T>(setup, Max, false);
    }
}

#[test]
fn every_type_has_every_operator() {
    on_devices_cheaply(|setup| for_each_number!(check_operators(setup)));
}

fn check_rows<T: Tested>(setup: &mut Setup, operator: impl RowOperator<T>, is_sum: bool) {
    let [rows, columns] = [3, setup.random.usize(600..1000)];
    let values = setup.operands::<T>(rows * columns);
    let (input, mut results) = (setup.embed(1, &values), setup.embed(1, &values[..rows]));
    reduce_rows(&setup.device, Matrix::new(input.view(), rows, columns), results.view_mut(), operator).unwrap();
    let total = |row| scans(row, operator, is_sum, &[])[1][columns - 1];
    assert_same(&results.read(), &Vec::from_iter(values.chunks(columns).map(total)));
}

fn check_row_operators<T: Tested>(setup: &mut Setup)
where
    Sum: RowOperator<T>,
    Min: RowOperator<T>,
    Max: RowOperator<T>,
{
    if setup.computes_in::<T>() {
        check_rows::<T>(setup, Sum, true);
    }
    if setup.computes_in::<T>() && setup.is_thorough() {
        check_rows::<T>(setup, Min, false);
        check_rows::<T>(setup, Max, false);
    }
}

#[test]
fn every_type_is_reduced_by_rows() {
    on_devices_cheaply(|setup| for_each_number!(check_row_operators(setup)));
}

#[test]
fn a_sum_of_halves_is_rounded_only_once() {
    on_devices_cheaply(|setup| {
        // In `f16` arithmetic each tile's total would overflow.
        let (size, large) = (setup.tilings.reduce.size(), f16::from_f32(60_000.0));
        let values = [vec![large; size], vec![-large; size], vec![f16::ONE; 3]].concat();
        let mut total = setup.embed(1, &[f16::ZERO]);
        sum(&setup.device, setup.embed(1, &values).view(), total.view_mut()).unwrap();
        assert_eq!(total.read(), [f16::from_f32(3.0)]);
    });
}

#[test]
fn integers_of_64_bits_need_no_feature() {
    let device = crate::matrices::least_device();
    let legal = kernel_workspace::legal_executor_with(kernel_core::CpuOptions::default().features(Features::empty()));
    for device in [device, legal] {
        let (mut keys, mut total) =
            (device.upload(&[5 << 40, -7i64, 1 << 31, 1 << 31]).unwrap(), device.zeros(1).unwrap());
        sort(&device, &mut keys).unwrap();
        sum(&device, &keys, &mut total).unwrap();
        assert_eq!(keys.to_vec().unwrap(), [-7, 1 << 31, 1 << 31, 5 << 40]);
        assert_eq!(total.to_vec().unwrap(), [(5 << 40) + (1 << 32) - 7]);
    }
}

fn check_selection_and_bins<T: Tested>(setup: &mut Setup)
where
    Flagged: SelectPredicate<T>,
    EvenBins<T>: HistogramBinning<T>,
{
    let len = setup.tilings.select.size() + 37;
    let (values, flags) = (setup.keys::<T>(len), Vec::from_iter(setup.words(len).iter().map(|word| word % 3)));
    let side = |keeps: bool| Vec::from_iter((0..len).filter(|&at| (flags[at] != 0) == keeps).map(|at| values[at]));
    let (input, mut output, mut kept) = (setup.embed(1, &values), setup.embed(2, &values), setup.upload(&[0]));
    partition_unstable_flagged(&setup.device, input.view(), &setup.upload(&flags), output.view_mut(), &mut kept)
        .unwrap();
    assert_identical(&output.read(), &Vec::from_iter(side(true).into_iter().chain(side(false).into_iter().rev())));
    assert_eq!(kept.to_vec().unwrap(), [side(true).len() as u32]);

    if size_of::<T>() == 8
        && !(setup.device.info().features.contains(Features::SHADER_INT64) && setup.computes_in::<T>())
    {
        return;
    }
    // The far values are past the bins by a multiple of 2^32 of them, where the type can hold that.
    let values =
        Vec::from_iter((0..3000).map(|at| T::of(setup.random.i64(-128..128) + i64::from(at % 7 == 0) * (48 << 32))));
    let start = if T::of(-1).wide() < 0.0 { -100 } else { 9 };
    for width in [3, 16] {
        let (mut bins, mut expected) = (setup.upload(&[7; 12]), [0; 12]);
        histogram(
            &setup.device,
            &setup.upload(&values),
            &mut bins,
            EvenBins { start: T::of(start), width: T::of(width) },
        )
        .unwrap();
        let positions = values.iter().map(|value| (value.wide() - start as f64) / width as f64);
        positions.filter(|bin| (0.0..12.0).contains(bin)).for_each(|bin| expected[bin as usize] += 1);
        assert_eq!(bins.to_vec().unwrap(), expected);
    }
}

#[test]
fn every_type_is_selected_and_binned() {
    on_devices_cheaply(|setup| for_each_number!(check_selection_and_bins(setup)));
}

/// Reduces floats of very different sizes in segments, scans them in place, and gives all the results.
fn rough_scans(setup: &Setup, len: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(3);
    let values = Vec::from_iter((0..len).map(|_| (random.f32() - 0.3) * 10f32.powi(random.i32(-3..4))));
    let heads = setup.upload(&Vec::from_iter((0..len).map(|at| u32::from(at == len / 7))));
    let [mut data, mut totals] = [(); 2].map(|()| setup.upload(&values));
    reduce_segmented(&setup.device, &data, &heads, &mut totals, &mut setup.upload(&[0]), Sum).unwrap();
    inclusive_scan_in_place(&setup.device, &mut data, Sum).unwrap();
    let (results, exact) = ([data, totals].map(|it| it.to_vec().unwrap()), values.iter().map(|&it| f64::from(it)));
    assert!((f64::from(results[0][len - 1]) / exact.sum::<f64>() - 1.0).abs() < 1e-4);
    results.concat()
}

#[test]
fn float_scans_in_place_repeat_to_the_bit_however_long_tiles_wait() {
    let with_limit = |device: Device, spin_limit, tiles: usize| {
        let (tilings, results) =
            (small_tilings(&device).map(|tiling| Tiling { spin_limit, ..tiling }), std::cell::Cell::default());
        run(device, tilings, 0, &|setup| results.set(rough_scans(setup, tiles * 256 - 9)));
        results.take()
    };
    for lanes in [None, Some(4), Some(32)] {
        let in_order = Device::cpu_with(kernel_core::CpuOptions::default().subgroup_size(lanes)).unwrap();
        let expected = with_limit(in_order, 64, 70);
        for spin_limit in [0, 3] {
            assert_identical(&with_limit(stalling_executor(lanes), spin_limit, 70), &expected);
        }
    }
    for gpu in kernel_workspace::gpus() {
        let tiles = if gpu.info().kind == kernel_core::DeviceKind::Software { 300 } else { 10_000 };
        let spin_limit = if tiles == 300 { 0 } else { 64 };
        assert_identical(&with_limit(gpu.clone(), 0, tiles), &with_limit(gpu, spin_limit, tiles));
    }
}

#[device]
mod maps {
    use super::*;

    /// Makes a map of a byte and its index. It divides by the byte, so it panics if it is ever given padding.
    #[derive(Clone, Copy)]
    pub struct ToMap(pub u32);

    impl Mapping<u8, Affine> for ToMap {
        fn apply(self, index: usize, byte: u8) -> Affine {
            Affine { scale: (self.0 / byte as u32) | 1, shift: index as u32 }
        }
    }

    #[derive(Clone, Copy)]
    pub struct Product;

    impl Mapping<(f32, i16), f32> for Product {
        fn apply(self, _index: usize, (weight, count): (f32, i16)) -> f32 {
            weight * count as f32
        }
    }
}

instantiate!(kernels::scan_mapped::<u8, Affine, ToMap, Compose>, kernels::reduce_pairs::<f32, i16, f32, Product, Sum>);

#[test]
fn a_map_is_fused_with_a_scan_or_a_reduction() {
    let check = |setup: &mut Setup| {
        let capacity = setup.long_length(setup.tilings.scan) / 2;
        let bytes = Vec::from_iter((0..capacity).map(|_| setup.random.u8(1..)));
        let maps = Vec::from_iter(bytes.iter().enumerate().map(|(index, &byte)| ToMap(77_777).apply(index, byte)));
        let (device, buffer, [exclusive, inclusive]) =
            (&setup.device, setup.upload(&bytes), host_scans(&maps, Compose, |_| false));
        for len in [0, 5, capacity] {
            let (count, mut output, mut total) =
                (setup.upload(&[len as u32]), setup.upload(&maps), setup.upload(&maps[..1]));
            exclusive_scan_mapped(device, Input::counted(&buffer, &count), &mut output, ToMap(77_777), Compose)
                .unwrap();
            assert_same(&output.to_vec().unwrap(), &[&exclusive[..len], &maps[len..]].concat());
            reduce_mapped(device, Input::counted(&buffer, &count), &mut total, ToMap(77_777), Compose).unwrap();
            assert_eq!(total.to_vec().unwrap(), [inclusive[..len].last().copied().unwrap_or(Compose.identity())]);
        }
        if setup.is_thorough() {
            let mut output = setup.upload(&maps);
            inclusive_scan_mapped(device, &buffer, &mut output, ToMap(77_777), Compose).unwrap();
            assert_same(&output.to_vec().unwrap(), &inclusive);
        }

        let weights = Vec::from_iter(bytes.iter().map(|byte| f32::from(byte % 4) - 1.5));
        let counts = Vec::from_iter(bytes.iter().map(|byte| i16::from(byte / 64) - 1));
        let (left, right, mut dot) = (setup.upload(&weights), setup.embed(1, &counts), setup.upload(&[7.0]));
        assert!(reduce_zipped(device, left.slice(1..), right.view(), &mut dot, Product, Sum).is_err());
        reduce_zipped(device, &left, right.view(), &mut dot, Product, Sum).unwrap();
        assert_eq!(
            dot.to_vec().unwrap(),
            [weights.iter().zip(counts).map(|(weight, count)| weight * f32::from(count)).sum::<f32>()]
        );
    };
    on_small_tiles(check);
}
