//! A ray marcher over noise, whose few lines become very many once every call is inlined and every loop unrolled.

use crate::harness::{Bench, Work};
use glam::vec3;
use kernel_core::prelude::*;
use kernel_core::{Result, wgpu};
use std::time::Instant;

const FIRST_IN_WGSL: &str = "cliff: marcher's first launch, in WGSL";
const LATER_IN_WGSL: &str = "cliff: marcher's later launches, in WGSL";
const FIRST: &str = "cliff: marcher's first launch";
const LATER: &str = "cliff: marcher's later launches";

#[device]
mod land {
    use glam::{IVec3, Vec3, ivec3, vec3};

    fn gradient(c: IVec3) -> Vec3 {
        let mut v = c.to_array().map(|v| (v as u32).wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
        for _ in 0..2 {
            for i in 0..3 {
                v[i] = v[i].wrapping_add(v[(i + 1) % 3].wrapping_mul(v[(i + 2) % 3]));
            }
            v = v.map(|v| v ^ (v >> 16));
        }
        Vec3::from_array(v.map(|v| (v >> 8) as f32 / 8_388_608.0 - 1.0))
    }

    fn noise(p: Vec3) -> f32 {
        let (cell, f) = (p.floor().as_ivec3(), p - p.floor());
        let u = f * f * (3.0 - 2.0 * f);
        (0..8)
            .map(|k| {
                let o = ivec3(k & 1, (k >> 1) & 1, k >> 2);
                let w = (1.0 - u) + o.as_vec3() * (2.0 * u - 1.0);
                gradient(cell.wrapping_add(o)).dot(f - o.as_vec3()) * w.element_product()
            })
            .sum()
    }

    fn fbm(p: Vec3) -> f32 {
        (0..6).map(|o| noise(p * (1 << o) as f32) / (1 << o) as f32).sum()
    }

    fn distance(p: Vec3) -> f32 {
        let warp = vec3(fbm(p), fbm(p + 5.2), fbm(p + 9.7));
        p.y + fbm(p + warp) * 0.5
    }

    fn normal(p: Vec3) -> Vec3 {
        Vec3::from_array(Vec3::AXES.map(|e| distance(p + e * 1e-2) - distance(p - e * 1e-2))).normalize()
    }

    fn occlusion(p: Vec3, n: Vec3) -> f32 {
        1.0 - (1..=5).map(|i| (0.05 * i as f32 - distance(p + n * 0.05 * i as f32)) / (1 << i) as f32).sum::<f32>()
    }

    fn march(o: Vec3, d: Vec3) -> Option<Vec3> {
        let mut t = 0.05;
        for _ in 0..64 {
            let h = distance(o + d * t);
            if h < 1e-2 {
                return Some(o + d * t);
            }
            t += h * 0.5;
        }
        None
    }

    fn shade(o: Vec3, d: Vec3) -> Option<(f32, Vec3, Vec3)> {
        let p = march(o, d)?;
        let n = normal(p);
        let sun = if march(p + n * 0.05, vec3(0.6, 0.8, 0.0)).is_none() { n.y.max(0.0) } else { 0.0 };
        Some((sun + 0.2 * occlusion(p, n), p, n))
    }

    pub fn colour(d: Vec3, mirror: bool) -> f32 {
        let Some((light, p, n)) = shade(vec3(0.0, 1.5, 0.0), d) else { return 1.0 };
        if mirror { light + 0.3 * shade(p + n * 0.05, d.reflect(n)).map_or(1.0, |hit| hit.0) } else { light }
    }
}

#[device]
fn pixel(x: usize, y: usize, side: usize) -> f32 {
    land::colour(vec3(x as f32 / side as f32 - 0.5, -(y as f32) / side as f32, 1.0).normalize(), true)
}

/// `salt` is no column of the picture. It makes the code new to the driver's cache.
#[kernel(workgroup_size = [8, 8])]
fn draw(#[specialize] salt: usize, side: usize, image: &mut [f32]) {
    let (x, y) = (global_id().x, global_id().y);
    if x != salt {
        image[y * side + x] = pixel(x, y, side);
    }
}

pub fn run(bench: &mut Bench) -> Result<()> {
    if ![FIRST_IN_WGSL, LATER_IN_WGSL, FIRST, LATER].iter().any(|name| bench.wants(name)) {
        return Ok(());
    }
    let (device, side, salt) = (bench.device.clone(), bench.side(512), fastrand::usize(1 << 10..1 << 20));
    let expected: Vec<_> = (0..side * side).step_by(side + 1).map(|i| (i, pixel(i % side, i / side, side))).collect();
    let work = Work::Items(side * side);

    if let Some((gpu, queue)) = device.as_wgpu() {
        let (image, start) = (device.zeros::<f32>(side * side)?, Instant::now());
        let launch = in_wgsl(gpu, queue, image.as_wgpu().expect("a buffer of wgpu's"), salt, side);
        let (first, later) = time(bench, start, launch)?;
        // WGSL's arithmetic is not exact, and a ray that grazes the land may then end elsewhere.
        let found = image.to_vec()?;
        let is_right = expected.iter().filter(|&&(i, light)| (found[i] - light).abs() < 0.05).count() * 2 > side;
        bench.report(FIRST_IN_WGSL, first, work, "", is_right)?;
        bench.report(LATER_IN_WGSL, later, work, "", is_right)?;
    }

    let mut image = device.zeros(side * side)?;
    let (first, later) = time(bench, Instant::now(), || {
        device.dispatch(Grid::covering([side, side]), draw(salt, side, &mut image)).and_then(|()| device.sync())
    })?;
    let found = image.to_vec()?;
    let is_right = expected.iter().all(|&(i, light)| (found[i] - light).abs() < 1e-3);
    bench.report(FIRST, first, work, FIRST_IN_WGSL, is_right)?;
    bench.report(LATER, later, work, LATER_IN_WGSL, is_right)
}

/// The milliseconds from `start` to the end of the first launch, and those of a later launch.
fn time(bench: &Bench, start: Instant, mut launch: impl FnMut() -> Result<()>) -> Result<(f64, f64)> {
    launch()?;
    Ok((start.elapsed().as_secs_f64() * 1e3, bench.time_on_host(launch)?))
}

/// Compiles the WGSL, and gives a function that runs it and waits.
fn in_wgsl(
    gpu: &wgpu::Device,
    queue: &wgpu::Queue,
    image: &wgpu::Buffer,
    salt: usize,
    side: usize,
) -> impl Fn() -> Result<()> {
    let source = wgpu::ShaderSource::Wgsl(format!("const SALT = {salt}u;\n{}", include_str!("marcher.wgsl")).into());
    let module = gpu.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let pipeline = gpu.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let (layout, entries) = (
        &pipeline.get_bind_group_layout(0),
        &[wgpu::BindGroupEntry { binding: 0, resource: image.as_entire_binding() }],
    );
    let group = gpu.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
    move || {
        let mut encoder = gpu.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(side as u32 / 8, side as u32 / 8, 1);
        drop(pass);
        queue.submit([encoder.finish()]);
        gpu.poll(wgpu::PollType::wait_indefinitely()).expect("the work ends");
        Ok(())
    }
}
