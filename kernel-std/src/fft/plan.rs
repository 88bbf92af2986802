//! Which passes transform a length.

use super::arithmetic::{MAX_POINTS, Scalar};
use super::chirp::{by_convolution, modulate};
use super::lines::{Form, Lines, ScratchLines, Strides};
use super::pass::{Pass, Side, transform_pass};
use crate::tiling::{Family, Tilings};
use crate::tuning::{Tunable, size_class};
use kernel_core::prelude::*;
use kernel_core::{Error, Instance, Parameter, Result};

/// How much of the lines one workgroup holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FftTiling {
    /// Its points.
    pub points: usize,
    /// The fewest transforms that it does side by side, where their points are not contiguous.
    pub across: usize,
    /// See [`Launch::resident_workgroups`](kernel_core::Launch::resident_workgroups).
    pub resident: usize,
}

/// The tests force this, to reach several passes with short lines.
pub static FFT_TILING: Tunable<FftTiling> = Tunable::new("kernel_std::fft");
const SHAPES: [[usize; 3]; 8] = [
    [2048, 16, 0],
    [4096, 16, 0],
    [4096, 16, 3],
    [4096, 16, 4],
    [8192, 2, 2],
    [8192, 8, 2],
    [16384, 4, 1],
    [16384, 16, 1],
];

/// Transforms `shape[0]` batches of `shape[1]` lines of `shape[2]` points. Only its last launch writes `to`.
pub fn transform<F>(
    recorder: &impl Recorder,
    mut from: Lines<View<'_, F>>,
    mut to: Lines<ViewMut<'_, F>>,
    mut shape: [usize; 3],
    inverse: bool,
) -> Result<()>
where
    F: Scalar + for<'a> Parameter<'a, Host = F>,
    transform_pass<F>: Instance<F>,
    modulate<F>: Instance<F>,
{
    let [batches, lines, len] = shape;
    let points = batches.saturating_mul(lines).saturating_mul(len);
    Error::check_limit(points, 1u32 << 31, "positions in kernels are 32 bits wide", || {
        "the number of points in an FFT".to_owned()
    })?;
    // A workgroup takes several short lines of one batch, so batches that are just more lines are made that.
    if lines == 1 || [from.strides, to.strides].iter().all(|it| it.batch == lines * it.line) {
        let merged = |it: Strides| Strides { line: if lines == 1 { it.batch } else { it.line }, ..it };
        (from.strides, to.strides, shape) = (merged(from.strides), merged(to.strides), [1, batches * lines, len]);
    }
    let Some(odd_radices) = odd_radices(len >> len.trailing_zeros()) else {
        return by_convolution(recorder, from, to, shape, inverse);
    };
    let side_by_side = from.lie_side_by_side() && to.lie_side_by_side();
    let tiling = choose_tiling::<F>(recorder.device(), shape, side_by_side);
    let radices = [even_radices(1 << len.trailing_zeros(), len, tiling, side_by_side), odd_radices].concat();

    let (mut held, mut earlier) = (None::<ScratchLines<F>>, 1);
    let sign = F::from_integer(if inverse { -1 } else { 1 });
    for (position, &radix) in radices.iter().enumerate() {
        let is_last = position + 1 == radices.len();
        let mut next = if is_last { None } else { Some(ScratchLines::new(recorder, shape, side_by_side)?) };
        let input = held.as_ref().map_or(from, ScratchLines::source);
        let output = match &mut next {
            Some(next) => next.target(),
            None => Lines { data: (&mut to.data).into(), form: to.form, strides: to.strides },
        };
        let pass = lay_out(len, radix, earlier, tiling, &input, &output);
        let scale = F::from_integer(1) / F::from_integer(if inverse && is_last { len as i32 } else { 1 });
        let (size, lines) = (pass.transforms * pass.members(), shape[1]);
        let launch = transform_pass::<F>(
            size,
            pass,
            lines,
            sign,
            [scale, scale * sign],
            input.data,
            input.strides,
            output.data,
            output.strides,
        );
        let grid = Grid::workgroups([(lines * (len / radix)).div_ceil(pass.transforms), shape[0]]);
        recorder.dispatch(grid, launch.resident_workgroups(tiling.resident))?;
        (held, earlier) = (next, earlier * radix);
    }
    Ok(())
}

fn choose_tiling<F>(device: &Device, [batches, lines, len]: [usize; 3], side_by_side: bool) -> FftTiling {
    let limits = &device.info().limits;
    // The gaps in shared memory take up to a quarter as much again.
    let in_shared = limits.max_compute_workgroup_storage_size.min(160 << 10) as usize * 4 / 5 / (2 * size_of::<F>());
    let invocations = limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x) as usize;
    let most = 1 << in_shared.min(invocations * MAX_POINTS).ilog2();
    let is_large = matches!(Tilings::of(device).family, Family::Large | Family::Cuda);
    let sizes = if is_large { [4096, 8192] } else { [1024, 1024] };
    let [usual, roomy] = sizes.map(|points| (points * 4 / size_of::<F>()).min(most));
    let default =
        FftTiling { points: if len == roomy && !side_by_side { roomy } else { usual }, across: 16, resident: 0 };
    let others = || {
        let shapes = SHAPES.map(|[points, across, resident]| FftTiling {
            points: points * 4 / size_of::<F>(),
            across,
            resident,
        });
        shapes.into_iter().filter(|tiling| tiling.points <= most).collect()
    };
    FFT_TILING.choose(device, &[len, size_class(batches * lines), size_of::<F>(), side_by_side.into()], default, others)
}

/// The radices for the power of two in a length: as few as the tiling allows, and as equal as may be.
fn even_radices(power: usize, len: usize, tiling: FftTiling, side_by_side: bool) -> Vec<usize> {
    if power == len && !side_by_side && len <= tiling.points || len == 1 {
        return vec![len];
    }
    let (bits, most_bits) = (power.ilog2(), (tiling.points / tiling.across).max(MAX_POINTS).ilog2());
    let passes = bits.div_ceil(most_bits);
    (0..passes).map(|pass| 1 << ((bits + passes - 1 - pass) / passes)).collect()
}

/// The radices for an odd number, each few enough points for one invocation. A larger prime factor has none.
fn odd_radices(mut odd: usize) -> Option<Vec<usize>> {
    let mut radices = Vec::new();
    while odd > 1 {
        let radix = (3..MAX_POINTS).rev().find(|&radix| odd.is_multiple_of(radix))?;
        radices.push(radix);
        odd /= radix;
    }
    Some(radices)
}

fn lay_out<A, B>(len: usize, radix: usize, earlier: usize, tiling: FftTiling, from: &Lines<A>, to: &Lines<B>) -> Pass {
    let (points, lines_first) = (radix.min(MAX_POINTS), from.lie_side_by_side() && to.lie_side_by_side());
    let transforms = tiling.points / MAX_POINTS / (radix / points);
    let side = |form: Form, strides: Strides, goes_across| Side { form, is_dense: strides.point == 1, goes_across };
    // A pass reads neighbouring points for the neighbouring transforms of a line, and all but the first write them too.
    let from = side(from.form, from.strides, from.lie_side_by_side() || radix < len);
    let to = side(to.form, to.strides, to.lie_side_by_side() || earlier > 1);
    let padded = radix + radix / points;
    // Going across, the invocations that share a row of banks must find their transforms evenly spread over it.
    let pitch = if from.goes_across || to.goes_across {
        padded.next_multiple_of((32 / transforms).clamp(2, 16)) + (16 / transforms).max(1)
    } else {
        padded
    };
    Pass { len, radix, earlier, points, transforms, pitch, lines_first, from, to }
}
