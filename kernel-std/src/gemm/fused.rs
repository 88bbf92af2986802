//! The product on tiles, with the user's own ending.

use super::on_tiles::{self, Block, Schedule, Tiling, multiply_blocks};
use super::operand::Factor as HostFactor;
use super::{check_shapes, plan};
use crate::matrix::Matrix as HostMatrix;
use kernel_core::prelude::*;
use kernel_core::tile::{Factor, Matrix, MatrixHost, MatrixMut, MatrixMutHost, TileElement};
use kernel_core::{Instance, Launch, Parameter, Result};

use definitions::Ending;
pub use definitions::Epilogue;

/// An [`Epilogue`] whose kernel has been compiled, by `instantiate!(kernel_std::kernels::fused_product::<T, O, E>);`.
pub trait MatmulEpilogue<T: Factor + Pod, O: TileElement + Pod>: Epilogue<T::Sum, O> {
    #[doc(hidden)]
    fn launch<'a>(self, step: Step<'a, T, O>) -> Launch<'a>;
}

/// The arguments of one launch of [`fused_product`].
pub struct Step<'a, T: Pod, O: Pod> {
    tiling: Tiling,
    schedule: Schedule,
    factors: [MatrixHost<'a, T>; 2],
    operands: View<'a, f32>,
    c: MatrixMutHost<'a, O>,
}

impl<T: Factor + Pod, O: TileElement + Pod, E> MatmulEpilogue<T, O> for E
where
    E: Epilogue<T::Sum, O> + for<'a> Parameter<'a, Host = E>,
    fused_product<T, O, E>: Instance<T, O, E>,
{
    fn launch<'a>(self, step: Step<'a, T, O>) -> Launch<'a> {
        let Step { tiling, schedule, factors: [a, b], operands, c } = step;
        fused_product::<T, O, E>(tiling.invocations, tiling.block, self, schedule, a, b, operands, c)
    }
}

/// Sets each element of `c` to what `epilogue` makes of the same element of `a · b`, in one kernel.
///
/// The shapes are as for [`matmul`](crate::matmul). `operands` is for the epilogue to read, and may be `None`.
pub fn matmul_fused<'a, T: Factor + Pod, O: TileElement + Pod>(
    recorder: &impl Recorder,
    a: HostMatrix<impl Into<View<'a, T>>>,
    b: HostMatrix<impl Into<View<'a, T>>>,
    c: HostMatrix<impl Into<ViewMut<'a, O>>>,
    epilogue: impl MatmulEpilogue<T, O>,
    operands: Option<View<'a, f32>>,
) -> Result<()> {
    let (a, b, c) = (a.input("matmul", "a")?, b.input("matmul", "b")?, c.output("matmul", "c")?);
    check_shapes(&a, &b, &c)?;
    if c.is_empty() {
        return Ok(());
    }
    let (factors, batches, is_transposed) =
        ([HostFactor::new(a), HostFactor::new(b.transposed())], c.batches(), c.is_transposed());
    let (tiling, none) =
        (plan::choose_whole(recorder.device(), plan::Problem::of(&factors, batches)), recorder.scratch(0)?);
    let c = if is_transposed { c.target().for_tiles().transposed() } else { c.target().for_tiles() };
    on_tiles::multiply(recorder, tiling, [batches, 1, a.columns()], factors, |dispatch, a, b| {
        let operands = operands.unwrap_or((&none).into());
        let launch = epilogue.launch(Step { tiling, schedule: dispatch.schedule, factors: [a, b], operands, c });
        dispatch.run(recorder, launch)
    })
}

/// The kernel of [`matmul_fused`](crate::matmul_fused), for factors of `T`, results of `O` and the epilogue `E`.
#[kernel(workgroup_size = invocations)]
pub fn fused_product<T: Factor, O: TileElement + Zeroable, E: Epilogue<T::Sum, O>>(
    #[specialize] invocations: usize,
    #[specialize] block: Block,
    epilogue: E,
    schedule: Schedule,
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
    operands: &[f32],
    c: MatrixMut<'_, O>,
) {
    multiply_blocks(block, schedule, a, b, &mut Ending { epilogue, operands, c });
}

#[device]
mod definitions {
    use super::super::on_tiles::Finish;
    use kernel_core::prelude::*;
    use kernel_core::tile::{MatrixMut, Tile, TileElement};

    /// What becomes of each sum of a product, before it is stored as an `O`.
    ///
    /// It is passed by value, so it may carry settings. Implement it in a `#[device] mod`.
    pub trait Epilogue<S, O>: Copy {
        /// The result for the element at `[batch, row, column]`, given its sum and what it holds now.
        ///
        /// `operands` is the slice that the caller gave, such as a scale for each column. If `held` is not used, `c` is not read.
        fn apply(self, at: [usize; 3], sum: S, held: O, operands: &[f32]) -> O;
    }

    pub struct Ending<'a, O, E> {
        pub epilogue: E,
        pub operands: &'a [f32],
        pub c: MatrixMut<'a, O>,
    }

    impl<S: TileElement, O: TileElement + Zeroable, E: Epilogue<S, O>> Finish<S> for Ending<'_, O, E> {
        fn finish<const M: usize, const N: usize>(&mut self, sums: Tile<S, M, N>, corner: [usize; 3]) {
            let ([batch, top, left], epilogue, operands) = (corner, self.epilogue, self.operands);
            let mut c = self.c.batch(batch);
            let (rows, columns) = (c.rows() - top, c.columns() - left);
            let results = sums.zip_at(Tile::load(c.as_matrix(), top, left), |row, column, sum, held| {
                let is_inside = (row < rows) & (column < columns);
                if is_inside {
                    epilogue.apply([batch, top + row, left + column], sum, held, operands)
                } else {
                    O::zeroed()
                }
            });
            results.store(&mut c, top, left);
        }
    }
}
