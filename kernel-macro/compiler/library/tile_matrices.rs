// `kernel_core::tile::{Matrix, MatrixMut}`. The host fills in the fields, in this order, once it has checked them.

// The lengths are those of the matrix as it is stored. In a kernel's parameter, the flags are specialised.
#[derive(Clone, Copy)]
struct TileMatrixShape {
    rows: u32,
    columns: u32,
    stride: u32,
    // The count and the stride of the batch, and of the heads.
    batches: (u32, u32),
    heads: (u32, u32),
    is_transposed: bool,
    // Whether every stride is a multiple of 16 bytes.
    is_aligned: bool,
    // Whether the length of a row is one too.
    has_whole_runs: bool,
}

#[rust(crate::tile::Matrix)]
#[derive(Clone, Copy)]
struct TileMatrix<T> { cells: &[T], shape: Shaped<T> }

#[rust(crate::tile::MatrixMut)]
struct TileMatrixMut<T> { cells: &mut [T], shape: Shaped<T> }

// A shape, for elements of type `T`.
#[derive(Clone, Copy)]
struct Shaped<T>(TileMatrixShape);

impl<T> Shaped<T> {
    // The part of `cells` that a matrix takes. It panics if that is not all there.
    fn __extent(cells: &[T], rows: usize, columns: usize, stride: usize) -> &mut [T] {
        let is_possible = (raw_max(rows, stride) < 1 << 31) & (columns <= stride);
        assert!(is_possible, "a matrix of {}×{} cannot have a stride of {}, nor any of the three be 2^31", rows, columns, stride);
        let extent = select((rows == 0) | (columns == 0), 0, (rows - 1) * stride + columns);
        slice_range(cells, 0, select(is_possible, extent, usize::MAX))
    }
    fn __new(rows: usize, columns: usize, stride: usize) -> Self {
        Shaped(TileMatrixShape {
            rows: rows as u32,
            columns: columns as u32,
            stride: stride as u32,
            batches: (1, 0),
            heads: (1, 0),
            is_transposed: false,
            is_aligned: false,
            has_whole_runs: false,
        })
    }

    // A length that is known to be whole runs if `is_whole`, in a form that shows so to the optimiser.
    fn __in_runs(len: u32, is_whole: bool) -> u32 { select(is_whole, len & !(16 / size_of_type::<T>() as u32 - 1), len) }

    fn __window(self, top: usize, left: usize) -> (u32, u32, u32, u32, u32, bool) {
        let (shape, top, left) = (self.0, raw_min(top, 1 << 31) as u32, raw_min(left, 1 << 31) as u32);
        let (columns, stride) = (Self::__in_runs(shape.columns, shape.has_whole_runs), Self::__in_runs(shape.stride, shape.is_aligned));
        let turned = shape.is_transposed;
        (shape.rows, columns, stride, select(turned, left, top), select(turned, top, left), turned)
    }
    fn __rows(self) -> usize { select(self.0.is_transposed, self.0.columns, self.0.rows) as usize }
    fn __columns(self) -> usize { select(self.0.is_transposed, self.0.rows, self.0.columns) as usize }
    fn __transposed(self) -> Self { Shaped(TileMatrixShape { is_transposed: !self.0.is_transposed, ..self.0 }) }

    // Where one of `axis.0` matrices starts. After a panic it is the first, which has no rows if there is none.
    fn __nth(self, cells: &[T], axis: (u32, u32), index: usize) -> &mut [T] {
        let exists = index < axis.0 as usize;
        assert!(exists, "there is no matrix {} among {}", index, axis.0);
        slice_part(cells, (select(exists, index as u32, 0) * Self::__in_runs(axis.1, self.0.is_aligned)) as usize, 0)
    }
    fn __one_batch(self) -> Self { Shaped(TileMatrixShape { batches: (1, 0), ..self.0 }) }
    fn __one_head(self) -> Self { Shaped(TileMatrixShape { heads: (1, 0), ..self.0 }) }
}

impl<T> TileMatrix<T> {
    fn new(cells: &[T], rows: usize, columns: usize) -> Self { Self::strided(cells, rows, columns, columns) }
    fn strided(cells: &[T], rows: usize, columns: usize, stride: usize) -> Self {
        TileMatrix { cells: Shaped::<T>::__extent(cells, rows, columns, stride), shape: Shaped::__new(rows, columns, stride) }
    }
    fn rows(self) -> usize { self.shape.__rows() }
    fn columns(self) -> usize { self.shape.__columns() }
    fn batches(self) -> usize { self.shape.0.batches.0 as usize }
    fn heads(self) -> usize { self.shape.0.heads.0 as usize }
    fn transposed(self) -> Self { TileMatrix { cells: self.cells, shape: self.shape.__transposed() } }
    fn batch(self, index: usize) -> Self {
        TileMatrix { cells: self.shape.__nth(self.cells, self.shape.0.batches, index), shape: self.shape.__one_batch() }
    }
    fn head(self, index: usize) -> Self {
        TileMatrix { cells: self.shape.__nth(self.cells, self.shape.0.heads, index), shape: self.shape.__one_head() }
    }
    fn window<const R: usize, const C: usize>(self, top: usize, left: usize) -> TileWindow<T, R, C> {
        TileWindow { cells: self.cells, window: self.shape.__window(top, left) }
    }
}

impl<T> TileMatrixMut<T> {
    fn new(cells: &mut [T], rows: usize, columns: usize) -> Self { Self::strided(cells, rows, columns, columns) }
    fn strided(cells: &mut [T], rows: usize, columns: usize, stride: usize) -> Self {
        TileMatrixMut { cells: Shaped::<T>::__extent(cells, rows, columns, stride), shape: Shaped::__new(rows, columns, stride) }
    }
    fn rows(&self) -> usize { self.shape.__rows() }
    fn columns(&self) -> usize { self.shape.__columns() }
    fn batches(&self) -> usize { self.shape.0.batches.0 as usize }
    fn heads(&self) -> usize { self.shape.0.heads.0 as usize }
    fn transposed(self) -> Self { TileMatrixMut { cells: self.cells, shape: self.shape.__transposed() } }
    fn batch(&mut self, index: usize) -> Self {
        TileMatrixMut { cells: self.shape.__nth(self.cells, self.shape.0.batches, index), shape: self.shape.__one_batch() }
    }
    fn head(&mut self, index: usize) -> Self {
        TileMatrixMut { cells: self.shape.__nth(self.cells, self.shape.0.heads, index), shape: self.shape.__one_head() }
    }
    fn as_matrix(&self) -> TileMatrix<T> { TileMatrix { cells: self.cells, shape: self.shape } }
}
