//! Wide, short and segmented sorts, top-k, merging and runs of keys, beside CUB and PyTorch.

use crate::harness::{Bench, Work, random_words};
use crate::scan::{measure, same};
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_std::*;

pub fn run(bench: &mut Bench) -> Result<()> {
    let len = bench.len();
    let mut case = |name: &str, peer: &str, case: &dyn Fn(&mut Bench, &str, &str) -> Result<()>| {
        if bench.wants(name) { case(bench, name, &format!("{peer} {name}")) } else { Ok(()) }
    };
    case("sort u64 keys", "CUB", &|bench, name, peer| sort_wide::<u32>(bench, name, len, false, peer))?;
    case("sort u64 keys, u32 values", "CUB", &|bench, name, peer| sort_wide::<u32>(bench, name, len, true, peer))?;
    case("sort u64 keys, u64 values", "CUB", &|bench, name, peer| sort_wide::<u64>(bench, name, len, true, peer))?;
    case("sort 2^12", "PyTorch", &sort_short)?;
    for mean in [16, 1000, 100_000] {
        let name = format!("segmented sort, segments of {mean}");
        case(&name, "CUB", &|bench, name, peer| sort_segments(bench, name, len, mean, peer))?;
    }
    case("top 40 of 50,000", "PyTorch", &|bench, name, peer| top(bench, name, 50_000, 40, peer))?;
    case("top 1,000 of 2^26", "PyTorch", &|bench, name, peer| top(bench, name, len, 1000, peer))?;
    case("merge", "CUB", &|bench, name, peer| merge_halves(bench, name, len, peer))?;
    for mean in [4, 1000] {
        case(&format!("unique, runs of {mean}"), "CUB", &|bench, name, peer| {
            runs(bench, name, len, mean, false, peer)
        })?;
        case(&format!("reduce by key, runs of {mean}"), "CUB", &|bench, name, peer| {
            runs(bench, name, len, mean, true, peer)
        })?;
    }
    Ok(())
}

/// Times a call that sorts `keys` in place. Each call first copies in fresh ones, and the time of that is taken off.
fn time_in_place<K: Pod>(
    bench: &Bench,
    unsorted: &Buffer<K>,
    keys: &mut Buffer<K>,
    mut call: impl FnMut(&mut Buffer<K>) -> Result<()>,
) -> Result<f64> {
    let copying = bench.time(|| bench.device.copy(unsorted, &mut *keys))?;
    Ok(bench.time(|| bench.device.copy(unsorted, &mut *keys).and_then(|()| call(keys)))? - copying)
}

/// Counts nothing only if, within each segment, `indices` is the one stable order of `unsorted` and `keys` is in it.
#[kernel(workgroup_size = 256, instances(<u32>, <u64>))]
fn count_missorted<K: Copy + Ord>(unsorted: &[K], segments: &[u32], keys: &[K], indices: &[u32], faults: &AtomicU32) {
    let (i, segment) = (global_id().x, |at: usize| segments.get(at).copied().unwrap_or(0));
    if i < keys.len() {
        let ascends = i == 0 || segment(i - 1) != segment(i) || (keys[i - 1], indices[i - 1]) < (keys[i], indices[i]);
        if !ascends || unsorted[indices[i] as usize] != keys[i] || segment(indices[i] as usize) != segment(i) {
            faults.fetch_add(1, Relaxed);
        }
    }
}

fn words<T: Pod>(buffer: &Buffer<T>) -> Result<View<'_, u32>> {
    buffer.slice(..).cast()
}

/// An `argsort` can be checked on the device. The timed call must then put keys and values in the same order.
fn sort_wide<V: Number>(bench: &mut Bench, name: &str, len: usize, with_values: bool, against: &str) -> Result<()> {
    let device = bench.device.clone();
    let unsorted = device.upload::<u64>(&bytemuck::pod_collect_to_vec(&random_words(2 * len, 1)))?;
    let (mut keys, mut sorted, mut order) = (device.zeros(len)?, device.zeros(len)?, device.zeros(len)?);
    let (mut values, mut moved, mut faults) = (device.zeros::<V>(len)?, device.zeros(len)?, device.zeros(1)?);
    argsort(&device, &unsorted, &mut order, Order::Ascending)?;
    gather(&device, &unsorted, &order, &mut sorted)?;
    let check = count_missorted::<u64>(&unsorted, order.slice(..0), &sorted, &order, &mut faults);
    device.dispatch(Grid::covering(len), check)?;
    iota(&device, &mut values, V::zeroed())?;
    gather(&device, &values, &order, &mut moved)?;
    bench.with_each_variant(|bench| {
        let call = |keys: &mut Buffer<u64>, values: &mut Buffer<V>| {
            if with_values { sort_pairs(&device, keys, values) } else { sort(&device, keys) }
        };
        let time = time_in_place(bench, &unsorted, &mut keys, |keys| call(keys, &mut values))?;
        device.copy(&unsorted, &mut keys)?;
        iota(&device, &mut values, V::zeroed())?;
        call(&mut keys, &mut values)?;
        let correct = faults.to_vec()? == [0]
            && same(&device, words(&keys)?, words(&sorted)?)?
            && (!with_values || same(&device, words(&values)?, words(&moved)?)?);
        bench.report(name, time, Work::Items(len), against, correct)
    })
}

