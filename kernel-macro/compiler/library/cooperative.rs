// `kernel_core::cooperative`.

#[rust(crate::cooperative::Element)]
trait MatrixElement {}
impl MatrixElement for f16 {}
impl MatrixElement for f32 {}
#[rust(crate::cooperative::Accumulates)]
trait Accumulates<T> {}
impl<T, S> Accumulates<T> for S {}

// The part of `slice` that holds `lines` rows or columns of `length` elements. It panics if that is not all there.
fn tile_in<T>(slice: &[T], stride: usize, lines: usize, length: usize) -> &[T] {
    assert!(stride >= length, "a matrix with lines of {} elements cannot have a stride of {}", length, stride);
    // A stride that would overflow asks for more than any slice has.
    let end = select(stride <= (usize::MAX - length) / (lines - 1), (lines - 1) * stride + length, usize::MAX);
    slice_range(slice, 0, raw_max(end, length))
}

fn require_shape<const ROWS: usize, const COLUMNS: usize>() {
    if ((ROWS != 8) & (ROWS != 16)) | ((COLUMNS != 8) & (COLUMNS != 16)) {
        compile_error::<()>("each dimension of a cooperative matrix must be 8 or 16");
    }
}

#[rust(crate::cooperative::A)]
#[derive(Clone, Copy)]
struct MatrixA<T, const ROWS: usize, const COLUMNS: usize>(RawMatrix<T, 0, ROWS, COLUMNS>);
#[rust(crate::cooperative::B)]
#[derive(Clone, Copy)]
struct MatrixB<T, const ROWS: usize, const COLUMNS: usize>(RawMatrix<T, 1, ROWS, COLUMNS>);
#[rust(crate::cooperative::Accumulator)]
#[derive(Clone, Copy)]
struct Accumulator<T, const ROWS: usize, const COLUMNS: usize>(RawMatrix<T, 2, ROWS, COLUMNS>);

impl<T, const ROWS: usize, const COLUMNS: usize> MatrixA<T, ROWS, COLUMNS> {
    fn zero() -> Self {
        require_shape::<ROWS, COLUMNS>();
        MatrixA(matrix_zero())
    }
    fn load(from: &[T], stride: usize) -> Self {
        require_shape::<ROWS, COLUMNS>();
        MatrixA(matrix_load(tile_in(from, stride, ROWS, COLUMNS), stride, true))
    }
    fn load_column_major(from: &[T], stride: usize) -> Self {
        require_shape::<ROWS, COLUMNS>();
        MatrixA(matrix_load(tile_in(from, stride, COLUMNS, ROWS), stride, false))
    }
}

impl<T, const ROWS: usize, const COLUMNS: usize> MatrixB<T, ROWS, COLUMNS> {
    fn zero() -> Self {
        require_shape::<ROWS, COLUMNS>();
        MatrixB(matrix_zero())
    }
    fn load(from: &[T], stride: usize) -> Self {
        require_shape::<ROWS, COLUMNS>();
        MatrixB(matrix_load(tile_in(from, stride, ROWS, COLUMNS), stride, true))
    }
    fn load_column_major(from: &[T], stride: usize) -> Self {
        require_shape::<ROWS, COLUMNS>();
        MatrixB(matrix_load(tile_in(from, stride, COLUMNS, ROWS), stride, false))
    }
}

impl<T, const ROWS: usize, const COLUMNS: usize> Accumulator<T, ROWS, COLUMNS> {
    fn zero() -> Self {
        require_shape::<ROWS, COLUMNS>();
        Accumulator(matrix_zero())
    }
    fn load(from: &[T], stride: usize) -> Self {
        require_shape::<ROWS, COLUMNS>();
        Accumulator(matrix_load(tile_in(from, stride, ROWS, COLUMNS), stride, true))
    }
    fn load_column_major(from: &[T], stride: usize) -> Self {
        require_shape::<ROWS, COLUMNS>();
        Accumulator(matrix_load(tile_in(from, stride, COLUMNS, ROWS), stride, false))
    }
    fn store(self, to: &mut [T], stride: usize) {
        matrix_store(self.0, tile_in(to, stride, ROWS, COLUMNS), stride, true);
    }
    fn store_column_major(self, to: &mut [T], stride: usize) {
        matrix_store(self.0, tile_in(to, stride, COLUMNS, ROWS), stride, false);
    }
}

#[rust(crate::cooperative::mul_add)]
fn cooperative_mul_add<T, S, const M: usize, const N: usize, const K: usize>(
    a: MatrixA<T, M, K>,
    b: MatrixB<T, K, N>,
    c: Accumulator<S, M, N>,
) -> Accumulator<S, M, N> {
    Accumulator(matrix_mul_add(a.0, b.0, c.0))
}
