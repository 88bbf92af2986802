//! An app's textures, as arguments of kernels.

use crate::launch::Arguments;
use crate::storage::unique_id;
use crate::{Channel, Device, Error, Parameter, Result, StorageTexture2d, Texture2d};
use kernel_ir::emit::{TextureAccess, TextureTarget};
use kernel_ir::{Kernel, Scalar};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use wgpu::{AddressMode, FilterMode, TextureAspect, TextureSampleType, TextureUsages};

/// Some mip levels of one layer of an app's texture, and how they are sampled. See [`Device::wrap_texture`].
///
/// A kernel's [`Texture2d`] and [`StorageTexture2d`] parameters each take `&Image`. Keep it from frame to frame, since
/// bind groups are cached by it.
pub struct Image {
    device: Device,
    texture: wgpu::Texture,
    choice: Choice,
    sample_type: TextureSampleType,
    pub(crate) id: u64,
    pub(crate) view: wgpu::TextureView,
    pub(crate) sampler: wgpu::Sampler,
    /// Set when it is dropped, so that caches let go of the texture.
    pub(crate) released: Arc<AtomicBool>,
}

#[derive(Clone, Debug)]
struct Choice {
    levels: Range<u32>,
    layer: u32,
    /// `None` for the smoothest that the format allows.
    filter: Option<FilterMode>,
    edges: AddressMode,
}

impl Device {
    /// An app's two-dimensional texture, without a copy: all mip levels of its first layer, or of that layer's depth.
    ///
    /// It needs the usage `TEXTURE_BINDING` to be read, and `STORAGE_BINDING` to be written. It must not be destroyed
    /// while queued work uses it. Samples are clamped to its edges, and linear if its format allows.
    pub fn wrap_texture(&self, texture: &wgpu::Texture) -> Result<Image> {
        let choice =
            Choice { levels: 0..texture.mip_level_count(), layer: 0, filter: None, edges: AddressMode::ClampToEdge };
        Image::new(self, texture, choice)
    }
}

impl Image {
    fn new(device: &Device, texture: &wgpu::Texture, choice: Choice) -> Result<Self> {
        let context = &device.stream_for("wrap_texture")?.context;
        let format = texture.format();
        if texture.dimension() != wgpu::TextureDimension::D2 || texture.sample_count() > 1 {
            return Err(Error::invalid_argument("kernels take only two-dimensional textures of one sample a texel"));
        }
        if !texture.usage().intersects(TextureUsages::TEXTURE_BINDING | TextureUsages::STORAGE_BINDING) {
            return Err(Error::invalid_argument(
                "a kernel's texture needs the usage TEXTURE_BINDING or STORAGE_BINDING",
            ));
        }
        let aspect = if format.has_depth_aspect() { TextureAspect::DepthOnly } else { TextureAspect::All };
        let sample_type = match format.sample_type(Some(aspect), Some(device.info().features)) {
            // Read as plain floats, a depth needs no type of its own in kernels.
            Some(TextureSampleType::Depth) => TextureSampleType::Float { filterable: false },
            Some(other) => other,
            None => return Err(Error::InvalidArgument(format!("kernels cannot use a texture of format {format:?}"))),
        };
        let linear = match (choice.filter, sample_type == TextureSampleType::Float { filterable: true }) {
            (Some(FilterMode::Linear), false) => {
                return Err(Error::InvalidArgument(format!(
                    "this device cannot filter the format {format:?}: sample it with `FilterMode::Nearest`"
                )));
            }
            (filter, filterable) => filterable && filter != Some(FilterMode::Nearest),
        };
        let view = wgpu::TextureViewDescriptor {
            dimension: Some(wgpu::TextureViewDimension::D2),
            aspect,
            base_mip_level: choice.levels.start,
            mip_level_count: Some(choice.levels.end - choice.levels.start),
            base_array_layer: choice.layer,
            array_layer_count: Some(1),
            ..Default::default()
        };
        let filter = if linear { FilterMode::Linear } else { FilterMode::Nearest };
        let sampler = wgpu::SamplerDescriptor {
            address_mode_u: choice.edges,
            address_mode_v: choice.edges,
            mag_filter: filter,
            min_filter: filter,
            mipmap_filter: if linear { wgpu::MipmapFilterMode::Linear } else { wgpu::MipmapFilterMode::Nearest },
            border_color: (choice.edges == AddressMode::ClampToBorder)
                .then_some(wgpu::SamplerBorderColor::TransparentBlack),
            ..Default::default()
        };
        context.check_owns_texture(texture)?;
        let create = || (texture.create_view(&view), context.device.create_sampler(&sampler));
        let (view, sampler) = context.guarded(|| "a view of a texture".to_owned(), create)?;
        let (device, texture, released) = (device.clone(), texture.clone(), Arc::default());
        Ok(Self { device, texture, choice, sample_type, id: unique_id(), view, sampler, released })
    }

