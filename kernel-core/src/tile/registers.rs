//! Tiles in registers.

use super::sealed::Sealed;
use super::{Factor, Matrix, MatrixMut, Panel, TileElement, kernel_only};
use core::marker::PhantomData;

/// `R`×`C` elements, spread over the registers of a workgroup.
///
/// A closure runs once for each element, in the invocation that holds it, in no particular order. Rows and columns count
/// from the tile's own corner.
#[derive(Clone, Copy, Debug)]
pub struct Tile<T, const R: usize, const C: usize>(PhantomData<T>);

/// One value for each of a tile's `R` rows.
///
/// The four invocations that share a row each hold its value, so a closure runs four times for each.
#[derive(Clone, Copy, Debug)]
pub struct Rows<T, const R: usize>(PhantomData<T>);

/// The left factor of a product: a [`Panel`] or a [`Tile`].
pub trait LeftFactor<T, const R: usize, const K: usize>: Copy + Sealed {}

impl<T, const R: usize, const K: usize> Sealed for Panel<'_, T, R, K> {}
impl<T: Factor, const R: usize, const K: usize> LeftFactor<T, R, K> for Panel<'_, T, R, K> {}
impl<T, const R: usize, const K: usize> Sealed for Tile<T, R, K> {}
impl<T: Factor, const R: usize, const K: usize> LeftFactor<T, R, K> for Tile<T, R, K> {}

impl<T: TileElement, const R: usize, const C: usize> Tile<T, R, C> {
    kernel_only! {
        /// A tile of zeros.
        fn zeros[]() -> Self;
        /// A tile of one value.
        fn splat[](value: T) -> Self;
        /// The tile of `element(row, column)`.
        fn from_fn[F: Fn(usize, usize) -> T](element: F) -> Self;
        /// The elements of a matrix from a corner on, with zeros past the edge.
        fn load[](matrix: Matrix<'_, T>, top: usize, left: usize) -> Self;
        /// The tile whose every row is `row[left..]`, with zeros past its end.
        fn repeat_row[](row: &[T], left: usize) -> Self;
        /// The tile whose every column is `column[top..]`, with zeros past its end.
        fn repeat_column[](column: &[T], top: usize) -> Self;
        /// Writes it to a matrix from a corner on, and drops what is past the edge.
        fn store[](self, matrix: &mut MatrixMut<'_, T>, top: usize, left: usize);

        /// The tile of `f(element)`.
        fn map[U: TileElement, F: Fn(T) -> U](self, f: F) -> Tile<U, R, C>;
        /// The tile of `f(row, column, element)`.
        fn map_at[U: TileElement, F: Fn(usize, usize, T) -> U](self, f: F) -> Tile<U, R, C>;
        /// The tile of `f(element, other's element)`.
        fn zip[U: TileElement, V: TileElement, F: Fn(T, U) -> V](self, other: Tile<U, R, C>, f: F) -> Tile<V, R, C>;
        /// The tile of `f(row, column, element, other's element)`.
        fn zip_at[U: TileElement, V: TileElement, F: Fn(usize, usize, T, U) -> V](self, other: Tile<U, R, C>, f: F) -> Tile<V, R, C>;
        /// The tile of `f(element, its row's value)`.
        fn zip_rows[U: TileElement, V: TileElement, F: Fn(T, U) -> V](self, rows: Rows<U, R>, f: F) -> Tile<V, R, C>;
        /// Combines the elements of each row. `f` should be associative and commutative. The order is the same on every device.
        fn reduce_rows[F: Fn(T, T) -> T](self, f: F) -> Rows<T, R>;

        /// Adds `left · right`. The device chooses the order of the sums, and how they round.
        fn add_product[F: Factor<Sum = T>, const K: usize, A: LeftFactor<F, R, K>](&mut self, left: A, right: Panel<'_, F, K, C>);
    }
}

impl<T: TileElement, const R: usize> Rows<T, R> {
    kernel_only! {
        /// One value for all rows.
        fn splat[](value: T) -> Self;
        /// `element(row)` for each row.
        fn from_fn[F: Fn(usize) -> T](element: F) -> Self;
        /// `f(value)` for each row.
        fn map[U: TileElement, F: Fn(T) -> U](self, f: F) -> Rows<U, R>;
        /// `f(value, other's value)` for each row.
        fn zip[U: TileElement, V: TileElement, F: Fn(T, U) -> V](self, other: Rows<U, R>, f: F) -> Rows<V, R>;
        /// Writes the values to `to[top..]`, and drops those past its end.
        fn store[](self, to: &mut [T], top: usize);
    }
}
