//! What exact floats cost: each operation in a chain that does little else, beside the same under `fast_math`.

use crate::harness::{Bench, Work, random_words};
use kernel_core::Result;
use kernel_core::prelude::*;

/// Enough for each element that its load and its store weigh little.
#[device]
const STEPS: usize = 256;

#[device]
#[derive(Clone, Copy)]
enum Operation {
    ProductAndSum,
    Quotient,
    Root,
    Exp,
    Ln,
    Sin,
}

/// Each chain converges, so that an approximate device stays near the host.
#[device]
fn chain(operation: Operation, seed: f32) -> f32 {
    (0..STEPS).fold(seed, |x, _| match operation {
        Operation::ProductAndSum => 0.5 * x + seed,
        Operation::Quotient => seed / (x + 1.0),
        Operation::Root => (x + seed).sqrt(),
        Operation::Exp => (-x - seed).exp(),
        Operation::Ln => (x + seed).ln(),
        Operation::Sin => (x + seed).sin(),
    })
}

#[kernel(workgroup_size = 256)]
fn exact(#[specialize] operation: Operation, seeds: &[f32], output: &mut [f32]) {
    if let Some(result) = output.get_mut(global_id().x) {
        *result = chain(operation, seeds[global_id().x]);
    }
}

#[kernel(workgroup_size = 256, fast_math)]
fn approximate(#[specialize] operation: Operation, seeds: &[f32], output: &mut [f32]) {
    if let Some(result) = output.get_mut(global_id().x) {
        *result = chain(operation, seeds[global_id().x]);
    }
}

pub fn run(bench: &mut Bench) -> Result<()> {
    /// Few seeds, each many times over, so that the host can check every result quickly.
    const SEEDS: u32 = 1024;
    let (device, len) = (bench.device.clone(), bench.len() / 64);
    let seed = |number: u32| 1.25 + number as f32 / (2 * SEEDS) as f32;
    let numbers: Vec<u32> = random_words(len, 12).into_iter().map(|word| word % SEEDS).collect();
    let cases = [
        ("a * b + c", Operation::ProductAndSum, 0.0),
        ("a / b", Operation::Quotient, 0.0),
        ("sqrt", Operation::Root, 0.0),
        ("exp", Operation::Exp, 1e-6),
        ("ln", Operation::Ln, 1e-6),
        ("sin", Operation::Sin, 1e-6),
    ];
    for (name, operation, tolerance) in cases {
        let (name, fast_name) = (format!("floats: {name}"), format!("floats: {name}, fast_math"));
        if !bench.wants(&name) {
            continue;
        }
        let seeds = device.upload(&numbers.iter().copied().map(seed).collect::<Vec<_>>())?;
        let (mut output, grid) = (device.zeros(len)?, Grid::covering(len));
        let wanted: Vec<f32> = (0..SEEDS).map(|number| chain(operation, seed(number))).collect();
        let is_within = |found: Vec<f32>, error: f32| {
            found.iter().zip(&numbers).all(|(found, &number)| (found - wanted[number as usize]).abs() <= error)
        };
        let time = bench.time(|| device.dispatch(grid, approximate(operation, &seeds, &mut output)))?;
        bench.report(&fast_name, time, Work::Items(STEPS * len), "", is_within(output.to_vec()?, 1e-3))?;
        let time = bench.time(|| device.dispatch(grid, exact(operation, &seeds, &mut output)))?;
        bench.report(&name, time, Work::Items(STEPS * len), &fast_name, is_within(output.to_vec()?, tolerance))?;
    }
    Ok(())
}
