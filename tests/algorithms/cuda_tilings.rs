//! The tilings that only CUDA gets, on the executor. Their pipelines also go to `ptxas` in CI, which looks for spills.

use crate::numbers::{picked, stable_order};
use crate::setups::assert_same;
use kernel_core::wgpu::Limits;
use kernel_core::{CpuOptions, Device, Recorder, Result};
use kernel_std::plans::methods;
use kernel_std::tiling::{Family, TILINGS, Tilings};
use kernel_std::*;

#[test]
fn they_give_the_hosts_answers() -> Result<()> {
    // Turing has the lesser shared memory, and later cards at least the greater.
    [64 << 10, 99 << 10].into_iter().try_for_each(check)
}

fn check(max_compute_workgroup_storage_size: u32) -> Result<()> {
    let limits = Limits { max_compute_workgroup_storage_size, ..Device::cpu().info().limits.clone() };
    let device = kernel_workspace::legal_executor_with(CpuOptions::default().limits(limits));
    let (tilings, mut random) =
        (Tilings::for_family(device.info(), Family::Cuda), fastrand::Rng::with_seed(crate::setups::seed()));
    TILINGS.force(&device, Some(tilings));
    crate::matrices::force_product(&device, methods(&device, None).pop(), 1);
    let len = 2 * tilings.scan.size().max(tilings.stable_sort.size()) + 4;
    let words = Vec::from_iter((0..len).map(|_| random.u32(..) & 0x0f03_01f1));
    let (input, mut output, mut count) = (device.upload(&words)?, device.zeros(len)?, device.zeros(1)?);

    inclusive_sum(&device, &input, &mut output)?;
    let add = |total: &mut u32, word: &u32| {
        *total = total.wrapping_add(*word);
        Some(*total)
    };
    assert_same(&output.to_vec()?, &Vec::from_iter(words.iter().scan(0, add)));

    let flags = device.upload(&Vec::from_iter(words.iter().map(|word| word % 2)))?;
    select_flagged(&device, &input, &flags, &mut output, &mut count)?;
    let odd = Vec::from_iter(words.iter().copied().filter(|word| word % 2 == 1));
    assert_same(&output.to_vec()?[..count.to_vec()?[0] as usize], &odd);

    let mut order = Vec::from_iter(0..len as u32);
    let (mut keys, mut values) = (device.upload(&words)?, device.upload(&order)?);
    sort_pairs(&device, &mut keys, &mut values)?;
    order.sort_by_key(|&at| words[at as usize]);
    assert_same(&values.to_vec()?, &order);
    device.copy(&input, &mut output)?;
    sort(&device, &mut output)?;
    assert_same(&output.to_vec()?, &Vec::from_iter(order.iter().map(|&at| words[at as usize])));

    let (m, n, k) = (132, 136, 20);
    let [a, b] = [m * k, k * n].map(|len| Vec::from_iter((0..len).map(|_| f32::from(random.i8(..)))));
    let (left, right, mut product) = (device.upload(&a)?, device.upload(&b)?, device.zeros(m * n)?);
    matmul(&device, Matrix::new(&left, m, k), Matrix::new(&right, k, n), Matrix::new(&mut product, m, n))?;
    let sum = |at: usize| (0..k).map(|step| a[at / n * k + step] * b[step * n + at % n]).sum::<f32>();
    assert_same(&product.to_vec()?, &Vec::from_iter((0..m * n).map(sum)));

    // A narrow image, a wide one, and one whose rows are not aligned.
    for (rows, columns) in [(40, 48), (20, 132), (20, 131)] {
        let (image, taps) =
            (Matrix::new(left.slice(..rows * columns), rows, columns), Matrix::new(right.slice(..25), 5, 5));
        let mut filtered = device.zeros(rows * columns)?;
        let options = ConvOptions::default().padding(Padding::Same);
        conv2d(&device, image, taps, Matrix::new(&mut filtered, rows, columns), options)?;
        let term = |at: usize, tap: usize| {
            let (y, x) = ((at / columns + tap / 5).wrapping_sub(2), (at % columns + tap % 5).wrapping_sub(2));
            if y < rows && x < columns { a[y * columns + x] * b[tap] } else { 0.0 }
        };
        let sums = (0..rows * columns).map(|at| (0..25).map(|tap| term(at, tap)).sum::<f32>());
        assert_same(&filtered.to_vec()?, &Vec::from_iter(sums));
    }
    Ok(())
}

