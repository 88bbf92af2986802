// `kernel_core::tile`: tiles in registers. `kernel_ir::tile` explains which invocation holds which element.

#[rust(crate::tile::TileElement)]
trait TileElement: Copy {}
impl<T: Number> TileElement for T {}
impl TileElement for bool {}
impl TileElement for f16 {}
impl TileElement for bf16 {}

#[rust(crate::tile::Factor)]
trait TileFactor: TileElement { type Sum: TileElement; }
impl TileFactor for f16 { type Sum = f32; }
impl TileFactor for bf16 { type Sum = f32; }
impl TileFactor for f32 { type Sum = f32; }
impl TileFactor for f64 { type Sum = f64; }
impl TileFactor for i8 { type Sum = i32; }

#[rust(crate::tile::Tile)]
#[derive(Clone, Copy)]
struct Tile<T, const R: usize, const C: usize>(RawTile<T, R, C>);

#[rust(crate::tile::Rows)]
#[derive(Clone, Copy)]
struct TileRows<T, const R: usize>(RawTile<T, R, 0>);

fn tile_invocations() -> usize { builtin_workgroup_size(0) * builtin_workgroup_size(1) * builtin_workgroup_size(2) }

// How many rows of a tile of `rows` each invocation has a share of.
fn own_rows(rows: usize) -> usize { raw_divide(rows * 4, tile_invocations()) }

// The row that is this invocation's `own`th.
fn own_row(own: usize) -> usize {
    let index = builtin_local_index();
    (index >> 5) * 16 + ((index & 31) >> 2) + ((own >> 1) * (tile_invocations() >> 1) + (own & 1) * 8)
}

fn own_row_of_slot<const C: usize>(slot: usize) -> usize { raw_divide(slot, C / 2) * 2 + ((slot >> 1) & 1) }

fn column_of_slot<const C: usize>(slot: usize) -> usize {
    (builtin_local_index() & 3) * 2 + ((raw_remainder(slot, C / 2) >> 2) * 8 + (slot & 1))
}

fn build_tile<T, const R: usize, const C: usize, F: FnMut(usize) -> T>(mut at_slot: F) -> Tile<T, R, C> {
    if C == 0 {
        compile_error::<()>("a tile cannot have no columns");
    }
    let tile = tile_new::<T, R, C>();
    counted_loop(own_rows(R) * (C / 4), |slot: usize| *tile_slot(tile, slot) = at_slot(slot));
    Tile(tile)
}

fn build_rows<T, const R: usize, F: FnMut(usize) -> T>(mut at_slot: F) -> TileRows<T, R> {
    let rows = tile_new::<T, R, 0>();
    counted_loop(own_rows(R), |own: usize| *tile_slot(rows, own) = at_slot(own));
    TileRows(rows)
}

impl<T, const R: usize, const C: usize> Tile<T, R, C> {
    fn splat(value: T) -> Self {
        let tile = tile_new::<T, R, C>();
        tile_fill(tile, value);
        Tile(tile)
    }
    fn zeros() -> Self { Self::splat(zeroed::<T>()) }
    fn from_fn<F: Fn(usize, usize) -> T>(element: F) -> Self {
        build_tile(|slot: usize| element(own_row(own_row_of_slot::<C>(slot)), column_of_slot::<C>(slot)))
    }
    fn load(matrix: TileMatrix<T>, top: usize, left: usize) -> Self {
        let tile = tile_new::<T, R, C>();
        tile_load(tile, matrix.cells, matrix.shape.__window(top, left));
        Tile(tile)
    }
    fn repeat_row(row: &[T], left: usize) -> Self { Self::__repeat(row, left, false) }
    fn repeat_column(column: &[T], top: usize) -> Self { Self::__repeat(column, top, true) }
    fn __repeat(line: &[T], start: usize, is_column: bool) -> Self {
        let (tile, rest) = (tile_new::<T, R, C>(), slice_len(line) - raw_min(start, slice_len(line)));
        let (len, start) = (raw_min(rest, 256) as u32, select(rest > 0, start, 0));
        tile_load(tile, slice_part(line, start, rest), (256u32, len, 0u32, 0u32, 0u32, is_column));
        Tile(tile)
    }
    fn store(self, matrix: &mut TileMatrixMut<T>, top: usize, left: usize) {
        tile_store(&*matrix.cells, self.0, matrix.shape.__window(top, left));
    }

