//! Scans, reductions, selection, histograms and the sort, beside CUB.

use crate::harness::{Bench, COPY, Work, random_words};
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_std::*;
use own::{IsOdd, Product};

#[device]
mod own {
    use super::*;

    #[derive(Clone, Copy)]
    pub struct IsOdd;

    impl Predicate<u32> for IsOdd {
        fn keeps(self, element: u32) -> bool {
            element % 2 == 1
        }
    }

    #[derive(Clone, Copy)]
    pub struct Product;

    impl Mapping<(f32, f32), f32> for Product {
        fn apply(self, _index: usize, (a, b): (f32, f32)) -> f32 {
            a * b
        }
    }
}

instantiate!(kernels::select::<u32, IsOdd>, kernels::reduce_pairs::<f32, f32, f32, Product, Sum>);

type Case = fn(&mut Bench, &str, usize, &str) -> Result<()>;

pub fn run(bench: &mut Bench) -> Result<()> {
    let cases: [(&str, Case, &str); 20] = [
        ("scan u32", scan, "CUB scan u32"),
        ("scan f32", scan_floats::<f32>, "CUB scan f32"),
        ("scan, unaligned", |bench, name, len, against| scan_at(bench, name, len - 1, [1, 3], against), "scan u32"),
        ("scan f64", scan_floats::<f64>, "CUB scan f64"),
        ("scan in place", scan_in_place, "CUB scan in place"),
        ("scan, segmented", scan_segments, COPY),
        ("reduce u32", sum_words, "CUB reduce u32"),
        ("reduce f32", sum_floats, "CUB reduce f32"),
        ("reduce, segmented", sum_segments, "CUB reduce by key, runs of 1000"),
        ("reduce, dot product", dot, COPY),
        ("select half", select, "CUB select"),
        ("partition", partition::<true>, "CUB partition"),
        ("partition, unstable", partition::<false>, "CUB partition"),
        (
            "histogram, 256 bins, random",
            |b, name, len, peer| bins(b, name, random_words(len, 1), 1 << 24, peer),
            "CUB histogram random",
        ),
        ("histogram, 256 bins, values below 256", small_bins, "CUB histogram below 256"),
        (
            "histogram, 256 bins, all equal",
            |b, name, len, peer| bins(b, name, vec![7; len], 1 << 24, peer),
            "CUB histogram equal",
        ),
        ("sort keys", sort_keys, "CUB sort keys"),
        ("sort pairs", |bench, name, len, against| sorting(bench, name, len, 0, true, against), "CUB sort pairs"),
        (
            "sort, unaligned keys",
            |bench, name, len, against| sorting(bench, name, len - 1, 1, false, against),
            "sort keys",
        ),
        ("reduce, unaligned", |bench, name, len, against| sum_at(bench, name, len - 1, 1, against), "reduce u32"),
    ];
    for (name, case, against) in cases {
        if bench.wants(name) {
            case(bench, name, bench.len(), against)?;
        }
    }
    Ok(())
}

/// Times `call` with each variant. `call` works on `state`, and `is_right` looks at it afterwards.
pub fn measure<S>(
    bench: &mut Bench,
    (name, work, against): (&str, Work, &str),
    mut fresh_state: impl FnMut(&Device) -> Result<S>,
    call: impl Fn(&Device, &mut S) -> Result<()>,
    is_right: impl Fn(&Device, &mut S) -> Result<bool>,
) -> Result<()> {
    bench.with_each_variant(|bench| {
        let device = bench.device.clone();
        let mut state = fresh_state(&device)?;
        let time = bench.time(|| call(&device, &mut state))?;
        bench.report(name, time, work, against, is_right(&device, &mut state)?)
    })
}

pub fn running_sums(words: &[u32]) -> Vec<u32> {
    let step = |total: &mut u32, word: &u32| {
        *total = total.wrapping_add(*word);
        Some(*total)
    };
    words.iter().scan(0, step).collect()
}

pub fn scan(bench: &mut Bench, name: &str, len: usize, against: &str) -> Result<()> {
    scan_at(bench, name, len, [0, 0], against)
}

fn scan_at(bench: &mut Bench, name: &str, len: usize, [from, to]: [usize; 2], against: &str) -> Result<()> {
    let words = random_words(from + len, 1);
    let (input, expected) = (bench.device.upload(&words)?, bench.device.upload(&running_sums(&words[from..]))?);
    measure(
        bench,
        (name, Work::Bytes(8 * len), against),
        |device| device.zeros(to + len),
        |device, output| inclusive_sum(device, input.slice(from..), output.slice_mut(to..)),
        |device, output| same(device, output.slice(to..), (&expected).into()),
    )
}

/// Quarters from -1 to 1. Their running sums stay small, and so are exact in any order.
fn quarters(len: usize) -> Vec<f32> {
    random_words(len, 1).into_iter().map(|word| (word % 9) as f32 / 4.0 - 1.0).collect()
}

