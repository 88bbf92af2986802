//! Random products of cooperative matrices, in the shapes that real kernels have: factors staged through shared memory
//! in a loop, and sums that lanes read back and rescale on the way.
//!
//! Every element is a small integer, so each sum is exact in `f16` and in any order.

use super::collectives::{Phase, Workgroup};
use super::{Generator, ViewShape, WORKGROUPS};
use crate::BinaryOp::{Add, And, Divide, Less, Multiply, Remainder};
use crate::Scalar::{F32, U32};
use crate::abi::MatrixShape;
use crate::{Address, Builtin, Expression, MatrixRole, MatrixType, MemoryId, MemoryType, Op, Operand, Space, Type};
use crate::{UnaryOp, VariableId};

/// The most subgroups of a workgroup that multiply.
const MAX_SUBGROUPS: u32 = 4;

/// Matrices in a memory, one after the other.
#[derive(Clone, Copy)]
struct MatrixTile {
    memory: MemoryId,
    ty: MatrixType,
    row_major: bool,
    /// The elements from the start of one row to the next, or of one column to the next.
    stride: u32,
    /// Where this workgroup's matrices start.
    start: Operand,
    /// How many matrices the workgroup has: one that its subgroups share, or one for each.
    count: u32,
}

impl MatrixTile {
    /// The elements that one matrix takes, padding included.
    fn len(self) -> u32 {
        self.stride * u32::from(if self.row_major { self.ty.rows } else { self.ty.columns })
    }

    fn cell(self) -> MemoryType {
        if self.ty.half { MemoryType { ty: U32, bytes: 2 } } else { MemoryType::of(F32) }
    }
}

/// The tiles that are in buffers, which must be added before any shared memory.
#[derive(Clone, Copy)]
pub(super) struct MatrixBuffers {
    shape: MatrixShape,
    right: MatrixTile,
    sums: MatrixTile,
}

#[derive(Clone, Copy)]
pub(super) struct Tiles {
    left: MatrixTile,
    /// In shared memory and in a buffer.
    right: [MatrixTile; 2],
    /// In shared memory and in a buffer.
    sums: [MatrixTile; 2],
    /// How many subgroups multiply.
    subgroups: u32,
    /// Whether the workgroup certainly has no others.
    all_subgroups: bool,
}

fn matrix_type(shape: MatrixShape, role: MatrixRole) -> MatrixType {
    let (rows, columns, half) = match role {
        MatrixRole::A => (shape.m, shape.k, shape.half_factors),
        MatrixRole::B => (shape.k, shape.n, shape.half_factors),
        MatrixRole::C => (shape.m, shape.n, shape.half_sums),
    };
    MatrixType { rows: rows as u8, columns: columns as u8, half, role }
}

impl Generator {
    /// Adds a tile to a new shared memory, or to a new buffer if there is a list of those.
    fn add_tile(&mut self, name: &str, ty: MatrixType, count: u32, views: Option<&mut Vec<ViewShape>>) -> MatrixTile {
        let (row_major, unit) = (self.rng.bool(), if ty.half { 2 } else { 4 });
        // Rows start at multiples of 16 bytes.
        let stride = u32::from(if row_major { ty.columns } else { ty.rows }) + self.rng.u32(..2) * 16 / unit;
        let mut tile = MatrixTile { memory: MemoryId(0), ty, row_major, stride, start: 0u32.into(), count };
        let bytes = count * tile.len() * unit;
        if let Some(views) = views {
            views.push(ViewShape { bytes: bytes * WORKGROUPS, align: 16 });
            let workgroup = self.b.builtin(Builtin::WorkgroupId(0));
            tile.start = self.b.binary(Multiply, workgroup, count * tile.len());
            tile.memory = self.b.buffer(name, true, unit);
        } else {
            tile.memory = self.b.memory(name, Space::Shared { bytes, racy: false }, unit);
        }
        tile
    }

    pub(super) fn add_matrix_buffers(&mut self, views: &mut Vec<ViewShape>, shape: MatrixShape) -> MatrixBuffers {
        let right = self.add_tile("right_buffer", matrix_type(shape, MatrixRole::B), 1, Some(views));
        let sums = self.add_tile("sums_buffer", matrix_type(shape, MatrixRole::C), MAX_SUBGROUPS, Some(views));
        MatrixBuffers { shape, right, sums }
    }

    pub(super) fn add_tiles(&mut self, buffers: MatrixBuffers, (min_size, max_size): (u32, u32)) -> Tiles {
        let certain = self.invocations() / max_size;
        let subgroups = if self.chance(4) { 1 } else { certain.min(MAX_SUBGROUPS) };
        let [left, right, sums] =
            [("left", MatrixRole::A), ("right", MatrixRole::B), ("sums", MatrixRole::C)].map(|(name, role)| {
                let count = if role == MatrixRole::B { 1 } else { subgroups };
                self.add_tile(name, matrix_type(buffers.shape, role), count, None)
            });
        let sums = [sums, MatrixTile { count: subgroups, ..buffers.sums }];
        Tiles {
            left,
            right: [right, buffers.right],
            sums,
            subgroups,
            all_subgroups: subgroups == certain && min_size == max_size,
        }
    }
}

