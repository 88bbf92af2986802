//! The product on tiles with the built-in ending, `activation(alpha · sums + beta · c + bias) + residual`.

use super::on_tiles::{self, Block, Schedule, Tiling, multiply_blocks};
use super::operand::Factor as HostFactor;
use super::options::MatmulOutput;
use super::output::{Bias, Sink};
use kernel_core::prelude::*;
use kernel_core::tile::{Factor, Matrix, MatrixHost, MatrixMut};
use kernel_core::{Instance, Parameter, Result};

use definitions::Ending;
pub(crate) use definitions::{Affine, finish_tile};
pub use definitions::{Narrow, Scale};

/// With split-K, `sink` has a matrix for each split of each matrix.
pub(super) fn multiply<T, O>(
    recorder: &impl Recorder,
    tiling: Tiling,
    k_splits: usize,
    factors: [HostFactor<T>; 2],
    sink: &mut Sink<O>,
) -> Result<()>
where
    T: Factor<Sum = O::Scale> + Pod,
    O: MatmulOutput<Scale: for<'a> Parameter<'a, Host = O::Scale>>,
    multiply_affine<T, O>: Instance<T, O>,
{
    let (spare, layers) = (recorder.scratch::<O>(0)?, sink.c.shape.batches);
    let k_len = if sink.alpha == O::Scale::ZERO { 0 } else { factors[0].k_len() };
    // A product with no terms is zero, whatever it is scaled by.
    let alpha = if k_len == 0 { O::Scale::ONE } else { sink.alpha };
    let (direction, bias) = sink.bias.unwrap_or((Bias::None, (&spare).into()));
    let affine = Affine {
        scales: alpha != O::Scale::ONE,
        reads_c: sink.beta != O::Scale::ZERO,
        bias: direction,
        activation: sink.activation,
        adds_residual: sink.residual.is_some(),
    };
    let residual = sink.residual.as_ref().map_or(MatrixHost::new(&spare, 0, 0), |residual| residual.by_rows(layers));
    let (scales, c) = ([alpha, sink.beta], sink.c.reborrow().for_tiles());
    on_tiles::multiply(recorder, tiling, [layers / k_splits, k_splits, k_len], factors, |dispatch, a, b| {
        let (Tiling { invocations, block, .. }, schedule) = (dispatch.tiling, dispatch.schedule);
        dispatch.run(
            recorder,
            multiply_affine::<T, O>(invocations, block, affine, schedule, scales, a, b, bias, residual, c),
        )
    })
}

#[kernel(
    workgroup_size = invocations,
    instances(<f16, f16>, <f16, f32>, <bf16, bf16>, <bf16, f32>, <i8, i32>, <f64, f64>)
)]
pub(super) fn multiply_affine<T: Factor, O: Narrow<Scale = T::Sum>>(
    #[specialize] invocations: usize,
    #[specialize] block: Block,
    #[specialize] affine: Affine,
    schedule: Schedule,
    scales: [O::Scale; 2],
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
    bias: &[O],
    residual: Matrix<'_, O>,
    c: MatrixMut<'_, O>,
) {
    multiply_blocks(block, schedule, a, b, &mut Ending { affine, scales, bias, residual, c });
}

#[device]
mod definitions {
    use super::super::on_tiles::Finish;
    use super::super::output::Bias;
    use crate::activation::Activation;
    use crate::float::Widen;
    use kernel_core::tile::{Matrix, MatrixMut, Tile, TileElement};

    /// The type of a product's sums.
    pub trait Scale: TileElement + PartialEq + core::fmt::Debug {
        const ZERO: Self;
        const ONE: Self;
        /// Whether every activation applies.
        const IS_F32: bool;
        fn times(self, other: Self) -> Self;
        fn plus(self, other: Self) -> Self;
        /// `self * factor + term`.
        fn times_plus(self, factor: Self, term: Self) -> Self;
        fn activated(self, activation: Activation) -> Self;
    }

    impl Scale for f32 {
        const ZERO: f32 = 0.0;
        const ONE: f32 = 1.0;
        const IS_F32: bool = true;
        fn times(self, other: f32) -> f32 {
            self * other
        }
        fn plus(self, other: f32) -> f32 {
            self + other
        }
        fn times_plus(self, factor: f32, term: f32) -> f32 {
            self.mul_add(factor, term)
        }
        fn activated(self, activation: Activation) -> f32 {
            activation.apply(self)
        }
    }

