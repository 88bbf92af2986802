//! Lowers the loads and stores that move a tile between its slots and a matrix.

use super::lower::Lowering;
use super::plan::flag;
use super::{RUN_BYTES, TileShape};
use crate::{Address, BinaryOp, Builder, Constant, MemoryId, MemoryType, Operand, SubgroupOp};

/// A part of a matrix. All but the flag are as the matrix is stored, and neither sum of a corner and a side can wrap.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub matrix: Address,
    pub rows: Operand,
    pub columns: Operand,
    pub stride: Operand,
    pub top: Operand,
    pub left: Operand,
    pub is_transposed: bool,
}

impl Window {
    pub fn new(matrix: Address, operands: &[Operand]) -> Self {
        let &[rows, columns, stride, top, left, transposed] = operands else {
            unreachable!("a window has six operands")
        };
        Self { matrix, rows, columns, stride, top, left, is_transposed: flag(transposed) }
    }

    /// The address of a stored row and column, and whether the matrix has them.
    pub fn locate(self, b: &mut Builder, row: Operand, column: Operand, bytes: u32) -> (Address, Operand) {
        let (has_row, has_column) = (b.below(row, self.rows), b.below(column, self.columns));
        let (has_row, index) = (b.and(self.matrix.guard, has_row), b.affine(row, self.stride, column));
        (b.element(self.matrix, index, bytes), b.and(has_row, has_column))
    }

    /// As [`locate`](Self::locate), for a row and a column of the tile.
    fn locate_in_tile(self, b: &mut Builder, row: Operand, column: Operand, bytes: u32) -> (Address, Operand) {
        let (down, across) = if self.is_transposed { (column, row) } else { (row, column) };
        let (row, column) = (b.sum(self.top, down), b.sum(self.left, across));
        self.locate(b, row, column, bytes)
    }
}

impl Lowering<'_> {
    /// Whether each `count` neighbours in a row of the tile are so in the matrix, and all inside it or all outside.
    fn moves_together(&self, window: Window, count: u32) -> bool {
        !window.is_transposed
            && self.plan.is_multiple(window.columns, count)
            && self.plan.is_multiple(window.left, count)
    }

    /// Gives `body` the slots of each piece that moves as one, its place in the matrix, whether it is there, and its length.
    fn for_each_piece(
        &self,
        b: &mut Builder,
        tile: MemoryId,
        window: Window,
        body: impl Fn(&mut Builder, Address, (Address, Operand), u32),
    ) {
        let (shape, len) = (b.kernel.tile(tile), if self.moves_together(window, 2) { 2 } else { 1 });
        let bytes = shape.element.bytes();
        b.each(2 * shape.bands(self.plan.invocations), |b, own| {
            let row = b.own_row(self.plan.invocations, own);
            b.each(shape.columns / 8, |b, octet| {
                let (pair, column) = (b.pair(tile, own, octet), b.own_column(octet));
                for first in (0..2u32).step_by(len as usize) {
                    let (slots, column) = (b.element(pair, first.into(), bytes), b.sum(column, first));
                    let place = window.locate_in_tile(b, row, column, bytes);
                    body(b, slots, place, len);
                }
            });
        });
    }

    pub fn load(&self, b: &mut Builder, tile: MemoryId, window: Window) {
        let cell = b.kernel.tile(tile).element.cell();
        let zero = Operand::from(Constant::new(cell.ty, 0));
        self.for_each_piece(b, tile, window, |b, slots, (address, is_inside), len| {
            let read = |b: &mut Builder, guard| {
                let values = b.load_many(Address { guard, ..address }, cell, len);
                b.store_many(slots, cell, values);
            };
            // With no branch between them, a GPU has all the loads in flight together. The executor ignores guards.
            if self.plan.is_for_executor {
                b.if_else(is_inside, |b| read(b, true.into()), |b| b.store_many(slots, cell, vec![zero; len as usize]));
            } else {
                read(b, is_inside);
            }
        });
    }

    pub fn store(&self, b: &mut Builder, tile: MemoryId, window: Window) {
        let shape = b.kernel.tile(tile);
        let is_in_runs = self.plan.has_shuffles
            && shape.element.cell() == HALF
            && shape.columns.is_multiple_of(32)
            && self.moves_together(window, 8)
            && self.plan.are_rows_aligned(&b.kernel, window.matrix, window.stride, [2, RUN_BYTES]);
        if is_in_runs {
            return self.store_runs(b, tile, shape, window);
        }
        self.for_each_piece(b, tile, window, |b, slots, (address, is_inside), len| {
            let values = b.load_many(slots, shape.element.cell(), len);
            b.if_then(is_inside, |b| b.store_many(address, shape.element.cell(), values));
        });
    }

    /// The four owners of a row would write only half a sector of 16-bit elements. So they first trade their pairs, until
    /// each has a whole run.
    fn store_runs(&self, b: &mut Builder, tile: MemoryId, shape: TileShape, window: Window) {
        [1, 2].into_iter().for_each(|bit| self.check_lane_order(b, bit));
        b.each(shape.columns / 32, |b, group| {
            b.each(2 * shape.bands(self.plan.invocations), |b, own| {
                let mut words = [0u32, 1, 2, 3].map(|within| {
                    let octet = b.affine(group, 4u32, within);
                    let pair = b.pair(tile, own, octet);
                    let halves = b.load_many(pair, HALF, 2);
                    let high = b.binary(BinaryOp::ShiftLeft, halves[1], 16u32);
                    b.binary(BinaryOp::Or, halves[0], high)
                });
                transpose_among_four(b, &mut words);
                let (row, place) = (b.own_row(self.plan.invocations, own), b.place_in_row());
                let octet = b.affine(group, 4u32, place);
                let column = b.times(octet, 8u32);
                let (address, is_inside) = window.locate_in_tile(b, row, column, 2);
                b.if_then(is_inside, |b| b.store_many(address, MemoryType::U32, words.to_vec()));
            });
        });
    }
}

const HALF: MemoryType = MemoryType { ty: crate::Scalar::U32, bytes: 2 };

/// Gives each of four neighbouring lanes, as its word `i`, the word of lane `i` that has its own number.
fn transpose_among_four(b: &mut Builder, words: &mut [Operand; 4]) {
    let place = b.place_in_row();
    for bit in [1, 2] {
        let own = b.binary(BinaryOp::And, place, bit as u32);
        let is_lower = b.equal(own, 0u32);
        for low in (0..4).filter(|word| word & bit == 0) {
            let given = b.select(is_lower, words[low + bit], words[low]);
            let taken = b.subgroup(SubgroupOp::ShuffleXor((bit as u32).into()), given);
            words[low] = b.select(is_lower, words[low], taken);
            words[low + bit] = b.select(is_lower, taken, words[low + bit]);
        }
    }
}
