//! The examples that make pictures.

#![expect(dead_code, reason = "nothing calls the examples' `main`")]

#[path = "../../examples/edges.rs"]
mod edges;
#[path = "../../examples/particles.rs"]
mod particles;
#[path = "../../examples/path_tracer/main.rs"]
mod path_tracer;

use image::{
    DynamicImage, GenericImageView, GrayImage, ImageBuffer, ImageDecoder, ImageEncoder, ImageFormat, Luma, Rgba,
};
use kernel_core::Device;
use kernel_workspace::{adapters, devices};
use std::path::PathBuf;

/// A folder that lasts as long as a test.
struct Folder(PathBuf);

impl Folder {
    fn new(test: &str) -> Self {
        let path = std::env::temp_dir().join(format!("kernel-{test}-{}", std::process::id()));
        std::fs::create_dir_all(&path).unwrap();
        Self(path)
    }

    /// Runs the example on a file of these bytes, and gives the two pictures that it writes.
    fn filter(&self, device: &Device, file: &[u8], sigma: f32) -> Result<[DynamicImage; 2], String> {
        let [input, blurred, edges] = ["input", "blurred.png", "edges.png"].map(|name| self.0.join(name));
        std::fs::write(&input, file).unwrap();
        edges::run(device, [&input, &blurred, &edges], sigma).map_err(|error| error.to_string())?;
        Ok([blurred, edges].map(|path| image::open(path).unwrap()))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(&self.0);
    }
}

