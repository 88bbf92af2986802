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
    let cases: [(&str, Case); 9] = [
        ("host: copy and wait", one_copy),
        ("host: transpose 8192×8192 and wait", one_transpose),
        ("host: 100 scans after six idle seconds", scans_after_pause),
        ("host: launch and read a word, 1,000 times", round_trips),
        ("host: 10,000 replayed launches", replays),
        ("host: 20 kernels compiled ahead, cold", compiled_ahead),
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

fn replays(bench: &mut Bench, name: &str) -> Result<()> {
    const LAUNCHES: u32 = 10_000;
    let (device, mut expected) = (bench.device.clone(), 0);
    let mut count = device.zeros(1)?;
    let graph = device.capture(|recorder| {
        (0..LAUNCHES).try_for_each(|_| recorder.dispatch(Grid::workgroups(1), increment(&mut count)))
    })?;
    let time = bench.time_on_host(|| {
        expected += LAUNCHES;
        graph.replay().and(device.sync())
    })?;
    bench.report(name, time, Work::Items(LAUNCHES as usize), "", count.to_vec()? == [expected])
}

#[kernel(workgroup_size = 1)]
fn scramble(#[specialize] key: u32, word: &mut u32) {
    *word = scrambled(key, *word);
}

#[device]
fn scrambled(key: u32, word: u32) -> u32 {
    (0..32).fold(word, |word, round| (word ^ key).wrapping_mul(0x9E37_79B9).rotate_left(round) % (key | 1 << 31))
}

/// Each kernel has a random key, so that no cache of the driver's holds it.
fn compiled_ahead(bench: &mut Bench, name: &str) -> Result<()> {
    const IN_TURN: &str = "host: 20 kernels compiled as launched, cold";
    let device = bench.device.clone();
    for (name, against) in [(IN_TURN, ""), (name, IN_TURN)] {
        let (keys, mut word, start) = ([(); 20].map(|()| fastrand::u32(..)), device.zeros(1)?, Instant::now());
        if name != IN_TURN {
            device.precompile(|recorder| {
                keys.iter().try_for_each(|&key| recorder.dispatch(Grid::workgroups(1), scramble(key, &mut word)))
            })?;
        }
        keys.iter().try_for_each(|&key| device.dispatch(Grid::workgroups(1), scramble(key, &mut word)))?;
        let is_right = word.to_vec()? == [keys.iter().fold(0, |word, &key| scrambled(key, word))];
        bench.report(name, start.elapsed().as_secs_f64() * 1e3, Work::Items(keys.len()), against, is_right)?;
    }
    Ok(())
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
    let time = bench.time_on_host(|| buffer.read_into(&mut read))?;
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
