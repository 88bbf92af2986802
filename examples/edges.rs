//! Blurs a picture and finds its edges.
//!
//! ```text
//! cargo run --release --example edges -- photo.jpg blurred.png edges.png [SIGMA]
//! ```
//!
//! It reads PNG and JPEG: grey or colour, with or without alpha, 8 or 16 bits deep. The blurred picture keeps that form
//! as far as its own format allows, and its colour profile.

use image::codecs::{jpeg::JpegEncoder, png::PngEncoder};
use image::{ColorType, DynamicImage, ImageBuffer, ImageDecoder, ImageEncoder, ImageFormat, ImageReader};
use kernel_core::prelude::*;
use std::error::Error;
use std::path::{Path, PathBuf};

/// The pixels that fit the 128 MiB that every device can bind. A larger photo is done in bands.
const MAX_PIXELS: usize = (128 << 20) / size_of::<pixels::Pixel>();

/// A gigapixel takes 20 GB of memory. A file that claims more pixels is refused before memory runs out.
const LARGEST_PICTURE: u64 = 1 << 30;

/// The ICC profile that says what a picture's numbers mean, as most phones' photos have.
type Profile = Option<Vec<u8>>;

#[device]
mod pixels {
    use kernel_core::prelude::*;

    /// Red, green, blue and alpha from 0 to 1. The colours are multiplied by alpha, so that none bleeds from where
    /// it cannot be seen.
    pub type Pixel = [f32; 4];

    pub fn from_file(stored: [u16; 4]) -> Pixel {
        let [red, green, blue, alpha] = stored.map(|channel| channel as f32 / 65535.0);
        [red * alpha, green * alpha, blue * alpha, alpha]
    }

    pub fn to_file([red, green, blue, alpha]: Pixel) -> [u16; 4] {
        let scale = if alpha > 0.0 { 1.0 / alpha } else { 0.0 };
        [red * scale, green * scale, blue * scale, alpha].map(|channel| (channel * 65535.0).round() as u16)
    }

    /// The weighted sum of the pixels around `centre` in a line of `len`, whose ends repeat.
    pub fn blur(weights: &[f32], centre: usize, len: usize, pixel: impl Fn(usize) -> Pixel) -> Pixel {
        let mut sum = [0.0; 4];
        for (tap, weight) in weights.iter().enumerate() {
            let pixel = pixel((centre + tap).saturating_sub(weights.len() / 2).min(len - 1));
            sum = std::array::from_fn(|channel| sum[channel] + weight * pixel[channel]);
        }
        sum
    }

    /// The invocation's column and row.
    pub fn position() -> (usize, usize) {
        (global_id().x, global_id().y)
    }
}

#[kernel(workgroup_size = [16, 8])]
fn blur_rows(width: usize, height: usize, weights: &[f32], from: &[[u16; 4]], to: &mut [[f32; 4]]) {
    let (x, y) = pixels::position();
    if x < width && y < height {
        to[y * width + x] = pixels::blur(weights, x, width, |x| pixels::from_file(from[y * width + x]));
    }
}

#[kernel(workgroup_size = [16, 8])]
fn blur_columns(width: usize, height: usize, weights: &[f32], from: &[[f32; 4]], to: &mut [[u16; 4]]) {
    let (x, y) = pixels::position();
    if x < width && y < height {
        to[y * width + x] = pixels::to_file(pixels::blur(weights, y, height, |y| from[y * width + x]));
    }
}

/// The Sobel operator on brightness, or on alpha where that changes more.
#[kernel(workgroup_size = [16, 8])]
fn sobel(width: usize, height: usize, from: &[[u16; 4]], to: &mut [u8]) {
    let (x, y) = pixels::position();
    if x < width && y < height {
        let columns = [x.saturating_sub(1), x, (x + 1).min(width - 1)];
        let rows = [y.saturating_sub(1), y, (y + 1).min(height - 1)];
        let around = rows.map(|y| columns.map(|x| pixels::from_file(from[y * width + x])));
        let brightness = slope(around.map(|row| row.map(|[r, g, b, _]| 0.2126 * r + 0.7152 * g + 0.0722 * b)));
        let opacity = slope(around.map(|row| row.map(|pixel| pixel[3])));
        to[y * width + x] = (255.0 * brightness.max(opacity)).round() as u8;
    }
}

