//! The executor's textures: what a format keeps of a texel, and how texels are filtered.
//!
//! Whatever its format, a texel is kept as four 32-bit channels, row after row and level after level.

use super::memory::host;
use crate::launch::ImageArgument;
use crate::texture::{TextureDescription, TextureView};
use half::f16;
use kernel_ir::Kernel;
use std::array::from_fn;
use std::ops::Range;
use wgpu::{AddressMode, FilterMode, TextureFormat, TextureSampleType};

const TEXEL_BYTES: usize = 16;

/// The bytes that the first `levels` of a texture take.
pub(super) fn texture_bytes(texture: &TextureDescription, levels: u32) -> u64 {
    let level_bytes =
        |[width, height]: [u32; 2]| (u64::from(width) * u64::from(height)).saturating_mul(TEXEL_BYTES as u64);
    (0..levels).map(|level| level_bytes(texture.level_size(level))).fold(0, u64::saturating_add)
}

/// An image as the executor accesses it during one launch.
pub(super) struct Texels<'a> {
    view: &'a TextureView,
    name: &'a str,
}

impl<'a> Texels<'a> {
    pub fn new(argument: &ImageArgument<'a>, kernel: &'a Kernel) -> Self {
        Self { view: argument.view, name: argument.name(kernel) }
    }

    fn size(&self, level: u32) -> [u32; 2] {
        self.view.level_size(level)
    }

    fn place(&self, [x, y]: [u32; 2], level: u32) -> Range<usize> {
        let before = texture_bytes(&self.view.description, self.view.selection.levels.start + level) as usize;
        let start = before + (y as usize * self.size(level)[0] as usize + x as usize) * TEXEL_BYTES;
        start..start + TEXEL_BYTES
    }

    /// The colour of a texel that may lie beyond the edges.
    fn colour(&self, at: [f32; 2], level: u32) -> [f32; 4] {
        let size = self.size(level);
        match [0, 1].map(|axis| within(self.view.selection.edges, at[axis] as i64, size[axis].into())) {
            [Some(x), Some(y)] => kernel_cpu::Texture::load(self, [x, y], level).map(f32::from_bits),
            _ => self.with_missing_channels([0; 4]).map(f32::from_bits),
        }
    }

    fn sample_level(&self, at: [f32; 2], level: u32) -> [f32; 4] {
        let [x, y] = [0, 1].map(|axis| at[axis] * self.size(level)[axis] as f32);
        if self.view.selection.filter == FilterMode::Nearest {
            return self.colour([x.floor(), y.floor()], level);
        }
        // The centre of a texel is half a texel from its corner.
        between(y - 0.5, |y| between(x - 0.5, |x| self.colour([x, y], level)))
    }

    fn with_missing_channels(&self, texel: [u32; 4]) -> [u32; 4] {
        let format = self.view.description.format;
        let is_float = matches!(format.sample_type(None, None), Some(TextureSampleType::Float { .. }));
        let missing = [0, 0, 0, if is_float { 1f32.to_bits() } else { 1 }];
        from_fn(|channel| if channel < format.components().into() { texel[channel] } else { missing[channel] })
    }
}

impl kernel_cpu::Texture for Texels<'_> {
    fn name(&self) -> &str {
        self.name
    }

    fn load(&self, at: [u32; 2], level: u32) -> [u32; 4] {
        let texel = bytemuck::pod_read_unaligned(&host(&self.view.texture)[self.place(at, level)]);
        self.with_missing_channels(texel)
    }

    fn sample(&self, at: [f32; 2], level: f32) -> [u32; 4] {
        let level = level.clamp(0.0, (self.view.level_count() - 1) as f32);
        let colour = match self.view.selection.filter {
            FilterMode::Nearest => self.sample_level(at, (level - 0.5).ceil() as u32),
            FilterMode::Linear => between(level, |level| self.sample_level(at, level as u32)),
        };
        colour.map(f32::to_bits)
    }

    fn store(&self, at: [u32; 2], texel: [u32; 4]) {
        let texel = texel.map(|channel| kept(self.view.description.format, channel));
        host(&self.view.texture)[self.place(at, 0)].copy_from_slice(bytemuck::bytes_of(&texel));
    }
}

/// Blends the colours at the whole numbers on either side of `position`.
fn between(position: f32, colour: impl Fn(f32) -> [f32; 4]) -> [f32; 4] {
    let (whole, low) = (position.floor(), colour(position.floor()));
    if whole == position {
        return low;
    }
    let (high, share) = (colour(whole + 1.0), position - whole);
    from_fn(|channel| low[channel] * (1.0 - share) + high[channel] * share)
}

/// The texel that stands for `position` along an axis of `len`, or `None` for the border.
fn within(edges: AddressMode, position: i64, len: i64) -> Option<u32> {
    let inside = match edges {
        AddressMode::ClampToEdge => position.clamp(0, len - 1),
        AddressMode::Repeat => position.rem_euclid(len),
        AddressMode::MirrorRepeat => position.rem_euclid(2 * len).min(2 * len - 1 - position.rem_euclid(2 * len)),
        AddressMode::ClampToBorder => position,
    };
    (0..len).contains(&inside).then_some(inside as u32)
}

/// What a load gives after these bits of a channel were stored.
fn kept(format: TextureFormat, bits: u32) -> u32 {
    let float = f32::from_bits(bits);
    // Converting to an integer and back turns NaN into zero, as a GPU does.
    let steps =
        |low: f32, count: f32| ((float.clamp(low, 1.0) * count).round_ties_even() as i32 as f32 / count).to_bits();
    match format {
        TextureFormat::Rgba8Unorm => steps(0.0, 255.0),
        TextureFormat::Rgba8Snorm => steps(-1.0, 127.0),
        TextureFormat::Rgba16Float => f16::from_f32(float).to_f32().to_bits(),
        TextureFormat::Rgba8Uint => bits.min(u8::MAX.into()),
        TextureFormat::Rgba16Uint => bits.min(u16::MAX.into()),
        TextureFormat::Rgba8Sint => (bits as i32).clamp(i8::MIN.into(), i8::MAX.into()) as u32,
        TextureFormat::Rgba16Sint => (bits as i32).clamp(i16::MIN.into(), i16::MAX.into()) as u32,
        // The other formats that `Device::image` makes have channels of 32 bits.
        _ => bits,
    }
}
