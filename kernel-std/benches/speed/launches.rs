//! What the host pays: for many small launches, and for a process's first product.

use crate::harness::{Bench, Work, median};
use kernel_core::prelude::*;
use kernel_core::{Result, wgpu};
use kernel_std::{Float, Matrix, matmul};
use std::process::Command;
use std::time::Instant;

/// Set to an element type and a side, as in `f32 256`, in the process that times its first product.
pub const FIRST_MATMUL: &str = "KERNEL_BENCH_FIRST_MATMUL";

const LAUNCHES: usize = 10_000;
const RAW: &str = "10,000 launches, raw wgpu";
const OURS: &str = "10,000 launches";

pub fn run(bench: &mut Bench) -> Result<()> {
    if bench.wants(RAW) {
        raw_launches(bench)?;
        our_launches(bench)?;
    }
    for (element, side) in [("f32", 256), ("f32", 1024), ("f32", 4096), ("f32", 4095), ("f16", 4096)] {
        let side = bench.side(side);
        let name = format!("first matmul of a process, {element} {side}×{side}×{side}, cold");
        if bench.wants(&name) {
            let runs: Vec<_> = (0..3).map(|_| in_cold_process(FIRST_MATMUL, &format!("{element} {side}"))).collect();
            let time = median(runs.iter().map(|time| time.unwrap_or(f64::NAN)).collect());
            bench.report(&name, time, Work::Flops(2.0 * (side as f64).powi(3)), "", !runs.contains(&None))?;
        }
    }
    Ok(())
}

#[kernel(workgroup_size = 64)]
fn accumulate(from: &[u32], to: &mut [u32]) {
    to[global_id().x] += from[global_id().x];
}

const ACCUMULATE: &str = "
    @group(0) @binding(0) var<storage, read> ones: array<u32>;
    @group(0) @binding(1) var<storage, read_write> counts: array<u32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) { counts[id.x] += ones[id.x]; }";

fn our_launches(bench: &mut Bench) -> Result<()> {
    let device = bench.device.clone();
    let (ones, mut counts, mut runs) = (device.upload(&[1; 64])?, device.zeros(64)?, 0);
    let time = bench.time_on_host(|| {
        (0..LAUNCHES).try_for_each(|_| device.dispatch(Grid::workgroups(1), accumulate(&ones, &mut counts)))?;
        runs += 1;
        device.sync()
    })?;
    bench.report(OURS, time, Work::Items(LAUNCHES), RAW, counts.to_vec()? == [runs * LAUNCHES as u32; 64])
}

/// The least that wgpu allows: one pass, one pipeline, one bind group made beforehand, one submission.
fn raw_launches(bench: &mut Bench) -> Result<()> {
    let ours = bench.device.clone();
    let Some((device, queue)) = ours.as_wgpu() else { return Ok(()) };
    let (ones, counts, mut runs) = (ours.upload(&[1u32; 64])?, ours.zeros::<u32>(64)?, 0);
    ours.sync()?;
    let source = wgpu::ShaderSource::Wgsl(ACCUMULATE.into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: wgpu::PipelineCompilationOptions::default(),
        cache: None,
    });
    let entries = [(0, &ones), (1, &counts)].map(|(binding, buffer)| wgpu::BindGroupEntry {
        binding,
        resource: buffer.as_wgpu().expect("the device is a GPU").as_entire_binding(),
    });
    let layout = &pipeline.get_bind_group_layout(0);
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
    let time = bench.time_on_host(|| {
        let mut encoder = device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        (0..LAUNCHES).for_each(|_| pass.dispatch_workgroups(1, 1, 1));
        drop(pass);
        queue.submit([encoder.finish()]);
        device.poll(wgpu::PollType::wait_indefinitely()).expect("the work ends");
        runs += 1;
        Ok(())
    })?;
    bench.report(RAW, time, Work::Items(LAUNCHES), "", counts.to_vec()? == [runs * LAUNCHES as u32; 64])
}

/// The time that this program prints when `variable` is set, with the shader caches of NVIDIA's and Mesa's drivers off.
pub fn in_cold_process(variable: &str, case: &str) -> Option<f64> {
    let settings =
        [("CUDA_CACHE_DISABLE", "1"), ("__GL_SHADER_DISK_CACHE", "0"), ("MESA_SHADER_CACHE_DISABLE", "true")];
    let mut command = Command::new(std::env::current_exe().ok()?);
    let output = command.envs(settings).env(variable, case).output().ok()?;
    String::from_utf8(output.stdout).ok()?.trim().parse().ok()
}

/// Prints the milliseconds from the call to its result, if that is right. Opening the device is not counted.
pub fn first_matmul(case: &str) -> Result<()> {
    let (element, side) = case.split_once(' ').expect("an element type and a side");
    let side = side.parse().expect("a number");
    if element == "f16" { square_ones(side, f16::from_f32) } else { square_ones(side, |value| value) }
}

fn square_ones<T: Float + PartialEq>(side: usize, narrow: impl Fn(f32) -> T) -> Result<()> {
    let device = Device::new()?;
    let (ones, mut c) = (device.upload(&vec![narrow(1.0); side * side])?, device.zeros::<T>(side * side)?);
    device.sync()?;
    let (start, ones) = (Instant::now(), Matrix::new(&ones, side, side));
    matmul(&device, ones, ones, Matrix::new(&mut c, side, side))?;
    device.sync()?;
    let time = start.elapsed();
    assert!(c.to_vec()?.iter().all(|&sum| sum == narrow(side as f32)));
    println!("{}", time.as_secs_f64() * 1e3);
    Ok(())
}
