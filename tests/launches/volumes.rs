//! Three-dimensional textures.

use crate::kernels::one;
use kernel_core::prelude::*;
use kernel_core::wgpu::{self, AddressMode, FilterMode, TextureFormat, TextureUsages};
use kernel_core::{CpuOptions, Error, FaultKind, Image, Result};
use kernel_workspace::{devices, legal_executor, wgpu_gpus};

fn every_device() -> impl Iterator<Item = Device> {
    let unchecked = Device::cpu_with(CpuOptions::default().find_races(false)).unwrap();
    devices().into_iter().chain([legal_executor(), unchecked])
}

#[kernel(workgroup_size = [4, 4, 2])]
fn ramp(alpha: f32, to: StorageTexture3d<f32>) {
    let ([width, height, depth], id) = (to.size(), global_id());
    if id.x < width && id.y < height && id.z < depth {
        to.store([id.x, id.y, id.z], [id.x as f32, id.y as f32, id.z as f32, alpha]);
    }
}

#[kernel(workgroup_size = 64)]
fn flatten(level: usize, from: Texture3d<f32>, texels: &mut [[f32; 4]]) {
    let ([width, height, _], i) = (from.size(level), global_id().x);
    if i < texels.len() {
        texels[i] = from.load([i % width, i / width % height, i / width / height], level);
    }
}

fn texels(device: &Device, image: &Image<3>, level: usize) -> Result<Vec<[f32; 4]>> {
    let mut texels = device.zeros(image.levels(level..level + 1)?.size().iter().product())?;
    device.dispatch(Grid::covering(texels.len()), flatten(level, image, &mut texels))?;
    texels.to_vec()
}

fn positions([width, height, depth]: [usize; 3], alpha: f32) -> Vec<[f32; 4]> {
    let texel = |i: usize| [(i % width) as f32, (i / width % height) as f32, (i / width / height) as f32, alpha];
    (0..width * height * depth).map(texel).collect()
}

#[test]
fn each_level_starts_as_zeros_and_keeps_its_own_texels() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for device in every_device() {
        let sides = [(); 3].map(|()| random.usize(4..24));
        let seeded = [0, 1, 2].map(|level| sides.map(|side| side >> level));
        // The last takes CUDA several copies to zero.
        for sizes in [&[[5, 3, 9], [2, 1, 4], [1, 1, 2], [1, 1, 1]][..], &[[3, 2, 1]], &seeded, &[[2, 70, 130]]] {
            let image = device.image(TextureFormat::Rgba16Float, sizes[0], sizes.len())?;
            for (level, &size) in sizes.iter().enumerate() {
                let to = image.levels(level..level + 1)?;
                assert_eq!(to.size(), size);
                assert!(texels(&device, &image, level)?.iter().all(|&texel| texel == [0.0; 4]), "{device}");
                device.dispatch(Grid::covering(size), ramp(level as f32, &to))?;
            }
            for (level, &size) in sizes.iter().enumerate() {
                assert!(texels(&device, &image, level)? == positions(size, level as f32), "{size:?} on {device}");
            }
        }
    }
    Ok(())
}

#[test]
fn samples_blend_along_all_three_axes_and_between_levels() -> Result<()> {
    #[kernel(workgroup_size = 1)]
    fn probe(from: Texture3d<f32>, at: [f32; 3], level: f32, colour: &mut [f32; 4]) {
        *colour = from.sample(at, level);
    }
    use {AddressMode::*, FilterMode::*};
    for device in every_device() {
        let (image, mut colour) = (device.image(TextureFormat::Rgba16Float, [4, 2, 8], 2)?, device.zeros(1)?);
        for level in 0..2 {
            device.dispatch(Grid::covering(image.size()), ramp(level as f32, &image.levels(level..level + 1)?))?;
        }
        for (filter, edges, at, level, expected) in [
            (Linear, ClampToEdge, [0.5, 0.5, 0.25], 0.0, [1.5, 0.5, 1.5, 0.0]),
            (Linear, ClampToEdge, [0.5, 0.5, 0.5], 0.5, [1.0, 0.25, 2.5, 0.5]),
            (Nearest, ClampToEdge, [0.3, 0.7, 1.3], 0.0, [1.0, 1.0, 7.0, 0.0]),
            (Nearest, Repeat, [0.3, 0.7, 1.3], 0.0, [1.0, 1.0, 2.0, 0.0]),
            (Nearest, MirrorRepeat, [0.3, 0.7, 1.3], 0.0, [1.0, 1.0, 5.0, 0.0]),
        ] {
            device.dispatch(one(), probe(&image.sampled(filter, edges)?, at, level, &mut colour))?;
            let found = colour.to_vec()?[0];
            assert!((0..4).all(|i| (found[i] - expected[i]).abs() < 0.02), "{found:?} for {expected:?} on {device}");
        }
    }
    Ok(())
}

