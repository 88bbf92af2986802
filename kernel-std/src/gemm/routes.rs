//! Which kernels multiply which types.

use super::affine::multiply_affine;
use super::operand::Factor;
use super::options::{MatmulOutput, Precision};
use super::output::{self, Destination, Sink, reduce_splits};
use super::plan::{self, Kernels, Method, Problem};
use super::skinny::{self, multiply_skinny};
use super::textbook::{self, multiply_plainly};
use super::tiled::{self, multiply_tiles};
use super::{affine, split};
use crate::float::Float;
use crate::strided::{Scratch, Shape};
use kernel_core::prelude::*;
use kernel_core::{Instance, Result};

/// A type for the product of matrices of `T`.
///
/// | Factors | Sums | Results |
/// |---|---|---|
/// | `f16` | `f32` | `f16` or `f32` |
/// | `bf16` | `f32` | `bf16` or `f32` |
/// | `f32` | `f32` | `f32` |
/// | `f64` | `f64` | `f64` |
/// | `i8` | `i32`, which wrap | `i32` |
pub trait ProductOf<T: Pod>: MatmulOutput {
    #[doc(hidden)]
    fn multiply(
        recorder: &impl Recorder,
        factors: [Factor<T>; 2],
        sink: Sink<Self>,
        precision: Precision,
    ) -> Result<()>;
}

macro_rules! products {
    ($($factor:ty => $result:ty: |$recorder:ident, $factors:ident, $sink:ident, $precision:pat_param| $body:expr;)*) => {$(
        impl ProductOf<$factor> for $result {
            fn multiply(
                $recorder: &impl Recorder,
                $factors: [Factor<$factor>; 2],
                $sink: Sink<Self>,
                $precision: Precision,
            ) -> Result<()> {
                $body
            }
        }
    )*};
}

products! {
    f32 => f32: |recorder, factors, sink, precision| {
        let problem = Problem::new(&factors, &sink);
        match (precision == Precision::SplitF16).then(|| split::choose(recorder.device(), problem)).flatten() {
            Some(tiling) => split::multiply(recorder, tiling, factors, sink),
            None => without_tensor_cores(recorder, factors, sink),
        }
    };
    f16 => f16: |recorder, factors, sink, _| {
        if plan::has_tensor_cores(recorder.device()) {
            of_halves(recorder, factors, sink)
        } else {
            without_tensor_cores(recorder, factors, sink)
        }
    };
    f16 => f32: |recorder, factors, sink, _| of_halves(recorder, factors, sink);
    bf16 => bf16: |recorder, factors, sink, _| of_halves(recorder, factors, sink);
    bf16 => f32: |recorder, factors, sink, _| of_halves(recorder, factors, sink);
    f64 => f64: |recorder, factors, sink, _| whole(recorder, factors, sink);
    i8 => i32: |recorder, factors, sink, _| whole(recorder, factors, sink);
}

fn without_tensor_cores<T: Float>(recorder: &impl Recorder, factors: [Factor<T>; 2], mut sink: Sink<T>) -> Result<()>
where
    multiply_tiles<T>: Instance<T>,
    multiply_plainly<T>: Instance<T>,
    multiply_skinny<T, T>: Instance<T, T>,
    reduce_splits<T>: Instance<T>,
{
    let plan = plan::choose(recorder.device(), Problem::new(&factors, &sink), Kernels::Tiled);
    with_split_k(recorder, &mut sink, plan.k_splits, |sink, destination, sums| {
        let spare = recorder.scratch(0)?;
        let output = sink.prepare(destination, plan.k_splits, sums.target(), &spare);
        match plan.method {
            Method::Tiled(tiling) => tiled::multiply(recorder, tiling, factors, output),
            Method::Textbook => textbook::multiply(recorder, factors, output),
            _ => skinny::multiply(recorder, factors, output),
        }
    })
}

fn of_halves<T: Float, O: Float>(recorder: &impl Recorder, factors: [Factor<T>; 2], mut sink: Sink<O>) -> Result<()>
where
    multiply_affine<T, O>: Instance<T, O>,
    multiply_affine<T, f32>: Instance<T, f32>,
    multiply_skinny<T, O>: Instance<T, O>,
    reduce_splits<O>: Instance<O>,
{
    let plan = plan::choose(recorder.device(), Problem::new(&factors, &sink), Kernels::TilesOrSkinny);
    with_split_k(recorder, &mut sink, plan.k_splits, |sink, destination, sums| match (plan.method, destination) {
        (Method::Tiles(tiling), Destination::Result) => affine::multiply(recorder, tiling, 1, factors, sink),
        (Method::Tiles(tiling), Destination::Sums) => {
            affine::multiply(recorder, tiling, plan.k_splits, factors, &mut Sink::plain(sums.target()))
        }
        _ => skinny::multiply(
            recorder,
            factors,
            sink.prepare(destination, plan.k_splits, sums.target(), &recorder.scratch(0)?),
        ),
    })
}

/// Sums that are no `f32` are never split.
fn whole<T, O>(recorder: &impl Recorder, factors: [Factor<T>; 2], mut sink: Sink<O>) -> Result<()>
where
    T: kernel_core::tile::Factor<Sum = O::Scale> + Pod,
    O: MatmulOutput<Scale: for<'a> kernel_core::Parameter<'a, Host = O::Scale>>,
    multiply_affine<T, O>: Instance<T, O>,
{
    let tiling = plan::choose_whole(recorder.device(), Problem::new(&factors, &sink));
    affine::multiply(recorder, tiling, 1, factors, &mut sink)
}

/// Split-K: has `multiply` sum each split of the inner dimension in workgroups of its own, and then adds up the splits.
fn with_split_k<T: Float>(
    recorder: &impl Recorder,
    sink: &mut Sink<T>,
    k_splits: usize,
    multiply: impl FnOnce(&mut Sink<T>, Destination, &mut Scratch<f32>) -> Result<()>,
) -> Result<()>
where
    reduce_splits<T>: Instance<T>,
{
    let sums = if k_splits > 1 { output::shape_of_sums(sink.c.shape, k_splits) } else { Shape::dense(0, 0, 0) };
    let mut sums = Scratch::new(recorder, sums)?;
    match k_splits {
        0 => sink.alpha = 0.0,
        1 => return multiply(sink, Destination::Result, &mut sums),
        _ => multiply(sink, Destination::Sums, &mut sums)?,
    }
    output::finish(recorder, sink.prepare(Destination::Result, k_splits, sums.target(), &recorder.scratch(0)?))
}
