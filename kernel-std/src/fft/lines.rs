//! The sequences that a transform reads and writes: the rows or the columns of a batch of matrices.

use kernel_core::Result;
use kernel_core::prelude::*;

pub use definitions::{Form, Strides, read_point, write_point};

#[device]
mod definitions {
    use super::super::arithmetic::{Complex, Scalar, conjugate};
    use crate::index::index32;

    /// How a line of `len` complex points is stored.
    #[derive(Clone, Copy, PartialEq)]
    pub enum Form {
        Complex,
        /// Only the real parts.
        Real,
        /// Only the first `len / 2 + 1` points. The others are their conjugates, as in the spectrum of a real signal.
        Half,
    }

    /// The distances between neighbouring batches, lines and points, in stored elements.
    #[derive(Clone, Copy)]
    pub struct Strides {
        pub batch: usize,
        pub line: usize,
        pub point: usize,
    }

    impl Strides {
        pub fn index(self, [batch, line, point]: [usize; 3]) -> usize {
            index32(batch * self.batch + line * self.line + point * self.point)
        }
    }

    /// The point at `[batch, line, point]`, in lines of `len`.
    pub fn read_point<F: Scalar>(data: &[F], form: Form, strides: Strides, len: usize, at: [usize; 3]) -> Complex<F> {
        if form == Form::Real {
            return [data[strides.index(at)], F::from_integer(0)];
        }
        let is_mirrored = form == Form::Half && at[2] > len / 2;
        let point =
            data.as_chunks::<2>().0[strides.index([at[0], at[1], if is_mirrored { len - at[2] } else { at[2] }])];
        // These points are their own conjugates. An imaginary part cancels in theory, but its rounding errors would not.
        if form == Form::Half && (at[2] == 0 || len.is_multiple_of(2) && at[2] == len / 2) {
            return [point[0], F::from_integer(0)];
        }
        if is_mirrored { conjugate(point) } else { point }
    }

    /// Writes what the form keeps of a point.
    pub fn write_point<F: Scalar>(
        data: &mut [F],
        form: Form,
        strides: Strides,
        len: usize,
        at: [usize; 3],
        point: Complex<F>,
    ) {
        if form == Form::Real {
            data[strides.index(at)] = point[0];
        } else if form == Form::Complex || at[2] <= len / 2 {
            data.as_chunks_mut::<2>().0[strides.index(at)] = point;
        }
    }
}

/// Lines in a view of scalars, `V`.
#[derive(Clone, Copy)]
pub struct Lines<V> {
    pub data: V,
    pub form: Form,
    pub strides: Strides,
}

impl<V> Lines<V> {
    /// The same points, with the columns as the lines.
    pub fn transposed(self) -> Self {
        Self { strides: Strides { line: self.strides.point, point: self.strides.line, ..self.strides }, ..self }
    }

    /// Whether neighbouring lines are closer than neighbouring points, as the columns of a row-major matrix are.
    pub fn lie_side_by_side(&self) -> bool {
        self.strides.line != 0 && self.strides.line < self.strides.point
    }
}

/// Complex lines in scratch memory.
pub struct ScratchLines<F: Pod> {
    buffer: Buffer<F>,
    strides: Strides,
}

impl<F: Pod> ScratchLines<F> {
    pub fn new(recorder: &impl Recorder, [batches, lines, len]: [usize; 3], side_by_side: bool) -> Result<Self> {
        let (line, point) = if side_by_side { (1, lines) } else { (len, 1) };
        let strides = Strides { batch: lines.saturating_mul(len), line, point };
        Ok(Self { buffer: recorder.scratch(strides.batch.saturating_mul(batches).saturating_mul(2))?, strides })
    }

    pub fn source(&self) -> Lines<View<'_, F>> {
        Lines { data: (&self.buffer).into(), form: Form::Complex, strides: self.strides }
    }

    pub fn target(&mut self) -> Lines<ViewMut<'_, F>> {
        Lines { data: (&mut self.buffer).into(), form: Form::Complex, strides: self.strides }
    }
}
