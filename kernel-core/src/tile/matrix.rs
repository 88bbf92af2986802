//! Views with a shape, as kernels see them.

use super::{TileElement, Window, kernel_only};
use core::marker::PhantomData;

/// A matrix that a kernel reads, or a batch of them, each with several heads. Unless [`batch`](Self::batch) and
/// [`head`](Self::head) pick another, it stands for the first.
///
/// For a parameter the host passes a [`MatrixHost`](super::MatrixHost). The kernel is then compiled for whether it is
/// transposed and aligned, and Hopper's copy engine can read it. One that is made in a kernel is as fast only if the compiler
/// can tell that its rows start at multiples of 16 bytes, as when the stride is a `#[specialize]` value.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a, T>(PhantomData<&'a [T]>);

/// A matrix that a kernel writes, as [`Matrix`] is one that it reads. The host passes a [`MatrixMutHost`](super::MatrixMutHost).
#[derive(Debug)]
pub struct MatrixMut<'a, T>(PhantomData<&'a mut [T]>);

impl<'a, T: TileElement> Matrix<'a, T> {
    kernel_only! {
        /// `rows` rows of `columns` elements, one after another, in a buffer or in shared memory. It panics unless they are there.
        fn new[](cells: &'a [T], rows: usize, columns: usize) -> Self;
        /// As [`new`](Self::new), with rows that start `stride` elements apart.
        fn strided[](cells: &'a [T], rows: usize, columns: usize, stride: usize) -> Self;
        /// The number of rows.
        fn rows[](self) -> usize;
        /// The number of columns.
        fn columns[](self) -> usize;
        /// The length of the batch.
        fn batches[](self) -> usize;
        /// The number of heads.
        fn heads[](self) -> usize;
        /// Swaps rows and columns, and moves nothing.
        fn transposed[](self) -> Self;
        /// One member of the batch, with its heads. It panics if there is none.
        fn batch[](self, index: usize) -> Self;
        /// One head. It panics if there is none.
        fn head[](self, index: usize) -> Self;
        /// The `R`×`C` elements from a corner on, with zeros past the edge.
        fn window[const R: usize, const C: usize](self, top: usize, left: usize) -> Window<'a, T, R, C>;
    }
}

impl<'a, T: TileElement> MatrixMut<'a, T> {
    kernel_only! {
        /// See [`Matrix::new`].
        fn new[](cells: &'a mut [T], rows: usize, columns: usize) -> Self;
        /// See [`Matrix::strided`].
        fn strided[](cells: &'a mut [T], rows: usize, columns: usize, stride: usize) -> Self;
        /// The number of rows.
        fn rows[](&self) -> usize;
        /// The number of columns.
        fn columns[](&self) -> usize;
        /// The length of the batch.
        fn batches[](&self) -> usize;
        /// The number of heads.
        fn heads[](&self) -> usize;
        /// Swaps rows and columns, and moves nothing.
        fn transposed[](self) -> Self;
        /// See [`Matrix::batch`].
        fn batch[](&mut self, index: usize) -> MatrixMut<'_, T>;
        /// See [`Matrix::head`].
        fn head[](&mut self, index: usize) -> MatrixMut<'_, T>;
        /// The same elements, to read. A tile may be loaded, changed and stored to the same place with no barrier.
        fn as_matrix[](&self) -> Matrix<'_, T>;
    }
}