    impl Scale for f64 {
        const ZERO: f64 = 0.0;
        const ONE: f64 = 1.0;
        const IS_F32: bool = false;
        fn times(self, other: f64) -> f64 {
            self * other
        }
        fn plus(self, other: f64) -> f64 {
            self + other
        }
        fn times_plus(self, factor: f64, term: f64) -> f64 {
            self.mul_add(factor, term)
        }
        fn activated(self, activation: Activation) -> f64 {
            match activation {
                Activation::Relu | Activation::Relu6 if self < 0.0 => 0.0,
                Activation::Relu6 if self > 6.0 => 6.0,
                _ => self,
            }
        }
    }

    impl Scale for i32 {
        const ZERO: i32 = 0;
        const ONE: i32 = 1;
        const IS_F32: bool = false;
        fn times(self, other: i32) -> i32 {
            self.wrapping_mul(other)
        }
        fn plus(self, other: i32) -> i32 {
            self.wrapping_add(other)
        }
        fn times_plus(self, factor: i32, term: i32) -> i32 {
            self.wrapping_mul(factor).wrapping_add(term)
        }
        fn activated(self, activation: Activation) -> i32 {
            match activation {
                Activation::Relu => self.max(0),
                Activation::Relu6 => self.clamp(0, 6),
                _ => self,
            }
        }
    }

    /// An element of a product's result.
    pub trait Narrow: TileElement {
        /// The type of the sums.
        type Scale: Scale;
        #[doc(hidden)]
        fn to_sum(self) -> Self::Scale;
        #[doc(hidden)]
        fn from_sum(sum: Self::Scale) -> Self;
    }

    impl<T: Widen + TileElement> Narrow for T {
        type Scale = f32;
        fn to_sum(self) -> f32 {
            self.widen()
        }
        fn from_sum(sum: f32) -> T {
            T::narrow(sum)
        }
    }

    macro_rules! own_sums {
        ($($ty:ty),*) => {$(
            impl Narrow for $ty {
                type Scale = $ty;
                fn to_sum(self) -> $ty {
                    self
                }
                fn from_sum(sum: $ty) -> $ty {
                    sum
                }
            }
        )*};
    }

    own_sums!(f64, i32);

    /// Which parts of the ending a pipeline has.
    #[derive(Clone, Copy)]
    pub struct Affine {
        pub scales: bool,
        pub reads_c: bool,
        pub bias: Bias,
        pub activation: Activation,
        pub adds_residual: bool,
    }

    pub struct Ending<'a, O: Narrow> {
        pub affine: Affine,
        /// `alpha` and `beta`.
        pub scales: [O::Scale; 2],
        pub bias: &'a [O],
        pub residual: Matrix<'a, O>,
        pub c: MatrixMut<'a, O>,
    }

    impl<O: Narrow> Finish<O::Scale> for Ending<'_, O> {
        fn finish<const M: usize, const N: usize>(&mut self, mut sums: Tile<O::Scale, M, N>, corner: [usize; 3]) {
            let ([layer, top, left], [alpha, beta]) = (corner, self.scales);
            let mut c = self.c.batch(layer);
            if self.affine.scales {
                sums = sums.map(|sum| alpha.times(sum));
            }
            if self.affine.reads_c {
                sums = sums.zip(Tile::load(c.as_matrix(), top, left), |sum, held| beta.times_plus(held.to_sum(), sum));
            }
            sums = finish_tile(self.affine, sums, self.bias, [top, left]);
            if self.affine.adds_residual {
                sums = sums.zip(Tile::load(self.residual.batch(layer), top, left), |sum, more| sum.plus(more.to_sum()));
            }
            sums.map(|sum| O::from_sum(sum)).store(&mut c, top, left);
        }
    }

    /// Adds the bias to a tile of sums, and applies the activation.
    pub fn finish_tile<O: Narrow, const M: usize, const N: usize>(
        affine: Affine,
        mut sums: Tile<O::Scale, M, N>,
        bias: &[O],
        corner: [usize; 2],
    ) -> Tile<O::Scale, M, N> {
        if affine.bias != Bias::None {
            let bias = if affine.bias == Bias::ByRow {
                Tile::repeat_column(bias, corner[0])
            } else {
                Tile::repeat_row(bias, corner[1])
            };
            sums = sums.zip(bias, |sum, bias: O| sum.plus(bias.to_sum()));
        }
        sums.map(|sum| sum.activated(affine.activation))
    }
}
