//! Where sums go: through `activation(alpha · sum + beta · c + bias)` into C, or as they are into scratch memory.

use super::plan::DEPTH_UNIT;
use crate::float::{Activation, Float, Widen};
use crate::strided::{Access, Shape, TargetHost};
use kernel_core::prelude::*;
use kernel_core::{Instance, Result};

pub(super) use definitions::{Bias, Destination, Epilogue, Output, OutputHost};

/// What a product is to become.
pub(super) struct Sink<'a, T: Pod> {
    pub c: TargetHost<'a, T>,
    pub bias: Option<(Bias, View<'a, T>)>,
    pub alpha: f32,
    pub beta: f32,
    pub activation: Activation,
}

impl<'a, T: Pod> Sink<'a, T> {
    pub fn cast<U: Pod>(self) -> Result<Sink<'a, U>> {
        let Self { c, bias, alpha, beta, activation } = self;
        let bias = bias.map(|(direction, values)| values.cast().map(|values| (direction, values))).transpose()?;
        Ok(Sink { c: c.cast()?, bias, alpha, beta, activation })
    }

    /// `no_bias` is bound, and never read, if there is none.
    pub fn prepare<'b>(
        &'b mut self,
        destination: Destination,
        parts: usize,
        sums: TargetHost<'b, f32>,
        no_bias: &'b Buffer<T>,
    ) -> Prepared<'b, T> {
        let (direction, bias) = self.bias.unwrap_or((Bias::None, no_bias.into()));
        let epilogue = if destination == Destination::Result {
            let (reads_c, activation) = (self.beta != 0.0, self.activation);
            Epilogue { destination, access: Access::Scalar, reads_c, bias: direction, activation }
        } else {
            Epilogue {
                destination,
                access: Access::Wide,
                reads_c: false,
                bias: Bias::None,
                activation: Activation::None,
            }
        };
        // A product with no terms is zero, whatever it is scaled by.
        let alpha = if parts == 0 { 0.0 } else { self.alpha };
        Prepared { epilogue, c: self.c.reborrow(), bias, sums, parts, alpha, beta: self.beta }
    }
}

/// A kernel's output, but for the length of the runs that it writes.
pub(super) struct Prepared<'a, T: Pod> {
    epilogue: Epilogue,
    c: TargetHost<'a, T>,
    bias: View<'a, T>,
    sums: TargetHost<'a, f32>,
    parts: usize,
    alpha: f32,
    beta: f32,
}

impl<'a, T: Pod> Prepared<'a, T> {
    /// The arguments for a kernel that writes runs of `run` elements.
    pub fn for_runs(self, run: usize) -> (Epilogue, OutputHost<'a, T>) {
        let Self { mut epilogue, c, bias, sums, parts, alpha, beta } = self;
        if epilogue.destination == Destination::Result {
            epilogue.access = c.access(run);
        }
        (epilogue, OutputHost { c, bias, sums, parts, alpha, beta })
    }

    /// The depth of each part but the last.
    pub fn part_depth(&self, depth: usize) -> usize {
        depth.div_ceil(self.parts).next_multiple_of(DEPTH_UNIT)
    }

    /// One workgroup for each tile of each part of each matrix.
    pub fn grid(&self, tiles: [usize; 2]) -> Grid {
        Grid::workgroups([tiles[0], tiles[1], self.c.shape.batches * self.parts])
    }
}

/// One matrix for each part of each matrix of C, with rows long enough for any run to be whole.
pub(super) fn shape_of_sums(c: Shape, parts: usize) -> Shape {
    Shape::dense(c.batches * parts, c.rows, c.columns.next_multiple_of(8))
}

/// Adds up the parts in order, and writes C.
pub(super) fn finish<T: Float>(recorder: &impl Recorder, output: Prepared<T>) -> Result<()>
where
    add_parts<T>: Instance<T>,
{
    let (epilogue, output) = output.for_runs(RUN);
    recorder.dispatch(grid_of_runs(output.c.shape), add_parts::<T>(epilogue, output))
}

/// One invocation for each run of each matrix. See [`Output::own_run`].
pub(super) fn grid_of_runs(c: Shape) -> Grid {
    Grid::covering([c.rows * c.columns.div_ceil(RUN), c.batches])
}

#[device]
const RUN: usize = 4;

#[kernel(workgroup_size = 128, instances(<f32>, <f16>))]
pub(super) fn add_parts<T: Widen>(#[specialize] epilogue: Epilogue, mut output: Output<'_, T>) {
    let [batch, row, column] = output.own_run(RUN);
    let mut total = [0.0; RUN];
    for part in 0..output.parts {
        output.add_stored([batch * output.parts + part, row, column], &mut total);
    }
    output.write(epilogue, [batch, row, column], total);
}

#[device]
mod definitions {
    use crate::float::{Activation, Widen};
    use crate::index::index32;
    use crate::strided::{Access, Target};
    use kernel_core::prelude::*;

    #[derive(Clone, Copy, PartialEq)]
    pub enum Destination {
        Result,
        Sums,
        /// As `Sums`, but the kernel is to [add what they hold](Output::add_stored) first. Their rows must be whole
        /// tiles long: a read past the end would be clamped to a run that another invocation writes.
        MoreSums,
    }

    /// What picks an element of the bias.
    #[derive(Clone, Copy, PartialEq)]
    pub enum Bias {
        None,
        ByRow,
        ByColumn,
    }

    /// What of an output is fixed in a pipeline.
    #[derive(Clone, Copy)]
    pub struct Epilogue {
        pub destination: Destination,
        pub access: Access,
        pub reads_c: bool,
        pub bias: Bias,
        pub activation: Activation,
    }

    pub struct Output<'a, T> {
        pub c: Target<'a, T>,
        pub bias: &'a [T],
        pub sums: Target<'a, f32>,
        /// Into how many the inner dimension is cut.
        pub parts: usize,
        pub alpha: f32,
        pub beta: f32,
    }

    impl<T: Widen> Output<'_, T> {
        /// This workgroup's matrix of the batch, and where its part of the inner dimension starts and ends.
        pub fn own_part(&self, depth: usize, part_depth: usize) -> [usize; 3] {
            let parts = self.parts.max(1);
            let start = index32(workgroup_id().z % parts * part_depth);
            [workgroup_id().z / parts, start.min(depth), index32(start + part_depth).min(depth)]
        }

        /// The start of this invocation's run, if there is one invocation for each. It may be past the last row.
        pub fn own_run(&self, run: usize) -> [usize; 3] {
            let across = self.c.shape.columns.div_ceil(run).max(1);
            [global_id().y, global_id().x / across, global_id().x % across * run]
        }

        /// Takes the sums of a run along a row, and drops any outside C. With parts, `at[0]` counts those too.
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

        /// Adds to the sums of a run what scratch memory holds for it.
        pub fn add_stored<const N: usize>(&self, at: [usize; 3], sums: &mut [f32; N]) {
            let stored = self.sums.as_source().read::<N>(Access::Wide, at, N);
            for i in 0..N {
                sums[i] += stored[i];
            }
        }

        fn results<const N: usize>(&self, epilogue: Epilogue, at: [usize; 3], mut sums: [f32; N]) -> [T; N] {
            let mut held = [T::narrow(0.0); N];
            if epilogue.reads_c {
                held = self.c.as_source().read::<N>(epilogue.access, at, N);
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
            }
            T::narrow_run(sums)
        }
    }
}
