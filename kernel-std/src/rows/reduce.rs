//! One result for each row: a reduction by any operator, or the place of the greatest element.

use super::normalize::RowFloat;
use super::{Crew, Layout, Row, Rows, VECTOR};
use crate::float::Widen;
use crate::index::index32;
use crate::matrix::{Checked, Matrix};
use crate::operator::{Max, Min, Operator, Sum};
use crate::strided::{StridedInput, StridedInputHost};
use greatest::{Candidate, Greatest};
use kernel_core::prelude::*;
use kernel_core::{Error, Instance, Launch, Parameter, Result};

/// The consecutive vectors that an invocation combines before the workgroup does.
#[device]
const RUN: usize = 4;

/// An [`Operator`] whose kernel for [`reduce_rows`] has been compiled.
///
/// That holds for [`Sum`], [`Min`] and [`Max`], with `u32`, `i32` and `f32`. For any other pair, write
/// `instantiate!(kernel_std::kernels::row_reduction::<T, O>);`.
pub trait RowOperator<T: Pod>: Operator<T> {
    #[doc(hidden)]
    fn launch<'a>(self, shape: (usize, Layout), matrix: StridedInputHost<'a, T>, results: ViewMut<'a, T>)
    -> Launch<'a>;
}

impl<T: Pod, O> RowOperator<T> for O
where
    O: Operator<T> + for<'a> Parameter<'a, Host = O>,
    row_reduction<T, O>: Instance<T, O>,
{
    fn launch<'a>(
        self,
        (invocations, layout): (usize, Layout),
        matrix: StridedInputHost<'a, T>,
        results: ViewMut<'a, T>,
    ) -> Launch<'a> {
        row_reduction::<T, O>(invocations, layout, self, matrix, results)
    }
}

/// Combines the elements of each row in order. `results` has one element for each row of each matrix of the batch.
///
/// A transposed matrix gives a result for each stored column. An empty row gives the operator's identity.
///
/// ```
/// use kernel_core::Device;
/// use kernel_std::{Matrix, Sum, reduce_rows};
///
/// let device = Device::cpu();
/// let (table, mut totals) = (device.upload(&[1u32, 2, 3, 4, 5, 6])?, device.zeros(2)?);
/// reduce_rows(&device, Matrix::new(&table, 2, 3), &mut totals, Sum)?;
/// assert_eq!(totals.to_vec()?, [6, 15]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn reduce_rows<'a, T: Pod>(
    recorder: &impl Recorder,
    matrix: Matrix<impl Into<View<'a, T>>>,
    results: impl Into<ViewMut<'a, T>>,
    operator: impl RowOperator<T>,
) -> Result<()> {
    let (matrix, results) = (matrix.input("reduce_rows", "matrix")?, results.into());
    check_results("reduce_rows", &matrix, results.len())?;
    let Rows { invocations, layout, grid, source } = Rows::new(recorder.device(), matrix);
    recorder.dispatch(grid, operator.launch((invocations, layout), source, results))
}

/// Finds the column of each row's greatest element: the first, if several are equal. NaN is passed over, and a row of
/// nothing else gives 0. `columns` has one element for each row of each matrix of the batch.
pub fn argmax_rows<'a, T: RowFloat>(
    recorder: &impl Recorder,
    matrix: Matrix<impl Into<View<'a, T>>>,
    columns: impl Into<ViewMut<'a, u32>>,
) -> Result<()> {
    let (matrix, columns) = (matrix.input("argmax_rows", "matrix")?, columns.into());
    check_results("argmax_rows", &matrix, columns.len())?;
    if matrix.columns() == 0 && !columns.is_empty() {
        return Err(Error::invalid_argument(format!(
            "argmax_rows: `matrix` is {matrix}, so its rows have no greatest element"
        )));
    }
    let Rows { invocations, layout, grid, source } = Rows::new(recorder.device(), matrix);
    recorder.dispatch(grid, T::argmax((invocations, layout), source, columns))
}

fn check_results<V>(operation: &'static str, matrix: &Checked<V>, len: usize) -> Result<()> {
    if matrix.rows().checked_mul(matrix.batches()) == Some(len) {
        return Ok(());
    }
    Err(Error::shape_mismatch(operation, format!("`matrix` is {matrix}"), format!("there is room for {len} results")))
}

/// The kernel of [`reduce_rows`](crate::reduce_rows), for elements of `T` and the operator `O`.
#[kernel(
    workgroup_size = invocations,
    instances(<u32, Sum>, <i32, Sum>, <f32, Sum>, <u32, Min>, <i32, Min>, <f32, Min>, <u32, Max>, <i32, Max>, <f32, Max>)
)]
pub fn row_reduction<T: Copy, O: Operator<T>>(
    #[specialize] invocations: usize,
    #[specialize] layout: Layout,
    operator: O,
    matrix: StridedInput<'_, T>,
    results: &mut [T],
) {
    let row = Row::new(layout, matrix);
    let total = if size_of::<T>() <= 8 {
        reduce_in_order(&row, &mut Crew::<T, 1024>::new(layout), operator)
    } else {
        reduce_in_order(&row, &mut Crew::<T, 256>::new(layout), operator)
    };
    if let Some(at) = row.result() {
        results[at] = total;
    }
}

#[device]
fn reduce_in_order<T: Copy, O: Operator<T>, const N: usize>(
    row: &Row<'_, T>,
    crew: &mut Crew<'_, T, N>,
    operator: O,
) -> T {
    let ((place, count), mut total) = (row.share(), operator.identity());
    for turn in 0..row.len.div_ceil(count * RUN * VECTOR) {
        let mut own = operator.identity();
        for vector in 0..RUN {
            let first = index32(((turn * count + place) * RUN + vector) * VECTOR);
            for (i, element) in row.read(first).into_iter().enumerate() {
                if index32(first + i) < row.len {
                    own = operator.combine(own, element);
                }
            }
        }
        total = operator.combine(total, crew.reduce(own, operator));
    }
    total
}

#[kernel(workgroup_size = invocations, instances(<f32>, <f16>, <bf16>))]
pub(super) fn row_argmax<T: Widen>(
    #[specialize] invocations: usize,
    #[specialize] layout: Layout,
    matrix: StridedInput<'_, T>,
    columns: &mut [u32],
) {
    let row = Row::new(layout, matrix);
    let own = row.fold(Greatest.identity(), |best, column, element| {
        Greatest.combine(best, Candidate { value: element.widen_exactly(), column: column as u32 })
    });
    let best = Crew::<Candidate, 1024>::new(layout).reduce(own, Greatest);
    if let Some(at) = row.result() {
        columns[at] = if best.column == u32::MAX { 0 } else { best.column };
    }
}

#[device]
mod greatest {
    use crate::operator::Operator;

    #[derive(Clone, Copy)]
    pub struct Candidate {
        pub value: f32,
        pub column: u32,
    }

    #[derive(Clone, Copy)]
    pub struct Greatest;

    impl Operator<Candidate> for Greatest {
        fn identity(self) -> Candidate {
            Candidate { value: f32::NEG_INFINITY, column: u32::MAX }
        }

        fn combine(self, earlier: Candidate, later: Candidate) -> Candidate {
            let wins =
                (later.value > earlier.value) | ((later.value == earlier.value) & (later.column < earlier.column));
            if wins { later } else { earlier }
        }
    }
}
