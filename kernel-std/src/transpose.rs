//! Transposes matrices, a tile at a time through shared memory.

use crate::activation::Activation;
use crate::float::Float;
use crate::matrix::Matrix;
use crate::strided::{Access, StridedInput, StridedInputHost, StridedOutput, StridedOutputHost};
use kernel_core::prelude::*;
use kernel_core::{Error, Instance, Result};
use std::any::TypeId;
use tiles::{Change, TileShape, Word};

/// Writes the transpose of `from` to `to`, for each matrix of a batch.
///
/// An element is any plain data of 2, 4, 8 or 16 bytes, and moves bit for bit.
///
/// ```
/// use kernel_core::Device;
/// use kernel_std::{Matrix, transpose};
///
/// let device = Device::cpu();
/// let from = device.upload(&[1u32, 2, 3, 4, 5, 6])?;
/// let mut to = device.zeros::<u32>(6)?;
/// transpose(&device, Matrix::new(&from, 2, 3), Matrix::new(&mut to, 3, 2))?;
/// assert_eq!(to.to_vec()?, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn transpose<'a, T: Pod>(
    recorder: &impl Recorder,
    from: Matrix<impl Into<View<'a, T>>>,
    to: Matrix<impl Into<ViewMut<'a, T>>>,
) -> Result<()> {
    transpose_words(recorder, from, to, size_of::<T>() == 2, NO_CHANGE)
}

/// [`transpose`], with an activation applied to every float on the way.
pub fn transpose_with<'a, T: Floats>(
    recorder: &impl Recorder,
    from: Matrix<impl Into<View<'a, T>>>,
    to: Matrix<impl Into<ViewMut<'a, T>>>,
    activation: Activation,
) -> Result<()> {
    let is_bf16 = TypeId::of::<T::Lane>() == TypeId::of::<bf16>();
    transpose_words(recorder, from, to, size_of::<T::Lane>() == 2, Change { activation, is_bf16 })
}

/// A [`Float`], or an array of them.
pub trait Floats: Pod + sealed::Lanes {}

impl<T: Pod + sealed::Lanes> Floats for T {}

mod sealed {
    pub trait Lanes {
        type Lane: 'static;
    }
}

impl sealed::Lanes for f32 {
    type Lane = f32;
}

impl sealed::Lanes for f16 {
    type Lane = f16;
}

impl sealed::Lanes for bf16 {
    type Lane = bf16;
}

impl<T: Float, const N: usize> sealed::Lanes for [T; N] {
    type Lane = T;
}

const NO_CHANGE: Change = Change { activation: Activation::None, is_bf16: false };

fn transpose_words<'a, T: Pod>(
    recorder: &impl Recorder,
    from: Matrix<impl Into<View<'a, T>>>,
    to: Matrix<impl Into<ViewMut<'a, T>>>,
    halves: bool,
    change: Change,
) -> Result<()> {
    let bytes = size_of::<T>();
    if !matches!(bytes, 2 | 4 | 8 | 16) {
        let name = std::any::type_name::<T>();
        let problem = format!("transpose: an element must take 2, 4, 8 or 16 bytes, and `{name}` takes {bytes}");
        return Err(Error::invalid_argument(problem));
    }
    let (from, to) = (from.input("transpose", "from")?, to.output("transpose", "to")?);
    if (from.batches(), from.rows(), from.columns()) != (to.batches(), to.columns(), to.rows()) {
        let left = format!("`from` is {from}, so its transpose is {}", from.transposed());
        return Err(Error::shape_mismatch("transpose", left, format!("`to` is {to}")));
    }
    if to.is_empty() {
        return Ok(());
    }
    let flips = from.is_transposed() == to.is_transposed();
    let (from, to) = (from.source(), to.target());
    if halves {
        launch::<u16, 8>(recorder, from.cast()?, to.cast()?, bytes / 2, flips, change)
    } else {
        launch::<u32, 4>(recorder, from.cast()?, to.cast()?, bytes / 4, flips, change)
    }
}

/// Copies matrices of one shape from one layout to another.
pub(crate) fn copy_halves(
    recorder: &impl Recorder,
    from: StridedInputHost<f16>,
    to: StridedOutputHost<f16>,
) -> Result<()> {
    launch::<u16, 8>(recorder, from.cast()?, to.cast()?, 1, false, NO_CHANGE)
}

fn launch<W: Word + Pod, const VECTOR_WIDTH: usize>(
    recorder: &impl Recorder,
    from: StridedInputHost<W>,
    to: StridedOutputHost<W>,
    words: usize,
    flips: bool,
    change: Change,
) -> Result<()>
where
    move_tiles<W, VECTOR_WIDTH>: Instance<W>,
{
    let (rows, columns) = (from.shape.rows, from.shape.columns / words);
    let tile = choose_tile(recorder.device(), rows, columns, words, flips);
    let grid = Grid::workgroups([rows.div_ceil(tile.rows), columns.div_ceil(tile.columns), from.shape.batches]);
    // Reading the end of a ragged row takes a branch, and the next load would wait for it.
    let reads = if from.access(VECTOR_WIDTH) == Access::Wide { Access::Wide } else { Access::Scalar };
    recorder.dispatch(grid, move_tiles::<W, VECTOR_WIDTH>(tile, [reads, to.access(VECTOR_WIDTH)], change, from, to))
}

