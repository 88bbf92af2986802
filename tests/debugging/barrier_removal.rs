//! Takes each `barrier()` out of kernel-std in turn, and shows that the executor notices.
//!
//! Most then leave a race. One that orders only atomics leaves none, and must give a wrong result under some seed.

use crate::executor;
use kernel_core::prelude::*;
use kernel_core::{FaultKind, Result};
use kernel_ir::{Op, Statement, walk_mut};
use kernel_std::blocks::{Queue, Workgroup, WorkgroupFifo};
use kernel_std::plans::{Method, PRODUCTS, Plan, methods};
use kernel_std::tiling::{Family, TILINGS, Tiling, Tilings};
use kernel_std::{Activation, EvenBins, Fifo, Float, Input, Matrix, Order, Sum, reference};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex};

/// A file under `kernel-std/src`, and a line of it.
type Position = (String, u32);

/// Gives the bytes of its results, which must not depend on the schedule.
type Work = fn(&Device) -> Result<Vec<u8>>;

/// Each with the subgroup size that takes it through the barriers in question.
const WORKLOADS: &[(Work, Option<usize>)] = &[
    (reference_convolution, Some(32)),
    (reference_scan, Some(32)),
    (reference_transpose, Some(32)),
    (reference_fifo, Some(32)),
    (two_reductions, Some(8)),
    (two_reductions, None),
    (through_a_queue, Some(8)),
    (through_a_workgroup_queue, Some(8)),
    (transpose, Some(32)),
    (histogram, Some(8)),
    (sort_pairs, Some(8)),
    (sort_pairs, Some(32)),
    (sort_short, Some(8)),
    (merge, Some(8)),
    (top_k, Some(8)),
    (reduce_by_key, Some(32)),
    (fft, Some(32)),
    (long_filter, Some(32)),
    (matmul::<f32, 1, 300>, Some(32)),
    (matmul::<f32, 32, 80>, Some(32)),
    (textbook_product, Some(32)),
    (conv2d_channels, Some(32)),
];

/// The files whose first barrier is not needed, and why.
const SPARE: &[(&str, &str)] = &[(
    "reference/scan.rs",
    "the first step touches only the two values that the invocation loaded; the textbook's kernel has it all the same",
)];

#[test]
fn every_barrier_is_needed_or_known_to_be_spare() {
    let intact = WORKLOADS.iter().map(|workload| {
        let (result, reached) = run_without(None, workload, 0);
        (workload, result.unwrap(), reached)
    });
    let (intact, barriers) = (Vec::from_iter(intact), barriers_in(Path::new("")));
    assert!(barriers.len() > 20);
    let mut complaints = Vec::new();
    for barrier in &barriers {
        let users = Vec::from_iter(intact.iter().filter(|(_, _, reached)| reached.contains(barrier)));
        let mut attempts = (0..8).flat_map(|seed| users.iter().map(move |user| (seed, user)));
        let symptom =
            attempts.find_map(|(seed, (workload, expected, _))| match run_without(Some(barrier), workload, seed).0 {
                Err(error) if error.fault().unwrap().kind() == FaultKind::Race => Some("a race"),
                Err(_) => Some("a panic"),
                Ok(result) => (result != *expected).then_some("a wrong result"),
            });
        let (file, line) = barrier;
        let is_first = barriers.iter().find(|other| other.0 == *file) == Some(barrier);
        let excuse = SPARE.iter().find(|spare| is_first && spare.0 == file);
        match symptom {
            Some(symptom) if excuse.is_some() => complaints.push(format!("{file}:{line} is not spare: {symptom}")),
            Some(symptom) => println!("without {file}:{line} there is {symptom}"),
            None if users.is_empty() => complaints.push(format!("{file}:{line} is in no workload: add one")),
            None if let Some((_, why)) = excuse => println!("{file}:{line} is spare: {why}"),
            None => complaints.push(format!("nothing goes wrong without {file}:{line}")),
        }
    }
    assert!(complaints.is_empty(), "{complaints:#?}");
}

fn barriers_in(path: &Path) -> Vec<Position> {
    let whole = Path::new("kernel-std/src").join(path);
    if let Ok(entries) = whole.read_dir() {
        return entries.flat_map(|entry| barriers_in(&path.join(entry.unwrap().file_name()))).collect();
    }
    let source = std::fs::read_to_string(whole).unwrap();
    let lines = source.lines().zip(1..).filter(|(text, _)| text.split("//").next().unwrap().contains("barrier()"));
    lines.map(|(_, line)| (path.to_string_lossy().replace('\\', "/"), line)).collect()
}

