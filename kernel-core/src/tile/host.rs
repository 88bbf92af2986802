//! What the host passes for a kernel's matrices.

use super::{Matrix, MatrixMut, TileElement};
use crate::launch::Arguments;
use crate::parameter::Parameter;
use crate::view::{View, ViewMut};
use bytemuck::Pod;
use kernel_ir::tile::RUN_BYTES;

/// A side or a stride stays below this, so that a kernel can add a tile's to it, and Hopper's copy engine takes it.
const SIDE_LIMIT: usize = 1 << 31;

/// A matrix as it is stored.
#[derive(Clone, Copy, Debug)]
struct Shape {
    rows: usize,
    columns: usize,
    stride: usize,
    /// The count and the stride of the batch, and of the heads.
    outer: [[usize; 2]; 2],
    is_transposed: bool,
}

impl Shape {
    const SCALARS: usize = 10;

    fn axes(self) -> [[usize; 2]; 3] {
        [[self.rows, self.stride], self.outer[0], self.outer[1]]
    }

    fn is_empty(self) -> bool {
        self.columns == 0 || self.axes().iter().any(|[count, _]| *count == 0)
    }

    /// Why a view of `len` elements cannot hold it. The words follow the parameter's name.
    fn problem(self, len: usize) -> Option<String> {
        let Self { rows, columns, stride, outer: [[batches, _], [heads, _]], .. } = self;
        let extent = |end: usize, [count, stride]: [usize; 2]| (count - 1).checked_mul(stride)?.checked_add(end);
        if [rows, stride, batches, heads].iter().any(|&side| side as u64 >= SIDE_LIMIT as u64) {
            return Some("has a side, a stride or a count of 2^31 or more".to_owned());
        }
        if stride < columns {
            return Some(format!("has rows of {columns} elements, but a stride of {stride}"));
        }
        match if self.is_empty() { Some(0) } else { self.axes().into_iter().try_fold(columns, extent) } {
            Some(extent) if extent <= len => None,
            Some(extent) => {
                Some(format!("is stored as {rows}×{columns} and needs {extent} elements, but its view has {len}"))
            }
            None => Some("needs more elements than can be counted".to_owned()),
        }
    }

    fn encode<T>(self, len: usize, arguments: &mut Arguments<'_>) {
        if let Some(problem) = self.problem(len) {
            arguments.refuse_last_view(problem);
        }
        // A stride that is never taken need not be aligned, nor fit a word.
        let run = RUN_BYTES as usize / size_of::<T>();
        let [[rows, stride], [batches, batch_stride], [heads, head_stride]] =
            self.axes().map(|[count, stride]| [count, if count > 1 && !self.is_empty() { stride } else { 0 }]);
        let is_aligned = [stride, batch_stride, head_stride].iter().all(|stride| stride.is_multiple_of(run));
        let rows = if batches == 0 || heads == 0 { 0 } else { rows };
        for word in [rows, self.columns, stride, batches, batch_stride, heads, head_stride] {
            arguments.scalar(u64::from(word as u32));
        }
        for flag in [self.is_transposed, is_aligned, self.columns.is_multiple_of(run)] {
            arguments.scalar(flag.into());
        }
    }
}

macro_rules! matrices {
    ($($(#[$attribute:meta])* $host:ident for $matrix:ident: $view:ident, $add:ident;)*) => {$(
        $(#[$attribute])*
        ///
        /// It starts at the view's first element, and the view may be longer. A shape that does not fit makes the launch an
        /// `Err`. Access is fastest if the view starts at a multiple of 16 bytes, and each stride is one too.
        #[must_use]
        pub struct $host<'a, T: Pod> {
            view: $view<'a, T>,
            shape: Shape,
        }

        impl<'a, T: Pod> $host<'a, T> {
            /// `rows` rows of `columns` elements, one after another.
            pub fn new(view: impl Into<$view<'a, T>>, rows: usize, columns: usize) -> Self {
                Self { view: view.into(), shape: Shape { rows, columns, stride: columns, outer: [[1, 0]; 2], is_transposed: false } }
            }

            /// Sets the distance in elements from one stored row to the next, which must be at least a row's length.
            pub fn stride(mut self, stride: usize) -> Self {
                self.shape.stride = stride;
                self
            }

            /// Makes it a batch of `count` matrices, which start `stride` elements apart.
            pub fn batch(mut self, count: usize, stride: usize) -> Self {
                self.shape.outer[0] = [count, stride];
                self
            }

            /// Makes each member of the batch `count` matrices, which start `stride` elements apart.
            pub fn heads(mut self, count: usize, stride: usize) -> Self {
                self.shape.outer[1] = [count, stride];
                self
            }

            /// Swaps rows and columns, and moves nothing.
            pub fn transposed(mut self) -> Self {
                self.shape.is_transposed ^= true;
                self
            }
        }

        impl<'a, T: Pod + TileElement> Parameter<'a> for $matrix<'_, T> {
            type Host = $host<'a, T>;
            const SCALARS: usize = Shape::SCALARS;
            fn encode(host: Self::Host, arguments: &mut Arguments<'a>) {
                let len = host.view.len();
                arguments.$add(host.view);
                host.shape.encode::<T>(len, arguments);
            }
        }
    )*};
}

matrices! {
    /// What the host passes for a [`Matrix`].
    #[derive(Clone, Copy, Debug)]
    MatrixHost for Matrix: View, read;
    /// What the host passes for a [`MatrixMut`].
    #[derive(Debug)]
    MatrixMutHost for MatrixMut: ViewMut, write;
}