    /// Some of its mip levels, the first of which becomes level 0. A kernel writes to an image of one level.
    pub fn levels(&self, levels: Range<usize>) -> Result<Self> {
        let (first, count) = (self.choice.levels.start, self.level_count());
        if levels.is_empty() || levels.end > count {
            return Err(Error::InvalidArgument(format!("the mip levels {levels:?} are not some of 0..{count}")));
        }
        self.with(Choice { levels: first + levels.start as u32..first + levels.end as u32, ..self.choice.clone() })
    }

    /// The same levels of another layer of the texture.
    pub fn layer(&self, layer: usize) -> Result<Self> {
        let count = self.texture.depth_or_array_layers();
        match u32::try_from(layer) {
            Ok(layer) if layer < count => self.with(Choice { layer, ..self.choice.clone() }),
            _ => Err(Error::InvalidArgument(format!("there is no layer {layer} in a texture of {count}"))),
        }
    }

    /// The same texels, with this filter between texels and between levels, and this rule beyond the edges.
    pub fn sampled(&self, filter: FilterMode, edges: AddressMode) -> Result<Self> {
        self.with(Choice { filter: Some(filter), edges, ..self.choice.clone() })
    }

    /// The width and the height of its first level.
    pub fn size(&self) -> [usize; 2] {
        [self.texture.width(), self.texture.height()].map(|side| (side >> self.choice.levels.start).max(1) as usize)
    }

    /// The number of its mip levels.
    pub fn level_count(&self) -> usize {
        self.choice.levels.len()
    }

    fn format(&self) -> wgpu::TextureFormat {
        self.texture.format()
    }

    fn with(&self, choice: Choice) -> Result<Self> {
        Self::new(&self.device, &self.texture, choice)
    }

    fn overlaps(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.choice, &other.choice);
        let shares_levels = ours.levels.start < theirs.levels.end && theirs.levels.start < ours.levels.end;
        self.texture == other.texture && ours.layer == theirs.layer && shares_levels
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        self.released.store(true, SeqCst);
        self.device.stream().inspect(|stream| stream.mark_bind_groups_stale());
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut f = f.debug_struct("Image");
        f.field("format", &self.format()).field("size", &self.size()).field("levels", &self.level_count()).finish()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ImageArgument<'a> {
    pub image: &'a Image,
    /// The position of its first scalar.
    parameter: usize,
    channel: Scalar,
    writable: bool,
}