fn scan_floats<F>(bench: &mut Bench, name: &str, len: usize, against: &str) -> Result<()>
where
    F: Pod + PartialEq + From<f32>,
    Sum: ScanOperator<F>,
{
    let mut floats = Vec::from_iter(quarters(len).into_iter().map(F::from));
    let input = bench.device.upload(&floats)?;
    (1..len).for_each(|at| floats[at] = Sum.combine(floats[at - 1], floats[at]));
    measure(
        bench,
        (name, Work::Bytes(2 * size_of::<F>() * len), against),
        |device| device.zeros(len),
        |device, output| inclusive_sum(device, &input, output),
        |_, output| Ok(output.to_vec()? == floats),
    )
}

fn scan_in_place(bench: &mut Bench, name: &str, len: usize, against: &str) -> Result<()> {
    let words = random_words(len, 1);
    let (input, expected) = (bench.device.upload(&words)?, bench.device.upload(&running_sums(&words))?);
    let call = |device: &Device, data: &mut Buffer<u32>| inclusive_scan_in_place(device, data, Sum);
    // Each timed call scans the last one's result, so the check makes one more.
    let is_right = |device: &Device, data: &mut Buffer<u32>| {
        device.copy(&input, &mut *data)?;
        call(device, data)?;
        same(device, data.into(), (&expected).into())
    };
    measure(bench, (name, Work::Bytes(8 * len), against), |device| device.zeros(len), call, is_right)
}

/// One random word in a thousand starts a segment.
fn segment_heads(words: &[u32]) -> Vec<u32> {
    words.iter().map(|word| u32::from(word % 1000 == 0)).collect()
}

fn segments(words: &[u32]) -> impl Iterator<Item = &[u32]> {
    words.chunk_by(|_, next| next % 1000 != 0)
}

fn scan_segments(bench: &mut Bench, name: &str, len: usize, against: &str) -> Result<()> {
    let (device, words) = (&bench.device, random_words(len, 1));
    let (heads, expected) = (segment_heads(&words), Vec::from_iter(segments(&words).flat_map(running_sums)));
    let [input, heads, expected] = [device.upload(&words)?, device.upload(&heads)?, device.upload(&expected)?];
    measure(
        bench,
        (name, Work::Bytes(12 * len), against),
        |device| device.zeros(len),
        |device, output| inclusive_scan_segmented(device, &input, &heads, output, Sum),
        |device, output| same(device, output.into(), (&expected).into()),
    )
}

pub fn sum_words(bench: &mut Bench, name: &str, len: usize, against: &str) -> Result<()> {
    sum_at(bench, name, len, 0, against)
}

fn sum_at(bench: &mut Bench, name: &str, len: usize, from: usize, against: &str) -> Result<()> {
    let words = random_words(from + len, 1);
    let (input, expected) = (bench.device.upload(&words)?, words[from..].iter().copied().fold(0, u32::wrapping_add));
    measure(
        bench,
        (name, Work::Bytes(4 * len), against),
        |device| device.zeros(1),
        |device, total| sum(device, input.slice(from..), total),
        |_, total| Ok(total.to_vec()? == [expected]),
    )
}

fn sum_floats(bench: &mut Bench, name: &str, len: usize, against: &str) -> Result<()> {
    let floats = quarters(len);
    let (input, expected) = (bench.device.upload(&floats)?, floats.iter().sum::<f32>());
    measure(
        bench,
        (name, Work::Bytes(4 * len), against),
        |device| device.zeros(1),
        |device, total| sum(device, &input, total),
        |_, total| Ok(total.to_vec()? == [expected]),
    )
}

fn dot(bench: &mut Bench, name: &str, len: usize, against: &str) -> Result<()> {
    let left = quarters(len);
    let right = Vec::from_iter(left.iter().rev().copied());
    let expected = left.iter().zip(&right).map(|(a, b)| a * b).sum::<f32>();
    let (left, right) = (bench.device.upload(&left)?, bench.device.upload(&right)?);
    measure(
        bench,
        (name, Work::Bytes(8 * len), against),
        |device| device.zeros(1),
        |device, total| reduce_zipped(device, &left, &right, total, Product, Sum),
        |_, total| Ok(total.to_vec()? == [expected]),
    )
}

fn sum_segments(bench: &mut Bench, name: &str, len: usize, against: &str) -> Result<()> {
    let (device, words) = (&bench.device, random_words(len, 1));
    let (input, heads) = (device.upload(&words)?, device.upload(&segment_heads(&words))?);
    let expected = Vec::from_iter(segments(&words).map(|segment| segment.iter().copied().fold(0, u32::wrapping_add)));
    measure(
        bench,
        (name, Work::Bytes(8 * len), against),
        |device| Ok((device.zeros(len)?, device.zeros(1)?)),
        |device, (totals, count)| reduce_segmented(device, &input, &heads, totals, count, Sum),
        |_, (totals, count)| {
            Ok(count.to_vec()? == [expected.len() as u32] && totals.slice(..expected.len()).to_vec()? == expected)
        },
    )
}

