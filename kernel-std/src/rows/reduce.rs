//! One result for each row: a reduction by any operator, or the place of the greatest element.

use super::normalize::RowFloat;
use super::{Crew, Layout, Row, Rows, VECTOR};
use crate::bits::{Bits, narrow, widen};
use crate::builtin::Builtin;
use crate::float::Widen;
use crate::index::index32;
use crate::matrix::{Checked, Matrix};
use crate::number::with_bits;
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
/// That holds for [`Sum`], [`Min`] and [`Max`], with any [`Number`](crate::Number). For any other pair, write
/// `instantiate!(kernel_std::kernels::row_reduction::<T, O>);` in the crate that defines one of the two.
pub trait RowOperator<T: Pod>: Operator<T> {
    #[doc(hidden)]
    fn launch<'a>(
        self,
        shape: (usize, Layout),
        matrix: StridedInputHost<'a, T>,
        results: ViewMut<'a, T>,
    ) -> Result<Launch<'a>>;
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
    ) -> Result<Launch<'a>> {
        Ok(row_reduction::<T, O>(invocations, layout, self, matrix, results))
    }
}

macro_rules! builtin_operators {
    ($($operator:ty),*) => {$(
        builtin_operators!($operator: u8, i8, u16, i16, f16, bf16, u32, i32, f32, u64, i64, f64);
    )*};
    ($operator:ty: $($number:ty),*) => {$(
        impl RowOperator<$number> for $operator {
            fn launch<'a>(
                self,
                (invocations, layout): (usize, Layout),
                matrix: StridedInputHost<'a, $number>,
                results: ViewMut<'a, $number>,
            ) -> Result<Launch<'a>> {
                let operator = Builtin::new::<$number, Self>();
                with_bits!($number as B => {
                    Ok(reduce_rows_of_numbers::<B>(invocations, layout, operator, matrix.cast()?, results.cast()?))
                })
            }
        }
    )*};
}

builtin_operators!(Sum, Min, Max);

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
    recorder.dispatch(grid, operator.launch((invocations, layout), source, results)?)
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
#[kernel(workgroup_size = invocations)]
pub fn row_reduction<T: Copy, O: Operator<T>>(
    #[specialize] invocations: usize,
    #[specialize] layout: Layout,
    operator: O,
    matrix: StridedInput<'_, T>,
    results: &mut [T],
) {
    let row = Row::new(layout, matrix);
    let total = if size_of::<T>() <= 8 {
        reduce_in_order(&row, &mut Crew::<T, 1024>::new(layout), operator, |element: T| element)
    } else {
        reduce_in_order(&row, &mut Crew::<T, 256>::new(layout), operator, |element: T| element)
    };
    if let Some(at) = row.result() {
        results[at] = total;
    }
}

/// The same with a built-in operator. Totals stay widened until the end, so those of `f16` are rounded once.
#[kernel(workgroup_size = invocations, instances(<u8>, <u16>, <u32>, <[u32; 2]>))]
fn reduce_rows_of_numbers<B: Bits>(
    #[specialize] invocations: usize,
    #[specialize] layout: Layout,
    #[specialize] operator: Builtin,
    matrix: StridedInput<'_, B>,
    results: &mut [B],
) {
    let (row, mut crew) = (Row::new(layout, matrix), Crew::<B::Word, 1024>::new(layout));
    let total = reduce_in_order(&row, &mut crew, operator, |element: B| widen(element, operator.kind));
    if let Some(at) = row.result() {
        results[at] = narrow::<B>(total, operator.kind);
    }
}

/// Combines what `operand` makes of each element of the row.
#[device]
fn reduce_in_order<T: Copy, A: Copy, O: Operator<A>, const N: usize>(
    row: &Row<'_, T>,
    crew: &mut Crew<'_, A, N>,
    operator: O,
    operand: impl Fn(T) -> A,
) -> A {
    let ((place, count), mut total) = (row.share(), operator.identity());
    for turn in 0..row.len.div_ceil(count * RUN * VECTOR) {
        let mut own = operator.identity();
        for vector in 0..RUN {
            let first = index32(((turn * count + place) * RUN + vector) * VECTOR);
            for (i, element) in row.read(first).into_iter().enumerate() {
                if index32(first + i) < row.len {
                    own = operator.combine(own, operand(element));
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
