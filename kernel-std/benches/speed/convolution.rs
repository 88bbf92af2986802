//! Convolutions of as many bytes as the copy moves.

use crate::harness::{Bench, COPY, Work, small_floats};
use kernel_core::{Recorder, Result};
use kernel_std::{ConvMethod, ConvOptions, Matrix, Padding, conv1d, conv1d_with, conv2d};

pub fn run(bench: &mut Bench) -> Result<()> {
    let (len, side) = (bench.len(), bench.side(8192));
    let aligned = format!("conv1d {len}, 4 taps");
    for (len, taps, offset) in [(len, 4, 0), (len + 3, 4, 0), (len, 4, 1), (len, 16, 0), (len, 64, 0)] {
        let name = format!("conv1d {len}, {taps} taps{}", if offset > 0 { ", offset 1" } else { "" });
        if bench.wants(&name) {
            signal(bench, &name, len, taps, offset, if offset > 0 || len % 4 != 0 { &aligned } else { COPY })?;
        }
    }
    if bench.wants(&format!("conv1d {len}, 1024 taps, by FFT")) {
        long_filter(bench, len, 1024)?;
    }
    let (same, valid) = (Padding::Same, Padding::Valid);
    for (side, taps, padding) in
        [(side, 3, same), (side, 5, same), (side, 3, valid), (side, 5, valid), (side - 1, 5, same)]
    {
        let name = format!("conv2d {side}×{side}, {taps}×{taps}, {padding:?}");
        if bench.wants(&name) {
            image(bench, &name, side, taps, padding)?;
        }
    }
    Ok(())
}

/// Adds `tap` times each input to each sum.
fn add_scaled(sums: &mut [f32], inputs: &[f32], tap: f32) {
    sums.iter_mut().zip(inputs).for_each(|(sum, input)| *sum += input * tap);
}

pub fn signal(bench: &mut Bench, name: &str, len: usize, taps: usize, offset: usize, against: &str) -> Result<()> {
    let (device, outputs) = (bench.device.clone(), len - taps + 1);
    let (values, weights) = (small_floats(offset + len, 3), small_floats(taps, 4));
    let mut expected = vec![0.0; outputs];
    for (number, sums) in expected.chunks_mut(1024).enumerate() {
        (0..taps).for_each(|j| add_scaled(sums, &values[offset + number * 1024 + j..], weights[j]));
    }
    let (input, taps) = (device.upload(&values)?, device.upload(&weights)?);
    let mut output = device.zeros::<f32>(offset + outputs)?;
    bench.with_each_variant(|bench| {
        device.fill(&mut output, 0.0)?;
        let time = bench.time(|| conv1d(&device, input.slice(offset..), &taps, output.slice_mut(offset..)))?;
        let correct = output.slice(offset..).to_vec()? == expected;
        bench.report(name, time, Work::Bytes(4 * (len + outputs)), against, correct)
    })
}

/// A long filter, tap by tap and by FFT. The first is exact, and is checked at some places against the host.
fn long_filter(bench: &mut Bench, len: usize, taps: usize) -> Result<()> {
    let (device, name) = (bench.device.clone(), format!("conv1d {len}, {taps} taps"));
    let (values, weights, outputs) = (small_floats(len, 3), small_floats(taps, 4), len - taps + 1);
    let (input, filter, mut output) = (device.upload(&values)?, device.upload(&weights)?, device.zeros(outputs)?);
    let time = bench.time(|| conv1d(&device, &input, &filter, &mut output))?;
    let (exact, work) = (output.to_vec()?, Work::Bytes(4 * (len + outputs)));
    let sum = |at: usize| values[at..].iter().zip(&weights).map(|(value, weight)| value * weight).sum::<f32>();
    bench.report(&name, time, work, COPY, (0..outputs).step_by(9973).all(|at| exact[at] == sum(at)))?;

    let options = ConvOptions::default().method(ConvMethod::Fft);
    device.fill(&mut output, 0.0)?;
    let time = bench.time(|| conv1d_with(&device, &input, &filter, &mut output, options))?;
    let correct = output.to_vec()?.iter().zip(exact).all(|(found, exact)| (found - exact).abs() < 0.02);
    bench.report(&format!("{name}, by FFT"), time, work, &name, correct)
}

fn image(bench: &mut Bench, name: &str, side: usize, taps: usize, padding: Padding) -> Result<()> {
    let (device, options) = (bench.device.clone(), ConvOptions::default().padding(padding));
    let (outputs, before) = (options.output_len(side, taps)?, if padding == Padding::Same { taps / 2 } else { 0 });
    let (values, weights) = (small_floats(side * side, 5), small_floats(taps * taps, 6));
    let mut expected = vec![0.0; outputs * outputs];
    for (y, sums) in expected.chunks_mut(outputs).enumerate() {
        for (i, j) in (0..taps * taps).map(|tap| (tap / taps, tap % taps)) {
            if let Some(row) = values.chunks(side).nth((y + i).wrapping_sub(before)) {
                add_scaled(
                    &mut sums[before.saturating_sub(j)..],
                    &row[j.saturating_sub(before)..],
                    weights[i * taps + j],
                );
            }
        }
    }
    let (input, filter) = (device.upload(&values)?, device.upload(&weights)?);
    let (input, filter) = (Matrix::new(&input, side, side), Matrix::new(&filter, taps, taps));
    let mut output = device.zeros::<f32>(expected.len())?;
    let time = bench.time(|| conv2d(&device, input, filter, Matrix::new(&mut output, outputs, outputs), options))?;
    bench.report(name, time, Work::Bytes(4 * (values.len() + expected.len())), COPY, output.to_vec()? == expected)
}
