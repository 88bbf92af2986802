//! The general convolution kernel. Each invocation keeps a block of outputs in registers, and reads each input under it
//! once.
//!
//! A small filter is unrolled whole. A large one is cut into pieces, which a loop goes through.

use super::Border;
use crate::strided::{Access, StridedInput, StridedInputHost, StridedOutput, StridedOutputHost};
use crate::tiling::{Family, Tilings};
pub(super) use filtering::Arithmetic;
use filtering::{Block, Direction, Filter, MAX_ROWS, MAX_WINDOW, PIECE_TAPS, VECTOR_WIDTH};
use kernel_core::prelude::*;
use kernel_core::{Instance, Result};

/// How a filter moves in one direction.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub taps: usize,
    pub stride: usize,
    pub dilation: usize,
    /// The padding before the first input.
    pub before: usize,
    /// What lies past the input's ends, or `None` if the filter never leaves the input.
    pub border: Option<Border>,
}

impl Axis {
    /// An axis with one tap, which leaves its direction as it is.
    pub const STILL: Self = Self { taps: 1, stride: 1, dilation: 1, before: 0, border: None };

    fn direction(self, outputs: usize, piece: usize) -> Direction {
        Direction { outputs, piece, stride: self.stride, dilation: self.dilation }
    }
}

#[device]
const GROUP: usize = 128;
/// The most taps of one row of a filter to unroll.
const PIECE_COLUMNS: usize = 16;
/// The most taps of one row for which an unaligned output is written in stripes.
const STRIPED_TAPS: usize = 8;
/// With fewer outputs for each invocation, too few loads are under way at once.
const LEAST_OUTPUTS: usize = 8;
/// Past this stride or dilation, neighbouring outputs share too few inputs for a block to be worth its registers.
const DENSE_STEP: usize = 4;

pub(super) fn launch<T: Arithmetic + Pod>(
    recorder: &impl Recorder,
    [down, across]: [Axis; 2],
    input: StridedInputHost<T>,
    taps: StridedInputHost<T>,
    output: StridedOutputHost<T>,
) -> Result<()>
where
    convolve<T>: Instance<T>,
{
    let (shape, writes) = (output.shape, output.access(VECTOR_WIDTH));
    // Stores cost least when those of a subgroup are contiguous, but a long filter gains more from shared inputs.
    let striped = writes == Access::Scalar && across.taps <= STRIPED_TAPS;
    let vector_width = if striped || across.stride > DENSE_STEP { 1 } else { VECTOR_WIDTH };
    let room = MAX_WINDOW - (VECTOR_WIDTH - 1) - (vector_width - 1) * across.stride;
    let columns = across.taps.min(PIECE_COLUMNS).min((room - 1) / across.dilation + 1);
    let dense = down.stride.max(down.dilation) <= DENSE_STEP;
    let whole = columns == across.taps && down.taps * columns <= PIECE_TAPS && (dense || down.taps == 1);

    // A taller block reads fewer rows twice, and on CUDA the registers allow it. Its code is twice as long.
    let has_room = size_of::<T>() == 4 && Tilings::of(recorder.device()).family == Family::Cuda;
    let is_tall = has_room && whole && (4..=5).contains(&down.taps) && across.taps <= 5;
    let tallest = if vector_width == 1 || is_tall { MAX_ROWS } else { MAX_ROWS / 2 };
    let rows = if dense { shape.rows.next_power_of_two().min(tallest) } else { 1 };
    let vectors = if whole && across.stride <= DENSE_STEP { (LEAST_OUTPUTS / (rows * vector_width)).max(1) } else { 1 };
    let widest = if shape.rows > rows && !striped { 32 } else { GROUP };
    let lanes = shape.columns.div_ceil(vector_width * vectors).next_power_of_two().min(widest);

    let aligned = vector_width == VECTOR_WIDTH
        && (columns == across.taps || (columns * across.dilation).is_multiple_of(VECTOR_WIDTH));
    let wide = aligned && input.access(VECTOR_WIDTH) != Access::Scalar;
    let block = Block {
        down: down.direction(rows, if whole { down.taps } else { 1 }),
        across: across.direction(vector_width, columns),
        vectors,
        lanes,
        whole,
        rest: across.taps % columns,
        skew: if wide { across.before.wrapping_neg() % VECTOR_WIDTH } else { 0 },
        wide,
        zero_border: down.border.or(across.border) == Some(Border::Zero),
    };
    let grid = [
        shape.columns.div_ceil(lanes * vector_width * vectors),
        shape.rows.div_ceil(GROUP / lanes * rows),
        shape.batches,
    ];
    let launch = convolve::<T>(block, writes, [down.before, across.before], input, taps, output);
    // Only the plainest tall block fits the registers of seven workgroups. The others would spill.
    let is_plain = wide && lanes == 32 && [down, across].iter().all(|axis| axis.stride == 1 && axis.dilation == 1);
    recorder.dispatch(Grid::workgroups(grid), launch.resident_workgroups(if is_tall && is_plain { 7 } else { 0 }))
}

