//! The executor's textures: what a format keeps of a texel, and how texels are filtered.
//!
//! Whatever its format, a texel is kept as four 32-bit channels, row after row, slice after slice and level after level.

use crate::error::{Error, Result};
use crate::launch::ImageArgument;
use crate::storage::Memory;
use crate::texture::{Selection, TextureDescription};
use half::f16;
use kernel_ir::Kernel;
use std::array::from_fn;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use wgpu::{AddressMode, FilterMode, TextureFormat, TextureSampleType};

/// Atomic, so that the threads of a launch can share it even if the kernel races.
type Texel = [AtomicU32; 4];

pub(super) struct TexelMemory(Box<[Texel]>);

impl Memory for TexelMemory {}

impl TexelMemory {
    pub fn zeros(texture: &TextureDescription) -> Result<Self> {
        let count = usize::try_from(texel_count(texture, texture.levels)).ok();
        let zeros = count.and_then(|count| bytemuck::allocation::try_zeroed_slice_box::<[u32; 4]>(count).ok());
        let zeros =
            zeros.ok_or_else(|| Error::OutOfMemory { what: format!("an image of size {:?}", texture.sides()) })?;
        const { assert!(align_of::<AtomicU32>() == align_of::<u32>()) };
        // SAFETY: the pointer is a box's, and an `AtomicU32` has the size, the alignment and the values of a `u32`.
        Ok(Self(unsafe { Box::from_raw(Box::into_raw(zeros) as *mut [Texel]) }))
    }

    pub fn bytes(&self) -> u64 {
        size_of_val(&*self.0) as u64
    }
}

/// The texels in the first `levels` of a texture.
fn texel_count(texture: &TextureDescription, levels: u32) -> u64 {
    let level_texels = |level| texture.level_size(level).into_iter().map(u64::from).fold(1, u64::saturating_mul);
    (0..levels).map(level_texels).fold(0, u64::saturating_add)
}

/// An image as the executor accesses it during one launch.
pub(super) struct Texels<'a> {
    name: &'a str,
    format: TextureFormat,
    dimensions: usize,
    selection: &'a Selection,
    /// The size and the texels of each selected level.
    levels: Vec<([u32; 3], &'a [Texel])>,
}

impl<'a> Texels<'a> {
    pub fn new(argument: &ImageArgument<'a>, kernel: &'a Kernel) -> Self {
        let (texture, selection) = (&argument.view.description, &argument.view.selection);
        let TexelMemory(texels) = argument.view.texture.memory();
        let level = |level| (texture.level_size(level), &texels[texel_count(texture, level) as usize..]);
        let levels = selection.levels.clone().map(level).collect();
        Self { name: argument.name(kernel), format: texture.format, dimensions: texture.dimensions, selection, levels }
    }

    fn size(&self, level: u32) -> [u32; 3] {
        self.levels[level as usize].0
    }

    fn texel(&self, [x, y, z]: [u32; 3], level: u32) -> &Texel {
        let ([width, height, _], texels) = self.levels[level as usize];
        &texels[(z as usize * height as usize + y as usize) * width as usize + x as usize]
    }

    /// The colour of a texel that may lie beyond the edges.
    fn colour(&self, at: [f32; 3], level: u32) -> [f32; 4] {
        let size = self.size(level);
        match [0, 1, 2].map(|axis| within(self.selection.edges, at[axis] as i64, size[axis].into())) {
            [Some(x), Some(y), Some(z)] => kernel_cpu::Texture::load(self, [x, y, z], level).map(f32::from_bits),
            _ => self.with_missing_channels([0; 4]).map(f32::from_bits),
        }
    }

    fn sample_level(&self, at: [f32; 3], level: u32) -> [f32; 4] {
        let [x, y, z] = [0, 1, 2].map(|axis| at[axis] * self.size(level)[axis] as f32);
        // A flat texture is sampled in the middle of its one slice.
        let z = if self.dimensions == 3 { z } else { 0.5 };
        if self.selection.filter == FilterMode::Nearest {
            return self.colour([x, y, z].map(f32::floor), level);
        }
        // The centre of a texel is half a texel from its corner.
        between(z - 0.5, |z| between(y - 0.5, |y| between(x - 0.5, |x| self.colour([x, y, z], level))))
    }

    fn with_missing_channels(&self, texel: [u32; 4]) -> [u32; 4] {
        let format = self.format;
        let is_float = matches!(format.sample_type(None, None), Some(TextureSampleType::Float { .. }));
        let missing = [0, 0, 0, if is_float { 1f32.to_bits() } else { 1 }];
        from_fn(|channel| if channel < format.components().into() { texel[channel] } else { missing[channel] })
    }
}

impl kernel_cpu::Texture for Texels<'_> {
    fn name(&self) -> &str {
        self.name
    }

    fn load(&self, at: [u32; 3], level: u32) -> [u32; 4] {
        self.with_missing_channels(self.texel(at, level).each_ref().map(|channel| channel.load(Relaxed)))
    }

    fn sample(&self, at: [f32; 3], level: f32) -> [u32; 4] {
        let level = level.clamp(0.0, (self.levels.len() - 1) as f32);
        let colour = match self.selection.filter {
            FilterMode::Nearest => self.sample_level(at, (level - 0.5).ceil() as u32),
            FilterMode::Linear => between(level, |level| self.sample_level(at, level as u32)),
        };
        colour.map(f32::to_bits)
    }

    fn store(&self, at: [u32; 3], texel: [u32; 4]) {
        for (channel, bits) in self.texel(at, 0).iter().zip(texel) {
            channel.store(kept(self.format, bits), Relaxed);
        }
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
