//! The product of a vector and a matrix of 4- or 8-bit weights, with a scale for each block of a row.

use crate::blocks::Workgroup;
use crate::float::{Float, Widen};
use crate::index::index32;
use kernel_core::prelude::*;
use kernel_core::{Error, Launch, Result};
use sums::{AddEach, ROWS};

const OPERATION: &str = "matvec_quantized";
/// The words of weights that an invocation reads at once.
#[device]
const WORDS: usize = 4;

/// A row-major matrix of small signed integers, each to be multiplied by the scale of its block.
///
/// A block is `block` consecutive weights of a row. That is a multiple of 32 that divides the columns, and `scales` has one
/// element for each block, row by row. The weights must start at a multiple of 4 bytes.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Quantized<'a, T: Pod> {
    bytes: Bytes<'a>,
    scales: View<'a, T>,
    rows: usize,
    columns: usize,
    block: usize,
}

#[derive(Clone, Copy, Debug)]
enum Bytes<'a> {
    Whole(View<'a, i8>),
    Pairs(View<'a, u8>),
}

impl<'a, T: Pod> Quantized<'a, T> {
    /// Weights from -128 to 127.
    pub fn int8(
        weights: impl Into<View<'a, i8>>,
        scales: impl Into<View<'a, T>>,
        [rows, columns]: [usize; 2],
        block: usize,
    ) -> Self {
        Self { bytes: Bytes::Whole(weights.into()), scales: scales.into(), rows, columns, block }
    }

    /// Weights from -8 to 7 in two's complement, two to a byte, the first in its low bits.
    pub fn int4(
        weights: impl Into<View<'a, u8>>,
        scales: impl Into<View<'a, T>>,
        [rows, columns]: [usize; 2],
        block: usize,
    ) -> Self {
        Self { bytes: Bytes::Pairs(weights.into()), scales: scales.into(), rows, columns, block }
    }
}

/// What the scales and the vectors of [`matvec_quantized`] can be: `f32`, `f16` or `bf16`.
pub trait QuantizedFloat: Float {
    #[doc(hidden)]
    fn launch<'a>(
        settings: [usize; 3],
        words: View<'a, [u32; WORDS]>,
        inputs: [View<'a, Self>; 2],
        y: ViewMut<'a, Self>,
    ) -> Launch<'a>;
}

macro_rules! quantized_floats {
    ($($ty:ty),*) => {$(
        impl QuantizedFloat for $ty {
            fn launch<'a>(
                [invocations, bits, block]: [usize; 3],
                words: View<'a, [u32; WORDS]>,
                [scales, x]: [View<'a, Self>; 2],
                y: ViewMut<'a, Self>,
            ) -> Launch<'a> {
                multiply_quantized::<$ty>(invocations, bits, block, words, scales, x, y)
            }
        }
    )*};
}

quantized_floats!(f32, f16, bf16);

/// `y = weights · x`, with `f32` sums. Its cost is that of reading the weights once.
///
/// ```
/// use kernel_core::Device;
/// use kernel_std::{Quantized, matvec_quantized};
///
/// let device = Device::cpu();
/// let (weights, scales) = (device.upload(&[0xf2u8; 16])?, device.upload(&[0.5f32])?); // 2, -1, 2, -1, ...
/// let (x, mut y) = (device.upload(&[1.0; 32])?, device.zeros(1)?);
/// matvec_quantized(&device, Quantized::int4(&weights, &scales, [1, 32], 32), &x, &mut y)?;
/// assert_eq!(y.to_vec()?, [8.0]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn matvec_quantized<'a, T: QuantizedFloat>(
    recorder: &impl Recorder,
    weights: Quantized<'a, T>,
    x: impl Into<View<'a, T>>,
    y: impl Into<ViewMut<'a, T>>,
) -> Result<()> {
    let (Quantized { bytes, scales, rows, columns, block }, x, y) = (weights, x.into(), y.into());
    let (bits, bytes) = match bytes {
        Bytes::Pairs(pairs) => (4, pairs),
        Bytes::Whole(signed) => (8, signed.cast()?),
    };
    if block == 0 || !block.is_multiple_of(32) || !columns.is_multiple_of(block) {
        let problem = format!("a block of {block} weights is not a multiple of 32 that divides the {columns} columns");
        return Err(Error::invalid_argument(format!("{OPERATION}: {problem}")));
    }
    let counts = [columns / 8 * bits, columns / block].map(|in_row| rows.saturating_mul(in_row));
    let lengths = [
        ("the weights take", counts[0], bytes.len()),
        ("their scales number", counts[1], scales.len()),
        ("`x` needs", columns, x.len()),
        ("`y` needs", rows, y.len()),
    ];
    if let Some((what, needed, found)) = lengths.into_iter().find(|(_, needed, found)| needed != found) {
        let left = format!("the matrix is {rows}×{columns}, so {what} {needed} elements");
        return Err(Error::shape_mismatch(OPERATION, left, format!("there are {found}")));
    }
    let invocations = (columns * bits / (32 * WORDS)).next_power_of_two().clamp(32, 128);
    recorder.dispatch(
        Grid::workgroups(rows.div_ceil(ROWS)),
        T::launch([invocations, bits, block], bytes.cast()?, [scales, x], y),
    )
}