#[kernel(workgroup_size = GROUP, instances(<u32>, <f32>, <f64>))]
pub(super) fn convolve<T: Arithmetic>(
    #[specialize] block: Block,
    #[specialize] writes: Access,
    before: [usize; 2],
    input: StridedInput<'_, T>,
    taps: StridedInput<'_, T>,
    mut output: StridedOutput<'_, T>,
) {
    let (plane, vector_width) = (workgroup_id().z, block.across.outputs);
    let top = (workgroup_id().y * (GROUP / block.lanes) + local_index() / block.lanes) * block.down.outputs;
    let left = (workgroup_id().x * block.lanes * block.vectors + local_index() % block.lanes) * vector_width;
    if !output.contains([plane, top, left]) {
        return;
    }
    let corner = [top * block.down.stride, left * block.across.stride];
    let filter = Filter { block, before, plane, corner, input, taps };
    // The two calls differ in a constant, so the first is compiled without any thought of borders.
    let sums = if filter.is_inside() { filter.apply(true) } else { filter.apply(false) };
    for y in 0..block.down.outputs {
        for x in 0..block.vectors {
            output.write(writes, [plane, top + y, left + x * block.lanes * vector_width], vector_width, sums[x][y]);
        }
    }
}

#[device]
mod filtering {
    use crate::index::index32;
    use crate::strided::StridedInput;

    pub const VECTOR_WIDTH: usize = 4;
    pub const MAX_ROWS: usize = 8;
    pub const MAX_VECTORS: usize = 8;
    /// The most inputs of one row that an invocation holds at once.
    pub const MAX_WINDOW: usize = 32;
    /// The most taps of a whole filter to unroll.
    pub const PIECE_TAPS: usize = 49;

    pub trait Arithmetic: Copy {
        const ZERO: Self;
        fn add_product(self, a: Self, b: Self) -> Self;
    }

    impl Arithmetic for u32 {
        const ZERO: u32 = 0;

        fn add_product(self, a: u32, b: u32) -> u32 {
            self.wrapping_add(a.wrapping_mul(b))
        }
    }

    impl Arithmetic for f32 {
        const ZERO: f32 = 0.0;

        fn add_product(self, a: f32, b: f32) -> f32 {
            a.mul_add(b, self)
        }
    }

    impl Arithmetic for f64 {
        const ZERO: f64 = 0.0;

        fn add_product(self, a: f64, b: f64) -> f64 {
            a.mul_add(b, self)
        }
    }

    /// An invocation's work in one direction.
    #[derive(Clone, Copy)]
    pub struct Direction {
        /// How many neighbouring outputs the invocation makes.
        pub outputs: usize,
        /// The taps in one piece of the filter.
        pub piece: usize,
        pub stride: usize,
        pub dilation: usize,
    }

    impl Direction {
        /// The number of inputs from the first that `taps` taps touch to the last.
        fn span(self, taps: usize) -> usize {
            (self.outputs - 1) * self.stride + (taps - 1) * self.dilation + 1
        }

        /// The tap of a piece that joins this input to this output, if one does.
        fn tap_between(self, input: usize, output: usize) -> Option<usize> {
            let distance = input.checked_sub(output * self.stride)?;
            let tap = distance / self.dilation;
            if tap * self.dilation == distance && tap < self.piece { Some(tap) } else { None }
        }
    }

    /// The block of outputs that one invocation makes.
    #[derive(Clone, Copy)]
    pub struct Block {
        pub down: Direction,
        pub across: Direction,
        /// How many vectors the invocation makes along a row, with those of the other lanes between them.
        pub vectors: usize,
        /// The invocations side by side in a workgroup.
        pub lanes: usize,
        /// Whether the filter is one piece.
        pub whole: bool,
        /// The taps of a row that are left after its pieces.
        pub rest: usize,
        /// How far before its first input a window starts, to be aligned.
        pub skew: usize,
        /// Whether windows are aligned.
        pub wide: bool,
        pub zero_border: bool,
    }