/// The sort moves values too, as PyTorch's does. The copy of fresh keys is not taken off, since it is mostly a launch.
fn sort_short(bench: &mut Bench, name: &str, against: &str) -> Result<()> {
    let mut expected = random_words(1 << 12, 1);
    let unsorted = bench.device.upload(&expected)?;
    expected.sort();
    measure(
        bench,
        (name, Work::Items(expected.len()), against),
        |device| Ok((device.zeros(unsorted.len())?, device.zeros::<u32>(unsorted.len())?)),
        |device, (keys, values)| device.copy(&unsorted, &mut *keys).and_then(|()| sort_pairs(device, keys, values)),
        |_, (keys, _)| Ok(keys.to_vec()? == expected),
    )
}

/// For each of `len` elements, the number of its run. One random word in `mean` starts a run.
fn run_numbers(len: usize, mean: u32) -> Vec<u32> {
    let mut numbers = random_words(len, 2);
    numbers[0] = 0;
    (1..len).for_each(|at| numbers[at] = numbers[at - 1] + u32::from(numbers[at].is_multiple_of(mean)));
    numbers
}

fn sort_segments(bench: &mut Bench, name: &str, len: usize, mean: u32, against: &str) -> Result<()> {
    let (device, numbers) = (bench.device.clone(), run_numbers(len, mean));
    let starts = (0..=len).filter(|&at| at == 0 || at == len || numbers[at] != numbers[at - 1]);
    let offsets = device.upload(&Vec::from_iter(starts.map(|at| at as u32)))?;
    let (unsorted, segments) = (device.upload(&random_words(len, 1))?, device.upload(&numbers)?);
    let (mut keys, mut sorted, mut order, mut faults) =
        (device.zeros(len)?, device.zeros(len)?, device.zeros(len)?, device.zeros(1)?);
    device.copy(&unsorted, &mut sorted)?;
    iota(&device, &mut order, 0u32)?;
    sort_pairs_segmented(&device, &mut sorted, &mut order, &offsets, Order::Ascending)?;
    device.dispatch(Grid::covering(len), count_missorted::<u32>(&unsorted, &segments, &sorted, &order, &mut faults))?;
    bench.with_each_variant(|bench| {
        let time = time_in_place(bench, &unsorted, &mut keys, |keys| {
            sort_segmented(&device, keys, &offsets, Order::Ascending)
        })?;
        let correct = faults.to_vec()? == [0] && same(&device, words(&keys)?, words(&sorted)?)?;
        bench.report(name, time, Work::Items(len), against, correct)
    })
}

/// The scores are uniform from 0 to 1, as those of `torch.rand` are.
fn top(bench: &mut Bench, name: &str, len: usize, k: usize, against: &str) -> Result<()> {
    let scores = Vec::from_iter(random_words(len, 1).into_iter().map(|word| (word >> 8) as f32 / (1 << 24) as f32));
    let least = 1.0 - 4.0 * k as f32 / len as f32;
    let mut expected = Vec::from_iter((0..len as u32).filter(|&at| scores[at as usize] >= least));
    expected.sort_by(|&a, &b| scores[b as usize].total_cmp(&scores[a as usize]));
    let (input, best) =
        (bench.device.upload(&scores)?, Vec::from_iter(expected[..k].iter().map(|&at| scores[at as usize])));
    measure(
        bench,
        (name, Work::Items(len), against),
        |device| Ok((device.zeros(k)?, device.zeros(k)?)),
        |device, (top, indices)| top_k(device, &input, top, indices, Order::Descending),
        |_, (top, indices)| Ok(top.to_vec()? == best && indices.to_vec()? == expected[..k]),
    )
}

fn merge_halves(bench: &mut Bench, name: &str, len: usize, against: &str) -> Result<()> {
    let (device, words) = (&bench.device, random_words(len, 1));
    let (mut halves, mut expected) = (device.upload(&words)?, device.upload(&words)?);
    sort(device, halves.slice_mut(..len / 2))?;
    sort(device, halves.slice_mut(len / 2..))?;
    sort(device, &mut expected)?;
    measure(
        bench,
        (name, Work::Bytes(8 * len), against),
        |device| device.zeros(len),
        |device, output| merge(device, halves.slice(..len / 2), halves.slice(len / 2..), output, Order::Ascending),
        |device, output| same(device, output.into(), (&expected).into()),
    )
}

fn runs(bench: &mut Bench, name: &str, len: usize, mean: u32, reduces: bool, against: &str) -> Result<()> {
    let (device, numbers, words) = (&bench.device, run_numbers(len, mean), random_words(len, 1));
    let mut sums = vec![0u32; numbers[len - 1] as usize + 1];
    numbers.iter().zip(&words).for_each(|(&run, &word)| sums[run as usize] = sums[run as usize].wrapping_add(word));
    let (keys, values, count) = (device.upload(&numbers)?, device.upload(&words)?, sums.len());
    let (firsts, sums) = (device.upload(&Vec::from_iter(0..count as u32))?, device.upload(&sums)?);
    measure(
        bench,
        (name, Work::Bytes(4 * (len + count) * (1 + usize::from(reduces))), against),
        |device| Ok((device.zeros(len)?, device.zeros(len)?, device.zeros(1)?)),
        |device, (output, totals, found)| {
            if reduces {
                reduce_by_key(device, &keys, &values, output, totals, found, Sum)
            } else {
                unique(device, &keys, output, found)
            }
        },
        |device, (output, totals, found)| {
            Ok(found.to_vec()? == [count as u32]
                && same(device, output.slice(..count), (&firsts).into())?
                && (!reduces || same(device, totals.slice(..count), (&sums).into())?))
        },
    )
}