#[test]
fn a_kernel_chooses_among_volumes_beside_flat_textures() -> Result<()> {
    #[kernel(workgroup_size = 2)]
    fn write(flat: StorageTexture2d<u32>, volumes: [StorageTexture3d<u32>; 2]) {
        let me = local_index();
        flat.store([me, 0], [7; 4]);
        volumes[me].store([0, 0, 1], [1000, me as u32, 2, 3]);
    }
    #[kernel(workgroup_size = 2)]
    fn read(flat: Texture2d<u32>, volumes: [Texture3d<u32>; 2], texels: &mut [[[u32; 4]; 2]]) {
        let me = local_index();
        texels[me] = [flat.load([me, 0], 0), volumes[me].load([0, 0, 1], 0)];
    }
    for device in every_device() {
        let flat = device.image(TextureFormat::R32Uint, [2, 1], 1)?;
        let [narrow, wide] =
            [TextureFormat::Rgba8Uint, TextureFormat::Rg32Uint].map(|it| device.image(it, [1, 1, 2], 1));
        let (volumes, mut texels) = ([&narrow?, &wide?], device.zeros(2)?);
        device.dispatch(one(), write(&flat, volumes))?;
        device.dispatch(one(), read(&flat, volumes, &mut texels))?;
        assert_eq!(texels.to_vec()?, [[[7, 0, 0, 1], [255, 0, 2, 3]], [[7, 0, 0, 1], [1000, 1, 0, 1]]], "{device}");
    }
    Ok(())
}

#[test]
fn a_texel_past_the_depth_panics_and_two_stores_to_one_race() -> Result<()> {
    #[kernel(workgroup_size = 2)]
    fn mark(first: usize, step: usize, to: StorageTexture3d<f32>) {
        to.store([1, 0, first + step * local_index()], [1.0; 4]);
    }
    for device in every_device() {
        let image = device.image(TextureFormat::R32Float, [2, 1, 3], 1)?;
        device.dispatch(one(), mark(2, 1, &image))?;
        let error = device.sync().unwrap_err().to_string();
        assert!(error.contains("texel [1, 0, 3] is outside a texture of size [2, 1, 3]"), "{error}");
    }
    let device = Device::cpu();
    let image = device.image(TextureFormat::R32Float, [2, 1, 3], 1)?;
    device.dispatch(one(), mark(1, 1, &image))?;
    device.sync()?;
    device.dispatch(one(), mark(2, 0, &image))?;
    let error = device.sync().unwrap_err();
    assert!(error.fault().unwrap().kind() == FaultKind::Race && error.to_string().contains("to[1, 0, 2]"), "{error}");
    Ok(())
}

#[test]
fn a_volume_that_cannot_be_made_is_an_error() {
    for device in devices() {
        let image = |size, levels| device.image::<3>(TextureFormat::R32Float, size, levels);
        for (result, expected) in [
            (image([4, 4, 0], 1), "at least one texel"),
            (image([1, 1, 1 << 20], 1), "max_texture_dimension_3d"),
            (image([1, 2, 8], 5), "from 1 to 4 mip levels"),
        ] {
            assert!(result.unwrap_err().to_string().contains(expected), "{expected} on {device}");
        }
    }
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn an_apps_volume_is_wrapped_by_the_call_for_three_dimensions() -> Result<()> {
    for device in wgpu_gpus() {
        let ((gpu, queue), size) = (device.as_wgpu().unwrap(), [3, 2, 4]);
        let usage = TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST;
        let flat = crate::textures::describe(TextureFormat::Rgba32Float, size.map(|side| side as u32), 1, usage);
        let volume = gpu.create_texture(&wgpu::TextureDescriptor { dimension: wgpu::TextureDimension::D3, ..flat });
        let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(48), rows_per_image: Some(2) };
        queue.write_texture(volume.as_image_copy(), bytemuck::cast_slice(&positions(size, 9.0)), layout, volume.size());
        assert_eq!(texels(&device, &device.wrap_texture_3d(&volume)?, 0)?, positions(size, 9.0));

        let error = device.wrap_texture_3d(&gpu.create_texture(&flat)).unwrap_err();
        assert!(matches!(&error, Error::InvalidArgument(why) if why.contains("`wrap_texture`")), "{error}");
    }
    Ok(())
}
