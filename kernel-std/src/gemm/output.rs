//! Where sums go: through `activation(alpha · sum + beta · c + bias) + residual` into C, or as they are into scratch memory.

use super::operand::Factor;
use super::options::MatmulOutput;
use super::plan::K_UNIT;
use crate::activation::Activation;
use crate::float::{Float, Widen};
use crate::strided::{Access, Shape, StridedInputHost, StridedOutputHost};
use kernel_core::prelude::*;
use kernel_core::{Instance, Result};

pub use definitions::Bias;
use definitions::Residual;
pub(super) use definitions::{Destination, Epilogue, Output, OutputHost};

/// The matrix C, and how a product's sums are to be combined with it.
pub struct Sink<'a, T: MatmulOutput> {
    pub c: StridedOutputHost<'a, T>,
    pub bias: Option<(Bias, View<'a, T>)>,
    /// Its lines are the rows of C.
    pub residual: Option<Factor<'a, T>>,
    pub alpha: T::Scale,
    pub beta: T::Scale,
    pub activation: Activation,
}

impl<'a> Sink<'a, f32> {
    /// A sink that stores the sums as they are.
    pub fn plain(c: StridedOutputHost<'a, f32>) -> Self {
        Self { c, bias: None, residual: None, alpha: 1.0, beta: 0.0, activation: Activation::None }
    }
}

impl<T: Float> Sink<'_, T> {
    /// The output for one launch. `spare` is bound in the place of a bias or a residual that is absent, and never read.
    pub(super) fn prepare<'b>(
        &'b mut self,
        destination: Destination,
        k_splits: usize,
        sums: StridedOutputHost<'b, f32>,
        spare: &'b Buffer<T>,
    ) -> Prepared<'b, T> {
        let (direction, bias) = self.bias.unwrap_or((Bias::None, spare.into()));
        let (order, residual) = match &self.residual {
            Some(it) => (if it.by_lines { Residual::ByRows } else { Residual::ByColumns }, it.source.reborrow()),
            None => (Residual::None, StridedInputHost { data: spare.into(), shape: Shape::dense(0, 0, 0) }),
        };
        let (access, activation) = (Access::Wide, Activation::None);
        let mut epilogue =
            Epilogue { destination, access, reads_c: false, bias: Bias::None, activation, residual: Residual::None };
        if destination == Destination::Result {
            epilogue = Epilogue {
                reads_c: self.beta != 0.0,
                bias: direction,
                activation: self.activation,
                residual: order,
                ..epilogue
            };
        }
        Prepared { epilogue, c: self.c.reborrow(), bias, residual, sums, k_splits, alpha: self.alpha, beta: self.beta }
    }
}

/// A kernel's output, which lacks only the width of the vectors that the kernel writes.
pub(super) struct Prepared<'a, T: Pod> {
    epilogue: Epilogue,
    c: StridedOutputHost<'a, T>,
    bias: View<'a, T>,
    residual: StridedInputHost<'a, T>,
    sums: StridedOutputHost<'a, f32>,
    k_splits: usize,
    alpha: f32,
    beta: f32,
}

impl<'a, T: Pod> Prepared<'a, T> {
    /// The arguments for a kernel that writes vectors of `vector_width` elements.
    pub fn for_vectors(self, vector_width: usize) -> (Epilogue, OutputHost<'a, T>) {
        let Self { mut epilogue, c, bias, residual, sums, k_splits, alpha, beta } = self;
        if epilogue.destination == Destination::Result {
            epilogue.access = c.access(vector_width);
        }
        (epilogue, OutputHost { c, bias, residual, sums, k_splits, alpha, beta })
    }

    /// How much of K each split but the last covers.
    pub fn split_len(&self, k_len: usize) -> usize {
        k_len.div_ceil(self.k_splits).next_multiple_of(K_UNIT)
    }

    /// One workgroup for each tile of each split of each matrix.
    pub fn grid(&self, tiles: [usize; 2]) -> Grid {
        Grid::workgroups([tiles[0], tiles[1], self.c.shape.batches * self.k_splits])
    }
}

/// One matrix for each split of each matrix of C, with rows long enough for any vector to be whole.
pub(super) fn shape_of_sums(c: Shape, k_splits: usize) -> Shape {
    Shape::dense(c.batches * k_splits, c.rows, c.columns.next_multiple_of(8))
}

/// Ends a split-K product: adds up the splits' sums in order, and writes C.
pub(super) fn finish<T: Float>(recorder: &impl Recorder, output: Prepared<T>) -> Result<()>
where
    reduce_splits<T>: Instance<T>,
{
    let (epilogue, output) = output.for_vectors(VECTOR_WIDTH);
    recorder.dispatch(grid_of_vectors(output.c.shape), reduce_splits::<T>(epilogue, output))
}

