//! One pass of a Stockham FFT, which needs no reordering at its end.
//!
//! A line of `len` points is transformed in one pass or in several, whose radices multiply to `len`. A pass does
//! `len / radix` transforms of `radix` points for each line. Each of those is itself a Stockham FFT, whose stages are
//! butterflies in registers, with an exchange through shared memory between one and the next.

use super::arithmetic::{Complex, MAX_POINTS, Scalar, butterfly, multiply, root, twiddle};
use super::lines::{Form, Strides, read_point, write_point};
use crate::index::index32;
use kernel_core::prelude::*;

pub use definitions::{Pass, Side};

#[device]
mod definitions {
    use super::*;

    /// How a pass meets its input or its output.
    #[derive(Clone, Copy)]
    pub struct Side {
        pub form: Form,
        /// Whether the points of a line are neighbours.
        pub is_dense: bool,
        /// Whether neighbouring invocations take the same point of neighbouring transforms, to make their accesses
        /// contiguous. Otherwise they take neighbouring points of one transform.
        pub goes_across: bool,
    }

    #[derive(Clone, Copy)]
    pub struct Pass {
        pub len: usize,
        pub radix: usize,
        /// The product of the radices of the earlier passes.
        pub earlier: usize,
        /// The points that each invocation holds, which is the radix of all stages but the last.
        pub points: usize,
        /// The transforms that one workgroup does.
        pub transforms: usize,
        /// The distance in shared memory from one transform's points to the next one's.
        pub pitch: usize,
        /// Whether transforms are numbered line by line first. Otherwise those of one line come together.
        pub lines_first: bool,
        pub from: Side,
        pub to: Side,
    }

    /// An invocation's part in the workgroup: the points `member + n * members` of one transform.
    #[derive(Clone, Copy)]
    pub struct Role {
        pub transform: usize,
        pub member: usize,
    }

    impl Pass {
        /// The invocations that share one transform.
        pub fn members(self) -> usize {
            self.radix / self.points
        }

        /// A position among a transform's points in shared memory. The gaps spread a stage's writes over the banks.
        pub fn padded(self, position: usize) -> usize {
            position + position / self.points
        }

        pub fn role(self, side: Side) -> Role {
            if side.goes_across {
                Role { transform: local_index() % self.transforms, member: local_index() / self.transforms }
            } else {
                Role { transform: local_index() / self.members(), member: local_index() % self.members() }
            }
        }

        /// The line that a role works on, and which of that line's transforms, unless it is past the last.
        pub fn place(self, role: Role, lines: usize) -> Option<[usize; 2]> {
            let (number, each) = (index32(workgroup_id().x * self.transforms + role.transform), self.len / self.radix);
            let place = if self.lines_first && each > 1 {
                [number % lines.max(1), number / lines.max(1)]
            } else {
                [number / each, number % each]
            };
            if place[0] < lines && place[1] < each { Some(place) } else { None }
        }
    }
}