impl ImageArgument<'_> {
    /// What the shader must know of it, or why the kernel cannot take it.
    pub fn target(&self, kernel: &Kernel) -> Result<TextureTarget> {
        let (image, format) = (self.image, self.image.format());
        let access = if format.has_depth_aspect() { TextureAccess::ReadDepth } else { TextureAccess::Read };
        let target = TextureTarget { parameter: self.parameter, channel: self.channel, access };
        let refuse = |problem: String| Error::InvalidArgument(format!("{} {problem}", self.describe(kernel)));
        let (channel, channel_name) = match image.sample_type {
            TextureSampleType::Uint => (Scalar::U32, "u32"),
            TextureSampleType::Sint => (Scalar::I32, "i32"),
            _ => (Scalar::F32, "f32"),
        };
        let (usage, usage_name) = match self.writable {
            true => (TextureUsages::STORAGE_BINDING, "STORAGE_BINDING"),
            false => (TextureUsages::TEXTURE_BINDING, "TEXTURE_BINDING"),
        };
        if channel != self.channel {
            Err(refuse(format!("was given a texture of format {format:?}, whose channels are `{channel_name}`")))
        } else if !image.texture.usage().contains(usage) {
            Err(refuse(format!("needs a texture with the usage {usage_name}")))
        } else if !self.writable {
            Ok(target)
        } else if image.level_count() > 1 {
            Err(refuse(format!("writes one mip level, not {}: choose it with `Image::levels`", image.level_count())))
        } else {
            let stored = wgpu_naga_bridge::map_storage_format_to_naga(format);
            let stored = stored.ok_or_else(|| refuse(format!("cannot write the format {format:?}")))?;
            Ok(TextureTarget { access: TextureAccess::Write(stored), ..target })
        }
    }

    pub fn is_filterable(&self) -> bool {
        self.image.sample_type == TextureSampleType::Float { filterable: true }
    }

    pub fn texture_binding(&self) -> wgpu::BindingType {
        let (image, view_dimension) = (self.image, wgpu::TextureViewDimension::D2);
        if self.writable {
            let access = wgpu::StorageTextureAccess::WriteOnly;
            wgpu::BindingType::StorageTexture { access, format: image.format(), view_dimension }
        } else {
            wgpu::BindingType::Texture { sample_type: image.sample_type, view_dimension, multisampled: false }
        }
    }

    pub fn sampler_binding(&self) -> wgpu::BindingType {
        use wgpu::SamplerBindingType::{Filtering, NonFiltering};
        wgpu::BindingType::Sampler(if self.is_filterable() { Filtering } else { NonFiltering })
    }

    fn describe(&self, kernel: &Kernel) -> String {
        format!("`{}` of kernel `{}`", self.name(kernel), kernel.name)
    }

    fn name<'k>(&self, kernel: &'k Kernel) -> &'k str {
        TextureTarget { parameter: self.parameter, channel: self.channel, access: TextureAccess::Read }.name(kernel)
    }
}

/// Refuses all that wgpu would, since one invalid dispatch discards its whole batch.
pub(crate) fn check_images(images: &[ImageArgument<'_>], kernel: &Kernel, device: &Device) -> Result<()> {
    for (position, argument) in images.iter().enumerate() {
        if argument.image.device != *device {
            return Err(Error::InvalidArgument(format!("{} is an image of another device", argument.describe(kernel))));
        }
        argument.target(kernel)?;
        let collides =
            |other: &&ImageArgument<'_>| (argument.writable | other.writable) && argument.image.overlaps(other.image);
        if let Some(other) = images[..position].iter().find(collides) {
            return Err(Error::InvalidArgument(format!(
                "`{}` and {} share a mip level of one texture, and the kernel may write to it",
                other.name(kernel),
                argument.describe(kernel)
            )));
        }
    }
    Ok(())
}

/// The scalars are the fields that the compiler's library gives both kinds of texture.
fn encode<'a, T: Channel>(image: &'a Image, writable: bool, arguments: &mut Arguments<'a>) {
    let (number, [width, height]) = (arguments.images.len(), image.size());
    arguments.images.push(ImageArgument { image, parameter: arguments.scalars.len(), channel: T::SCALAR, writable });
    [number, width, height, image.level_count() - 1].into_iter().for_each(|field| arguments.scalar(field as u64));
}

impl<'a, T: Channel> Parameter<'a> for Texture2d<T> {
    type Host = &'a Image;
    const SCALARS: usize = 4;
    fn encode(image: &'a Image, arguments: &mut Arguments<'a>) {
        encode::<T>(image, false, arguments);
    }
}

impl<'a, T: Channel> Parameter<'a> for StorageTexture2d<T> {
    type Host = &'a Image;
    const SCALARS: usize = 4;
    fn encode(image: &'a Image, arguments: &mut Arguments<'a>) {
        encode::<T>(image, true, arguments);
    }
}
