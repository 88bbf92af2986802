//! How kernels read and write a batch of strided matrices.
//!
//! The host checks once that a [`Shape`] fits its view. A read then clamps its position to the shape and a write is
//! dropped outside it, so that edge tiles need no code of their own and no index needs a check.

use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_core::tile::{MatrixHost, MatrixMutHost};

pub(crate) use definitions::{Access, Shape, StridedInput, StridedInputHost, StridedOutput, StridedOutputHost};

#[device]
mod definitions {
    use crate::index::index32;

    /// Row-major matrices. Strides count elements.
    #[derive(Clone, Copy, Debug)]
    pub struct Shape {
        pub rows: usize,
        pub columns: usize,
        pub stride: usize,
        pub batches: usize,
        pub batch_stride: usize,
    }

    /// How vectors of `N` elements move, when they start at a column that is a multiple of `N`.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Access {
        /// One element at a time. Such vectors may start at any column.
        Scalar,
        /// Each vector moves whole: strides and the length of a row are multiples of `N`.
        Wide,
        /// Each vector moves whole, but for the last of each row.
        Ragged,
    }

    impl Access {
        /// How many neighbouring elements an invocation should move, so that those of a subgroup are contiguous.
        pub fn vector_width(self, wide: usize) -> usize {
            if self == Access::Scalar { 1 } else { wide }
        }

        fn is_whole(self, fits: bool) -> bool {
            self == Access::Wide || (self == Access::Ragged && fits)
        }
    }

    /// Matrices to read. Their shape fits `data`, and is not empty.
    pub struct StridedInput<'a, T> {
        pub data: &'a [T],
        pub shape: Shape,
    }

    impl<T: Copy> StridedInput<'_, T> {
        /// The element nearest to `[batch, row, column]`.
        pub fn get(&self, at: [usize; 3]) -> T {
            let index = self.row_start(at) + index32(at[2]).min(self.shape.columns - 1);
            // SAFETY: the position is clamped to the shape, which fits the data.
            unsafe { *self.data.get_unchecked(index) }
        }

        /// The first `count` of `N` elements along a row. The rest, and those outside the shape, repeat others.
        pub fn read<const N: usize>(&self, access: Access, at: [usize; 3], count: usize) -> [T; N] {
            let [batch, row, column] = at;
            if count == N && access.is_whole(index32(column + N) <= self.shape.columns) {
                let index = index32(self.row_start(at) + index32(column).min(index32(self.shape.columns - N)));
                // SAFETY: a row has at least `N` elements, so the vector is clamped to the shape, which fits the data.
                return unsafe { *self.data.as_chunks::<N>().0.get_unchecked(index / N) };
            }
            let mut vector = [self.get(at); N];
            for i in 1..count {
                vector[i] = self.get([batch, row, column + i]);
            }
            vector
        }

        /// The data from `[batch, row, column]` on, in vectors of `N`. Only the batch is clamped, so that neighbouring
        /// vectors are read through one address.
        /// The position must be a multiple of `N` elements from the data's start.
        pub fn vectors_from<const N: usize>(&self, at: [usize; 3]) -> &[[T; N]] {
            let first = index32(self.row_start([at[0], 0, 0]) + at[1] * self.shape.stride + at[2]) / N;
            // The `min` changes nothing, but shows the compiler that adding a constant to the position cannot wrap.
            let vectors = self.data.as_chunks::<N>().0;
            &vectors[first.min(vectors.len())..]
        }

        fn row_start(&self, at: [usize; 3]) -> usize {
            let shape = self.shape;
            index32(at[0]).min(shape.batches - 1) * shape.batch_stride
                + index32(at[1]).min(shape.rows - 1) * shape.stride
        }
    }

    /// Matrices to write. Their shape fits `data`, and is not empty.
    pub struct StridedOutput<'a, T> {
        pub data: &'a mut [T],
        pub shape: Shape,
    }

    impl<T: Copy> StridedOutput<'_, T> {
        pub fn as_input(&self) -> StridedInput<'_, T> {
            StridedInput { data: &*self.data, shape: self.shape }
        }

        pub fn contains(&self, at: [usize; 3]) -> bool {
            index32(at[0]) < self.shape.batches
                && index32(at[1]) < self.shape.rows
                && index32(at[2]) < self.shape.columns
        }

        /// Writes those of the first `count` elements of `vector_width` that fall inside the shape.
        pub fn write<const N: usize>(&mut self, access: Access, at: [usize; 3], count: usize, vector: [T; N]) {
            let [batch, row, column] = at;
            let index = index32(batch * self.shape.batch_stride + row * self.shape.stride + column);
            if !self.contains(at) {
                return;
            }
            if count == N && access.is_whole(index32(column + N) <= self.shape.columns) {
                // SAFETY: the chunk ends in the row where it starts, inside the shape, which fits the data.
                unsafe { *self.data.as_chunks_mut::<N>().0.get_unchecked_mut(index / N) = vector };
                return;
            }
            for i in 0..count {
                if index32(column + i) < self.shape.columns {
                    // SAFETY: the position is inside the shape, which fits the data.
                    unsafe { *self.data.get_unchecked_mut(index + i) = vector[i] };
                }
            }
        }
    }
}

impl Shape {
    /// Matrices with no gaps.
    pub(crate) fn dense(batches: usize, rows: usize, columns: usize) -> Self {
        Self { rows, columns, stride: columns, batches, batch_stride: rows.saturating_mul(columns) }
    }

