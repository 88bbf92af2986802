//! A path tracer, written as it would be for the host, with `#[device]` on each item.
//!
//! ```text
//! cargo run --release --example path_tracer -- spheres.png [SAMPLES]
//! ```

mod camera;
mod material;
mod random;
mod scene;
mod sphere;
mod world;

use camera::Camera;
use image::{ImageFormat, RgbImage};
use kernel_core::glam::Vec3;
use kernel_core::prelude::*;
use scene::{Scene, SceneHost};
use std::error::Error;
use std::path::Path;

/// Drivers stop a launch that runs for seconds, so each takes only this many samples of a pixel.
const SAMPLES_IN_A_LAUNCH: u32 = 16;

/// Adds the light of the samples from `first` up to `end` to each pixel's sum.
#[kernel(workgroup_size = [8, 8])]
fn gather(scene: Scene, camera: Camera, first: u32, end: u32, sums: &mut [Vec3]) {
    let (x, y) = (global_id().x as u32, global_id().y as u32);
    if x < camera.width && y < camera.height {
        for sample in first..end {
            sums[(y * camera.width + x) as usize] += scene.sample(&camera, x, y, sample);
        }
    }
}

/// Encodes a pixel's mean light with a gamma of 2.
fn to_bytes(sum: Vec3, samples: u32) -> [u8; 3] {
    (sum / samples as f32).to_array().map(|light| (255.0 * light.sqrt()).round() as u8)
}

/// Draws the world with this many paths through each pixel.
pub fn render(device: &Device, [width, height]: [u32; 2], samples: u32) -> kernel_core::Result<RgbImage> {
    let (camera, (spheres, materials)) = (world::camera(width, height), world::contents());
    let (spheres, materials) = (device.encode(&spheres)?, device.encode(&materials)?);
    let size = [width as usize, height as usize];
    let mut sums = device.zeros(size[0] * size[1])?;
    for first in (0..samples).step_by(SAMPLES_IN_A_LAUNCH as usize) {
        let scene = SceneHost { spheres: spheres.slice(..), materials: materials.slice(..) };
        let end = samples.min(first + SAMPLES_IN_A_LAUNCH);
        device.dispatch(Grid::covering(size), gather(scene, camera, first, end, &mut sums))?;
        device.sync()?;
    }
    let sums = sums.to_vec()?;
    Ok(RgbImage::from_fn(width, height, |x, y| to_bytes(sums[(y * width + x) as usize], samples).into()))
}

/// The same picture with no device, for comparison.
#[cfg(test)]
pub fn render_on_host([width, height]: [u32; 2], samples: u32) -> RgbImage {
    let (camera, (spheres, materials)) = (world::camera(width, height), world::contents());
    let scene = Scene { spheres: &spheres, materials: &materials };
    let sum = |x, y| (0..samples).map(|sample| scene.sample(&camera, x, y, sample)).sum();
    RgbImage::from_fn(width, height, |x, y| to_bytes(sum(x, y), samples).into())
}

fn command() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let (path, samples) = match &arguments[..] {
        [path] => (Path::new(path), Some(64)),
        [path, samples] => (Path::new(path), samples.to_string_lossy().parse().ok()),
        _ => return Err("usage: path_tracer PICTURE.png [SAMPLES]".into()),
    };
    let samples = samples.filter(|samples| (1..=100_000).contains(samples));
    let samples = samples.ok_or("SAMPLES is the number of paths for each pixel, from 1 to 100000")?;
    let refuse = |why: &dyn std::fmt::Display| format!("cannot write {}: {why}", path.display());
    if !matches!(ImageFormat::from_path(path), Ok(ImageFormat::Png | ImageFormat::Jpeg)) {
        return Err(refuse(&"its name must end in .png or .jpg").into());
    }
    path.with_file_name(".").metadata().map_err(|why| refuse(&why))?;
    let device = Device::new()?;
    render(&device, [800, 450], samples)?.save(path).map_err(|why| refuse(&why))?;
    println!("wrote {} on {device}", path.display());
    Ok(())
}

fn main() {
    if let Err(error) = command() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
