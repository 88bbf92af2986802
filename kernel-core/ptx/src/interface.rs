//! What a host must know to launch a module.

use crate::{TENSOR_MAP_BYTES, TensorMap};
use kernel_ir::abi::{FieldSource, LaunchValues, MatrixShape, Reports};

/// How to launch a [`Module`](crate::Module). Its entry point has one parameter, the block of its [`Argument`]s.
///
/// Under [`GridMode::Folded`](kernel_ir::abi::GridMode::Folded), launch any number of blocks along x. They share out the
/// grid's workgroups among them, since CUDA cannot take the size of a launch from memory.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    /// The entry point's name.
    pub entry_point: String,
    /// The threads of a block, which has one dimension whatever the workgroup has.
    pub invocations: u32,
    /// All the shared memory that a block takes.
    pub shared_bytes: u32,
    /// The part of that which the launch must ask for.
    pub dynamic_shared_bytes: u32,
    /// Whether it may be launched with programmatic stream serialisation. It then starts while the kernel before it is
    /// ending, and waits for that kernel's writes before it touches any memory.
    pub may_overlap: bool,
    /// What the parameter block holds, in order. Each is aligned to its size.
    pub arguments: Vec<Argument>,
    /// The matrices that the host must describe to the copy engine.
    pub tensor_maps: Vec<TensorMap>,
    /// What its panics and prints mean.
    pub reports: Reports,
    /// The cooperative matrix products, each of which must be one of [`MATRIX_SHAPES`](crate::MATRIX_SHAPES).
    pub matrix_shapes: Vec<MatrixShape>,
}

/// One item of the parameter block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// Four bytes. A view's offset is its address modulo 16.
    Word(FieldSource),
    /// The address of a view's first element.
    View(usize),
    /// The address of the report buffer.
    Reports,
    /// The address of the three words that give a folded grid's size.
    Grid,
    /// A texture's [`TextureArgument::object`].
    Texture(usize),
    /// A texture's [`TextureArgument::first_level`].
    FirstLevel(usize),
    /// A texture's [`TextureArgument::channels`].
    Channels(usize),
    /// One of the [`Interface::tensor_maps`], encoded by the driver.
    TensorMap(usize),
}

/// What a launch supplies for one texture.
#[derive(Clone, Copy, Debug)]
pub struct TextureArgument {
    /// To write, a surface object. To read, a texture object with normalised coordinates, which clamps to the image's levels.
    pub object: u64,
    /// The level of that texture object which is the kernel's level 0.
    pub first_level: u32,
    /// How many channels its format has.
    pub channels: u32,
}

/// The device addresses that one launch supplies.
#[derive(Clone, Copy, Debug, Default)]
pub struct Addresses<'a> {
    /// One for each of the kernel's buffer memories.
    pub views: &'a [u64],
    /// See [`Argument::Reports`].
    pub reports: u64,
    /// See [`Argument::Grid`].
    pub grid: u64,
    /// One for each of the launch's textures.
    pub textures: &'a [TextureArgument],
    /// One for each of the [`Interface::tensor_maps`].
    pub tensor_maps: &'a [[u8; TENSOR_MAP_BYTES]],
}

impl Argument {
    /// Its size, which is also its alignment.
    pub fn bytes(self) -> usize {
        match self {
            Self::Word(_) | Self::FirstLevel(_) | Self::Channels(_) => 4,
            Self::View(_) | Self::Reports | Self::Grid | Self::Texture(_) => 8,
            Self::TensorMap(_) => TENSOR_MAP_BYTES,
        }
    }
}

impl Interface {
    /// The size of the parameter block. It is never empty, so every launch has one parameter.
    pub fn parameter_bytes(&self) -> usize {
        let end = |end: usize, argument: &Argument| end.next_multiple_of(argument.bytes()) + argument.bytes();
        self.arguments.iter().fold(0, end).max(4)
    }

    /// Appends the parameter block of one launch.
    #[inline]
    pub fn encode(&self, launch: &LaunchValues<'_>, addresses: &Addresses<'_>, out: &mut Vec<u8>) {
        let start = out.len();
        for &argument in &self.arguments {
            out.resize(start + (out.len() - start).next_multiple_of(argument.bytes()), 0);
            let bits = match argument {
                Argument::TensorMap(map) => {
                    out.extend_from_slice(&addresses.tensor_maps[map]);
                    continue;
                }
                Argument::Word(source) => launch.word(source).into(),
                Argument::View(view) => addresses.views[view],
                Argument::Reports => addresses.reports,
                Argument::Grid => addresses.grid,
                Argument::Texture(texture) => addresses.textures[texture].object,
                Argument::FirstLevel(texture) => addresses.textures[texture].first_level.into(),
                Argument::Channels(texture) => addresses.textures[texture].channels.into(),
            };
            out.extend_from_slice(&bits.to_le_bytes()[..argument.bytes()]);
        }
        out.resize(out.len().max(start + 4), 0);
    }
}
