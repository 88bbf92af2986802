//! What a whole program waits for, by the host's clock: single calls, transfers, and work after a pause.

use crate::harness::{Bench, Work, random_words};
use crate::scan::running_sums;
use crate::sizes::copy_vectors;
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_std::{Matrix, inclusive_sum, sort, transpose};
use std::time::{Duration, Instant};

/// The peer of one memory-bound call and the wait for it.
const ONE_COPY: &str = "CUDA copy and wait";

type Case = fn(&mut Bench, &str) -> Result<()>;

pub fn run(bench: &mut Bench) -> Result<()> {
    let cases: [(&str, Case); 7] = [
        ("host: copy and wait", one_copy),
        ("host: transpose 8192×8192 and wait", one_transpose),
        ("host: 100 scans after six idle seconds", scans_after_pause),
        ("host: launch and read a word, 1,000 times", round_trips),
        ("host: upload 256 MiB", upload),
        ("host: read 256 MiB", read),
        ("host: upload, sort and read back", whole_sort),
    ];
    for (name, case) in cases {
        if bench.wants(name) {
            case(bench, name)?;
        }
    }
    Ok(())
}

fn one_copy(bench: &mut Bench, name: &str) -> Result<()> {
    let (device, words) = (bench.device.clone(), random_words(bench.len(), 1));
    let (from, mut to) = (device.upload(words.as_chunks::<4>().0)?, device.zeros(words.len() / 4)?);
    let time = bench.time_on_host(|| {
        device.dispatch(Grid::covering(from.len()), copy_vectors(&from, &mut to))?;
        device.sync()
    })?;
    bench.report(name, time, Work::Bytes(8 * words.len()), ONE_COPY, to.to_vec()?.as_flattened() == words)
}

fn one_transpose(bench: &mut Bench, name: &str) -> Result<()> {
    let (device, side, words) = (bench.device.clone(), bench.side(8192), random_words(bench.len(), 1));
    let (from, mut to) = (device.upload(&words)?, device.zeros(words.len())?);
    let time = bench.time_on_host(|| {
        transpose(&device, Matrix::new(&from, side, side), Matrix::new(&mut to, side, side))?;
        device.sync()
    })?;
    let is_right = to.to_vec()?.iter().enumerate().all(|(at, &word)| word == words[at % side * side + at / side]);
    bench.report(name, time, Work::Bytes(8 * words.len()), ONE_COPY, is_right)
}

fn scans_after_pause(bench: &mut Bench, name: &str) -> Result<()> {
    const BUSY: &str = "host: 100 scans";
    let (device, words) = (bench.device.clone(), random_words(bench.len(), 1));
    let (input, mut output) = (device.upload(&words)?, device.zeros(words.len())?);
    let mut scans = || (0..100).try_for_each(|_| inclusive_sum(&device, &input, &mut output)).and(device.sync());
    let busy = bench.time_on_host(&mut scans)?;
    std::thread::sleep(Duration::from_secs(if bench.small { 0 } else { 6 }));
    let start = Instant::now();
    scans()?;
    let (idle, work) = (start.elapsed().as_secs_f64() * 1e3, Work::Bytes(800 * words.len()));
    let is_right = output.to_vec()? == running_sums(&words);
    bench.report(BUSY, busy, work, "", is_right)?;
    bench.report(name, idle, work, BUSY, is_right)
}

#[kernel(workgroup_size = 1)]
fn increment(count: &mut u32) {
    *count += 1;
}

fn round_trips(bench: &mut Bench, name: &str) -> Result<()> {
    let (device, mut expected, mut is_right) = (bench.device.clone(), 0, true);
    let mut count = device.zeros(1)?;
    let time = bench.time_on_host(|| {
        for _ in 0..1000 {
            device.dispatch(Grid::workgroups(1), increment(&mut count))?;
            expected += 1;
            is_right &= count.to_vec()? == [expected];
        }
        Ok(())
    })?;
    bench.report(name, time, Work::Items(1000), "PyTorch launch and read", is_right)
}

fn upload(bench: &mut Bench, name: &str) -> Result<()> {
    let (device, words) = (bench.device.clone(), random_words(bench.len(), 1));
    let mut buffer = device.zeros(0)?;
    let time = bench.time_on_host(|| {
        buffer = device.upload(&words)?;
        device.sync()
    })?;
    bench.report(name, time, Work::Bytes(4 * words.len()), "PyTorch upload", buffer.to_vec()? == words)
}

fn read(bench: &mut Bench, name: &str) -> Result<()> {
    let words = random_words(bench.len(), 1);
    let (buffer, mut read) = (bench.device.upload(&words)?, vec![0; words.len()]);
    let time = bench.time_on_host(|| buffer.to_vec().map(|it| read = it))?;
    bench.report(name, time, Work::Bytes(4 * words.len()), "PyTorch read", read == words)
}

/// Both sides read back into new memory.
fn whole_sort(bench: &mut Bench, name: &str) -> Result<()> {
    let (device, mut words, mut sorted) = (bench.device.clone(), random_words(bench.len(), 1), Vec::new());
    let time = bench.time_on_host(|| {
        let mut keys = device.upload(&words)?;
        sort(&device, &mut keys)?;
        keys.to_vec().map(|keys| sorted = keys)
    })?;
    words.sort_unstable();
    bench.report(name, time, Work::Items(words.len()), "PyTorch upload, sort and read", sorted == words)
}
