//! Times the executor against one thread of plain Rust, and against a software driver such as lavapipe if there is one.
//!
//! `cargo run --release --example cpu_speed`

use kernel_core::prelude::*;
use kernel_core::{Adapter, CpuOptions, Result, wgpu};
use kernel_std::{Matrix, inclusive_sum, matmul};
use std::hint::black_box;
use std::time::Instant;

/// The side of the stencils' square. The scan has as many elements as that square.
const WIDTH: usize = 2048;
/// The side of the matrices.
const ORDER: usize = 512;
#[device]
const TILE: usize = 16;

/// Each figure is the median of this many runs, after one that is not counted.
const RUNS: usize = 7;

#[kernel(workgroup_size = 64)]
fn three_points(input: &[f32], output: &mut [f32]) {
    let i = global_id().x;
    if i < output.len() {
        output[i] = 0.25 * input[i] + 0.5 * input[i + 1] + 0.25 * input[i + 2];
    }
}

#[kernel(workgroup_size = [TILE, TILE])]
fn five_points(width: usize, input: &[f32], output: &mut [f32]) {
    let (x, y) = (global_id().x, global_id().y);
    if x > 0 && y > 0 && x + 1 < width && y + 1 < width {
        let i = y * width + x;
        output[i] = 0.25 * (input[i - width] + input[i - 1] + input[i + 1] + input[i + width]) - input[i];
    }
}

#[kernel(workgroup_size = [TILE, TILE])]
fn tiled_product(order: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
    let a_tile = shared::<[[f32; TILE]; TILE]>();
    let b_tile = shared::<[[f32; TILE]; TILE]>();
    let (x, y, column, row) = (local_id().x, local_id().y, global_id().x, global_id().y);
    let mut sum = 0.0;
    for start in (0..order).step_by(TILE) {
        a_tile[y][x] = a[row * order + start + x];
        b_tile[y][x] = b[(start + y) * order + column];
        barrier();
        for k in 0..TILE {
            sum += a_tile[y][k] * b_tile[k][x];
        }
        barrier();
    }
    c[row * order + column] = sum;
}

// The plain versions are written as one would for speed: over slices, so that rustc vectorises what it can.

fn plain_three_points(input: &[f32], output: &mut [f32]) {
    output.iter_mut().zip(input.windows(3)).for_each(|(to, w)| *to = 0.25 * w[0] + 0.5 * w[1] + 0.25 * w[2]);
}

fn plain_five_points(input: &[f32], output: &mut [f32]) {
    for y in 1..WIDTH - 1 {
        let [above, row, below] = [y - 1, y, y + 1].map(|y| &input[y * WIDTH..][..WIDTH]);
        let to = &mut output[y * WIDTH..][..WIDTH];
        for x in 1..WIDTH - 1 {
            to[x] = 0.25 * (above[x] + row[x - 1] + row[x + 1] + below[x]) - row[x];
        }
    }
}

fn plain_scan(input: &[u32], output: &mut [u32]) {
    let mut sum = 0u32;
    for (to, &value) in output.iter_mut().zip(input) {
        sum = sum.wrapping_add(value);
        *to = sum;
    }
}

/// Multiplies the two matrices that lie one after the other in `input`.
fn plain_product(input: &[f32], output: &mut [f32]) {
    let (a, b) = input.split_at(ORDER * ORDER);
    for (sums, a_row) in output.chunks_mut(ORDER).zip(a.chunks(ORDER)) {
        sums.fill(0.0);
        for (&factor, b_row) in a_row.iter().zip(b.chunks(ORDER)) {
            sums.iter_mut().zip(b_row).for_each(|(sum, b)| *sum += factor * b);
        }
    }
}

fn main() -> Result<()> {
    let mut devices = vec![Device::cpu_with(CpuOptions::default().find_races(false))?];
    let is_software = |adapter: &Adapter| adapter.info().device_type == wgpu::DeviceType::Cpu;
    devices.extend(Adapter::all()?.into_iter().find(is_software).map(|adapter| adapter.open()).transpose()?);
    println!("{} cores", std::thread::available_parallelism().map_or(1, usize::from));
    println!("Software driver: {}\n", devices.get(1).map_or("none".to_owned(), Device::to_string));
    println!("| Work | Executor, ms | Plain Rust, ms | Speed | Software driver, ms | Speed |");
    println!("|---|--:|--:|--:|--:|--:|");

    // Small whole numbers, whose sums are exact in any order.
    let words: Vec<u32> = (0..(WIDTH * WIDTH) as u32).map(|i| i.wrapping_mul(0x9e37_79b9) >> 28).collect();
    let floats: Vec<f32> = words.iter().map(|&word| word as f32).collect();
    let (len, cells) = (words.len(), ORDER * ORDER);

    compare("Stencil of three points, 2^22", &devices, &floats, len - 2, plain_three_points, |device, from, to| {
        device.dispatch(Grid::covering(to.len()), three_points(from, to))
    })?;
    compare("Stencil of five points, 2048²", &devices, &floats, len, plain_five_points, |device, from, to| {
        device.dispatch(Grid::covering([WIDTH, WIDTH]), five_points(WIDTH, from, to))
    })?;
    compare("`inclusive_sum`, 2^22", &devices, &words, len, plain_scan, |device, from, to| {
        inclusive_sum(device, from, to)
    })?;
    let factors = &floats[..2 * cells];
    compare("Product in tiles of 16×16, 512³", &devices, factors, cells, plain_product, |device, from, to| {
        let launch = tiled_product(ORDER, from.slice(..cells), from.slice(cells..), to);
        device.dispatch(Grid::covering([ORDER, ORDER]), launch)
    })?;
    compare("`matmul`, 512³", &devices, factors, cells, plain_product, |device, from, to| {
        let [a, b] = [0, cells].map(|start| Matrix::new(from.slice(start..start + cells), ORDER, ORDER));
        matmul(device, a, b, Matrix::new(to, ORDER, ORDER))
    })
}

/// Prints one row of the table, once each device has given the plain version's result.
fn compare<T: bytemuck::Pod + PartialEq>(
    name: &str,
    devices: &[Device],
    input: &[T],
    output_len: usize,
    plain: impl Fn(&[T], &mut [T]),
    launch: impl Fn(&Device, &Buffer<T>, &mut Buffer<T>) -> Result<()>,
) -> Result<()> {
    let mut expected = vec![T::zeroed(); output_len];
    let mut times = vec![milliseconds(|| {
        plain(black_box(input), black_box(&mut expected));
        Ok(())
    })?];
    for device in devices {
        let (from, mut to) = (device.upload(input)?, device.zeros(output_len)?);
        times.push(milliseconds(|| launch(device, &from, &mut to).and_then(|()| device.sync()))?);
        assert!(to.to_vec()? == expected, "{name} is wrong on {device}");
    }
    let executor = times.remove(1);
    let others: String = times.iter().map(|time| format!(" {time:.2} | {:.2}× |", time / executor)).collect();
    println!("| {name} | {executor:.2} |{others}");
    Ok(())
}

fn milliseconds(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    work()?;
    let time = |_| {
        let start = Instant::now();
        work().map(|()| 1e3 * start.elapsed().as_secs_f64())
    };
    let mut times = (0..RUNS).map(time).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[RUNS / 2])
}
