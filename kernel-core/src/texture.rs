//! Textures and views of them, as launches and back ends see them.

use crate::storage::Storage;
use std::ops::Range;
use std::sync::Arc;
use wgpu::{AddressMode, FilterMode, TextureAspect, TextureFormat, TextureSampleType, TextureUsages};

/// The format, size and usage of a whole texture.
#[derive(Clone, Copy)]
pub(crate) struct TextureDescription {
    pub format: TextureFormat,
    /// 2 or 3.
    pub dimensions: usize,
    /// With two dimensions, the depth is 1.
    pub size: [u32; 3],
    pub levels: u32,
    pub layers: u32,
    pub usage: TextureUsages,
    pub sample_type: TextureSampleType,
}

impl TextureDescription {
    /// The size as the program gave it.
    pub fn sides(&self) -> &[u32] {
        &self.size[..self.dimensions]
    }

    pub fn view_dimension(&self) -> wgpu::TextureViewDimension {
        if self.dimensions == 3 { wgpu::TextureViewDimension::D3 } else { wgpu::TextureViewDimension::D2 }
    }

    pub fn is_filterable(&self) -> bool {
        self.sample_type == TextureSampleType::Float { filterable: true }
    }

    /// The width, the height and the depth of a mip level.
    pub fn level_size(&self, level: u32) -> [u32; 3] {
        self.size.map(|side| (side >> level).max(1))
    }
}

/// The aspect of a format that kernels read.
pub(crate) fn aspect(format: TextureFormat) -> TextureAspect {
    if format.has_depth_aspect() { TextureAspect::DepthOnly } else { TextureAspect::All }
}

/// A part of a texture, and how it is sampled.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Selection {
    pub levels: Range<u32>,
    pub layer: u32,
    pub filter: FilterMode,
    pub edges: AddressMode,
}

/// What an `Image` gives a launch.
pub(crate) struct TextureView {
    pub description: TextureDescription,
    pub selection: Selection,
    /// The whole texture, which has the poison.
    pub texture: Arc<Storage>,
    /// What the back end binds for this selection.
    pub binding: Arc<Storage>,
}

impl TextureView {
    /// The width, the height and the depth of a level, counted from the first that is selected.
    pub fn level_size(&self, level: u32) -> [u32; 3] {
        self.description.level_size(self.selection.levels.start + level)
    }

    pub fn level_count(&self) -> usize {
        self.selection.levels.len()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.selection, &other.selection);
        let shares_levels = ours.levels.start < theirs.levels.end && theirs.levels.start < ours.levels.end;
        self.texture.is(&other.texture) && ours.layer == theirs.layer && shares_levels
    }
}