/// Also gives the barriers that the workload's kernels have.
fn run_without(
    removed: Option<&Position>,
    &(work, subgroup_size): &(Work, Option<usize>),
    seed: u64,
) -> (Result<Vec<u8>>, BTreeSet<Position>) {
    let (removed, reached) = (removed.cloned(), Arc::new(Mutex::new(BTreeSet::new())));
    let notes = reached.clone();
    let device = executor(|options| {
        options.subgroup_size(subgroup_size).seed(seed).edit_kernels(move |kernel| {
            walk_mut(&mut kernel.body, &mut |Statement { location, op, .. }| {
                let Op::Barrier = op else { return };
                let location = &kernel.locations[location.index()];
                let file = location.file.replace('\\', "/");
                let Some((_, file)) = file.split_once("kernel-std/src/") else { return };
                let position = (file.to_owned(), location.line);
                if Some(&position) == removed.as_ref() {
                    *op = Op::Assume(true.into());
                }
                notes.lock().unwrap().insert(position);
            });
        })
    });
    let is_large = subgroup_size.is_some_and(|lanes| lanes >= 32);
    TILINGS.force(&device, is_large.then(|| Tilings::for_family(device.info(), Family::Large)));
    let result = work(&device).and_then(|result| device.sync().map(|()| result));
    (result, std::mem::take(&mut reached.lock().unwrap()))
}

fn words(device: &Device, len: usize) -> Result<Buffer<u32>> {
    let mut random = fastrand::Rng::with_seed(1);
    device.upload(&Vec::from_iter((0..len).map(|_| random.u32(..))))
}

fn bytes<T: Pod>(buffer: &Buffer<T>) -> Result<Vec<u8>> {
    Ok(bytemuck::cast_slice(&buffer.to_vec()?).to_vec())
}

fn reference_convolution(device: &Device) -> Result<Vec<u8>> {
    use reference::convolution::{Filter, convolution};
    let (filter, mut output) = (device.upload(&[Filter { taps: [1, 2, 3, 4] }])?, device.zeros(64)?);
    device.dispatch(Grid::workgroups(1), convolution(&filter, &words(device, 67)?, &mut output))?;
    bytes(&output)
}

fn reference_scan(device: &Device) -> Result<Vec<u8>> {
    let mut output = device.zeros(1024)?;
    device.dispatch(Grid::workgroups(1), reference::scan::prefix_sum(&device.upload(&[1.0; 1024])?, &mut output))?;
    bytes(&output)
}

fn reference_transpose(device: &Device) -> Result<Vec<u8>> {
    use reference::transpose::{TransposeShape, transpose};
    let (shape, mut result) = (TransposeShape { m: 8, n: 32, pad_m: 8, pad_n: 32 }, device.zeros(64)?);
    let source = device.upload(&[[1.0; 4]; 64])?;
    device.dispatch(Grid::workgroups(1), transpose::<f32>(8, 8, 1, Activation::None, shape, &source, &mut result))?;
    bytes(&result)
}

fn reference_fifo(device: &Device) -> Result<Vec<u8>> {
    use reference::fifo::{Command, DEQUEUE, ENQUEUE, run_commands};
    let commands = [(ENQUEUE, 3), (DEQUEUE, 40)].map(|(op, lane)| Command { op, lane, value: 7, reserved: 0 });
    let mut outcomes = device.zeros(2)?;
    device.dispatch(Grid::workgroups(1), run_commands(&device.upload(&commands)?, &mut outcomes))?;
    bytes(&outcomes)
}

#[kernel(workgroup_size = 32)]
fn reduce_twice(values: &mut [u32]) {
    let mut workgroup = Workgroup::<u32, 32>::new();
    let total = workgroup.reduce(values[local_index()], Sum);
    values[local_index()] = workgroup.scan(total, Sum).inclusive;
}

fn two_reductions(device: &Device) -> Result<Vec<u8>> {
    let mut values = device.upload(&[1; 32])?;
    device.dispatch(Grid::workgroups(1), reduce_twice(&mut values))?;
    bytes(&values)
}

/// Relies on the barriers with which each call promises to begin and end.
#[kernel(workgroup_size = 32)]
fn exchange(mut queue: Queue<'_, u32>, values: &mut [u32]) {
    // The end of this tile is past the first batch, and so is read after the barrier in the claim.
    let (tile, id) = (shared::<[u32; 320]>(), local_index());
    tile[id ^ 16] = values[id];
    let pushed = queue.push_slice(tile);
    tile[pushed - 1 - id] = 0;
    let popped = queue.pop_slice(tile);
    values[id] = tile[(id + popped + 1) % 32];
}

fn through_a_queue(device: &Device) -> Result<Vec<u8>> {
    let (mut fifo, mut values) = (Fifo::new(device, 1000)?, words(device, 32)?);
    for _ in 0..2 {
        device.dispatch(Grid::workgroups(1), exchange(fifo.queue(device)?, &mut values))?;
    }
    bytes(&values)
}

#[kernel(workgroup_size = 32)]
fn push_and_count(counts: &mut [u32]) {
    let mut fifo = WorkgroupFifo::<u32, 64>::new();
    let pushed = fifo.push(1);
    fifo.settle();
    counts[global_id().x] = fifo.available() as u32 + u32::from(pushed);
}

