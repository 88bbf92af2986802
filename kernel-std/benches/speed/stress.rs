//! Runs the algorithms whose workgroups talk to each other 10,000 times each, and checks every value on the device.
//!
//! Each run has a random length and offset. In every tenth, look-backs do not spin, so that they fall back.

use crate::fifo::{PART, pop_parts, push_parts};
use crate::harness::{Bench, Work, random_words};
use crate::scan::{count_differences, count_missorted, running_sums};
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_std::tiling::{TILINGS, Tiling, Tilings};
use kernel_std::{Fifo, inclusive_sum, sort_pairs};
use std::time::Instant;

pub fn run(bench: &mut Bench) -> Result<()> {
    let (device, most) = (bench.device.clone(), bench.len() / 8);
    let words = random_words(most, 2);

    if bench.wants("stress: scan") {
        let (input, expected) = (device.upload(&words)?, device.upload(&running_sums(&words))?);
        let mut output = device.zeros(most + 4)?;
        repeat(bench, "stress: scan", most, |len, from, faults| {
            let mut output = output.slice_mut(from..from + len);
            device.fill(&mut output, 0)?;
            inclusive_sum(&device, input.slice(..len), &mut output)?;
            device.dispatch(Grid::covering(len), count_differences(&output, expected.slice(..len), faults))
        })?;
    }

    if bench.wants("stress: sort") {
        let (unsorted, indices) = (device.upload(&words)?, device.upload(&Vec::from_iter(0..most as u32))?);
        let (mut keys, mut values) = (device.zeros(most + 4)?, device.zeros(most)?);
        repeat(bench, "stress: sort", most, |len, from, faults| {
            let (mut keys, mut values) = (keys.slice_mut(from..from + len), values.slice_mut(..len));
            device.copy(unsorted.slice(..len), &mut keys)?;
            device.copy(indices.slice(..len), &mut values)?;
            sort_pairs(&device, &mut keys, &mut values)?;
            device.dispatch(Grid::covering(len), count_missorted(unsorted.slice(..len), &keys, &values, faults))
        })?;
    }

    if bench.wants("stress: FIFO") {
        let (indices, mut fifo) = (device.upload(&Vec::from_iter(0..most as u32))?, Fifo::new(&device, most)?);
        let (mut output, mut seen) = (device.zeros(most + 4)?, device.zeros(most)?);
        repeat(bench, "stress: FIFO", most, |len, from, faults| {
            let (mut output, grid) = (output.slice_mut(from..from + len), Grid::workgroups(len.div_ceil(PART)));
            device.fill(&mut output, u32::MAX)?;
            device.fill(seen.slice_mut(..len), 0)?;
            device.dispatch(grid, push_parts(indices.slice(..len), fifo.queue(&device)?))?;
            device.dispatch(grid, pop_parts(fifo.queue(&device)?, &mut output))?;
            device.dispatch(Grid::covering(len), count_repeats(&output, seen.slice_mut(..len), faults))
        })?;
    }
    Ok(())
}

/// Calls `round` with a length, an offset and the counter of wrong values.
fn repeat(
    bench: &mut Bench,
    name: &str,
    most: usize,
    mut round: impl FnMut(usize, usize, &mut Buffer<u32>) -> Result<()>,
) -> Result<()> {
    let rounds = if bench.small { 20 } else { 10_000 };
    let (mut random, mut faults, start) = (fastrand::Rng::with_seed(1), bench.device.zeros(1)?, Instant::now());
    let (impatient, mut elements) = (Tilings::of(&bench.device).map(|tiling| Tiling { spin_limit: 0, ..tiling }), 0);
    for number in 0..rounds {
        TILINGS.force(&bench.device, (number % 10 == 9).then_some(impatient));
        let len = random.usize(1..=most);
        round(len, random.usize(..2) * random.usize(1..4), &mut faults)?;
        elements += len;
    }
    TILINGS.force(&bench.device, None);
    let correct = faults.to_vec()? == [0];
    let (name, time) = (format!("{name}, {rounds} checked runs"), start.elapsed().as_secs_f64() * 1e3);
    bench.report(&name, time, Work::Items(elements), "", correct)
}

/// None is counted only if `values` is a permutation of the indices of `seen`.
#[kernel(workgroup_size = 256)]
fn count_repeats(values: &[u32], seen: &[AtomicU32], faults: &AtomicU32) {
    let i = global_id().x;
    if i < values.len() && seen[values[i] as usize].swap(1, Relaxed) != 0 {
        faults.fetch_add(1, Relaxed);
    }
}