/// The largest tile that shared memory holds: as square as the matrix allows.
fn choose_tile(device: &Device, rows: usize, columns: usize, words: usize, flips: bool) -> TileShape {
    const LEAST_SIDE: usize = 8;
    let roomy = device.info().limits.max_compute_workgroup_storage_size as usize >= 4 * SHARED_WORDS;
    let elements = if roomy { TILE_WORDS } else { TILE_WORDS / 2 } / words;
    let square = 1 << (elements.ilog2() / 2);
    let side = |len: usize| len.next_power_of_two().clamp(LEAST_SIDE, square);
    let rows = if rows <= columns { side(rows) } else { elements / side(columns) };
    TileShape { rows, columns: elements / rows, words, flips }
}

#[device]
const GROUP: usize = 256;
#[device]
const TILE_WORDS: usize = 4096;
/// Room for a tile with a spare element after each row. A row has at least eight elements.
#[device]
const SHARED_WORDS: usize = TILE_WORDS + TILE_WORDS / 8;

#[device]
mod tiles {
    use crate::activation::Activation;
    use crate::float::Widen;
    use kernel_core::prelude::*;

    /// The shape of the tile that a workgroup moves.
    #[derive(Clone, Copy)]
    pub struct TileShape {
        pub rows: usize,
        pub columns: usize,
        /// The words in each element.
        pub words: usize,
        /// Whether rows become columns. If not, it is a plain copy.
        pub flips: bool,
    }

    /// What is done to each word on the way.
    #[derive(Clone, Copy)]
    pub struct Change {
        pub activation: Activation,
        /// Whether a 16-bit word is a `bf16`, and not an `f16`.
        pub is_bf16: bool,
    }

    /// A part of an element. To an activation, it is the bits of a float.
    pub trait Word: Copy {
        fn to_u32(self) -> u32;
        fn activated(bits: u32, change: Change) -> Self;
    }

    impl Word for u32 {
        fn to_u32(self) -> u32 {
            self
        }

        fn activated(bits: u32, change: Change) -> u32 {
            if change.activation == Activation::None {
                bits
            } else {
                change.activation.apply(f32::from_bits(bits)).to_bits()
            }
        }
    }

    impl Word for u16 {
        fn to_u32(self) -> u32 {
            self as u32
        }

        fn activated(bits: u32, change: Change) -> u16 {
            if change.activation == Activation::None {
                return bits as u16;
            }
            let value =
                if change.is_bf16 { bf16::from_bits(bits as u16).widen() } else { f16::from_bits(bits as u16).widen() };
            let result = change.activation.apply(value);
            if result.to_bits() == value.to_bits() {
                bits as u16
            } else if change.is_bf16 {
                bf16::from_f32(result).to_bits()
            } else {
                f16::from_f32(result).to_bits()
            }
        }
    }
}

/// Both sides count columns in words, and move `VECTOR_WIDTH` of them at once where `access` allows.
#[kernel(workgroup_size = GROUP, instances(<u32, 4>, <u16, 8>))]
fn move_tiles<W: Word, const VECTOR_WIDTH: usize>(
    #[specialize] tile: TileShape,
    #[specialize] access: [Access; 2],
    #[specialize] change: Change,
    from: StridedInput<'_, W>,
    mut to: StridedOutput<'_, W>,
) {
    let staged = shared::<[u32; SHARED_WORDS]>();
    // The spare element puts the words of a column in different banks.
    let pitch = (tile.columns + 1) * tile.words;
    let total = tile.rows * tile.columns * tile.words;
    let (batch, top, left) = (workgroup_id().z, workgroup_id().x * tile.rows, workgroup_id().y * tile.columns);

    let (vector_width, width) = (access[0].vector_width(VECTOR_WIDTH), tile.columns * tile.words);
    for iteration in 0..total / (GROUP * vector_width) {
        let first = (iteration * GROUP + local_index()) * vector_width;
        let (row, column) = (first / width, first % width);
        let words = from.read::<VECTOR_WIDTH>(access[0], [batch, top + row, left * tile.words + column], vector_width);
        for i in 0..vector_width {
            staged[row * pitch + column + i] = words[i].to_u32();
        }
    }
    barrier();

    let (top, left, columns) = if tile.flips { (left, top, tile.rows) } else { (top, left, tile.columns) };
    let (vector_width, width) = (access[1].vector_width(VECTOR_WIDTH), columns * tile.words);
    for iteration in 0..total / (GROUP * vector_width) {
        let first = (iteration * GROUP + local_index()) * vector_width;
        let (row, column) = (first / width, first % width);
        let mut words = [W::activated(0, change); VECTOR_WIDTH];
        for i in 0..vector_width {
            let (element, word) = ((column + i) / tile.words, (column + i) % tile.words);
            let index = if tile.flips { element * pitch + row * tile.words + word } else { row * pitch + column + i };
            words[i] = W::activated(staged[index], change);
        }
        to.write(access[1], [batch, top + row, left * tile.words + column], vector_width, words);
    }
}
