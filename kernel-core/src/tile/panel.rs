//! Tiles in shared memory, and how they get there.

use super::sealed::Sealed;
use super::{TileElement, kernel_only};
use core::marker::PhantomData;

/// A read-only tile in shared memory, which can be a factor of a [product](super::Tile::add_product).
#[derive(Clone, Copy, Debug)]
pub struct Panel<'a, T, const R: usize, const C: usize>(PhantomData<&'a [T]>);

impl<'a, T: TileElement, const R: usize, const C: usize> Panel<'a, T, R, C> {
    kernel_only! {
        /// Swaps rows and columns, and moves nothing.
        fn transposed[](self) -> Panel<'a, T, C, R>;
    }
}

/// A part of a matrix that is to be copied to a panel. See [`Matrix::window`](super::Matrix::window).
#[derive(Clone, Copy, Debug)]
pub struct Window<'a, T, const R: usize, const C: usize>(PhantomData<&'a [T]>);

/// Runs of elements that are to be copied to a panel. See [`gather`].
#[derive(Debug)]
pub struct Gather<'a, T, const R: usize, const C: usize, F>(PhantomData<(&'a [T], F)>);

impl<'a, T: TileElement, const R: usize, const C: usize> Window<'a, T, R, C> {
    kernel_only! {
        /// Copies it to a panel that lasts to the kernel's end. In a loop, use a [`pipeline`] of one step instead.
        fn stage[](self) -> Panel<'a, T, R, C>;
    }
}

impl<'a, T: TileElement, const R: usize, const C: usize, F> Gather<'a, T, R, C, F> {
    kernel_only! {
        /// See [`Window::stage`].
        fn stage[](self) -> Panel<'a, T, R, C>;
    }
}

/// What one step of a [`pipeline`] copies: a [`Window`], a [`Gather`], or a tuple of two or three sources.
pub trait Sources: Sealed {
    /// A [`Panel`] for each.
    type Panels<'step>;
}

impl<T, const R: usize, const C: usize> Sealed for Window<'_, T, R, C> {}
impl<T: 'static, const R: usize, const C: usize> Sources for Window<'_, T, R, C> {
    type Panels<'step> = Panel<'step, T, R, C>;
}

impl<T, const R: usize, const C: usize, F> Sealed for Gather<'_, T, R, C, F> {}
impl<T: 'static, const R: usize, const C: usize, F> Sources for Gather<'_, T, R, C, F> {
    type Panels<'step> = Panel<'step, T, R, C>;
}

impl<A, B> Sealed for (A, B) {}
impl<A: Sources, B: Sources> Sources for (A, B) {
    type Panels<'step> = (A::Panels<'step>, B::Panels<'step>);
}

impl<A, B, C> Sealed for (A, B, C) {}
impl<A: Sources, B: Sources, C: Sources> Sources for (A, B, C) {
    type Panels<'step> = (A::Panels<'step>, B::Panels<'step>, C::Panels<'step>);
}

kernel_only! {
    /// A source whose rows are made of *runs* of 16 bytes, each from anywhere in `cells`.
    ///
    /// `at(row, column)` is called once for the first element of each run. It gives that element's index, or `None` for a run
    /// of zeros. The kernel panics if a run passes the end of `cells`. Runs that start at multiples of 16 bytes are faster.
    fn gather[T: TileElement, const R: usize, const C: usize, F: Fn(usize, usize) -> Option<usize>](cells: &[T], at: F)
        -> Gather<'_, T, R, C, F>;

    /// Runs `work(step, panels)` for each step from 0, with the panels of the sources that `fetch(step)` gives.
    ///
    /// It copies ahead by as many steps as shared memory has room for, so `fetch` runs early, though once for each step and in
    /// order. [`Launch::resident_workgroups`](crate::Launch::resident_workgroups) leaves it less room.
    fn pipeline[S: Sources, F: FnMut(usize) -> S, W: FnMut(usize, S::Panels<'_>)](steps: usize, fetch: F, work: W);
}
