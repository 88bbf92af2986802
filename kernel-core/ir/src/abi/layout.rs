//! What a launch's grid, buffers and textures decide about its code.

use super::TextureTarget;
use crate::{Kernel, Space};
use serde::{Deserialize, Serialize};

/// The part of a [`Target`](super::Target) that differs between launches on one device.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LaunchLayout {
    /// How a dispatch relates to the launch's grid.
    pub grid: GridMode,
    /// How many workgroups the launch wants a compute unit to have registers for, if it says.
    pub resident_workgroups: Option<u32>,
    /// The distinct buffers of the launch.
    pub buffers: Vec<BufferTarget>,
    /// One for each of the kernel's buffer memories.
    pub views: Vec<ViewTarget>,
    /// The launch's textures.
    pub textures: Vec<TextureTarget>,
}

impl LaunchLayout {
    /// A launch that gives each view a buffer of its own and promises no alignment.
    pub fn plain(kernel: &Kernel) -> Self {
        let views = kernel.memories.iter().filter(|memory| matches!(memory.space, Space::Buffer { .. })).count();
        Self {
            grid: GridMode::Whole,
            resident_workgroups: None,
            buffers: vec![BufferTarget::default(); views],
            views: (0..views).map(|buffer| ViewTarget { buffer, aligned: false }).collect(),
            textures: Vec::new(),
        }
    }
}

/// How a dispatch relates to the launch's grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum GridMode {
    /// The dispatch is the grid.
    Whole,
    /// The dispatch is a box within the grid, and the parameters say where it starts.
    Split,
    /// The dispatch has any shape. Its workgroups, fewer than 2^32, are numbered with x varying fastest and laid over
    /// the grid in that order; those left over do nothing. The grid's size is the first three words of the
    /// parameters, where another shader can put it.
    Folded,
}

/// A bound range of a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BufferTarget {
    /// Whether the range's size is a multiple of 16 bytes and not zero, so that it can be typed as vectors.
    pub whole_vectors: bool,
    /// The range's size, a multiple of 4, if it is bound as a uniform buffer. The kernel may only read it.
    pub uniform_bytes: Option<u32>,
}

/// Where a view lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ViewTarget {
    /// The position of the view's buffer in [`LaunchLayout::buffers`].
    pub buffer: usize,
    /// Whether it starts at a multiple of 16 bytes. If not, it starts at a multiple of its elements' alignment.
    pub aligned: bool,
}