/// One invocation for each vector of each matrix. See [`Output::own_vector`].
pub(super) fn grid_of_vectors(c: Shape) -> Grid {
    Grid::covering([c.rows * c.columns.div_ceil(VECTOR_WIDTH), c.batches])
}

#[device]
const VECTOR_WIDTH: usize = 4;

#[kernel(workgroup_size = 128, instances(<f32>, <f16>, <bf16>))]
pub(super) fn reduce_splits<T: Widen>(#[specialize] epilogue: Epilogue, mut output: Output<'_, T>) {
    let [batch, row, column] = output.own_vector(VECTOR_WIDTH);
    let mut total = [0.0; VECTOR_WIDTH];
    for split in 0..output.k_splits {
        output.add_stored([batch * output.k_splits + split, row, column], &mut total);
    }
    output.write(epilogue, [batch, row, column], total);
}

#[device]
mod definitions {
    use crate::activation::Activation;
    use crate::float::Widen;
    use crate::index::index32;
    use crate::strided::{Access, StridedInput, StridedOutput};
    use kernel_core::prelude::*;

    #[derive(Clone, Copy, PartialEq)]
    pub enum Destination {
        Result,
        Sums,
    }

    /// Which coordinate of C picks an element of the bias.
    #[derive(Clone, Copy, PartialEq)]
    pub enum Bias {
        None,
        ByRow,
        ByColumn,
    }

    /// How the residual is stored.
    #[derive(Clone, Copy, PartialEq)]
    pub enum Residual {
        None,
        ByRows,
        ByColumns,
    }

    /// The settings of an output that are fixed in a pipeline.
    #[derive(Clone, Copy)]
    pub struct Epilogue {
        pub destination: Destination,
        pub access: Access,
        pub reads_c: bool,
        pub bias: Bias,
        pub activation: Activation,
        pub residual: Residual,
    }

    pub struct Output<'a, T> {
        pub c: StridedOutput<'a, T>,
        pub bias: &'a [T],
        pub residual: StridedInput<'a, T>,
        pub sums: StridedOutput<'a, f32>,
        /// How many ways K is split.
        pub k_splits: usize,
        pub alpha: f32,
        pub beta: f32,
    }

    impl<T: Widen> Output<'_, T> {
        /// This workgroup's matrix of the batch, and where its split of K starts and ends.
        pub fn own_split(&self, k_len: usize, split_len: usize) -> [usize; 3] {
            let k_splits = self.k_splits.max(1);
            let start = index32(workgroup_id().z % k_splits * split_len);
            [workgroup_id().z / k_splits, start.min(k_len), index32(start + split_len).min(k_len)]
        }

        /// The start of this invocation's vector, if each vector has an invocation. It may be past the last row.
        pub fn own_vector(&self, vector_width: usize) -> [usize; 3] {
            let across = self.c.shape.columns.div_ceil(vector_width).max(1);
            [global_id().y, global_id().x / across, global_id().x % across * vector_width]
        }

        /// Takes the sums of a vector along a row, and drops any outside C. With split-K, `at[0]` counts the splits
        /// too.
        pub fn write<const N: usize>(&mut self, epilogue: Epilogue, at: [usize; 3], sums: [f32; N]) {
            if epilogue.destination == Destination::Result {
                if self.c.contains(at) {
                    let results = self.results(epilogue, at, sums);
                    self.c.write(epilogue.access, at, N, results);
                }
            } else {
                self.sums.write(Access::Wide, at, N, sums);
            }
        }

        /// Adds to the sums of a vector what scratch memory holds for it.
        pub fn add_stored<const N: usize>(&self, at: [usize; 3], sums: &mut [f32; N]) {
            let stored = self.sums.as_input().read::<N>(Access::Wide, at, N);
            for i in 0..N {
                sums[i] += stored[i];
            }
        }

        fn results<const N: usize>(&self, epilogue: Epilogue, at: [usize; 3], mut sums: [f32; N]) -> [T; N] {
            let mut held = [T::narrow(0.0); N];
            if epilogue.reads_c {
                held = self.c.as_input().read::<N>(epilogue.access, at, N);
            }
            for i in 0..N {
                let mut value = self.alpha * sums[i];
                if epilogue.reads_c {
                    value = self.beta.mul_add(held[i].widen(), value);
                }
                let index = index32(if epilogue.bias == Bias::ByRow { at[1] } else { at[2] + i });
                if epilogue.bias != Bias::None && index < self.bias.len() {
                    value += self.bias[index].widen();
                }
                sums[i] = epilogue.activation.apply(value);
                match epilogue.residual {
                    Residual::None => {}
                    Residual::ByRows => sums[i] += self.residual.get([at[0], at[1], at[2] + i]).widen(),
                    Residual::ByColumns => sums[i] += self.residual.get([at[0], at[2] + i, at[1]]).widen(),
                }
            }
            sums.map(|sum| T::narrow(sum))
        }
    }
}