/// The gradient's length, scaled so that it is 1 beside a step from 0 to 1.
#[device]
fn slope([[a, b, c], [d, _, f], [g, h, i]]: [[f32; 3]; 3]) -> f32 {
    let (across, down) = ((c + 2.0 * f + i) - (a + 2.0 * d + g), (g + 2.0 * h + i) - (a + 2.0 * b + c));
    (across * across + down * down).sqrt() / 4.0
}

fn gaussian(sigma: f32) -> Vec<f32> {
    let radius = (3.0 * sigma).ceil() as i32;
    let curve = (-radius..=radius).map(|x| if x == 0 { 1.0 } else { (-0.5 * (x as f32 / sigma).powi(2)).exp() });
    let total: f32 = curve.clone().sum();
    curve.map(|weight| weight / total).collect()
}

/// Gives the blurred pixels and the edges. It works in bands of rows, with about `max_pixels` in each.
pub fn filter(
    device: &Device,
    picture: &[[u16; 4]],
    width: usize,
    sigma: f32,
    max_pixels: usize,
) -> kernel_core::Result<(Vec<[u16; 4]>, Vec<u8>)> {
    let weights = device.upload(&gaussian(sigma))?;
    let (rows, margin) = (picture.len() / width, weights.len() / 2 + 1);
    let band = (max_pixels / width).saturating_sub(2 * margin).max(1);
    let (mut all_blurred, mut all_edges) = (Vec::new(), Vec::new());
    for first in (0..rows).step_by(band) {
        let (top, bottom) = (first.saturating_sub(margin), rows.min(first + band + margin));
        let (height, grid) = (bottom - top, Grid::covering([width, bottom - top]));
        let mut pixels = device.upload(&picture[top * width..bottom * width])?;
        let (mut halfway, mut edges) = (device.scratch(pixels.len())?, device.scratch(pixels.len())?);
        device.dispatch(grid, blur_rows(width, height, &weights, &pixels, &mut halfway))?;
        device.dispatch(grid, blur_columns(width, height, &weights, &halfway, &mut pixels))?;
        device.dispatch(grid, sobel(width, height, &pixels, &mut edges))?;
        let kept = (first - top) * width..(rows.min(first + band) - top) * width;
        all_blurred.extend(pixels.slice(kept.clone()).to_vec()?);
        all_edges.extend(edges.slice(kept).to_vec()?);
    }
    Ok((all_blurred, all_edges))
}

/// Reads a picture, whose format comes from its contents and not its name, and turns it upright as its camera noted.
fn load(path: &Path) -> Result<(DynamicImage, Profile), Box<dyn Error>> {
    let file = std::fs::read(path)?;
    if file.strip_prefix(&[0xff, 0xd8]).is_some_and(is_cut_short) {
        return Err("the file is cut short".into());
    }
    let mut reader = ImageReader::new(std::io::Cursor::new(file)).with_guessed_format()?;
    reader.no_limits();
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > LARGEST_PICTURE {
        return Err(format!("it has {width}×{height} pixels, and the most is {LARGEST_PICTURE}").into());
    }
    // The decoder turns CMYK into RGB, which the profile would no longer describe.
    let profile = decoder.icc_profile()?.filter(|profile| profile.get(16..20) != Some(b"CMYK"));
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok((picture, profile))
}

/// Whether a JPEG's pixels lack their end mark. The decoder would fill the rest with grey, and say nothing.
fn is_cut_short(mut segments: &[u8]) -> bool {
    // The segments before the pixels may hold a thumbnail, which has an end mark of its own.
    while let [0xff, kind, high, low, ..] = *segments
        && !matches!(kind, 0xda | 0xff)
    {
        segments = segments.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or(&[]);
    }
    !segments.windows(2).any(|mark| mark == [0xff, 0xd9])
}

