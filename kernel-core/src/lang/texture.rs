//! Textures, as kernels take them. The host passes an [`Image`](crate::Image) for each kind.

use super::kernel_only;
use core::marker::PhantomData;

pub(crate) mod sealed {
    pub trait Sealed {
        const SCALAR: kernel_ir::Scalar;
    }
    impl Sealed for f32 {
        const SCALAR: kernel_ir::Scalar = kernel_ir::Scalar::F32;
    }
    impl Sealed for u32 {
        const SCALAR: kernel_ir::Scalar = kernel_ir::Scalar::U32;
    }
    impl Sealed for i32 {
        const SCALAR: kernel_ir::Scalar = kernel_ir::Scalar::I32;
    }
}

/// How a kernel sees a texture's channels: `u32` and `i32` for integer formats, and `f32` for all others.
pub trait Channel: Copy + sealed::Sealed {}
impl Channel for f32 {}
impl Channel for u32 {}
impl Channel for i32 {}

/// A parameter through which a kernel reads a two-dimensional texture and its mip levels.
///
/// A texel is `[red, green, blue, alpha]`. A channel that the format lacks is 0, or 1 for alpha; a depth is red.
/// The caller passes an [`Image`](crate::Image), which has an example.
#[derive(Clone, Copy, Debug)]
pub struct Texture2d<T>(PhantomData<T>);

impl<T: Channel> Texture2d<T> {
    /// The width and the height of a mip level. The kernel panics if there is no such level.
    #[track_caller]
    pub fn size(self, level: usize) -> [usize; 2] {
        let _ = level;
        kernel_only("Texture2d::size")
    }

    /// The number of mip levels.
    #[track_caller]
    pub fn levels(self) -> usize {
        kernel_only("Texture2d::levels")
    }

    /// The texel at `[x, y]` of a mip level. The kernel panics if there is none.
    #[track_caller]
    pub fn load(self, at: [usize; 2], level: usize) -> [T; 4] {
        let _ = (at, level);
        kernel_only("Texture2d::load")
    }
}

impl Texture2d<f32> {
    /// The colour at `[u, v]`, where `[1.0, 1.0]` is the far corner, filtered as
    /// [`Image::sampled`](crate::Image::sampled) says. `level` may lie between two mip levels.
    #[track_caller]
    pub fn sample(self, at: [f32; 2], level: f32) -> [f32; 4] {
        let _ = (at, level);
        kernel_only("Texture2d::sample")
    }
}

/// A parameter through which a kernel writes one mip level of a two-dimensional texture.
///
/// The caller passes an [`Image`](crate::Image), which has an example.
#[derive(Clone, Copy, Debug)]
pub struct StorageTexture2d<T>(PhantomData<T>);

impl<T: Channel> StorageTexture2d<T> {
    /// The width and the height.
    #[track_caller]
    pub fn size(self) -> [usize; 2] {
        kernel_only("StorageTexture2d::size")
    }

    /// Writes the channels that the format has to the texel at `[x, y]`. The kernel panics if there is none.
    #[track_caller]
    pub fn store(self, at: [usize; 2], texel: [T; 4]) {
        let _ = (at, texel);
        kernel_only("StorageTexture2d::store")
    }
}

/// A parameter through which a kernel reads a three-dimensional texture and its mip levels.
///
/// A texel is `[red, green, blue, alpha]`. A channel that the format lacks is 0, or 1 for alpha.
/// The caller passes an [`Image<3>`](crate::Image).
#[derive(Clone, Copy, Debug)]
pub struct Texture3d<T>(PhantomData<T>);

impl<T: Channel> Texture3d<T> {
    /// The width, the height and the depth of a mip level. The kernel panics if there is no such level.
    #[track_caller]
    pub fn size(self, level: usize) -> [usize; 3] {
        let _ = level;
        kernel_only("Texture3d::size")
    }

    /// The number of mip levels.
    #[track_caller]
    pub fn levels(self) -> usize {
        kernel_only("Texture3d::levels")
    }

    /// The texel at `[x, y, z]` of a mip level. The kernel panics if there is none.
    #[track_caller]
    pub fn load(self, at: [usize; 3], level: usize) -> [T; 4] {
        let _ = (at, level);
        kernel_only("Texture3d::load")
    }
}

impl Texture3d<f32> {
    /// The colour at `[u, v, w]`, where `[1.0; 3]` is the far corner, filtered as
    /// [`Image::sampled`](crate::Image::sampled) says. `level` may lie between two mip levels.
    #[track_caller]
    pub fn sample(self, at: [f32; 3], level: f32) -> [f32; 4] {
        let _ = (at, level);
        kernel_only("Texture3d::sample")
    }
}

/// A parameter through which a kernel writes one mip level of a three-dimensional texture.
///
/// The caller passes an [`Image<3>`](crate::Image).
#[derive(Clone, Copy, Debug)]
pub struct StorageTexture3d<T>(PhantomData<T>);

impl<T: Channel> StorageTexture3d<T> {
    /// The width, the height and the depth.
    #[track_caller]
    pub fn size(self) -> [usize; 3] {
        kernel_only("StorageTexture3d::size")
    }

    /// Writes the channels that the format has to the texel at `[x, y, z]`. The kernel panics if there is none.
    #[track_caller]
    pub fn store(self, at: [usize; 3], texel: [T; 4]) {
        let _ = (at, texel);
        kernel_only("StorageTexture3d::store")
    }
}
