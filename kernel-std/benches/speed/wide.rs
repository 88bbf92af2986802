//! The 64-bit operations that the emitter builds from simpler ones, beside CUDA's own. `cub.cu` has the same loops.

use crate::harness::{Bench, Work, random_words};
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_core::wgpu::Features;

/// Enough for each element that its load and its store weigh little.
#[device]
const STEPS: usize = 64;

#[device]
#[derive(Clone, Copy)]
enum Operation {
    Remainder,
    RemainderByConstant,
    Root,
}

#[device]
fn repeated(operation: Operation, seed: u32) -> u64 {
    let scrambled = |x: u64| x.wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_add(1);
    let divisor = u64::from(seed) << 8 | 1;
    match operation {
        Operation::Remainder => (0..STEPS).fold(divisor, |x, _| scrambled(x) % divisor),
        Operation::RemainderByConstant => (0..STEPS).fold(divisor, |x, _| scrambled(x) % 1_000_000_007),
        Operation::Root => (0..STEPS).fold(0.0f64, |x, _| (x + f64::from(seed)).sqrt()).to_bits(),
    }
}

#[kernel(workgroup_size = 256)]
fn repeat(#[specialize] operation: Operation, seeds: &[u32], output: &mut [u64]) {
    if let Some(result) = output.get_mut(global_id().x) {
        *result = repeated(operation, seeds[global_id().x]);
    }
}

pub fn run(bench: &mut Bench) -> Result<()> {
    let (device, len) = (bench.device.clone(), bench.len() / 64);
    if !device.info().features.contains(Features::SHADER_INT64 | Features::SHADER_F64) {
        return Ok(());
    }
    let cases = [
        ("u64 remainder", Operation::Remainder),
        ("u64 remainder by a constant", Operation::RemainderByConstant),
        ("f64 root", Operation::Root),
    ];
    for (name, operation) in cases {
        if bench.wants(name) {
            let seeds = random_words(len, 11);
            let (input, mut output) = (device.upload(&seeds)?, device.zeros(len)?);
            let time = bench.time(|| device.dispatch(Grid::covering(len), repeat(operation, &input, &mut output)))?;
            let correct = output.to_vec()?.into_iter().eq(seeds.iter().map(|&seed| repeated(operation, seed)));
            bench.report(name, time, Work::Items(STEPS * len), &format!("CUDA {name}"), correct)?;
        }
    }
    Ok(())
}