impl Workgroup<'_> {
    /// Accumulates a product, and observes it. With `depth`, other statements may stand between its steps.
    pub fn product(&mut self, depth: u32) {
        let Some(tiles) = self.tiles.take() else { return };
        let ty = Type::Matrix(tiles.sums[0].ty);
        let zero = self.g.b.compute(ty, Expression::MatrixZero);
        let sums: Vec<_> = (0..self.g.rng.u32(1..=2)).map(|_| self.g.b.variable("sum", zero)).collect();
        let step = |this: &mut Self| {
            if this.g.chance(3) {
                this.rescale(tiles, sums[0]);
            }
            this.multiply(tiles, &sums);
            if depth > 0 && this.g.rng.bool() {
                this.statement(0);
            }
        };
        if self.g.chance(4) {
            step(self)
        } else {
            self.uniform_loop(step)
        }
        for &sum in &sums {
            let tile = self.spill(tiles, sum);
            self.enter(tile.memory, Phase::Read);
            self.for_each_element(tile, |this, address| _ = this.read_element(tile, address));
        }
        self.tiles = Some(tiles);
    }

    /// Stages two factors, and adds their product to each sum.
    fn multiply(&mut self, tiles: Tiles, sums: &[VariableId]) {
        let factors = [tiles.left, tiles.right[usize::from(self.g.chance(4))]];
        for tile in factors {
            self.enter(tile.memory, Phase::Exclusive);
            self.for_each_element(tile, |this, address| {
                this.g.observe(&[address.index]);
                let small = this.g.below(3u32);
                this.write_element(tile, address, small);
            });
        }
        self.enter_all(&factors.map(|tile| (tile.memory, Phase::Read)));
        self.in_multiplying_subgroups(tiles, |this| {
            let [left, right] = factors.map(|tile| this.load_matrix(tile));
            for &sum in sums {
                let old = this.g.b.get(sum);
                let new = this.g.b.matrix_mul_add(left, right, old);
                this.g.b.set(sum, new);
            }
        });
    }

    /// Sends a sum through memory, where lanes change each element, as attention does between its steps.
    fn rescale(&mut self, tiles: Tiles, sum: VariableId) {
        let tile = self.spill(tiles, sum);
        self.enter(tile.memory, Phase::Exclusive);
        self.for_each_element(tile, |this, address| {
            let old = this.read_element(tile, address);
            let new = this.g.b.binary(And, old, 7u32);
            this.write_element(tile, address, new);
        });
        self.enter(tile.memory, Phase::Read);
        self.in_multiplying_subgroups(tiles, |this| {
            let matrix = this.load_matrix(tile);
            this.g.b.set(sum, matrix);
        });
    }

    /// Stores each subgroup's sum, and returns where.
    fn spill(&mut self, tiles: Tiles, sum: VariableId) -> MatrixTile {
        let tile = tiles.sums[usize::from(self.g.chance(4))];
        self.enter(tile.memory, Phase::Exclusive);
        self.in_multiplying_subgroups(tiles, |this| {
            let (value, address) = (this.g.b.get(sum), this.matrix_address(tile));
            this.g.b.push(Op::MatrixStore { value, address, stride: tile.stride.into(), row_major: tile.row_major });
        });
        tile
    }

    fn in_multiplying_subgroups(&mut self, tiles: Tiles, write: impl FnOnce(&mut Self)) {
        if tiles.all_subgroups {
            return write(self);
        }
        let subgroup = self.g.b.builtin(Builtin::SubgroupId);
        let multiplies = self.g.b.binary(Less, subgroup, tiles.subgroups);
        self.if_then(multiplies, write);
    }

    fn matrix_address(&mut self, tile: MatrixTile) -> Address {
        let matrix = if tile.count > 1 { self.g.b.builtin(Builtin::SubgroupId) } else { 0u32.into() };
        Address::new(tile.memory, self.g.flat_index(matrix, tile.len(), tile.start))
    }

    fn load_matrix(&mut self, tile: MatrixTile) -> Operand {
        let address = self.matrix_address(tile);
        self.g.b.matrix_load(tile.ty, address, tile.stride.into(), tile.row_major)
    }

    /// Shares a tile's elements, but not its padding, among the invocations.
    fn for_each_element(&mut self, tile: MatrixTile, visit: impl FnOnce(&mut Self, Address)) {
        let (invocations, line) = (self.g.invocations(), if tile.row_major { tile.ty.columns } else { tile.ty.rows });
        let elements = tile.count * u32::from(tile.ty.rows) * u32::from(tile.ty.columns);
        let (label, index) = (self.g.b.kernel.add_label(), self.g.b.kernel.add_value(U32));
        let body = self.block(|this| {
            let element = this.g.flat_index(index.into(), invocations, this.local);
            let exists = this.g.b.binary(Less, element, elements);
            this.if_then(exists, |this| {
                let [outer, inner] = [Divide, Remainder].map(|op| this.g.b.binary(op, element, u32::from(line)));
                let position = this.g.flat_index(outer, tile.stride, inner);
                let position = this.g.b.binary(Add, tile.start, position);
                visit(this, Address::new(tile.memory, position));
            });
        });
        self.g.b.push(Op::For { label, index, count: elements.div_ceil(invocations).into(), body });
    }

    /// Observes an element, and returns it as an integer.
    fn read_element(&mut self, tile: MatrixTile, address: Address) -> Operand {
        let stored = self.g.b.load(address, tile.cell());
        let float = if tile.ty.half { self.g.b.unary(UnaryOp::HalfToFloat, stored) } else { stored };
        let integer = self.g.b.convert(float, U32);
        self.g.observe(&[integer]);
        integer
    }

    fn write_element(&mut self, tile: MatrixTile, address: Address, integer: Operand) {
        let float = self.g.b.convert(integer, F32);
        let stored = if tile.ty.half { self.g.b.unary(UnaryOp::FloatToHalf, float) } else { float };
        self.g.b.store(address, tile.cell(), stored);
    }
}