fn through_a_workgroup_queue(device: &Device) -> Result<Vec<u8>> {
    let mut counts = device.zeros(128)?;
    device.dispatch(Grid::workgroups(4), push_and_count(&mut counts))?;
    bytes(&counts)
}

fn transpose(device: &Device) -> Result<Vec<u8>> {
    let mut to = device.zeros(70 * 70)?;
    kernel_std::transpose(device, Matrix::new(&words(device, 70 * 70)?, 70, 70), Matrix::new(&mut to, 70, 70))?;
    bytes(&to)
}

fn histogram(device: &Device) -> Result<Vec<u8>> {
    let mut bins = device.zeros(256)?;
    kernel_std::histogram(device, &words(device, 5000)?, &mut bins, EvenBins { start: 0, width: 1 << 24 })?;
    bytes(&bins)
}

fn sort_pairs(device: &Device) -> Result<Vec<u8>> {
    let (mut keys, mut values) = (words(device, 9000)?, words(device, 9000)?);
    kernel_std::sort_pairs_by_bits(device, &mut keys, &mut values, 0..8)?;
    bytes(&values)
}

fn sort_short(device: &Device) -> Result<Vec<u8>> {
    let mut keys = words(device, 1500)?;
    kernel_std::sort(device, &mut keys)?;
    bytes(&keys)
}

fn merge(device: &Device) -> Result<Vec<u8>> {
    let (side, mut merged) = (device.upload(&Vec::from_iter(0..400u32))?, device.zeros(800)?);
    kernel_std::merge(device, &side, &side, &mut merged, Order::Ascending)?;
    bytes(&merged)
}

fn top_k(device: &Device) -> Result<Vec<u8>> {
    let (keys, count) = (words(device, 600)?, device.upload(&[2400])?);
    let (keys, mut top, mut indices) = (keys.slice(..).cast::<u8>()?, device.zeros(9)?, device.zeros(9)?);
    kernel_std::top_k(device, Input::counted(keys, &count), &mut top, &mut indices, Order::Ascending)?;
    bytes(&indices)
}

fn reduce_by_key(device: &Device) -> Result<Vec<u8>> {
    // Only CUDA's tilings gather the totals in shared memory.
    let small = |tiling| Tiling { invocations: 64, items: 8, ..tiling };
    TILINGS.force(device, Some(Tilings::for_family(device.info(), Family::Cuda).map(small)));
    let (keys, mut unique, mut totals) = (words(device, 300)?, device.zeros(300)?, device.zeros(300)?);
    kernel_std::reduce_by_key(device, &keys, &keys, &mut unique, &mut totals, &mut device.zeros(1)?, Sum)?;
    bytes(&totals)
}

fn fft(device: &Device) -> Result<Vec<u8>> {
    let (signal, mut spectrum) = (device.upload(&[[1.0f32, 2.0]; 512])?, device.zeros(512)?);
    kernel_std::fft(device, Matrix::new(&signal, 1, 512), Matrix::new(&mut spectrum, 1, 512))?;
    bytes(&spectrum)
}

fn long_filter(device: &Device) -> Result<Vec<u8>> {
    let mut output = device.zeros(1100)?;
    kernel_std::conv1d(device, &words(device, 1116)?, &words(device, 17)?, &mut output)?;
    bytes(&output)
}

fn matmul<T: Float, const M: usize, const K: usize>(device: &Device) -> Result<Vec<u8>> {
    let (a, b, mut c) = (device.zeros::<T>(M * K)?, device.zeros::<T>(K * 64)?, device.zeros::<T>(M * 64)?);
    PRODUCTS.force(device, methods(device, None).pop().map(|method| Plan { method, k_splits: 1 }));
    kernel_std::matmul(device, Matrix::new(&a, M, K), Matrix::new(&b, K, 64), Matrix::new(&mut c, M, 64))?;
    bytes(&c)
}

fn textbook_product(device: &Device) -> Result<Vec<u8>> {
    let (factor, mut c) = (device.zeros::<f32>(32 * 80)?, device.zeros::<f32>(32 * 32)?);
    PRODUCTS.force(device, Some(Plan { method: Method::Textbook, k_splits: 1 }));
    kernel_std::matmul(
        device,
        Matrix::new(&factor, 32, 80),
        Matrix::new(&factor, 80, 32),
        Matrix::new(&mut c, 32, 32),
    )?;
    bytes(&c)
}

fn conv2d_channels(device: &Device) -> Result<Vec<u8>> {
    let (shape, ones, mut output) = ([1, 1, 1, 4], device.upload(&[1.0f32; 4])?, device.zeros(1)?);
    let (input, results) = (kernel_std::Tensor::new(&ones, shape), kernel_std::Tensor::new(&mut output, [1; 4]));
    kernel_std::conv2d_channels(device, input, input, results, Default::default())?;
    bytes(&output)
}
