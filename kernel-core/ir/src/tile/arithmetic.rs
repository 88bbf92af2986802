//! Shorthand for the arithmetic on `U32` indices that lowered tiles are full of.

use super::{BAND_OWNERS, BAND_ROWS, TileOp};
use crate::{Address, BinaryOp, Builder, Builtin, MemoryId, MemoryType, Op, Operand};

impl Builder {
    fn folded(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        match (a, b) {
            (Operand::Constant(a), Operand::Constant(b)) => op.apply(a, b).into(),
            _ => self.binary(op, a, b),
        }
    }

    pub(super) fn sum(&mut self, a: impl Into<Operand>, b: impl Into<Operand>) -> Operand {
        self.folded(BinaryOp::Add, a.into(), b.into())
    }

    pub(super) fn times(&mut self, a: impl Into<Operand>, b: impl Into<Operand>) -> Operand {
        self.folded(BinaryOp::Multiply, a.into(), b.into())
    }

    /// `a * b + c`.
    pub(super) fn affine(&mut self, a: impl Into<Operand>, b: impl Into<Operand>, c: impl Into<Operand>) -> Operand {
        let product = self.times(a, b);
        self.sum(product, c)
    }

    pub(super) fn quotient(&mut self, a: Operand, divisor: u32) -> Operand {
        self.folded(BinaryOp::Divide, a, divisor.into())
    }

    pub(super) fn remainder(&mut self, a: Operand, divisor: u32) -> Operand {
        self.folded(BinaryOp::Remainder, a, divisor.into())
    }

    pub(super) fn below(&mut self, a: impl Into<Operand>, b: impl Into<Operand>) -> Operand {
        self.folded(BinaryOp::Less, a.into(), b.into())
    }

    pub(super) fn equal(&mut self, a: impl Into<Operand>, b: impl Into<Operand>) -> Operand {
        self.folded(BinaryOp::Equal, a.into(), b.into())
    }

    /// A counted loop, which the optimiser unrolls since it indexes registers.
    pub(super) fn each(&mut self, count: u32, body: impl FnOnce(&mut Self, Operand)) {
        self.for_loop(count, |b, index, _| body(b, index));
    }

    /// The row of a tile that is this invocation's `own`th. It has two in each band.
    pub(super) fn own_row(&mut self, invocations: u32, own: Operand) -> Operand {
        let index = self.builtin(Builtin::LocalIndex);
        let (owners, lane) = (self.quotient(index, BAND_OWNERS), self.remainder(index, BAND_OWNERS));
        let (band, half, within) = (self.quotient(own, 2), self.remainder(own, 2), self.quotient(lane, 4));
        let (first, down) = (self.affine(owners, BAND_ROWS, within), self.times(half, 8u32));
        let down = self.affine(band, invocations / BAND_OWNERS * BAND_ROWS, down);
        self.sum(first, down)
    }

    /// This invocation's place among the four that share its rows.
    pub(super) fn place_in_row(&mut self) -> Operand {
        let index = self.builtin(Builtin::LocalIndex);
        self.remainder(index, 4)
    }

    /// The first column of this invocation's pair in the `octet`th eight columns.
    pub(super) fn own_column(&mut self, octet: Operand) -> Operand {
        let (place, first) = (self.place_in_row(), self.times(octet, 8u32));
        self.affine(place, 2u32, first)
    }

    /// The address of the pair of slots at [`own_row`](Self::own_row) and [`own_column`](Self::own_column).
    pub(super) fn pair(&mut self, tile: MemoryId, own: Operand, octet: Operand) -> Address {
        let (band, half) = (self.quotient(own, 2), self.remainder(own, 2));
        let pair = self.affine(octet, 2u32, half);
        let pair = self.affine(band, self.kernel.tile(tile).columns / 4, pair);
        let slot = self.times(pair, 2u32);
        self.slot(tile, slot)
    }

    pub(super) fn slot(&mut self, tile: MemoryId, slot: impl Into<Operand>) -> Address {
        self.element(Address::new(tile, 0u32), slot.into(), self.kernel.tile(tile).element.bytes())
    }

    /// The address `count` elements of `bytes` further on, with no guard and no constant part.
    pub(super) fn element(&mut self, start: Address, count: Operand, bytes: u32) -> Address {
        let first = self.sum(start.index, start.offset);
        let index = self.affine(count, bytes / self.kernel.memories[start.memory.index()].unit, first);
        Address::new(start.memory, index)
    }

    pub(super) fn load_many(&mut self, address: Address, cell: MemoryType, count: u32) -> Vec<Operand> {
        let results: Vec<_> = (0..count).map(|_| self.kernel.add_value(cell.ty)).collect();
        self.push(Op::Load { results: results.clone(), address, cell });
        results.into_iter().map(Operand::from).collect()
    }

    pub(super) fn store_many(&mut self, address: Address, cell: MemoryType, values: Vec<Operand>) {
        self.push(Op::Store { address, cell, values });
    }

    /// Appends an operation on tiles that has no results.
    pub fn tile_op(&mut self, op: TileOp, addresses: &[Address], operands: &[Operand]) {
        self.push(Op::Tile { op, addresses: addresses.to_vec(), operands: operands.to_vec(), results: Vec::new() });
    }
}
