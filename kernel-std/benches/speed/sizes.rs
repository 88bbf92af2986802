//! Throughput against size, for `plot.py`.

use crate::harness::{Bench, Work, random_words};
use crate::{convolution, scan, transpose};
use kernel_core::Result;
use kernel_core::prelude::*;

pub fn run(bench: &mut Bench) -> Result<()> {
    for power in (10..=if bench.small { 14 } else { 28 }).step_by(2) {
        let (len, side) = (1 << power, 1 << (power / 2));
        let name = |case: &str| Some(format!("size 2^{power}: {case}")).filter(|name| bench.wants(name));
        let [copying, transposing, convolving, scanning, summing, sorting] =
            ["copy", "transpose", "conv1d", "inclusive_sum", "reduce", "sort"].map(name);
        if let Some(name) = copying {
            copy(bench, &name, len, "")?;
        }
        if let Some(name) = transposing {
            transpose::case::<u32>(bench, &name, [side, side], 0, "")?;
        }
        if let Some(name) = convolving {
            convolution::signal(bench, &name, len, 4, 0, "")?;
        }
        if let Some(name) = scanning {
            scan::scan(bench, &name, len, "")?;
        }
        if let Some(name) = summing {
            scan::sum_words(bench, &name, len, "")?;
        }
        if let Some(name) = sorting {
            scan::sort_keys(bench, &name, len, "")?;
        }
    }
    Ok(())
}

#[kernel(workgroup_size = 256)]
pub fn copy_vectors(from: &[[u32; 4]], to: &mut [[u32; 4]]) {
    let i = global_id().x;
    if i < from.len() && i < to.len() {
        to[i] = from[i];
    }
}

/// The plainest kernel that moves `len` words at full speed.
pub fn copy(bench: &mut Bench, name: &str, len: usize, against: &str) -> Result<()> {
    let (device, words) = (bench.device.clone(), random_words(len, 1));
    let (from, mut to) = (device.upload(words.as_chunks::<4>().0)?, device.zeros(len / 4)?);
    let time = bench.time(|| device.dispatch(Grid::covering(len / 4), copy_vectors(&from, &mut to)))?;
    bench.report(name, time, Work::Bytes(8 * len), against, to.to_vec()?.as_flattened() == words)
}
