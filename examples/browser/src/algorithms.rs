//! The algorithms, each against host code.

use crate::expect;
use kernel_core::prelude::*;
use kernel_std::{AttentionOptions, Fifo, Matrix, Tensor, attention, conv1d, inclusive_sum, matmul, transpose};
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

fn halves(values: &[f32]) -> Vec<f16> {
    values.iter().map(|&value| f16::from_f32(value)).collect()
}

pub async fn product_on_tiles(device: &Device) -> Result<String, JsError> {
    let (m, k, n) = (130, 67, 150);
    let (a, b, mut c) = (floats(m * k), floats(k * n), device.zeros::<f32>(m * n)?);
    let (left, right) = (device.upload(&halves(&a))?, device.upload(&halves(&b))?);
    matmul(device, Matrix::new(&left, m, k), Matrix::new(&right, k, n), Matrix::new(&mut c, m, n))?;
    let expected = (0..m * n).map(|at| (0..k).map(|i| a[at / n * k + i] * b[i * n + at % n]).sum::<f32>());
    expect("matmul on tiles", &c.to_vec_async().await?, expected)
}

pub async fn causal_attention(device: &Device) -> Result<String, JsError> {
    let (len, size, scale) = (70, 64, 1.0 / 512.0);
    let (values, shape, mut out) = (floats(3 * len * size), [1, 1, len, size], device.zeros(len * size)?);
    let buffer = device.upload(&halves(&values))?;
    let [q, k, v] = [0, 1, 2].map(|part| Tensor::new(buffer.slice(part * len * size..), shape));
    attention(device, q, k, v, Tensor::new(&mut out, shape), AttentionOptions::default().causal(true).scale(scale))?;
    let row = |number: usize| &values[number * size..][..size];
    let weight = |query, key| (scale * row(query).iter().zip(row(len + key)).map(|(x, y)| x * y).sum::<f32>()).exp();
    let mean = |query: usize, column: usize| {
        let total: f32 = (0..=query).map(|key| weight(query, key)).sum();
        (0..=query).map(|key| weight(query, key) * row(2 * len + key)[column]).sum::<f32>() / total
    };
    let found = out.to_vec_async().await?.into_iter().enumerate();
    let are_near = Vec::from_iter(found.map(|(at, found)| (found.to_f32() - mean(at / size, at % size)).abs() < 0.02));
    expect("attention", &are_near, std::iter::repeat_n(true, len * size))
}