/// Encodes the whole picture first, so that a failure leaves any file of that name as it was.
fn save(picture: DynamicImage, color: ColorType, profile: Profile, path: &Path) -> Result<(), Box<dyn Error>> {
    let is_png = ImageFormat::from_path(path)? == ImageFormat::Png;
    let deep = color.bytes_per_pixel() > color.channel_count();
    let converted: DynamicImage = match (color.has_color(), color.has_alpha() && is_png, deep && is_png) {
        (false, false, false) => picture.into_luma8().into(),
        (false, false, true) => picture.into_luma16().into(),
        (false, true, false) => picture.into_luma_alpha8().into(),
        (false, true, true) => picture.into_luma_alpha16().into(),
        (true, false, false) => picture.into_rgb8().into(),
        (true, false, true) => picture.into_rgb16().into(),
        (true, true, false) => picture.into_rgba8().into(),
        (true, true, true) => picture,
    };
    let mut file = Vec::new();
    if is_png {
        encode(&converted, profile, PngEncoder::new(&mut file))?;
    } else {
        encode(&converted, profile, JpegEncoder::new(&mut file))?;
    }
    Ok(std::fs::write(path, file)?)
}

fn encode(picture: &DynamicImage, profile: Profile, mut encoder: impl ImageEncoder) -> Result<(), Box<dyn Error>> {
    profile.map(|profile| encoder.set_icc_profile(profile)).transpose()?;
    Ok(picture.write_with_encoder(encoder)?)
}

/// Where an output will go, with links resolved, if it can be written at all.
fn destination(path: &Path) -> Result<PathBuf, String> {
    let refuse = |why: &dyn std::fmt::Display| format!("cannot write {}: {why}", path.display());
    let (Ok(ImageFormat::Png | ImageFormat::Jpeg), Some(name)) = (ImageFormat::from_path(path), path.file_name())
    else {
        return Err(refuse(&"its name must end in .png or .jpg"));
    };
    let in_folder = |_| path.with_file_name(".").canonicalize().map(|folder| folder.join(name));
    path.canonicalize().or_else(in_folder).map_err(|why| refuse(&why))
}

/// Reads one picture, and writes the blurred one and the edges.
pub fn run(device: &Device, [input, blurred, edges]: [&Path; 3], sigma: f32) -> Result<(), Box<dyn Error>> {
    if !(0.0..=100.0).contains(&sigma) {
        return Err(format!("SIGMA is the blur's radius in pixels, from 0 to 100, not {sigma}").into());
    }
    let (picture, profile) =
        load(input).map_err(|why| format!("cannot read {} as PNG or JPEG: {why}", input.display()))?;
    let places = [destination(blurred)?, destination(edges)?];
    if places[0] == places[1] || input.canonicalize().is_ok_and(|input| places.contains(&input)) {
        return Err("the picture and the two outputs must be three different files".into());
    }
    let (width, height, color) = (picture.width(), picture.height(), picture.color());
    let (pixels, strengths) = filter(device, picture.into_rgba16().as_chunks().0, width as usize, sigma, MAX_PIXELS)?;
    let colours = ImageBuffer::from_raw(width, height, pixels.into_flattened()).map(DynamicImage::ImageRgba16);
    let strengths = ImageBuffer::from_raw(width, height, strengths).map(DynamicImage::ImageLuma8);
    for (picture, color, profile, path) in [(colours, color, profile, blurred), (strengths, ColorType::L8, None, edges)]
    {
        let picture = picture.expect("each output is as large as the input");
        save(picture, color, profile, path).map_err(|why| format!("cannot write {}: {why}", path.display()))?;
    }
    Ok(())
}

fn command() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let (paths, sigma) = match arguments.split_first_chunk::<3>() {
        Some((paths, [])) => (paths, 1.0),
        Some((paths, [sigma])) => (paths, sigma.to_string_lossy().parse().map_err(|_| "SIGMA must be a number")?),
        _ => return Err("usage: edges PICTURE BLURRED.png EDGES.png [SIGMA]".into()),
    };
    let device = Device::new()?;
    run(&device, paths.each_ref().map(Path::new), sigma)?;
    println!("wrote {} and {} on {device}", paths[1].display(), paths[2].display());
    Ok(())
}

fn main() {
    if let Err(error) = command() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