/// A workgroup takes `ROWS` rows, so that each element of `x` that it reads serves several.
#[kernel(workgroup_size = invocations, instances(<f32>, <f16>, <bf16>))]
fn multiply_quantized<T: Widen>(
    #[specialize] invocations: usize,
    #[specialize] bits: usize,
    #[specialize] block: usize,
    weights: &[[u32; WORDS]],
    scales: &[T],
    x: &[T],
    y: &mut [T],
) {
    let (in_word, first_row, last_row) = (32 / bits, workgroup_id().x * ROWS, index32(y.len() - 1));
    let (runs, blocks) = (x.len() / (WORDS * in_word), x.len() / block);
    let mut sums = [0.0; ROWS];
    for run in (local_index()..runs).step_by(invocations) {
        let rows: [usize; ROWS] = core::array::from_fn(|i| index32(first_row + i).min(last_row));
        let (words, mut dots) = (rows.map(|row| weights[index32(row * runs + run)]), [0.0; ROWS]);
        let factors = &x.as_chunks::<4>().0[run * in_word..][..in_word];
        for quad in 0..in_word {
            for (i, factor) in factors[quad].into_iter().enumerate() {
                let (word, place) = ((quad * 4 + i) / in_word, (quad * 4 + i) % in_word);
                for row in 0..ROWS {
                    dots[row] = weight(words[row][word], place, bits).mul_add(factor.widen(), dots[row]);
                }
            }
        }
        for row in 0..ROWS {
            let scale = scales[index32(rows[row] * blocks + run * WORDS * in_word / block)];
            sums[row] = scale.widen_exactly().mul_add(dots[row], sums[row]);
        }
    }
    let totals = Workgroup::<[f32; ROWS], 128>::new().reduce(sums, AddEach);
    for row in 0..ROWS {
        if local_index() == row && first_row + row < y.len() {
            y[first_row + row] = T::narrow(totals[row]);
        }
    }
}

/// One weight of a word. Its bits go into the significand of 2^23, which is several times quicker than a conversion.
#[device]
fn weight(word: u32, place: usize, bits: usize) -> f32 {
    let (mask, sign) = ((1 << bits) - 1, 1u32 << (bits - 1));
    f32::from_bits(((word >> (place * bits)) & mask) ^ (sign | 0x4b00_0000)) - (8_388_608 + sign) as f32
}

#[device]
mod sums {
    use crate::operator::Operator;

    pub const ROWS: usize = 4;

    #[derive(Clone, Copy)]
    pub struct AddEach;

    impl Operator<[f32; ROWS]> for AddEach {
        fn identity(self) -> [f32; ROWS] {
            [0.0; ROWS]
        }

        fn combine(self, earlier: [f32; ROWS], later: [f32; ROWS]) -> [f32; ROWS] {
            core::array::from_fn(|row| earlier[row] + later[row])
        }
    }
}
