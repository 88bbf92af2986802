//! A buffer seen as a matrix, or as a batch of them.

use crate::index::check_side;
use crate::strided::{Shape, StridedInputHost, StridedOutputHost};
use kernel_core::prelude::*;
use kernel_core::{Error, Result};
use std::fmt;

/// A buffer or a view, seen as a row-major matrix or a batch of them.
///
/// `S` is `&Buffer<T>` or a [`View`] for an input, and `&mut Buffer<T>` or a [`ViewMut`] for an output. The matrix
/// starts at its first element, so slice it for an offset. It may be longer than the matrix: no call touches an element
/// outside. A shape that does not fit is an `Err` from the call that is given it.
///
/// ```
/// use kernel_core::Device;
/// use kernel_std::{Matrix, transpose};
///
/// let device = Device::cpu();
/// let image = device.upload(&[0u32, 1, 2, 3, 4, 5, 6, 7, 8])?;
/// let corner = Matrix::new(image.slice(4..), 2, 2).stride(3);
/// let mut result = device.zeros::<u32>(4)?;
/// transpose(&device, corner, Matrix::new(&mut result, 2, 2))?;
/// assert_eq!(result.to_vec()?, [4, 7, 5, 8]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Matrix<S> {
    data: S,
    rows: usize,
    columns: usize,
    stride: usize,
    batches: usize,
    batch_stride: Option<usize>,
    transposed: bool,
}

impl<S> Matrix<S> {
    /// `rows` rows of `columns` elements, one after another.
    pub fn new(data: S, rows: usize, columns: usize) -> Self {
        Self { data, rows, columns, stride: columns, batches: 1, batch_stride: None, transposed: false }
    }

    /// Sets the distance in elements from one stored row to the next, which must be at least a row's length.
    pub fn stride(self, stride: usize) -> Self {
        Self { stride, ..self }
    }

    /// Makes it `count` matrices of this shape, each starting where the rows of the one before end.
    pub fn batch(self, count: usize) -> Self {
        Self { batches: count, ..self }
    }

    /// Sets the distance in elements from one matrix of a batch to the next. Those of an output must not overlap.
    pub fn batch_stride(self, stride: usize) -> Self {
        Self { batch_stride: Some(stride), ..self }
    }

    /// Swaps rows and columns without moving any element. A column-major `m`×`n` matrix is
    /// `Matrix::new(data, n, m).transposed()`.
    pub fn transposed(self) -> Self {
        Self { transposed: !self.transposed, ..self }
    }

    pub(crate) fn map_data<V>(self, change: impl FnOnce(S) -> V) -> Matrix<V> {
        let Self { data, rows, columns, stride, batches, batch_stride, transposed } = self;
        Matrix { data: change(data), rows, columns, stride, batches, batch_stride, transposed }
    }

    /// Checks the layout of the input that `operation` calls `name`.
    pub(crate) fn input<'a, T: Pod>(self, operation: &'static str, name: &str) -> Result<Checked<View<'a, T>>>
    where
        S: Into<View<'a, T>>,
    {
        let matrix = self.convert::<View<'a, T>>();
        matrix.check_extent::<T>(operation, name, matrix.data.len())?;
        Ok(matrix)
    }

    /// Checks the layout of an output.
    pub(crate) fn output<'a, T: Pod>(self, operation: &'static str, name: &str) -> Result<Checked<ViewMut<'a, T>>>
    where
        S: Into<ViewMut<'a, T>>,
    {
        let matrix = self.convert::<ViewMut<'a, T>>();
        matrix.check_extent::<T>(operation, name, matrix.data.len())?;
        matrix.check_disjoint(operation, name)?;
        Ok(matrix)
    }

    fn convert<V>(self) -> Checked<V>
    where
        S: Into<V>,
    {
        let Self { rows, columns, stride, batches, transposed, .. } = self;
        let batch_stride = self.batch_stride.unwrap_or(rows.saturating_mul(stride));
        Checked { data: self.data.into(), shape: Shape { rows, columns, stride, batches, batch_stride }, transposed }
    }
}

/// A matrix whose every element lies inside its view.
#[derive(Clone, Copy)]
pub(crate) struct Checked<V> {
    data: V,
    /// The shape as stored, whether or not the matrix is transposed.
    shape: Shape,
    transposed: bool,
}

impl<V> Checked<V> {
    pub fn rows(&self) -> usize {
        if self.transposed { self.shape.columns } else { self.shape.rows }
    }

    pub fn columns(&self) -> usize {
        if self.transposed { self.shape.rows } else { self.shape.columns }
    }

    pub fn batches(&self) -> usize {
        self.shape.batches
    }

    pub fn is_empty(&self) -> bool {
        self.shape.is_empty()
    }

    pub fn is_transposed(&self) -> bool {
        self.transposed
    }

    pub fn transposed(self) -> Self {
        Self { transposed: !self.transposed, ..self }
    }

    fn check_extent<T>(&self, operation: &'static str, name: &str, len: usize) -> Result<()> {
        let Shape { rows, columns, stride, batches, .. } = self.shape;
        if stride < columns {
            let left = format!("the rows of `{name}` have {columns} elements");
            return Err(Error::shape_mismatch(operation, left, format!("its stride is {stride}")));
        }
        let needed = match self.shape.extent() {
            Some(0) => return Ok(()),
            Some(extent) if extent <= len => return check_side::<T>(operation, name, rows.max(columns).max(batches)),
            Some(extent) => format!("`{name}` is {self} and needs {extent} elements"),
            None => format!("`{name}` is {self} and needs more elements than can be counted"),
        };
        Err(Error::shape_mismatch(operation, needed, format!("its buffer has {len}")))
    }

    fn check_disjoint(&self, operation: &str, name: &str) -> Result<()> {
        let Shape { columns, stride, batches, batch_stride, .. } = self.shape;
        if self.is_empty() || batches == 1 {
            return Ok(());
        }
        let one_after_another = Shape { batches: 1, ..self.shape }.extent().is_some_and(|one| one <= batch_stride);
        let side_by_side = columns <= batch_stride && (batches - 1) * batch_stride + columns <= stride;
        if one_after_another || side_by_side {
            return Ok(());
        }
        Err(Error::invalid_argument(format!(
            "{operation}: `{name}` is {self} with a stride of {stride} and a batch stride of {batch_stride}; \
             the matrices of an output must lie one after another or side by side"
        )))
    }
}

impl<'a, T: Pod> Checked<View<'a, T>> {
    /// The stored rows, for a kernel.
    pub fn source(self) -> StridedInputHost<'a, T> {
        StridedInputHost { data: self.data, shape: self.shape.without_idle_strides() }
    }
}

impl<'a, T: Pod> Checked<ViewMut<'a, T>> {
    /// The stored rows, for a kernel.
    pub fn target(self) -> StridedOutputHost<'a, T> {
        StridedOutputHost { data: self.data, shape: self.shape.without_idle_strides() }
    }
}

impl<V> fmt::Display for Checked<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.batches() != 1 {
            write!(f, "a batch of {} of ", self.batches())?;
        }
        write!(f, "{}×{}", self.rows(), self.columns())
    }
}