    /// A filter over one block. Positions count from the start of the padding.
    pub struct Filter<'a, T> {
        pub block: Block,
        pub before: [usize; 2],
        pub plane: usize,
        /// Where the first tap of the first output lies.
        pub corner: [usize; 2],
        pub input: StridedInput<'a, T>,
        pub taps: StridedInput<'a, T>,
    }

    impl<T: Arithmetic> Filter<'_, T> {
        /// Whether every window lies inside the input, with room for its alignment.
        pub fn is_inside(&self) -> bool {
            let (block, [top, left]) = (self.block, self.corner.map(index32));
            let height = block.down.span(self.taps.shape.rows);
            let width =
                self.vector_offset(block.vectors - 1) + block.across.span(self.taps.shape.columns) + VECTOR_WIDTH - 1;
            (top >= self.before[0] && index32(top - self.before[0] + height) <= self.input.shape.rows)
                && (left >= index32(self.before[1] + block.skew)
                    && index32(left - self.before[1] + width) <= self.input.shape.columns)
        }

        /// The block's outputs, by vector and row.
        pub fn apply(&self, inside: bool) -> [[[T; VECTOR_WIDTH]; MAX_ROWS]; MAX_VECTORS] {
            let (block, size) = (self.block, self.taps.shape);
            let (rows, pieces) = if block.whole { (1, 1) } else { (size.rows, size.columns / block.across.piece) };
            let mut sums = [[[T::ZERO; VECTOR_WIDTH]; MAX_ROWS]; MAX_VECTORS];
            for vector in 0..block.vectors {
                for row in 0..rows {
                    for piece in 0..pieces {
                        let first = [row, piece * block.across.piece];
                        self.add_piece(inside, vector, first, block.across.piece, &mut sums[vector]);
                    }
                    if block.rest > 0 {
                        self.add_piece(
                            inside,
                            vector,
                            [row, pieces * block.across.piece],
                            block.rest,
                            &mut sums[vector],
                        );
                    }
                }
            }
            sums
        }

        /// Adds what the piece of `columns` taps across from tap `first` gives to one vector of each row.
        fn add_piece(
            &self,
            inside: bool,
            vector: usize,
            first: [usize; 2],
            columns: usize,
            sums: &mut [[T; VECTOR_WIDTH]],
        ) {
            let (down, across, skew) = (self.block.down, self.block.across, self.block.skew);
            let top = self.corner[0] + first[0] * down.dilation;
            let left = self.corner[1] + first[1] * across.dilation + self.vector_offset(vector);
            let mut taps = [T::ZERO; PIECE_TAPS];
            for t in 0..down.piece * columns {
                let at = [self.plane, first[0] + t / columns, first[1]];
                // SAFETY: a piece lies within the filter.
                taps[t] = unsafe { self.taps.vectors_from::<1>(at).get_unchecked(t % columns)[0] };
            }
            for row in 0..down.span(down.piece) {
                let window = self.window(inside, top + row, left, columns);
                for y in 0..down.outputs {
                    let Some(i) = down.tap_between(row, y) else { continue };
                    for j in 0..columns {
                        for x in 0..across.outputs {
                            let input = window[skew + x * across.stride + j * across.dilation];
                            sums[y][x] = sums[y][x].add_product(input, taps[i * columns + j]);
                        }
                    }
                }
            }
        }

        /// The inputs of a row that `columns` taps touch from `left` on, after `skew` others.
        fn window(&self, inside: bool, row: usize, left: usize, columns: usize) -> [T; MAX_WINDOW] {
            let (skew, span) = (self.block.skew, self.block.across.span(columns));
            let mut window = [T::ZERO; MAX_WINDOW];
            if inside && self.block.wide {
                let at = [self.plane, row - self.before[0], left - self.before[1] - skew];
                for chunk in 0..(skew + span).div_ceil(VECTOR_WIDTH) {
                    // SAFETY: `is_inside` has seen that the window's vectors lie in the shape.
                    window.as_chunks_mut::<VECTOR_WIDTH>().0[chunk] =
                        unsafe { *self.input.vectors_from::<VECTOR_WIDTH>(at).get_unchecked(chunk) };
                }
            } else {
                for x in 0..span {
                    window[skew + x] = self.sample(inside, index32(row), index32(left + x));
                }
            }
            window
        }

        fn sample(&self, inside: bool, row: usize, column: usize) -> T {
            let ([top, left], size) = (self.before, self.input.shape);
            if inside {
                return self.input.get([self.plane, row - top, column - left]);
            }
            let nearest = self.input.get([self.plane, row.saturating_sub(top), column.saturating_sub(left)]);
            let outside =
                (index32(row.wrapping_sub(top)) >= size.rows) | (index32(column.wrapping_sub(left)) >= size.columns);
            if self.block.zero_border && outside { T::ZERO } else { nearest }
        }

        fn vector_offset(&self, vector: usize) -> usize {
            vector * self.block.lanes * self.block.across.outputs * self.block.across.stride
        }
    }
}
