//! Kernels read and write an app's textures.

use kernel_core::prelude::*;
use kernel_core::wgpu::{self, AddressMode, FilterMode, TextureFormat, TextureUsages};
use kernel_core::{Error, FaultKind};
use kernel_workspace::gpus;

const READ_AND_WRITE: TextureUsages = TextureUsages::TEXTURE_BINDING.union(TextureUsages::STORAGE_BINDING);

pub fn texture(
    device: &Device,
    format: TextureFormat,
    size: [u32; 3],
    levels: u32,
    usage: TextureUsages,
) -> wgpu::Texture {
    device.as_wgpu().unwrap().0.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: size[0], height: size[1], depth_or_array_layers: size[2] },
        mip_level_count: levels,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    })
}

#[kernel(workgroup_size = [4, 4])]
fn ramp(blue: f32, to: StorageTexture2d<f32>) {
    let ([width, height], id) = (to.size(), global_id());
    if id.x < width && id.y < height {
        to.store([id.x, id.y], [id.x as f32, id.y as f32, blue, 1.0]);
    }
}

#[kernel(workgroup_size = [4, 4])]
fn halve(from: Texture2d<f32>, to: StorageTexture2d<f32>) {
    let ([width, height], id) = (to.size(), global_id());
    if id.x < width && id.y < height {
        let centre = [(id.x as f32 + 0.5) / width as f32, (id.y as f32 + 0.5) / height as f32];
        to.store([id.x, id.y], from.sample(centre, 0.0));
    }
}

#[kernel(workgroup_size = 1)]
fn load_one(from: Texture2d<f32>, at: [usize; 2], level: usize, texel: &mut [f32; 4]) {
    *texel = from.load(at, level);
}

#[kernel(workgroup_size = 1)]
fn sample_one(from: Texture2d<f32>, at: [f32; 2], level: f32, texel: &mut [f32; 4]) {
    *texel = from.sample(at, level);
}

fn load(device: &Device, image: &kernel_core::Image, at: [usize; 2], level: usize) -> kernel_core::Result<[f32; 4]> {
    let mut texel = device.zeros(1)?;
    device.dispatch(Grid::workgroups(1), load_one(image, at, level, &mut texel))?;
    Ok(texel.to_vec()?[0])
}

fn sample(device: &Device, image: &kernel_core::Image, at: [f32; 2], level: f32) -> [f32; 4] {
    let mut texel = device.zeros(1).unwrap();
    device.dispatch(Grid::workgroups(1), sample_one(image, at, level, &mut texel)).unwrap();
    texel.to_vec().unwrap()[0]
}

#[test]
fn a_mip_chain_is_built_and_read() {
    for device in gpus() {
        let image =
            device.wrap_texture(&texture(&device, TextureFormat::Rgba16Float, [8, 4, 1], 4, READ_AND_WRITE)).unwrap();
        let levels: Vec<_> = (0..4).map(|level| image.levels(level..level + 1).unwrap()).collect();
        device.dispatch(Grid::covering(image.size()), ramp(7.0, &levels[0])).unwrap();
        for pair in levels.windows(2) {
            device.dispatch(Grid::covering(pair[1].size()), halve(&pair[0], &pair[1])).unwrap();
        }
        assert_eq!(load(&device, &image, [7, 2], 0).unwrap(), [7.0, 2.0, 7.0, 1.0]);
        assert_eq!(load(&device, &image, [3, 1], 1).unwrap(), [6.5, 2.5, 7.0, 1.0]);
        assert_eq!(load(&device, &image, [0, 0], 3).unwrap(), [3.5, 1.5, 7.0, 1.0]);
        assert_eq!(load(&device, &image.levels(2..4).unwrap(), [1, 0], 0).unwrap(), [5.5, 1.5, 7.0, 1.0]);
    }
}

#[test]
fn samples_follow_the_filter_the_edges_and_the_level() {
    for device in gpus() {
        let image =
            device.wrap_texture(&texture(&device, TextureFormat::Rgba16Float, [4, 4, 2], 2, READ_AND_WRITE)).unwrap();
        let image = image.layer(1).unwrap();
        for (level, blue) in [(0, 0.0), (1, 8.0)] {
            device.dispatch(Grid::workgroups(1), ramp(blue, &image.levels(level..level + 1).unwrap())).unwrap();
        }
        assert_eq!(sample(&device, &image, [0.5, 2.0], 0.0), [1.5, 3.0, 0.0, 1.0]);
        assert!((sample(&device, &image, [0.5, 0.5], 0.5)[2] - 4.0).abs() < 0.5);
        let tiled = image.sampled(FilterMode::Nearest, AddressMode::Repeat).unwrap();
        assert_eq!(sample(&device, &tiled, [1.3, -0.1], 0.0), [1.0, 3.0, 0.0, 1.0]);
        assert_eq!(load(&device, &image.layer(0).unwrap(), [3, 3], 0).unwrap(), [0.0; 4]);
    }
}

