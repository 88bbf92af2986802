//! Lowers products: to NVIDIA's own operation, to cooperative matrices, or to multiply-adds.

use super::lower::Lowering;
use super::panels::PanelLayout;
use super::plan::Method;
use super::{Element, Mma, TileOp};
use crate::{Address, BinaryOp, Builder, MemoryId, Operand, Scalar, StatementId, UnaryOp};

/// A factor in shared memory, seen as lines (the left one's rows, the right one's columns) along the inner dimension, K.
#[derive(Clone, Copy)]
pub(super) struct Factor {
    pub layout: PanelLayout,
    pub stage: Operand,
    /// Whether each line is a stored row.
    pub is_k_major: bool,
}

impl Factor {
    pub fn depth(self) -> u32 {
        if self.is_k_major { self.layout.shape.columns } else { self.layout.shape.rows }
    }

    pub fn at(self, b: &mut Builder, line: Operand, k: Operand) -> Address {
        let (row, column) = if self.is_k_major { (line, k) } else { (k, line) };
        self.layout.at(b, self.stage, row, column)
    }

    /// For each of one or two lines, its numbers at an even `k` and the next, in the type of the sums.
    fn read(self, b: &mut Builder, [line, k]: [Operand; 2], lines: u32) -> Vec<[Operand; 2]> {
        let element = self.layout.shape.element;
        let read = |b: &mut Builder, line, k, count| {
            let address = self.at(b, line, k);
            let values = b.load_many(address, element.cell(), count);
            Vec::from_iter(values.into_iter().map(|value| widen(b, element, value)))
        };
        if self.is_k_major {
            let along = |next| {
                let line = b.sum(line, next);
                let values = read(b, line, k, 2);
                [values[0], values[1]]
            };
            return (0..lines).map(along).collect();
        }
        let later = b.sum(k, 1u32);
        let (first, second) = (read(b, line, k, lines), read(b, line, later, lines));
        first.into_iter().zip(second).map(Into::into).collect()
    }
}

impl Lowering<'_> {
    /// Each factor comes with whether it is transposed.
    pub fn product(&mut self, b: &mut Builder, id: StatementId, sums: MemoryId, factors: [(Address, Operand); 2]) {
        let [left, right] = [0, 1].map(|side| {
            let (address, is_transposed) = factors[side];
            let layout = self.plan.panels.get(&address.memory)?.layout;
            let is_k_major = self.plan.is_k_major(address.memory, side, is_transposed);
            Some(Factor { layout, stage: address.index, is_k_major })
        });
        let (right, left_address) = (right.expect("the right factor is a panel"), factors[0].0);
        let method = self.plan.method(sums);
        if method == Method::Mma {
            let is_k_major = [left.is_none_or(|left| left.is_k_major), right.is_k_major];
            let op = TileOp::Mma(Mma { is_k_major, is_async: self.plan.has_async_products, overwrites: false });
            let addresses = [Address::new(sums, 0u32), factors[1].0, left_address];
            if left.is_some() {
                return b.tile_op(op, &addresses, &[]);
            }
            let shape = b.kernel.tile(left_address.memory);
            let slots = b.load_many(left_address, shape.element.cell(), shape.slots(self.plan.invocations));
            return b.tile_op(op, &addresses[..2], &slots);
        }
        let left = left.unwrap_or_else(|| self.stage_factor(b, left_address.memory, self.plan.staged_factors[&id]));
        match method {
            Method::Fragments(blocks) => self.multiply_fragments(b, blocks, sums, [left, right]),
            _ => self.multiply_plainly(b, sums, left, right),
        }
    }

    /// Writes a tile to a panel, where every invocation can read it.
    fn stage_factor(&self, b: &mut Builder, tile: MemoryId, layout: PanelLayout) -> Factor {
        let (shape, stage) = (layout.shape, 0u32.into());
        // The product before this one, in a loop, may still be reading.
        b.barrier();
        b.each(2 * shape.bands(self.plan.invocations), |b, own| {
            let row = b.own_row(self.plan.invocations, own);
            b.each(shape.columns / 8, |b, octet| {
                let (pair, column) = (b.pair(tile, own, octet), b.own_column(octet));
                let (values, to) = (b.load_many(pair, shape.element.cell(), 2), layout.at(b, stage, row, column));
                b.store_many(to, shape.element.cell(), values);
            });
        });
        b.barrier();
        Factor { layout, stage, is_k_major: true }
    }

    fn multiply_plainly(&self, b: &mut Builder, sums: MemoryId, left: Factor, right: Factor) {
        let shape = b.kernel.tile(sums);
        let cell = shape.element.cell();
        b.each(right.depth() / 2, |b, step| {
            let k = b.times(step, 2u32);
            let rows = (0..2 * shape.bands(self.plan.invocations)).map(|own| {
                let row = b.own_row(self.plan.invocations, own.into());
                left.read(b, [row, k], 1)[0]
            });
            let rows: Vec<_> = rows.collect();
            b.each(shape.columns / 8, |b, octet| {
                let column = b.own_column(octet);
                let columns = right.read(b, [column, k], 2);
                for (own, row) in (0u32..).zip(rows) {
                    let pair = b.pair(sums, own.into(), octet);
                    let mut values = b.load_many(pair, cell, 2);
                    for (sum, column) in values.iter_mut().zip(&columns) {
                        *sum = row.into_iter().zip(column).fold(*sum, |sum, (x, &y)| multiply_add(b, x, y, sum));
                    }
                    b.store_many(pair, cell, values);
                }
            });
        });
    }
}

fn widen(b: &mut Builder, element: Element, value: Operand) -> Operand {
    match element {
        Element::F16 => b.unary(UnaryOp::HalfToFloat, value),
        Element::Bf16 => {
            let bits = b.binary(BinaryOp::ShiftLeft, value, 16u32);
            b.bitcast(bits, Scalar::F32)
        }
        Element::Scalar(_) => value,
    }
}

fn multiply_add(b: &mut Builder, x: Operand, y: Operand, sum: Operand) -> Operand {
    if b.scalar(sum).is_float() {
        return b.mul_add(x, y, sum);
    }
    let product = b.binary(BinaryOp::Multiply, x, y);
    b.binary(BinaryOp::Add, product, sum)
}
