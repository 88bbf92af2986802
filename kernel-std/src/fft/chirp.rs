//! Bluestein's algorithm, which turns a transform of any length into a convolution whose length is a power of two.
//!
//! With the chirp `c[j] = exp(-πi · j² / len)`, the transform is `X[k] = c[k] · Σ x[j] · c[j] · conj(c[k - j])`.

use super::arithmetic::{Scalar, conjugate, multiply, root};
use super::lines::{Form, Lines, ScratchLines, Strides, read_point, write_point};
use super::pass::transform_pass;
use super::plan::transform;
use kernel_core::prelude::*;
use kernel_core::{Instance, Parameter, Result};

/// As [`transform`], for any length.
pub fn by_convolution<F>(
    recorder: &impl Recorder,
    from: Lines<View<'_, F>>,
    to: Lines<ViewMut<'_, F>>,
    [batches, lines, len]: [usize; 3],
    inverse: bool,
) -> Result<()>
where
    F: Scalar + for<'a> Parameter<'a, Host = F>,
    transform_pass<F>: Instance<F>,
    modulate<F>: Instance<F>,
{
    let padded = (2 * len - 1).next_power_of_two();
    let (all, one) = ([batches, lines, padded], [1, 1, padded]);
    let scratch = |shape| ScratchLines::<F>::new(recorder, shape, false);
    let (mut filter, mut spectrum, mut first, mut second) =
        (scratch(one)?, scratch(one)?, scratch(all)?, scratch(all)?);
    let sign = F::from_integer(if inverse { -1 } else { 1 });
    let scale = F::from_integer(1) / F::from_integer(if inverse { len as i32 } else { 1 });
    let step = |step, shape: [usize; 3], from: Lines<View<'_, F>>, factors: View<'_, F>, to: Lines<ViewMut<'_, F>>| {
        let forms = [from.form, to.form];
        let launch =
            modulate::<F>(step, forms, len, shape, sign, scale, from.data, from.strides, factors, to.data, to.strides);
        recorder.dispatch(Grid::covering(shape.iter().product::<usize>()), launch)
    };
    let nothing = from.data.slice(..0);
    step(Step::MakeFilter, one, from, nothing, filter.target())?;
    transform(recorder, filter.source(), spectrum.target(), one, false)?;
    step(Step::Begin, all, from, nothing, first.target())?;
    transform(recorder, first.source(), second.target(), all, false)?;
    step(Step::Filter, all, second.source(), spectrum.source().data, first.target())?;
    transform(recorder, first.source(), second.target(), all, true)?;
    step(Step::End, [batches, lines, len], second.source(), nothing, to)
}

/// What a launch of [`modulate`] does with each point.
#[device]
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// Writes the conjugate of the chirp, with its negative indices at the end.
    MakeFilter,
    /// Multiplies by the chirp, and pads with zeros.
    Begin,
    /// Multiplies by the filter's spectrum.
    Filter,
    /// Multiplies by the chirp, and scales.
    End,
}

/// Writes each point of `shape`. `len` is the length of the transform, and `sign` is -1 for an inverse one.
#[kernel(workgroup_size = 256, instances(<f32>, <f64>))]
pub fn modulate<F: Scalar>(
    #[specialize] step: Step,
    #[specialize] forms: [Form; 2],
    len: usize,
    shape: [usize; 3],
    sign: F,
    scale: F,
    input: &[F],
    input_strides: Strides,
    factors: &[F],
    output: &mut [F],
    output_strides: Strides,
) {
    let (line, position) = (global_id().x / shape[2], global_id().x % shape[2]);
    let at = [line / shape[1], line % shape[1], position];
    if at[0] >= shape[0] {
        return;
    }
    let index = if step == Step::MakeFilter { position.min(shape[2] - position) } else { position };
    let mut point = [F::from_integer(0); 2];
    if step == Step::Filter {
        point = multiply(read_point(input, forms[0], input_strides, len, at), factors.as_chunks::<2>().0[position]);
    } else if index < len {
        let chirp = root::<F>((index * index % (2 * len)) as u32, 2 * len as u32);
        if step == Step::MakeFilter {
            point = conjugate(chirp);
        } else {
            let [x, y] = read_point(input, forms[0], input_strides, len, at);
            point = multiply([x, if step == Step::Begin { y * sign } else { y }], chirp);
        }
    }
    if step == Step::End {
        point = [point[0] * scale, point[1] * scale * sign];
    }
    write_point(output, forms[1], output_strides, len, at, point);
}
