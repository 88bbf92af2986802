//! Textures and their views in wgpu.

use super::aliases::Alias;
use super::context::Context;
use crate::error::{Error, Result};
use crate::storage::Memory;
use crate::texture::{Selection, TextureDescription, aspect};
use std::sync::OnceLock;
use wgpu::TextureDimension::{D1, D2, D3};
use wgpu::{AddressMode, Backend, FilterMode, TextureUsages};

pub(super) struct TextureMemory {
    pub raw: wgpu::Texture,
    /// Set once the app has the texture too.
    pub alias: OnceLock<Alias>,
}

impl Memory for TextureMemory {}

impl TextureMemory {
    pub fn new(context: &Context, description: &TextureDescription) -> Result<Self> {
        let TextureDescription { format, dimensions, size, levels, layers, usage, .. } = *description;
        let descriptor = wgpu::TextureDescriptor {
            label: Some("kernel-core image"),
            size: wgpu::Extent3d { width: size[0], height: size[1], depth_or_array_layers: size[2] * layers },
            mip_level_count: levels,
            sample_count: 1,
            dimension: if dimensions == 3 { D3 } else { D2 },
            format,
            usage,
            view_formats: &[],
            #[cfg(not(feature = "wgpu-30"))]
            texture_binding_view_dimension: None,
        };
        let raw = context.guarded(
            || format!("an image of size {:?}", description.sides()),
            || context.device.create_texture(&descriptor),
        )?;
        Ok(Self { raw, alias: OnceLock::new() })
    }
}

/// About how much memory a texture takes.
pub(super) fn footprint(texture: &wgpu::Texture) -> u64 {
    texture.format().theoretical_memory_footprint(texture.size())
}

/// What a launch binds for an image.
pub(super) struct SampledView {
    pub view: wgpu::TextureView,
    pub sampler: wgpu::Sampler,
}

impl Memory for SampledView {}

impl SampledView {
    pub fn new(context: &Context, texture: &wgpu::Texture, selection: &Selection) -> Result<Self> {
        // In OpenGL the range is a setting of the whole texture, so one image would change what another sees.
        if context.api == Backend::Gl && selection.levels != (0..texture.mip_level_count()) {
            return Err(Error::invalid_argument(
                "OpenGL cannot bind only some mip levels of a texture; give each level a texture of its own",
            ));
        }
        let view = wgpu::TextureViewDescriptor {
            dimension: Some(if texture.dimension() == D3 {
                wgpu::TextureViewDimension::D3
            } else {
                wgpu::TextureViewDimension::D2
            }),
            aspect: aspect(texture.format()),
            base_mip_level: selection.levels.start,
            mip_level_count: Some(selection.levels.end - selection.levels.start),
            base_array_layer: selection.layer,
            array_layer_count: Some(1),
            ..Default::default()
        };
        let sampler = wgpu::SamplerDescriptor {
            address_mode_u: selection.edges,
            address_mode_v: selection.edges,
            address_mode_w: selection.edges,
            mag_filter: selection.filter,
            min_filter: selection.filter,
            mipmap_filter: match selection.filter {
                FilterMode::Nearest => wgpu::MipmapFilterMode::Nearest,
                FilterMode::Linear => wgpu::MipmapFilterMode::Linear,
            },
            border_color: (selection.edges == AddressMode::ClampToBorder)
                .then_some(wgpu::SamplerBorderColor::TransparentBlack),
            ..Default::default()
        };
        let create = || (texture.create_view(&view), context.device.create_sampler(&sampler));
        let (view, sampler) = context.guarded(|| "a view of a texture".to_owned(), create)?;
        Ok(Self { view, sampler })
    }
}

pub(super) fn check_wrappable(texture: &wgpu::Texture, dimensions: usize, api: Backend) -> Result<()> {
    let problem = if texture.dimension() == D1 {
        "kernels take no one-dimensional textures; copy this one to a buffer"
    } else if texture.dimension() == D3 && dimensions == 2 {
        "this texture has three dimensions, so wrap it with `wrap_texture_3d`"
    } else if texture.dimension() == D2 && dimensions == 3 {
        "this texture has two dimensions, so wrap it with `wrap_texture`"
    } else if texture.sample_count() > 1 {
        "kernels cannot take a multisampled texture; resolve it first"
    } else if !texture.usage().intersects(TextureUsages::TEXTURE_BINDING | TextureUsages::STORAGE_BINDING) {
        "a kernel's texture needs the usage TEXTURE_BINDING or STORAGE_BINDING"
    } else if api == Backend::Gl && dimensions == 2 && texture.depth_or_array_layers() > 1 {
        "OpenGL cannot bind one layer of a texture that has several; copy it to a texture of its own"
    } else {
        return Ok(());
    };
    Err(Error::invalid_argument(problem))
}