    fn __at(self, slot: usize) -> T { read(tile_slot(self.0, slot)) }
    fn map<U, F: Fn(T) -> U>(self, f: F) -> Tile<U, R, C> { build_tile(|slot: usize| f(self.__at(slot))) }
    fn map_at<U, F: Fn(usize, usize, T) -> U>(self, f: F) -> Tile<U, R, C> {
        build_tile(|slot: usize| f(own_row(own_row_of_slot::<C>(slot)), column_of_slot::<C>(slot), self.__at(slot)))
    }
    fn zip<U, V, F: Fn(T, U) -> V>(self, other: Tile<U, R, C>, f: F) -> Tile<V, R, C> {
        build_tile(|slot: usize| f(self.__at(slot), other.__at(slot)))
    }
    fn zip_at<U, V, F: Fn(usize, usize, T, U) -> V>(self, other: Tile<U, R, C>, f: F) -> Tile<V, R, C> {
        build_tile(|slot: usize| {
            f(own_row(own_row_of_slot::<C>(slot)), column_of_slot::<C>(slot), self.__at(slot), other.__at(slot))
        })
    }
    fn zip_rows<U, V, F: Fn(T, U) -> V>(self, rows: TileRows<U, R>, f: F) -> Tile<V, R, C> {
        build_tile(|slot: usize| f(self.__at(slot), rows.__at(own_row_of_slot::<C>(slot))))
    }
    fn reduce_rows<F: Fn(T, T) -> T>(self, f: F) -> TileRows<T, R> {
        let own: TileRows<T, R> = build_rows(|own: usize| {
            let first = (own >> 1) * (C / 2) + (own & 1) * 2;
            let mut total = self.__at(first);
            counted_loop(C / 4 - 1, |i: usize| total = f(total, self.__at(first + ((i + 1) >> 1) * 4 + ((i + 1) & 1))));
            total
        });
        own.__combine(1, &f).__combine(2, &f)
    }

    fn add_product<F, const K: usize, A: LeftFactor<F, R, K>>(&mut self, left: A, right: Panel<F, K, C>) {
        left.__multiply(&mut self.0, right);
    }
}

#[rust(crate::tile::LeftFactor)]
trait LeftFactor<T, const R: usize, const K: usize>: Copy {
    fn __multiply<S, const C: usize>(self, sums: &mut RawTile<S, R, C>, right: Panel<T, K, C>);
}
impl<T, const R: usize, const K: usize> LeftFactor<T, R, K> for Panel<T, R, K> {
    fn __multiply<S, const C: usize>(self, sums: &mut RawTile<S, R, C>, right: Panel<T, K, C>) {
        tile_product(sums, self, right);
    }
}
impl<T, const R: usize, const K: usize> LeftFactor<T, R, K> for Tile<T, R, K> {
    fn __multiply<S, const C: usize>(self, sums: &mut RawTile<S, R, C>, right: Panel<T, K, C>) {
        tile_product(sums, (self.0, false), right);
    }
}

impl<T, const R: usize> TileRows<T, R> {
    fn splat(value: T) -> Self {
        let rows = tile_new::<T, R, 0>();
        tile_fill(rows, value);
        TileRows(rows)
    }
    fn from_fn<F: Fn(usize) -> T>(element: F) -> Self { build_rows(|own: usize| element(own_row(own))) }
    fn __at(self, own: usize) -> T { read(tile_slot(self.0, own)) }
    fn map<U, F: Fn(T) -> U>(self, f: F) -> TileRows<U, R> { build_rows(|own: usize| f(self.__at(own))) }
    fn zip<U, V, F: Fn(T, U) -> V>(self, other: TileRows<U, R>, f: F) -> TileRows<V, R> {
        build_rows(|own: usize| f(self.__at(own), other.__at(own)))
    }
    fn store(self, to: &mut [T], top: usize) {
        let room = slice_len(to) - raw_min(top, slice_len(to));
        counted_loop(own_rows(R), |own: usize| {
            let (row, value) = (own_row(own), self.__at(own));
            if (builtin_local_index() & 3 == 0) & (row < room) {
                *slice_element(to, top + row) = value;
            }
        });
    }

    // Both partners give `f` the same operands in the same order, so they get the same bits.
    fn __combine<F: Fn(T, T) -> T>(self, bit: u32, f: &F) -> Self {
        let (theirs, is_first) = (tile_new::<T, R, 0>(), builtin_local_index() as u32 & bit == 0);
        tile_exchange(theirs, self.0, bit);
        self.zip(TileRows(theirs), |own: T, other: T| f(select(is_first, own, other), select(is_first, other, own)))
    }
}