    pub(crate) fn is_empty(self) -> bool {
        self.rows == 0 || self.columns == 0 || self.batches == 0
    }

    /// The elements from the first to the last, unless that overflows.
    pub(crate) fn extent(self) -> Option<usize> {
        if self.is_empty() {
            return Some(0);
        }
        let last_matrix = (self.batches - 1).checked_mul(self.batch_stride)?;
        last_matrix.checked_add((self.rows - 1).checked_mul(self.stride)?)?.checked_add(self.columns)
    }

    /// Zeroes the strides that lead nowhere, so that they rule out no wide access.
    pub(crate) fn without_idle_strides(self) -> Self {
        let stride = if self.rows > 1 { self.stride } else { 0 };
        Self { stride, batch_stride: if self.batches > 1 { self.batch_stride } else { 0 }, ..self }
    }

    /// The same memory, with each element counted as `parts` smaller ones.
    pub(crate) fn subdivided(self, parts: usize) -> Self {
        let [columns, stride, batch_stride] = [self.columns, self.stride, self.batch_stride].map(|n| n * parts);
        Self { columns, stride, batch_stride, ..self }
    }

    fn access(self, byte_offset: usize, vector_width: usize) -> Access {
        let aligned = self.stride.is_multiple_of(vector_width) && self.batch_stride.is_multiple_of(vector_width);
        if !aligned || !byte_offset.is_multiple_of(16) || self.columns < vector_width {
            Access::Scalar
        } else if self.columns.is_multiple_of(vector_width) {
            Access::Wide
        } else {
            Access::Ragged
        }
    }
}

impl<'a, T: Pod> StridedInputHost<'a, T> {
    /// The best way to read vectors of `vector_width` elements.
    pub(crate) fn access(&self, vector_width: usize) -> Access {
        self.shape.access(self.data.byte_offset(), vector_width)
    }

    /// Whether every row starts at a multiple of 16 bytes, which is `run` elements.
    pub(crate) fn has_aligned_rows(&self, run: usize) -> bool {
        Shape { columns: run, ..self.shape }.access(self.data.byte_offset(), run) == Access::Wide
    }

    /// The matrices for a kernel on tiles, as a batch of `batches`. A single one stands for them all.
    pub(crate) fn for_tiles(&self, batches: usize) -> MatrixHost<'a, T> {
        let Shape { rows, columns, stride, batch_stride, .. } = self.shape.without_idle_strides();
        MatrixHost::new(self.data, rows, columns).stride(stride.max(columns)).batch(batches, batch_stride)
    }

    pub(crate) fn reborrow(&self) -> Self {
        Self { data: self.data, shape: self.shape }
    }

    /// The same matrices, with each element as one or more `U`.
    pub(crate) fn cast<U: Pod>(self) -> Result<StridedInputHost<'a, U>> {
        Ok(StridedInputHost { data: self.data.cast()?, shape: self.shape.subdivided(size_of::<T>() / size_of::<U>()) })
    }
}

impl<'a, T: Pod> StridedOutputHost<'a, T> {
    /// The best way to write vectors of `vector_width` elements.
    pub(crate) fn access(&self, vector_width: usize) -> Access {
        self.shape.access(self.data.byte_offset(), vector_width)
    }

    /// The matrices for a kernel on tiles.
    pub(crate) fn for_tiles(self) -> MatrixMutHost<'a, T> {
        let Shape { rows, columns, stride, batches, batch_stride } = self.shape;
        MatrixMutHost::new(self.data, rows, columns).stride(stride.max(columns)).batch(batches, batch_stride)
    }

    pub(crate) fn reborrow(&mut self) -> StridedOutputHost<'_, T> {
        StridedOutputHost { data: (&mut self.data).into(), shape: self.shape }
    }

    /// The same matrices, with each element as one or more `U`.
    pub(crate) fn cast<U: Pod>(self) -> Result<StridedOutputHost<'a, U>> {
        Ok(StridedOutputHost { data: self.data.cast()?, shape: self.shape.subdivided(size_of::<T>() / size_of::<U>()) })
    }
}

/// Dense matrices in a scratch buffer.
pub(crate) struct Scratch<T: Pod> {
    buffer: Buffer<T>,
    shape: Shape,
}

impl<T: Pod> Scratch<T> {
    /// Scratch matrices with unspecified contents.
    pub fn new(recorder: &impl Recorder, shape: Shape) -> Result<Self> {
        Ok(Self { buffer: recorder.scratch(shape.extent().unwrap_or(usize::MAX))?, shape })
    }

    pub fn zeros(recorder: &impl Recorder, shape: Shape) -> Result<Self> {
        Ok(Self { buffer: recorder.scratch_zeros(shape.extent().unwrap_or(usize::MAX))?, shape })
    }

    /// Whether a kernel on this device could bind matrices of this shape.
    pub fn fits(device: &Device, shape: Shape) -> bool {
        let limits = &device.info().limits;
        let most = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(1 << 31);
        shape.extent().is_some_and(|extent| extent as u64 <= most / size_of::<T>() as u64)
    }

    pub fn source(&self) -> StridedInputHost<'_, T> {
        StridedInputHost { data: (&self.buffer).into(), shape: self.shape }
    }

    pub fn target(&mut self) -> StridedOutputHost<'_, T> {
        StridedOutputHost { data: (&mut self.buffer).into(), shape: self.shape }
    }
}
