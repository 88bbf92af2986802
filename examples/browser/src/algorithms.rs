//! The five algorithms, each against host code.

use crate::expect;
use kernel_core::prelude::*;
use kernel_std::{Fifo, Matrix, conv1d, inclusive_sum, matmul, transpose};
use wasm_bindgen::JsError;

const LEN: usize = 100_003;

fn numbers(len: usize) -> Vec<u32> {
    (0..len as u32).map(|at| at.wrapping_mul(0x9e37_79b9) >> 20).collect()
}

/// Small whole numbers, whose sums are exact in any order.
fn floats(len: usize) -> Vec<f32> {
    numbers(len).into_iter().map(|number| (number % 17) as f32 - 8.0).collect()
}

pub async fn convolution(device: &Device) -> Result<String, JsError> {
    let (input, taps, mut output) = (numbers(LEN), [1, 4, 6, 4, 1], device.zeros(LEN - 4)?);
    conv1d(device, &device.upload(&input)?, &device.upload(&taps)?, &mut output)?;
    let expected = input.windows(taps.len()).map(|window| window.iter().zip(taps).map(|(x, tap)| x * tap).sum::<u32>());
    expect("conv1d", &output.to_vec_async().await?, expected)
}

pub async fn scan(device: &Device) -> Result<String, JsError> {
    let (input, mut output) = (numbers(LEN), device.zeros(LEN)?);
    inclusive_sum(device, &device.upload(&input)?, &mut output)?;
    let mut sum = 0;
    let expected = input.iter().map(|x| {
        sum += x;
        sum
    });
    expect("inclusive_sum", &output.to_vec_async().await?, expected)
}

pub async fn transposition(device: &Device) -> Result<String, JsError> {
    let (rows, columns) = (301, 130);
    let (input, mut output) = (floats(rows * columns), device.zeros(rows * columns)?);
    transpose(device, Matrix::new(&device.upload(&input)?, rows, columns), Matrix::new(&mut output, columns, rows))?;
    let expected = (0..input.len()).map(|at| input[at % rows * columns + at / rows]);
    expect("transpose", &output.to_vec_async().await?, expected)
}

pub async fn queue(device: &Device) -> Result<String, JsError> {
    let (input, mut fifo) = (numbers(LEN), Fifo::new(device, 2 * LEN)?);
    let (mut output, mut count) = (device.zeros(LEN)?, device.zeros(1)?);
    fifo.push(device, &device.upload(&input)?, &mut count)?;
    fifo.pop(device, &mut output, &mut count)?;
    expect("Fifo", &output.to_vec_async().await?, input.into_iter())
}

pub async fn product(device: &Device) -> Result<String, JsError> {
    let (m, k, n) = (130, 67, 150);
    let (a, b, mut c) = (floats(m * k), floats(k * n), device.zeros(m * n)?);
    let (left, right) = (device.upload(&a)?, device.upload(&b)?);
    matmul(device, Matrix::new(&left, m, k), Matrix::new(&right, k, n), Matrix::new(&mut c, m, n))?;
    let expected = (0..m * n).map(|at| (0..k).map(|i| a[at / n * k + i] * b[i * n + at % n]).sum::<f32>());
    expect("matmul", &c.to_vec_async().await?, expected)
}
