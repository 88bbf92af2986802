//! An image as a kernel's argument.

use crate::error::{Error, Result};
use crate::storage::{Access, Use};
use crate::texture::TextureView;
use kernel_ir::abi::{TextureAccess, TextureTarget};
use kernel_ir::{Kernel, Scalar};
use std::sync::Arc;
use wgpu::{TextureSampleType, TextureUsages};

#[derive(Clone, Copy)]
pub(crate) struct ImageArgument<'a> {
    pub view: &'a Arc<TextureView>,
    /// The position among the launch's scalars of the image's first field.
    pub parameter: usize,
    pub channel: Scalar,
    pub writable: bool,
}

impl ImageArgument<'_> {
    /// What the shader must know of the image, or why the kernel cannot take it.
    pub fn target(&self, kernel: &Kernel) -> Result<TextureTarget> {
        let (view, format) = (self.view, self.view.description.format);
        let access = if format.has_depth_aspect() { TextureAccess::ReadDepth } else { TextureAccess::Read };
        let target = self.with_access(access);
        let refuse = |problem: String| Error::InvalidArgument(format!("{} {problem}", self.describe(kernel)));
        let (channel, channel_name) = match view.description.sample_type {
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
        } else if !view.description.usage.contains(usage) {
            Err(refuse(format!("needs a texture with the usage {usage_name}")))
        } else if !self.writable {
            Ok(target)
        } else if view.level_count() > 1 {
            Err(refuse(format!("writes one mip level, not {}: choose it with `Image::levels`", view.level_count())))
        } else {
            let stored = wgpu_naga_bridge::map_storage_format_to_naga(format);
            let stored = stored.ok_or_else(|| refuse(format!("cannot write the format {format:?}")))?;
            Ok(TextureTarget { access: TextureAccess::Write(kernel_naga::texel_format(stored)), ..target })
        }
    }

    pub fn used(&self) -> Use {
        (self.view.texture.clone(), if self.writable { Access::Write } else { Access::Read })
    }

    pub fn texture_binding(&self) -> wgpu::BindingType {
        let (description, view_dimension) = (&self.view.description, self.view.description.view_dimension());
        if self.writable {
            let access = wgpu::StorageTextureAccess::WriteOnly;
            wgpu::BindingType::StorageTexture { access, format: description.format, view_dimension }
        } else {
            wgpu::BindingType::Texture { sample_type: description.sample_type, view_dimension, multisampled: false }
        }
    }

    pub fn sampler_binding(&self) -> wgpu::BindingType {
        use wgpu::SamplerBindingType::{Filtering, NonFiltering};
        wgpu::BindingType::Sampler(if self.view.description.is_filterable() { Filtering } else { NonFiltering })
    }

    fn describe(&self, kernel: &Kernel) -> String {
        format!("`{}` of kernel `{}`", self.name(kernel), kernel.name)
    }

    pub fn name<'k>(&self, kernel: &'k Kernel) -> &'k str {
        self.with_access(TextureAccess::Read).name(kernel)
    }

    fn with_access(&self, access: TextureAccess) -> TextureTarget {
        let dimensions = self.view.description.dimensions;
        TextureTarget { parameter: self.parameter, dimensions, channel: self.channel, access }
    }
}

/// Refuses all that wgpu would, since one invalid dispatch discards its whole batch.
pub(super) fn check_images(images: &[ImageArgument<'_>], kernel: &Kernel, device: u64) -> Result<()> {
    for (position, argument) in images.iter().enumerate() {
        argument.view.texture.check_owner(device, || argument.describe(kernel))?;
        argument.target(kernel)?;
        let collides =
            |other: &&ImageArgument<'_>| (argument.writable | other.writable) && argument.view.overlaps(other.view);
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
