//! Operations on each row of a matrix, and how a launch shares the rows out.

mod normalize;
pub(crate) mod reduce;

pub use normalize::{RowFloat, layer_norm, rms_norm, softmax};
pub use reduce::{RowOperator, argmax_rows, reduce_rows};

use crate::gemm::plan::{compute_units, fits};
use crate::matrix::Checked;
use crate::strided::{Access, StridedInputHost};
use definitions::{Crew, Layout, Row, VECTOR};
use kernel_core::prelude::*;

/// A row of at most this many elements gets one invocation.
const SHORT_ROW: usize = 16;

/// How the rows of a matrix are dealt to invocations.
struct Rows<'a, T: Pod> {
    invocations: usize,
    layout: Layout,
    grid: Grid,
    source: StridedInputHost<'a, T>,
}

impl<'a, T: Pod> Rows<'a, T> {
    fn new(device: &Device, matrix: Checked<View<'a, T>>) -> Self {
        let (rows, len, batches, source) = (matrix.rows(), matrix.columns(), matrix.batches(), matrix.source());
        let are_many = rows * batches >= 8 * compute_units(device);
        // Neighbouring invocations should read neighbouring elements, which in a transposed matrix are in different rows.
        let works_alone = len <= SHORT_ROW || (matrix.is_transposed() && rows * batches >= 64 * compute_units(device));
        let wanted = len.div_ceil(if are_many { 4 * VECTOR } else { VECTOR }).next_power_of_two();
        let most = if !are_many && size_of::<T>() <= 8 && fits(device, 1024, 16 << 10) { 1024 } else { 256 };
        let most = most.min(1 << ((8 << 10) / size_of::<T>().max(8)).max(1).ilog2());
        let invocations = if works_alone { 64 } else { wanted.max(32) }.min(most);
        let access = if matrix.is_transposed() { Access::Scalar } else { source.access(VECTOR) };
        let grid = if works_alone { Grid::covering([rows, batches]) } else { Grid::workgroups([rows, batches]) };
        Self {
            invocations,
            layout: Layout { works_alone, is_transposed: matrix.is_transposed(), access },
            grid,
            source,
        }
    }
}

#[device]
mod definitions {
    use crate::blocks::Workgroup;
    use crate::index::index32;
    use crate::operator::Operator;
    use crate::strided::{Access, StridedInput};
    use kernel_core::prelude::*;

    /// The elements that an invocation reads at once.
    pub const VECTOR: usize = 4;

    #[derive(Clone, Copy)]
    pub struct Layout {
        /// Whether each invocation has a row of its own. Otherwise each workgroup has.
        pub works_alone: bool,
        pub is_transposed: bool,
        pub access: Access,
    }

    /// The row that this invocation works on. It may be past the last, and then reads as that one does.
    pub struct Row<'a, T> {
        matrix: StridedInput<'a, T>,
        layout: Layout,
        pub batch: usize,
        pub number: usize,
        pub len: usize,
    }

    impl<'a, T: Copy> Row<'a, T> {
        pub fn new(layout: Layout, matrix: StridedInput<'a, T>) -> Self {
            let number = if layout.works_alone { global_id().x } else { workgroup_id().x };
            let len = if layout.is_transposed { matrix.shape.rows } else { matrix.shape.columns };
            Row { matrix, layout, batch: workgroup_id().y, number, len }
        }

        /// This invocation's place among those that share the row, and how many they are.
        pub fn share(&self) -> (usize, usize) {
            if self.layout.works_alone { (0, 1) } else { (local_index(), workgroup_size().x) }
        }

        /// The row's place among all those of the batch, if this invocation is the one to write its result.
        pub fn result(&self) -> Option<usize> {
            let rows = if self.layout.is_transposed { self.matrix.shape.columns } else { self.matrix.shape.rows };
            (self.share().0 == 0 && self.number < rows).then(|| self.batch * rows + self.number)
        }

        /// The vector at a multiple of its length. Past the row's end it repeats other elements.
        pub fn read(&self, first: usize) -> [T; VECTOR] {
            if self.layout.is_transposed {
                return core::array::from_fn(|i| self.matrix.get([self.batch, first + i, self.number]));
            }
            self.matrix.read::<VECTOR>(self.layout.access, [self.batch, self.number, first], VECTOR)
        }

        /// Visits each of this invocation's vectors, and where it starts.
        pub fn for_each_vector(&self, mut visit: impl FnMut(usize, [T; VECTOR])) {
            let (place, count) = self.share();
            for turn in 0..self.len.saturating_sub(place * VECTOR).div_ceil(count * VECTOR) {
                let first = index32((turn * count + place) * VECTOR);
                visit(first, self.read(first));
            }
        }

        /// Folds this invocation's elements, each with its column.
        pub fn fold<A: Copy>(&self, mut total: A, step: impl Fn(A, usize, T) -> A) -> A {
            self.for_each_vector(|first, vector| {
                for i in 0..VECTOR {
                    if self.layout.access == Access::Wide || index32(first + i) < self.len {
                        total = step(total, first + i, vector[i]);
                    }
                }
            });
            total
        }
    }

    /// The invocations that share a row.
    pub struct Crew<'a, T, const N: usize> {
        workgroup: Workgroup<'a, T, N>,
        works_alone: bool,
    }

    impl<T: Copy, const N: usize> Crew<'_, T, N> {
        pub fn new(layout: Layout) -> Self {
            Crew { workgroup: Workgroup::new(), works_alone: layout.works_alone }
        }

        /// Combines one value from each, in order.
        pub fn reduce<O: Operator<T>>(&mut self, value: T, operator: O) -> T {
            if self.works_alone { value } else { self.workgroup.reduce(value, operator) }
        }
    }
}
