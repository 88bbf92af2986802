//! Runs a kernel of its own and five algorithms, checks each against host code, and prints their throughputs.
//!
//! `cargo run --release --example tour`

use kernel_core::DeviceKind;
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_std::{Fifo, Matrix, conv1d, inclusive_sum, matmul, transpose};
use std::time::Instant;

/// Both the kernel and the host call this function.
#[device]
fn scramble(seed: u32) -> u32 {
    let mut x = seed;
    for multiplier in [0x7feb_352d, 0x846c_a68b] {
        x = (x ^ (x >> 16)).wrapping_mul(multiplier);
    }
    x
}

#[kernel(workgroup_size = 256)]
fn scramble_all(input: &[u32], output: &mut [u32]) {
    let i = global_id().x;
    if i < output.len() {
        output[i] = scramble(input[i]);
    }
}

fn main() -> Result<()> {
    let device = Device::new()?;
    println!("{}\n", device.info());
    let is_hardware = !matches!(device.info().kind, DeviceKind::Software | DeviceKind::Executor);
    let (side, product_side, repeats) = if is_hardware { (4096, 2048, 20) } else { (512, 128, 1) };
    let tour = Tour { device: &device, repeats };

    let len = side * side;
    let words: Vec<u32> = (0..len as u32).map(scramble).collect();
    let (input, mut output) = (device.upload(&words)?, device.zeros(len)?);
    let read_and_written = (8 * len) as f64;

    let seconds = tour.time(|| device.dispatch(Grid::covering(len), scramble_all(&input, &mut output)))?;
    let correct = output.to_vec()?.into_iter().eq(words.iter().map(|&word| scramble(word)));
    report("our own kernel", format!("{len}"), read_and_written / seconds, "B/s", correct);

    let weights = [1, 3, 3, 1];
    let taps = device.upload(&weights)?;
    let seconds = tour.time(|| conv1d(&device, &input, &taps, output.slice_mut(..len - 3)))?;
    let weigh = |window: &[u32]| window.iter().zip(weights).map(|(x, w)| x.wrapping_mul(w)).fold(0, u32::wrapping_add);
    let correct = output.slice(..len - 3).to_vec()?.into_iter().eq(words.windows(4).map(weigh));
    report("conv1d", format!("{len}, 4 taps"), read_and_written / seconds, "B/s", correct);

    let seconds = tour.time(|| inclusive_sum(&device, &input, &mut output))?;
    let sums = words.iter().scan(0u32, |sum, &word| {
        *sum = sum.wrapping_add(word);
        Some(*sum)
    });
    report("inclusive_sum", format!("{len}"), read_and_written / seconds, "B/s", output.to_vec()?.into_iter().eq(sums));

    let seconds =
        tour.time(|| transpose(&device, Matrix::new(&input, side, side), Matrix::new(&mut output, side, side)))?;
    let correct = output.to_vec()?.into_iter().eq((0..len).map(|i| words[i % side * side + i / side]));
    report("transpose", format!("{side}×{side}"), read_and_written / seconds, "B/s", correct);

    let (mut fifo, mut moved) = (Fifo::new(&device, len)?, device.zeros(1)?);
    let seconds = tour.time(|| {
        fifo.push(&device, &input, &mut moved)?;
        fifo.pop(&device, &mut output, &mut moved)
    })?;
    let correct = moved.to_vec()? == [len as u32] && output.to_vec()? == words;
    report("Fifo push and pop", format!("{len}"), 2.0 * read_and_written / seconds, "B/s", correct);

    multiply(&tour, product_side, &words)
}

fn multiply(tour: &Tour, side: usize, words: &[u32]) -> Result<()> {
    // Small whole numbers, so that the sums are exact in any order.
    let values: Vec<f32> = words[..2 * side * side].iter().map(|word| (word >> 29) as f32 - 4.0).collect();
    let ((a, b), device) = (values.split_at(side * side), tour.device);
    let (left, right, mut product) = (device.upload(a)?, device.upload(b)?, device.zeros(side * side)?);
    let (left, right) = (Matrix::new(&left, side, side), Matrix::new(&right, side, side));
    let seconds = tour.time(|| matmul(device, left, right, Matrix::new(&mut product, side, side)))?;

    // `C · x = A · (B · x)` checks every element, far sooner than the host could multiply.
    let times = |matrix: &[f32], x: &[f64]| -> Vec<f64> {
        matrix.chunks(side).map(|row| row.iter().zip(x).map(|(&value, x)| f64::from(value) * x).sum()).collect()
    };
    let x: Vec<f64> = words[..side].iter().map(|word| f64::from(word % 1000 + 1)).collect();
    let correct = times(&product.to_vec()?, &x) == times(a, &times(b, &x));
    report("matmul", format!("{side}×{side}×{side}"), 2.0 * (side as f64).powi(3) / seconds, "FLOP/s", correct);
    Ok(())
}

struct Tour<'a> {
    device: &'a Device,
    repeats: u32,
}

impl Tour<'_> {
    /// The seconds that a call takes, once its pipelines are made.
    fn time(&self, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
        call()?;
        self.device.sync()?;
        let start = Instant::now();
        (0..self.repeats).try_for_each(|_| call())?;
        self.device.sync()?;
        Ok((start.elapsed() / self.repeats).as_secs_f64())
    }
}

fn report(name: &str, size: String, per_second: f64, unit: &str, correct: bool) {
    assert!(correct, "{name} disagrees with the host");
    println!("{name:<18} {size:>18} {:>10.2} G{unit:<6}  matches the host", per_second / 1e9);
}