/// Does one pass over `lines` lines of each batch.
///
/// An inverse transform is the forward one between two conjugations. So the imaginary parts that are read are multiplied
/// by `sign`, and the parts that are written by those of `scale`.
#[kernel(workgroup_size = invocations, instances(<f32>, <f64>))]
pub fn transform_pass<F: Scalar>(
    #[specialize] invocations: usize,
    #[specialize] pass: Pass,
    lines: usize,
    sign: F,
    scale: [F; 2],
    input: &[F],
    input_strides: Strides,
    output: &mut [F],
    output_strides: Strides,
) {
    let (batch, members, each) = (workgroup_id().y, pass.members(), pass.len / pass.radix);
    let (mut role, mut points) = (pass.role(pass.from), [[F::from_integer(0); 2]; MAX_POINTS]);
    // An invocation past the last transform repeats the first, and writes nothing.
    let [line, number] = pass.place(role, lines).unwrap_or([0; 2]);
    let first = [batch, line, number + role.member * each];
    load(pass, input, input_strides, first, members * each, &mut points);
    for point in 0..pass.points {
        points[point][1] = points[point][1] * sign;
    }
    if pass.earlier > 1 {
        let (k, n) = ((number % pass.earlier) as u32, (pass.earlier * pass.radix) as u32);
        twiddle(&mut points, pass.points, k * members as u32, n);
        if members > 1 {
            let common = root::<F>(k * role.member as u32, n);
            for point in 0..pass.points {
                points[point] = multiply(points[point], common);
            }
        }
    }

    let exchanged = F::shared_points();
    let stages = if members == 1 { 1 } else { pass.radix.ilog2().div_ceil(MAX_POINTS.ilog2()) };
    for stage in 0..stages {
        let done = 1 << (stage * MAX_POINTS.ilog2());
        run_stage(pass, role.member, done, &mut points);
        if stage + 1 < stages {
            if stage > 0 {
                barrier();
            }
            let first = pass.padded(role.member / done * done * pass.points + role.member % done);
            for point in 0..pass.points {
                exchanged[role.transform * pass.pitch + first + pass.padded(point * done)] = points[point];
            }
            barrier();
            role = pass.role(pass.to);
            for point in 0..pass.points {
                points[point] =
                    exchanged[role.transform * pass.pitch + pass.padded(role.member) + pass.padded(point * members)];
            }
        }
    }

    if let Some([line, number]) = pass.place(role, lines) {
        for point in 0..pass.points {
            points[point] = [points[point][0] * scale[0], points[point][1] * scale[1]];
        }
        let first = (number / pass.earlier * pass.radix + role.member) * pass.earlier + number % pass.earlier;
        store(pass, output, output_strides, [batch, line, first], members * pass.earlier, &points);
    }
}

/// Does an invocation's butterflies, in the stage after those whose radices multiply to `done`.
#[device]
fn run_stage<F: Scalar>(pass: Pass, member: usize, done: usize, points: &mut [Complex<F>]) {
    let radix = pass.points.min(pass.radix / done);
    let butterflies = pass.points / radix;
    for number in 0..butterflies {
        let mut own = [[F::from_integer(0); 2]; MAX_POINTS];
        for point in 0..radix {
            own[point] = points[number + point * butterflies];
        }
        if done > 1 {
            twiddle(&mut own, radix, ((member + number * pass.members()) % done) as u32, (done * radix) as u32);
        }
        butterfly(&mut own, radix);
        for point in 0..radix {
            points[number + point * butterflies] = own[point];
        }
    }
}

/// Reads an invocation's points, which lie `step` apart from `first` on.
#[device]
fn load<F: Scalar>(
    pass: Pass,
    data: &[F],
    strides: Strides,
    first: [usize; 3],
    step: usize,
    points: &mut [Complex<F>],
) {
    if pass.from.form == Form::Complex && pass.from.is_dense {
        // One address and one bounds check serve them all. The `min` shows that adding to the address cannot wrap.
        let own = &data.as_chunks::<2>().0[strides.index(first).min(data.len() / 2)..][..(pass.points - 1) * step + 1];
        for point in 0..pass.points {
            points[point] = own[point * step];
        }
    } else {
        for point in 0..pass.points {
            points[point] =
                read_point(data, pass.from.form, strides, pass.len, [first[0], first[1], first[2] + point * step]);
        }
    }
}

#[device]
fn store<F: Scalar>(
    pass: Pass,
    data: &mut [F],
    strides: Strides,
    first: [usize; 3],
    step: usize,
    points: &[Complex<F>],
) {
    if pass.to.form == Form::Complex && pass.to.is_dense {
        let start = strides.index(first).min(data.len() / 2);
        let own = &mut data.as_chunks_mut::<2>().0[start..][..(pass.points - 1) * step + 1];
        for point in 0..pass.points {
            own[point * step] = points[point];
        }
    } else {
        for point in 0..pass.points {
            write_point(
                data,
                pass.to.form,
                strides,
                pass.len,
                [first[0], first[1], first[2] + point * step],
                points[point],
            );
        }
    }
}
