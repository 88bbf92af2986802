//! Kernels read and write textures: an app's, and on every device, ours.

use kernel_core::prelude::*;
use kernel_core::wgpu::{self, AddressMode, FilterMode, TextureFormat, TextureUsages};
use kernel_core::{Error, FaultKind};
use kernel_workspace::{devices, wgpu_gpus};

const READ_AND_WRITE: TextureUsages = TextureUsages::TEXTURE_BINDING.union(TextureUsages::STORAGE_BINDING);

pub fn describe(
    format: TextureFormat,
    size: [u32; 3],
    levels: u32,
    usage: TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: size[0], height: size[1], depth_or_array_layers: size[2] },
        mip_level_count: levels,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        #[cfg(not(feature = "wgpu-30"))]
        texture_binding_view_dimension: None,
    }
}

fn texture(device: &Device, format: TextureFormat, size: [u32; 3], levels: u32, usage: TextureUsages) -> wgpu::Texture {
    device.as_wgpu().unwrap().0.create_texture(&describe(format, size, levels, usage))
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
    for device in devices() {
        let image = device.image(TextureFormat::Rgba16Float, [8, 4], 4).unwrap();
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
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn samples_follow_the_filter_the_edges_and_the_level() {
    for device in wgpu_gpus() {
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
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_rendered_depth_is_loaded_and_sampled() {
    for device in wgpu_gpus() {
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
    for device in devices() {
        let [first, second] =
            [TextureFormat::R32Sint, TextureFormat::Rgba8Sint].map(|format| device.image(format, [1, 1], 1).unwrap());
        let mut labels = device.zeros(2).unwrap();
        device.dispatch(Grid::workgroups(1), label([&first, &second])).unwrap();
        for (other, expected) in [(Some(&second), [-5, -6]), (None, [-5, -5])] {
            device.dispatch(Grid::workgroups(1), read_labels(&first, other, &mut labels)).unwrap();
            assert_eq!(labels.to_vec().unwrap(), expected);
        }
    }
}

#[test]
fn a_texel_or_a_level_out_of_range_is_a_panic() {
    for device in devices() {
        let image = device.image(TextureFormat::Rgba8Unorm, [8, 4], 2).unwrap();
        for (at, level, text) in
            [([4, 0], 1, "texel [4, 0] is outside a texture of size [4, 2]"), ([0, 0], 40, "no mip level 40")]
        {
            let error = load(&device, &image, at, level).unwrap_err();
            assert!(error.fault().unwrap().kind() == FaultKind::Panic && error.to_string().contains(text), "{error}");
        }
    }
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn an_unfit_texture_is_an_error_that_loses_no_other_work() {
    for device in wgpu_gpus() {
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
            (Device::cpu().dispatch(Grid::workgroups(1), ramp(0.0, &good)), "belongs to another device"),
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
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_texture_of_another_device_is_refused() {
    for adapter in kernel_workspace::adapters() {
        let (ours, theirs) = (adapter.open().unwrap(), adapter.open().unwrap());
        let error =
            ours.wrap_texture(&texture(&theirs, TextureFormat::R32Float, [1; 3], 1, READ_AND_WRITE)).unwrap_err();
        assert!(matches!(error, Error::ForeignBuffer { .. }), "{error}");
    }
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn textures_of_other_kinds_are_refused_with_advice() {
    for device in wgpu_gpus() {
        let usage = TextureUsages::TEXTURE_BINDING;
        let kinds = [
            (wgpu::TextureDimension::D1, 1, usage, "copy this one to a buffer"),
            (wgpu::TextureDimension::D3, 1, usage, "`wrap_texture_3d`"),
            (wgpu::TextureDimension::D2, 4, usage | TextureUsages::RENDER_ATTACHMENT, "resolve it first"),
        ];
        for (dimension, sample_count, usage, advice) in kinds {
            let descriptor = wgpu::TextureDescriptor {
                dimension,
                sample_count,
                ..describe(TextureFormat::Rgba8Unorm, [1; 3], 1, usage)
            };
            let error = device.wrap_texture(&device.as_wgpu().unwrap().0.create_texture(&descriptor)).unwrap_err();
            assert!(error.to_string().contains(advice), "{error}");
        }
    }
}

#[test]
fn an_image_that_cannot_be_made_says_why() {
    for device in devices() {
        let plain = TextureFormat::Rgba8Unorm;
        let border = |image: kernel_core::Image| image.sampled(FilterMode::Nearest, AddressMode::ClampToBorder);
        let failures = [
            (device.image(TextureFormat::Rgba8UnormSrgb, [4, 4], 1), "not every device can write"),
            (device.image(TextureFormat::R16Unorm, [4, 4], 1), "not every device can write"),
            (device.image(plain, [4, 0], 1), "at least one texel"),
            (device.image(plain, [1, usize::MAX], 1), "max_texture_dimension_2d"),
            (device.image(plain, [7, 2], 4), "from 1 to 3 mip levels, not 4"),
            (device.image(plain, [7, 2], 0), "from 1 to 3 mip levels, not 0"),
            (device.image(plain, [1, 1], 1).and_then(border), "ADDRESS_MODE_CLAMP_TO_BORDER"),
        ];
        for (result, text) in failures {
            let error = result.unwrap_err().to_string();
            assert!(error.contains(text), "{error}");
        }
    }
}

#[test]
fn poison_passes_through_a_texture() -> kernel_core::Result<()> {
    #[kernel(workgroup_size = 1)]
    fn paint(at: [usize; 2], colour: &[f32; 4], to: StorageTexture2d<f32>) {
        to.store(at, *colour);
    }
    for device in devices() {
        let (image, other) =
            (device.image(TextureFormat::Rgba16Float, [2, 2], 2)?, device.image(TextureFormat::R32Float, [1, 1], 1)?);
        let (first, second, mut colour) = (image.levels(0..1)?, image.levels(1..2)?, device.upload(&[[2.0; 4]])?);
        device.dispatch(Grid::workgroups(1), paint([0, 0], &colour, &first))?;
        device.dispatch(Grid::workgroups(1), paint([2, 0], &colour, &first))?;
        device.dispatch(Grid::workgroups(1), load_one(&second, [0, 0], 0, &mut colour))?;
        device.dispatch(Grid::workgroups(1), paint([0, 0], &colour, &other))?;
        second.clear_poison();
        assert_eq!(load(&device, &image, [0, 0], 0)?, [2.0; 4], "{device}");
        assert_eq!(load(&device, &other, [0, 0], 0).unwrap_err().fault().unwrap().kernel(), "paint");
    }
    Ok(())
}

#[kernel(workgroup_size = 1)]
fn store_first(texel: [f32; 4], to: StorageTexture2d<f32>) {
    to.store([0, 0], texel);
}

#[test]
fn each_format_keeps_what_it_has_room_for() -> kernel_core::Result<()> {
    use TextureFormat::*;
    let floats = [
        (Rgba8Unorm, [0.2, 0.0, 1.0, 0.0]),
        (Rgba8Snorm, [25.0 / 127.0, -1.0, 1.0, -1.0]),
        (Rgba16Float, [0.199_951_17, -2.0, 3.0, -4.0]),
        (R32Float, [0.2, 0.0, 0.0, 1.0]),
        (Rg32Float, [0.2, -2.0, 0.0, 1.0]),
        (Rgba32Float, [0.2, -2.0, 3.0, -4.0]),
    ];
    for device in devices() {
        for (format, kept) in floats {
            let image = device.image(format, [1, 1], 1)?;
            device.dispatch(Grid::workgroups(1), store_first([0.2, -2.0, 3.0, -4.0], &image))?;
            let found = load(&device, &image, [0, 0], 0)?;
            assert!(found.iter().zip(kept).all(|(a, b)| (a - b).abs() < 1e-6), "{found:?} in {format:?} on {device}");
        }
    }
    Ok(())
}

#[test]
fn every_device_samples_alike() -> kernel_core::Result<()> {
    use {AddressMode::*, FilterMode::*};
    // Red and green are a texel's position, and blue is 8 in the second level.
    let cases = [
        (Linear, ClampToEdge, [0.5, 2.0], 0.0, [1.5, 3.0, 0.0]),
        (Linear, ClampToEdge, [0.5, -1.0], 0.5, [1.0, 0.0, 4.0]),
        (Linear, ClampToEdge, [0.5, 0.75], 9.0, [0.5, 1.0, 8.0]),
        (Linear, Repeat, [0.0, -0.375], -1.0, [1.5, 2.0, 0.0]),
        (Linear, MirrorRepeat, [1.25, -0.375], 0.0, [2.5, 1.0, 0.0]),
        (Nearest, Repeat, [1.3, -0.1], 0.25, [1.0, 3.0, 0.0]),
        (Nearest, MirrorRepeat, [1.3, 2.7], 0.75, [1.0, 1.0, 8.0]),
    ];
    for device in devices() {
        let image = device.image(TextureFormat::Rgba16Float, [4, 4], 2)?;
        for (level, blue) in [(0, 0.0), (1, 8.0)] {
            device.dispatch(Grid::workgroups(1), ramp(blue, &image.levels(level..level + 1)?))?;
        }
        for (filter, edges, at, level, colour) in cases {
            let found = sample(&device, &image.sampled(filter, edges)?, at, level);
            // GPUs weigh texels and levels with only a few bits.
            let is_near = found.iter().zip(colour).all(|(a, b)| (a - b).abs() < 0.04 * b + 0.01);
            assert!(is_near, "{found:?} at {at:?} and {level}, {filter:?} and {edges:?}, on {device}");
        }
    }
    Ok(())
}

#[test]
fn the_executor_finds_two_stores_to_one_texel() -> kernel_core::Result<()> {
    #[kernel(workgroup_size = 2)]
    fn store_twice(shift: usize, wait: bool, to: StorageTexture2d<u32>) {
        to.store([local_index(), 0], [1; 4]);
        if wait {
            barrier();
        }
        to.store([local_index() ^ shift, 0], [2; 4]);
    }
    let device = Device::cpu();
    for (workgroups, shift, wait, races) in
        [(1, 0, false, false), (1, 1, false, true), (1, 1, true, true), (2, 0, true, true)]
    {
        let image = device.image(TextureFormat::R32Uint, [2, 1], 1)?;
        device.dispatch(Grid::workgroups(workgroups), store_twice(shift, wait, &image))?;
        let fault = device.sync().err().map(|error| (error.fault().unwrap().kind(), error.to_string().contains("to[")));
        assert_eq!(fault, races.then_some((FaultKind::Race, true)));
    }
    Ok(())
}

/// On every adapter, since it is OpenGL, which the other tests leave out, that cannot do this.
#[test]
fn two_levels_of_one_texture_stay_apart_or_are_refused() -> kernel_core::Result<()> {
    let adapters = kernel_core::Adapter::all()?.into_iter().filter(|adapter| adapter.as_wgpu().is_some());
    for adapter in adapters.filter(kernel_workspace::can_be_tested) {
        let device = adapter.open()?;
        let image = device.image(TextureFormat::Rgba16Float, [2, 2], 2)?;
        if adapter.info().backend == wgpu::Backend::Gl {
            assert!(image.levels(1..2).unwrap_err().to_string().contains("OpenGL"));
            let layered = texture(&device, TextureFormat::Rgba8Unorm, [1, 1, 2], 1, READ_AND_WRITE);
            assert!(device.wrap_texture(&layered).unwrap_err().to_string().contains("OpenGL"));
        } else {
            let (first, second) = (image.levels(0..1)?, image.levels(1..2)?);
            device.dispatch(Grid::workgroups(1), ramp(3.0, &first))?;
            device.dispatch(Grid::workgroups(1), halve(&first, &second))?;
            assert_eq!(load(&device, &second, [0, 0], 0)?, [0.5, 0.5, 3.0, 1.0], "{adapter}");
        }
    }
    Ok(())
}

#[test]
fn integers_are_clamped_to_their_format() -> kernel_core::Result<()> {
    #[kernel(workgroup_size = 1)]
    fn store_extremes(unsigned: StorageTexture2d<u32>, signed: StorageTexture2d<i32>) {
        unsigned.store([0, 0], [u32::MAX, 65_536, 2, 3]);
        signed.store([0, 0], [i32::MIN, i32::MAX, -2, 3]);
    }
    #[kernel(workgroup_size = 1)]
    fn load_both(unsigned: Texture2d<u32>, signed: Texture2d<i32>, texels: &mut [[i32; 4]; 2]) {
        *texels = [unsigned.load([0, 0], 0).map(|channel| channel as i32), signed.load([0, 0], 0)];
    }
    use TextureFormat::*;
    let cases = [
        ([Rgba8Uint, Rgba8Sint], [[255, 255, 2, 3], [-128, 127, -2, 3]]),
        ([Rgba16Uint, Rgba16Sint], [[65_535, 65_535, 2, 3], [-32_768, 32_767, -2, 3]]),
        ([Rg32Uint, R32Sint], [[-1, 65_536, 0, 1], [i32::MIN, 0, 0, 1]]),
    ];
    for (device, (formats, kept)) in
        cases.into_iter().flat_map(|case| devices().into_iter().zip(std::iter::repeat(case)))
    {
        let ([unsigned, signed], mut texels) =
            (formats.map(|it| device.image(it, [1, 1], 1).unwrap()), device.zeros(1)?);
        device.dispatch(Grid::workgroups(1), store_extremes(&unsigned, &signed))?;
        device.dispatch(Grid::workgroups(1), load_both(&unsigned, &signed, &mut texels))?;
        assert_eq!(texels.to_vec()?, [kept]);
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn the_app_can_copy_from_an_image_of_ours() -> kernel_core::Result<()> {
    for app in crate::app::apps() {
        let (image, bytes) = (app.device.image(TextureFormat::Rgba8Unorm, [2, 1], 1)?, app.device.zeros::<u8>(8)?);
        let (texture, buffer) = (image.as_wgpu().unwrap(), bytes.as_wgpu().unwrap());
        let mut encoder = app.encoder();
        app.device.record(&mut encoder, |frame| frame.dispatch(Grid::workgroups(1), ramp(0.2, &image)))?;
        let to = wgpu::TexelCopyBufferInfo { buffer, layout: Default::default() };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), to, texture.size());
        app.submit(encoder);
        assert_eq!(bytes.to_vec()?, [0, 0, 51, 255, 255, 0, 51, 255]);
    }
    Ok(())
}