#[test]
fn a_rendered_depth_is_loaded_and_sampled() {
    for device in gpus() {
        for format in [TextureFormat::Depth32Float, TextureFormat::Depth24PlusStencil8] {
            let usage = TextureUsages::TEXTURE_BINDING | TextureUsages::RENDER_ATTACHMENT;
            let (depths, (raw, queue)) = (texture(&device, format, [4, 4, 1], 2, usage), device.as_wgpu().unwrap());
            let mut encoder = raw.create_command_encoder(&Default::default());
            for (base_mip_level, depth) in [(0, 0.25), (1, 0.75)] {
                let view =
                    wgpu::TextureViewDescriptor { base_mip_level, mip_level_count: Some(1), ..Default::default() };
                let depth_ops =
                    Some(wgpu::Operations { load: wgpu::LoadOp::Clear(depth), store: wgpu::StoreOp::Store });
                let stencil_ops = format.has_stencil_aspect().then(Default::default);
                let attachment =
                    wgpu::RenderPassDepthStencilAttachment { view: &depths.create_view(&view), depth_ops, stencil_ops };
                encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                    depth_stencil_attachment: Some(attachment),
                    ..Default::default()
                });
            }
            queue.submit([encoder.finish()]);
            let image = device.wrap_texture(&depths).unwrap();
            for (texel, depth) in
                [(load(&device, &image, [3, 3], 0).unwrap(), 0.25), (sample(&device, &image, [0.5; 2], 1.0), 0.75)]
            {
                assert!((texel[0] - depth).abs() < 1e-6 && texel[1..] == [0.0, 0.0, 1.0], "{texel:?} of {format:?}");
            }
            assert!(
                image
                    .sampled(FilterMode::Linear, AddressMode::Repeat)
                    .unwrap_err()
                    .to_string()
                    .contains("cannot filter")
            );
        }
    }
}

#[kernel(workgroup_size = 2)]
fn label(targets: [StorageTexture2d<i32>; 2]) {
    targets[local_index()].store([0, 0], [-5 - local_index() as i32, 0, 0, 0]);
}

#[kernel(workgroup_size = 2)]
fn read_labels(first: Texture2d<i32>, second: Option<Texture2d<i32>>, labels: &mut [i32]) {
    let chosen = if local_index() == 0 { first } else { second.unwrap_or(first) };
    labels[local_index()] = chosen.load([0, 0], 0)[0];
}

#[test]
fn a_kernel_chooses_among_integer_textures() {
    for device in gpus() {
        let wrap = |format| device.wrap_texture(&texture(&device, format, [1, 1, 1], 1, READ_AND_WRITE)).unwrap();
        let (first, second, mut labels) =
            (wrap(TextureFormat::R32Sint), wrap(TextureFormat::Rgba8Sint), device.zeros(2).unwrap());
        device.dispatch(Grid::workgroups(1), label([&first, &second])).unwrap();
        for (other, expected) in [(Some(&second), [-5, -6]), (None, [-5, -5])] {
            device.dispatch(Grid::workgroups(1), read_labels(&first, other, &mut labels)).unwrap();
            assert_eq!(labels.to_vec().unwrap(), expected);
        }
    }
}

#[test]
fn a_texel_or_a_level_out_of_range_is_a_panic() {
    for device in gpus() {
        let image =
            device.wrap_texture(&texture(&device, TextureFormat::Rgba8Unorm, [8, 4, 1], 2, READ_AND_WRITE)).unwrap();
        for (at, level, text) in
            [([4, 0], 1, "texel [4, 0] is outside a texture of size [4, 2]"), ([0, 0], 40, "no mip level 40")]
        {
            let error = load(&device, &image, at, level).unwrap_err();
            assert!(error.fault().unwrap().kind() == FaultKind::Panic && error.to_string().contains(text), "{error}");
        }
    }
}

#[test]
fn an_unfit_texture_is_an_error_that_loses_no_other_work() {
    for device in gpus() {
        let wrap = |format, levels, usage| device.wrap_texture(&texture(&device, format, [4, 4, 1], levels, usage));
        let good = wrap(TextureFormat::Rgba16Float, 1, READ_AND_WRITE).unwrap();
        device.dispatch(Grid::workgroups(1), ramp(2.0, &good)).unwrap();
        let write = |image: &kernel_core::Image| device.dispatch(Grid::workgroups(1), ramp(0.0, image));
        let failures: [(Result<(), Error>, &str); 9] = [
            (write(&wrap(TextureFormat::R32Uint, 1, READ_AND_WRITE).unwrap()), "whose channels are `u32`"),
            (write(&wrap(TextureFormat::R32Float, 2, READ_AND_WRITE).unwrap()), "writes one mip level, not 2"),
            (
                write(&wrap(TextureFormat::R32Float, 1, TextureUsages::TEXTURE_BINDING).unwrap()),
                "`to` of kernel `ramp` needs a texture with the usage STORAGE_BINDING",
            ),
            (device.dispatch(Grid::workgroups(1), halve(&good, &good)), "share a mip level"),
            (Device::cpu().dispatch(Grid::workgroups(1), ramp(0.0, &good)), "an image of another device"),
            (
                Device::cpu()
                    .wrap_texture(&texture(&device, TextureFormat::R32Float, [1; 3], 1, READ_AND_WRITE))
                    .map(drop),
                "needs a GPU",
            ),
            (wrap(TextureFormat::R32Float, 1, TextureUsages::COPY_DST).map(drop), "needs the usage"),
            (good.levels(1..2).map(drop), "are not some of 0..1"),
            (good.layer(1).map(drop), "no layer 1"),
        ];
        for (result, text) in failures {
            let error = result.unwrap_err().to_string();
            assert!(error.contains(text), "{error}");
        }
        assert_eq!(load(&device, &good, [1, 2], 0).unwrap(), [1.0, 2.0, 2.0, 1.0]);
    }
}

#[test]
fn a_texture_of_another_device_is_refused() {
    for adapter in kernel_workspace::adapters() {
        let (ours, theirs) = (adapter.open().unwrap(), adapter.open().unwrap());
        let error =
            ours.wrap_texture(&texture(&theirs, TextureFormat::R32Float, [1; 3], 1, READ_AND_WRITE)).unwrap_err();
        assert!(error.to_string().contains("a texture of another device"), "{error}");
    }
}
