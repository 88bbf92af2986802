//! A path tracer that is written as ordinary Rust, beside the same program in CUDA.

mod bvh;
mod geom;
mod material;
mod math;
mod rng;
mod trace;
mod world;

use crate::harness::{Bench, Work};
use geom::Aabb;
use glam::{Vec3, vec3};
use kernel_core::Result;
use kernel_core::prelude::*;
use math::Quaternion;
use trace::{Camera, Scene, SceneHost};

const NAMES: [&str; 2] = ["path tracer", "path tracer, fast_math"];
const SAMPLES: u32 = 4;

#[kernel(workgroup_size = [8, 8])]
fn render(scene: Scene, camera: Camera, frame: u32, samples: u32, image: &mut [Vec3]) {
    let (x, y) = (global_id().x as u32, global_id().y as u32);
    if x < camera.size[0] && y < camera.size[1] {
        image[(y * camera.size[0] + x) as usize] = scene.pixel(camera, [x, y], frame, samples);
    }
}

#[kernel(workgroup_size = [8, 8], fast_math)]
fn render_fast(scene: Scene, camera: Camera, frame: u32, samples: u32, image: &mut [Vec3]) {
    let (x, y) = (global_id().x as u32, global_id().y as u32);
    if x < camera.size[0] && y < camera.size[1] {
        image[(y * camera.size[0] + x) as usize] = scene.pixel(camera, [x, y], frame, samples);
    }
}

pub fn run(bench: &mut Bench) -> Result<()> {
    if !NAMES.iter().any(|name| bench.wants(name)) {
        return Ok(());
    }
    let (device, size) = (bench.device.clone(), [1920, 1080].map(|side| bench.side(side)));
    let (primitives, materials) = world::make(bench.side(512) as u32, 2000);
    let bounds = primitives.iter().fold(Aabb::EMPTY, |bounds, primitive| bounds.union(primitive.shape().bounds()));
    let (prims, nodes) = bvh::build(&device, &device.upload(&primitives)?, bounds)?;
    let on_device = device.upload(&materials)?;
    let host = Scene { nodes: &nodes.to_vec()?, prims: &prims.to_vec()?, materials: &materials };
    let rotation = Quaternion::from_axis_angle(Vec3::Y, 0.3) * Quaternion::from_axis_angle(Vec3::X, -0.45);
    let camera = Camera { position: vec3(5.0, 8.0, 18.0), rotation, size: size.map(|side| side as u32) };

    for (name, is_fast) in NAMES.into_iter().zip([false, true]) {
        let mut image = device.zeros::<Vec3>(size[0] * size[1])?;
        let time = bench.time_on_host(|| {
            let scene = SceneHost { nodes: nodes.slice(..), prims: prims.slice(..), materials: on_device.slice(..) };
            let launch = match is_fast {
                false => render(scene, camera, 0, SAMPLES, &mut image),
                true => render_fast(scene, camera, 0, SAMPLES, &mut image),
            };
            device.dispatch(Grid::covering(size), launch).and_then(|()| device.sync())
        })?;

        // A last bit of a sine can send a path elsewhere, so a few pixels may differ from the host's.
        let pixels = image.to_vec()?;
        let checked = (0..pixels.len()).step_by(pixels.len().div_ceil(5003));
        let differs = |&at: &usize| {
            let position = [at % size[0], at / size[0]].map(|side| side as u32);
            !host.pixel(camera, position, 0, SAMPLES).abs_diff_eq(pixels[at], 1e-2)
        };
        let (count, different) = (checked.len(), checked.filter(differs).count());
        let mean = pixels.iter().map(|pixel| f64::from(pixel.element_sum())).sum::<f64>() / (3 * pixels.len()) as f64;
        let name = format!("{name} (mean {mean:.5}; {different} of {count} pixels differ)");
        bench.report(&name, time, Work::Items(pixels.len()), "CUDA path tracer", different * 5 < count)?;
    }
    Ok(())
}