#[test]
fn so_do_those_of_wide_keys_floats_and_merges() -> Result<()> {
    let limits = Limits { max_compute_workgroup_storage_size: 64 << 10, ..Device::cpu().info().limits.clone() };
    let device = kernel_workspace::legal_executor_with(CpuOptions::default().limits(limits));
    TILINGS.force(&device, Some(Tilings::for_family(device.info(), Family::Cuda)));
    let (len, mut random) = (12_400, fastrand::Rng::with_seed(crate::setups::seed()));

    let floats = Vec::from_iter((0..len).map(|_| f32::from(random.i8(..))));
    let mut sums = device.upload(&floats)?;
    inclusive_scan_in_place(&device, &mut sums, Sum)?;
    assert_same(&sums.to_vec()?, &crate::operators::host_scans(&floats, Sum, |_| false)[1]);

    let (wide, order) = (Vec::from_iter((0..6000).map(|_| random.u64(..) >> 48)), Order::Ascending);
    let (mut keys, mut values) = (device.upload(&wide)?, device.upload(&wide)?);
    sort_pairs_by_bits(&device, &mut keys, &mut values, 0..16)?;
    assert_same(&values.to_vec()?, &picked(&wide, &stable_order(&wide, order)));

    let (mut keys, mut indices) = (device.upload(&wide)?, device.upload(&Vec::from_iter(0..6000u32))?);
    sort_pairs_segmented(&device, &mut keys, &mut indices, &device.upload(&[0, 6000])?, order)?;
    assert_same(&indices.to_vec()?, &stable_order(&wide, order));

    let mut words = Vec::from_iter((0..len).map(|_| random.u32(..4000)));
    words.chunks_mut(7000).for_each(<[u32]>::sort);
    let (sides, mut merged) = (device.upload(&words)?, device.zeros(len)?);
    merge(&device, sides.slice(..7000), sides.slice(7000..), &mut merged, order)?;
    words.sort();
    assert_same(&merged.to_vec()?, &words);

    // The first tile has as many runs as elements.
    words[..8200].iter_mut().zip(10_000..).for_each(|(word, distinct)| *word = distinct);
    sum_runs(&device, &words, |word| word as f32)?;
    sum_runs(&device, &words, |word| u64::from(word) << 24)
}

fn sum_runs<T>(device: &Device, keys: &[u32], value_of: fn(u32) -> T) -> Result<()>
where
    T: Number + PartialEq + std::fmt::Debug + std::iter::Sum,
    Sum: SegmentedOperator<T>,
{
    let values = device.upload(&Vec::from_iter(keys.iter().map(|&key| value_of(key))))?;
    let (mut firsts, mut totals, mut runs) = (device.zeros(keys.len())?, device.zeros(keys.len())?, device.zeros(1)?);
    reduce_by_key(device, &device.upload(keys)?, &values, &mut firsts, &mut totals, &mut runs, Sum)?;
    let (expected, runs) = (keys.chunk_by(u32::eq), runs.to_vec()?[0] as usize);
    assert_same(&firsts.to_vec()?[..runs], &Vec::from_iter(expected.clone().map(|run| run[0])));
    let sums = expected.map(|run| run.iter().map(|&key| value_of(key)).sum::<T>());
    assert_same(&totals.to_vec()?[..runs], &Vec::from_iter(sums));
    Ok(())
}