fn encoded(picture: &DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut file = std::io::Cursor::new(Vec::new());
    picture.write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// Black on the left, and white from column 8.
fn step() -> DynamicImage {
    GrayImage::from_fn(19, 5, |x, _| Luma([if x < 8 { 0 } else { 255 }])).into()
}

#[test]
fn a_step_is_blurred_and_found_in_every_kind_of_file() {
    let (folder, step) = (Folder::new("kinds"), step());
    let kinds: [(DynamicImage, _); 8] = [
        (step.clone(), ImageFormat::Png),
        (step.to_luma16().into(), ImageFormat::Png),
        (step.to_luma_alpha8().into(), ImageFormat::Png),
        (step.to_rgb8().into(), ImageFormat::Png),
        (step.to_rgb16().into(), ImageFormat::Png),
        (step.to_rgba16().into(), ImageFormat::Png),
        (step.clone(), ImageFormat::Jpeg),
        (step.to_rgb8().into(), ImageFormat::Jpeg),
    ];
    // The running sum of a Gaussian of sigma 1, and the differences across each of its values.
    let blurred_row = [0, 0, 0, 0, 0, 1, 15, 77, 178, 240, 254, 255, 255, 255, 255, 255, 255, 255, 255];
    let edges_row = [0, 0, 0, 0, 1, 15, 75, 163, 163, 75, 15, 1, 0, 0, 0, 0, 0, 0, 0];
    for device in devices() {
        for (picture, format) in &kinds {
            let [blurred, edges] = folder.filter(&device, &encoded(picture, *format), 1.0).unwrap();
            assert_eq!((blurred.color(), blurred.dimensions()), (picture.color(), (19, 5)));
            for (found, row) in [(blurred, blurred_row), (edges, edges_row)] {
                let near = |(x, _, pixel): (u32, u32, &Luma<u8>)| pixel[0].abs_diff(row[x as usize]) <= 1;
                assert!(found.to_luma8().enumerate_pixels().all(near), "{format:?} on {device}: {found:?}");
            }
        }
    }
}

#[test]
fn all_sixteen_bits_are_kept_and_hidden_colour_does_not_bleed() {
    let folder = Folder::new("alpha");
    let pixel = |x, _| if x < 6 { Rgba([12_345u16, 1, 0, 65_535]) } else { Rgba([0, 65_535, 0, 0]) };
    let file = encoded(&ImageBuffer::from_fn(12, 1, pixel).into(), ImageFormat::Png);
    for device in devices() {
        let [blurred, edges] = folder.filter(&device, &file, 1.0).unwrap();
        let [red, green, blue, alpha] = blurred.to_rgba16().get_pixel(6, 0).0;
        assert_eq!([red, green, blue, alpha / 1000], [12_345, 1, 0, 19], "{device}");
        assert!(edges.to_luma8().get_pixel(6, 0)[0] > 150);
    }
}

#[test]
fn a_photo_is_turned_as_its_camera_noted() {
    let jpeg = encoded(&step(), ImageFormat::Jpeg);
    let turn_right = b"\xff\xe1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let file = [&jpeg[..2], turn_right, &jpeg[2..]].concat();
    let [blurred, _] = Folder::new("turned").filter(&Device::cpu(), &file, 0.0).unwrap();
    assert_eq!(blurred, step().rotate90());
}

#[test]
fn what_is_no_picture_is_named() {
    let (folder, png) = (Folder::new("broken"), encoded(&step(), ImageFormat::Png));
    let jpeg = encoded(&step(), ImageFormat::Jpeg);
    for file in [&b""[..], b"GIF89a", &png[..png.len() / 2], &jpeg[..jpeg.len() - 6]] {
        assert!(folder.filter(&Device::cpu(), file, 1.0).unwrap_err().contains("input as PNG or JPEG"));
    }
    assert!(folder.filter(&Device::cpu(), &png, f32::NAN).unwrap_err().contains("SIGMA"));
}

#[test]
fn a_header_that_claims_too_many_pixels_is_refused() {
    let mut jpeg = encoded(&step(), ImageFormat::Jpeg);
    let frame = jpeg.windows(2).position(|mark| mark == [0xff, 0xc0]).unwrap();
    jpeg[frame + 5..frame + 9].fill(0xf0);
    let error = Folder::new("vast").filter(&Device::cpu(), &jpeg, 1.0).unwrap_err();
    assert!(error.contains("61680×61680 pixels"), "{error}");
}

#[test]
fn an_output_that_would_lose_a_file_is_refused_before_any_is_written() {
    let (folder, png) = (Folder::new("outputs"), encoded(&step(), ImageFormat::Png));
    let kept = ["photo.png", "old.gif"].map(|name| folder.0.join(name));
    kept.iter().for_each(|path| std::fs::write(path, &png).unwrap());
    let cases = [
        (["new.png", "./photo.png"], "three different files"),
        (["new.png", "./new.png"], "three different files"),
        (["new.png", "old.gif"], "must end in .png or .jpg"),
        (["new.png", "missing/edges.png"], "cannot write"),
    ];
    for (outputs, text) in cases {
        let [blurred, edges] = outputs.map(|name| folder.0.join(name));
        let error = edges::run(&Device::cpu(), [&kept[0], &blurred, &edges], 1.0).unwrap_err().to_string();
        assert!(error.contains(text) && !blurred.exists(), "{error}");
        assert!(kept.iter().all(|path| std::fs::read(path).unwrap() == png));
    }
}

#[test]
fn a_colour_profile_is_kept() {
    let (folder, mut png, profile) = (Folder::new("profile"), Vec::new(), vec![7; 200]);
    let mut encoder = image::codecs::png::PngEncoder::new(&mut png);
    encoder.set_icc_profile(profile.clone()).unwrap();
    step().write_with_encoder(encoder).unwrap();
    folder.filter(&Device::cpu(), &png, 1.0).unwrap();
    let mut decoder = image::ImageReader::open(folder.0.join("blurred.png")).unwrap().into_decoder().unwrap();
    assert_eq!(decoder.icc_profile().unwrap(), Some(profile));
}

#[test]
fn a_picture_done_in_bands_has_no_seams() {
    let mut random = fastrand::Rng::with_seed(2);
    let picture: Vec<_> = (0..9 * 50).map(|_| [(); 4].map(|()| random.u16(1000..))).collect();
    for device in devices() {
        let [banded, whole] = [9 * 20, 9 * 100].map(|pixels| edges::filter(&device, &picture, 9, 1.0, pixels).unwrap());
        assert_eq!(banded, whole, "{device}");
    }
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn particles_are_drawn_where_the_host_works_out_that_they_are() {
    use particles::{SECONDS, SIDE, advanced};
    let start = particles::spokes(20);
    let ends = start.iter().map(|&particle| (0..10).fold(particle, |particle, _| advanced(particle, SECONDS)).position);
    let ends: Vec<_> = ends.map(|[x, y]| [1.0 + x, 1.0 - y].map(|place| place * SIDE as f32 / 2.0)).collect();
    for adapter in adapters() {
        let picture = particles::animate(adapter.as_wgpu().unwrap(), &start, 10).unwrap();
        let lit = picture.chunks(4).zip(0..).filter(|(pixel, _)| pixel[..3] != [0; 3]);
        let lit: Vec<_> = lit.map(|(_, at)| [at % SIDE, at / SIDE].map(|place| place as f32 + 0.5)).collect();
        let is_lit =
            |end: &[f32; 2]| lit.iter().any(|dot| (dot[0] - end[0]).abs() < 1.0 && (dot[1] - end[1]).abs() < 1.0);
        assert!(lit.len() == ends.len() && ends.iter().all(is_lit), "{lit:?} for {ends:?}");
    }
}

#[test]
fn the_path_tracer_draws_what_the_host_does() {
    // More samples than one launch takes, and a size that is no multiple of the workgroup's.
    let (size, samples) = ([21, 11], 17);
    let expected = path_tracer::render_on_host(size, samples);
    let [red, green, blue] = expected.get_pixel(5, 4).0;
    assert!(red.saturating_sub(green.max(blue)) > 50, "the left sphere is red, not {:?}", [red, green, blue]);
    for device in devices() {
        assert_eq!(path_tracer::render(&device, size, samples).unwrap(), expected, "on {device}");
    }
}
