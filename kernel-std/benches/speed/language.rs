//! What iterators, closures and `Option` cost: one kernel written with them, and its twin with loops and indices.

use crate::harness::{Bench, Work, random_words};
use kernel_core::Result;
use kernel_core::prelude::*;

#[device]
const WINDOW: usize = 32;

/// The weighted sum of the odd values in the window that starts at `start`, or 0 if the input ends inside it.
#[device]
fn score_with_iterators(input: &[u32], start: usize, weights: [u32; WINDOW]) -> u32 {
    let weighted = |window: &[u32]| {
        let odd = window.iter().zip(weights).filter(|(value, _)| *value % 2 == 1);
        odd.map(|(value, weight)| value.wrapping_mul(weight)).fold(0, |sum: u32, term| sum.wrapping_add(term))
    };
    input.get(start..start + WINDOW).map_or(0, weighted)
}

#[kernel(workgroup_size = 256)]
fn with_iterators(weights: [u32; WINDOW], input: &[u32], output: &mut [u32]) {
    if let Some(score) = output.get_mut(global_id().x) {
        *score = score_with_iterators(input, global_id().x, weights);
    }
}

#[kernel(workgroup_size = 256)]
fn with_loops(weights: [u32; WINDOW], input: &[u32], output: &mut [u32]) {
    let start = global_id().x;
    if start < output.len() {
        let mut sum = 0u32;
        if start + WINDOW <= input.len() {
            for j in 0..WINDOW {
                let value = input[start + j];
                if value % 2 == 1 {
                    sum = sum.wrapping_add(value.wrapping_mul(weights[j]));
                }
            }
        }
        output[start] = sum;
    }
}

pub fn run(bench: &mut Bench) -> Result<()> {
    const LOOPS: &str = "language: loops and indices";
    const ITERATORS: &str = "language: iterators, closures and Option";
    if !bench.wants(LOOPS) && !bench.wants(ITERATORS) {
        return Ok(());
    }
    let (device, len) = (bench.device.clone(), bench.len() / 4);
    let (values, weights) = (random_words(len, 10), std::array::from_fn(|j| 2 * j as u32 + 1));
    let expected: Vec<_> = (0..len).map(|start| score_with_iterators(&values, start, weights)).collect();
    let input = device.upload(&values)?;

    let mut output = device.zeros(len)?;
    let time = bench.time(|| device.dispatch(Grid::covering(len), with_loops(weights, &input, &mut output)))?;
    bench.report(LOOPS, time, Work::Bytes(8 * len), "", output.to_vec()? == expected)?;

    let mut output = device.zeros(len)?;
    let time = bench.time(|| device.dispatch(Grid::covering(len), with_iterators(weights, &input, &mut output)))?;
    bench.report(ITERATORS, time, Work::Bytes(8 * len), LOOPS, output.to_vec()? == expected)
}