pub fn select(bench: &mut Bench, name: &str, len: usize, against: &str) -> Result<()> {
    let mut words = random_words(len, 1);
    let input = bench.device.upload(&words)?;
    words.retain(|&word| IsOdd.keeps(word));
    let (expected, count) = (bench.device.upload(&words)?, words.len());
    measure(
        bench,
        (name, Work::Bytes(4 * (len + count)), against),
        |device| Ok((device.zeros(len)?, device.zeros(1)?)),
        |device, (output, kept)| select_if(device, &input, output, kept, IsOdd),
        |device, (output, kept)| {
            Ok(kept.to_vec()? == [count as u32] && same(device, output.slice(..count), (&expected).into())?)
        },
    )
}

fn partition<const STABLE: bool>(bench: &mut Bench, name: &str, len: usize, against: &str) -> Result<()> {
    let words = random_words(len, 1);
    let (odd, mut even): (Vec<u32>, Vec<u32>) = words.iter().partition(|&&word| IsOdd.keeps(word));
    if !STABLE {
        even.reverse();
    }
    let (input, expected) = (bench.device.upload(&words)?, bench.device.upload(&[odd, even].concat())?);
    measure(
        bench,
        (name, Work::Bytes(8 * len), against),
        |device| Ok((device.zeros(len)?, device.zeros(1)?)),
        |device, (output, kept)| {
            if STABLE {
                partition_if(device, &input, output, kept, IsOdd)
            } else {
                partition_unstable_if(device, &input, output, kept, IsOdd)
            }
        },
        |device, (output, _)| same(device, output.into(), (&expected).into()),
    )
}

fn small_bins(bench: &mut Bench, name: &str, len: usize, against: &str) -> Result<()> {
    bins(bench, name, random_words(len, 1).into_iter().map(|word| word % 256).collect(), 1, against)
}

fn bins(bench: &mut Bench, name: &str, words: Vec<u32>, width: u32, against: &str) -> Result<()> {
    let (input, mut expected) = (bench.device.upload(&words)?, [0; 256]);
    words.iter().for_each(|word| expected[(word / width) as usize] += 1);
    measure(
        bench,
        (name, Work::Bytes(4 * words.len()), against),
        |device| device.zeros(256),
        |device, bins| histogram(device, &input, bins, EvenBins { start: 0, width }),
        |_, bins| Ok(bins.to_vec()? == expected),
    )
}

pub fn sort_keys(bench: &mut Bench, name: &str, len: usize, against: &str) -> Result<()> {
    sorting(bench, name, len, 0, false, against)
}

/// The sort is in place, so each call first copies in fresh keys. The time of those copies alone is taken off.
fn sorting(bench: &mut Bench, name: &str, len: usize, from: usize, with_values: bool, against: &str) -> Result<()> {
    let device = bench.device.clone();
    let unsorted = device.upload(&random_words(len, 1))?;
    let indices = device.upload(&Vec::from_iter(0..len as u32))?;
    let (mut keys, mut values) = (device.zeros(from + len)?, device.zeros(len)?);
    bench.with_each_variant(|bench| {
        let copying = bench.time(|| device.copy(&unsorted, keys.slice_mut(from..)))?;
        let time = bench.time(|| {
            device.copy(&unsorted, keys.slice_mut(from..))?;
            if with_values {
                sort_pairs(&device, keys.slice_mut(from..), &mut values)
            } else {
                sort(&device, keys.slice_mut(from..))
            }
        })?;

        // A sort of pairs can be checked on the device. Keys alone must then come out as they do there.
        let (mut paired, mut faults) = (device.zeros(len)?, device.zeros(1)?);
        device.copy(&unsorted, &mut paired)?;
        device.copy(&indices, &mut values)?;
        sort_pairs(&device, &mut paired, &mut values)?;
        device.dispatch(Grid::covering(len), count_missorted(&unsorted, &paired, &values, &mut faults))?;
        let correct = faults.to_vec()? == [0] && same(&device, keys.slice(from..), (&paired).into())?;
        bench.report(name, time - copying, Work::Items(len), against, correct)
    })
}

/// None is counted only if `indices` is the one stable order of `unsorted`, and `keys` is in that order.
#[kernel(workgroup_size = 256)]
pub fn count_missorted(unsorted: &[u32], keys: &[u32], indices: &[u32], faults: &AtomicU32) {
    let i = global_id().x;
    if i < keys.len() {
        let ascends = i == 0 || (keys[i - 1], indices[i - 1]) < (keys[i], indices[i]);
        if !ascends || unsorted[indices[i] as usize] != keys[i] {
            faults.fetch_add(1, Relaxed);
        }
    }
}

#[kernel(workgroup_size = 256)]
pub fn count_differences(left: &[u32], right: &[u32], faults: &AtomicU32) {
    let i = global_id().x;
    if i < left.len() && left[i] != right[i] {
        faults.fetch_add(1, Relaxed);
    }
}

/// Compares on the device, which is far quicker than reading both back.
pub fn same(device: &Device, left: View<'_, u32>, right: View<'_, u32>) -> Result<bool> {
    let mut faults = device.zeros(1)?;
    device.dispatch(Grid::covering(left.len()), count_differences(left, right, &mut faults))?;
    Ok(left.len() == right.len() && faults.to_vec()? == [0])
}
