//! An image as a kernel's argument: how it is passed, checked and bound.

use super::Image;
use crate::launch::Arguments;
use crate::ledger::{Access, Use};
use crate::{Channel, Device, Error, Parameter, Result, StorageTexture2d, Texture2d};
use kernel_ir::abi::{TextureAccess, TextureTarget};
use kernel_ir::{Kernel, Scalar};
use wgpu::{TextureSampleType, TextureUsages};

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
        let (channel, channel_name) = match image.texture.sample_type {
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
        } else if !image.texture.usage.contains(usage) {
            Err(refuse(format!("needs a texture with the usage {usage_name}")))
        } else if !self.writable {
            Ok(target)
        } else if image.level_count() > 1 {
            Err(refuse(format!("writes one mip level, not {}: choose it with `Image::levels`", image.level_count())))
        } else {
            let stored = wgpu_naga_bridge::map_storage_format_to_naga(format);
            let stored = stored.ok_or_else(|| refuse(format!("cannot write the format {format:?}")))?;
            Ok(TextureTarget { access: TextureAccess::Write(kernel_naga::texel_format(stored)), ..target })
        }
    }

    pub fn is_filterable(&self) -> bool {
        self.image.texture.is_filterable()
    }

    pub fn used(&self) -> Use {
        (self.image.texture.storage.clone(), if self.writable { Access::Write } else { Access::Read })
    }

    pub fn texture_binding(&self) -> wgpu::BindingType {
        let (image, view_dimension) = (self.image, wgpu::TextureViewDimension::D2);
        if self.writable {
            let access = wgpu::StorageTextureAccess::WriteOnly;
            wgpu::BindingType::StorageTexture { access, format: image.format(), view_dimension }
        } else {
            wgpu::BindingType::Texture { sample_type: image.texture.sample_type, view_dimension, multisampled: false }
        }
    }

    pub fn sampler_binding(&self) -> wgpu::BindingType {
        use wgpu::SamplerBindingType::{Filtering, NonFiltering};
        wgpu::BindingType::Sampler(if self.is_filterable() { Filtering } else { NonFiltering })
    }

    fn describe(&self, kernel: &Kernel) -> String {
        format!("`{}` of kernel `{}`", self.name(kernel), kernel.name)
    }

    pub fn name<'k>(&self, kernel: &'k Kernel) -> &'k str {
        TextureTarget { parameter: self.parameter, channel: self.channel, access: TextureAccess::Read }.name(kernel)
    }
}

/// Refuses all that wgpu would, since one invalid dispatch discards its whole batch.
pub(crate) fn check_images(images: &[ImageArgument<'_>], kernel: &Kernel, device: &Device) -> Result<()> {
    for (position, argument) in images.iter().enumerate() {
        if argument.image.texture.device != *device {
            return Err(Error::ForeignBuffer { what: argument.describe(kernel) });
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
