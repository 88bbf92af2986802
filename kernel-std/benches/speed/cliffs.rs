//! Ordinary code that a compiler could make far slower than its hand-written twin.

mod marcher;

use crate::harness::{Bench, Work, random_words, small_floats};
use kernel_core::Result;
use kernel_core::prelude::*;

pub fn run(bench: &mut Bench) -> Result<()> {
    table::<256>(bench, |keys, found| in_small_table(keys, found))?;
    table::<1024>(bench, |keys, found| in_large_table(keys, found))?;
    rows_of_halves(bench)?;
    marcher::run(bench)
}

#[device]
const fn hashes<const N: usize>() -> [u32; N] {
    let (mut table, mut i) = ([0; N], 0);
    while i < N {
        table[i] = (i as u32).wrapping_mul(2_654_435_761);
        i += 1;
    }
    table
}

#[device]
const SMALL: [u32; 256] = hashes();
#[device]
const LARGE: [u32; 1024] = hashes();

#[device]
fn look_up<const N: usize>(table: &[u32; N], keys: &[u32], found: &mut [u32]) {
    let i = global_id().x;
    found[i] = table[keys[i] as usize % N];
}

#[kernel(workgroup_size = 256)]
fn in_small_table(keys: &[u32], found: &mut [u32]) {
    look_up(&SMALL, keys, found);
}

#[kernel(workgroup_size = 256)]
fn in_large_table(keys: &[u32], found: &mut [u32]) {
    look_up(&LARGE, keys, found);
}

#[kernel(workgroup_size = 256)]
fn in_buffer(mask: u32, table: &[u32], keys: &[u32], found: &mut [u32]) {
    let i = global_id().x;
    found[i] = table[(keys[i] & mask) as usize];
}

fn table<const N: usize>(
    bench: &mut Bench,
    in_table: impl for<'a> Fn(&'a Buffer<u32>, &'a mut Buffer<u32>) -> kernel_core::Launch<'a>,
) -> Result<()> {
    let [by_buffer, by_constant] = ["buffer", "constant"].map(|kind| format!("cliff: table of {N} words in a {kind}"));
    if !bench.wants(&by_buffer) && !bench.wants(&by_constant) {
        return Ok(());
    }
    let (device, len, table) = (bench.device.clone(), bench.len() / 4, hashes::<N>());
    let keys = random_words(len, 15);
    let expected: Vec<_> = keys.iter().map(|&key| table[key as usize % N]).collect();
    let (keys, table, grid) = (device.upload(&keys)?, device.upload(&table)?, Grid::covering(len));

    let mut found = device.zeros(len)?;
    let time = bench.time(|| device.dispatch(grid, in_buffer(N as u32 - 1, &table, &keys, &mut found)))?;
    bench.report(&by_buffer, time, Work::Bytes(8 * len), "", found.to_vec()? == expected)?;

    let mut found = device.zeros(len)?;
    let time = bench.time(|| device.dispatch(grid, in_table(&keys, &mut found)))?;
    bench.report(&by_constant, time, Work::Bytes(8 * len), &by_buffer, found.to_vec()? == expected)
}

#[kernel(workgroup_size = 256)]
fn sum_through_reference(rows: &[[f16; 8]], sums: &mut [f32]) {
    let i = global_id().x;
    sums[i] = rows[i].iter().map(|&half| fast::from_f16(half)).sum();
}

#[kernel(workgroup_size = 256)]
fn sum_of_copy(rows: &[[f16; 8]], sums: &mut [f32]) {
    let i = global_id().x;
    sums[i] = rows[i].into_iter().map(fast::from_f16).sum();
}

fn rows_of_halves(bench: &mut Bench) -> Result<()> {
    const COPIED: &str = "cliff: rows of f16, copied whole";
    const BORROWED: &str = "cliff: rows of f16, by iter()";
    if !bench.wants(COPIED) && !bench.wants(BORROWED) {
        return Ok(());
    }
    let (device, len) = (bench.device.clone(), bench.len() / 8);
    let values = small_floats(8 * len, 16);
    let (rows, grid) = (values.as_chunks::<8>().0, Grid::covering(len));
    let expected: Vec<f32> = rows.iter().map(|row| row.iter().sum()).collect();
    let rows = device.upload(&rows.iter().map(|row| row.map(f16::from_f32)).collect::<Vec<_>>())?;

    let mut sums = device.zeros(len)?;
    let time = bench.time(|| device.dispatch(grid, sum_of_copy(&rows, &mut sums)))?;
    bench.report(COPIED, time, Work::Bytes(20 * len), "", sums.to_vec()? == expected)?;

    let mut sums = device.zeros(len)?;
    let time = bench.time(|| device.dispatch(grid, sum_through_reference(&rows, &mut sums)))?;
    bench.report(BORROWED, time, Work::Bytes(20 * len), COPIED, sums.to_vec()? == expected)
}
