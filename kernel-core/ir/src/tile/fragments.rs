//! Sums that are kept as cooperative matrices, called fragments.
//!
//! A fragment's elements can be reached only through memory. So any subgroup may own any of them, and each takes a block
//! that is as square as can be, which loads the fewest factors. They become slots by way of scratch memory.

use super::lower::Lowering;
use super::plan::add_shared;
use super::products::Factor;
use super::{Element, TILE_SIDE_UNIT, TileShape};
use crate::{Address, Builder, Builtin, Expression, Kernel, MatrixRole, MatrixType, MemoryId, MemoryType, Op, Operand};
use crate::{Scalar, Type, VariableId};

const SUM: MemoryType = MemoryType::of(Scalar::F32);
const ROLES: [MatrixRole; 2] = [MatrixRole::A, MatrixRole::B];
/// Spare elements after each row of the scratch memory, so that the rows of a band share no bank.
const PADDING: u32 = 8;

/// How the fragments of a tile are dealt to subgroups.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Blocks {
    side: u32,
    /// The blocks down the tile and across it.
    counts: [u32; 2],
    /// The fragments down a block and across it.
    fragments: [u32; 2],
}

impl Blocks {
    pub fn new(sums: TileShape, side: u32, subgroups: u32) -> Option<Self> {
        let (tall, wide) = (sums.rows / side, sums.columns / side);
        let grids = (1..=subgroups).filter(|&down| subgroups.is_multiple_of(down)).map(|down| [down, subgroups / down]);
        let blocks = grids.filter(|&[down, across]| tall.is_multiple_of(down) && wide.is_multiple_of(across));
        let blocks = blocks.map(|counts| Self { side, counts, fragments: [tall / counts[0], wide / counts[1]] });
        blocks.min_by_key(|blocks| blocks.fragments[0] + blocks.fragments[1])
    }

    fn ty(self, role: MatrixRole) -> MatrixType {
        MatrixType { rows: self.side as u8, columns: self.side as u8, half: role != MatrixRole::C, role }
    }

    /// This subgroup's place among the blocks. Where subgroups are smaller than they may be, spare ones repeat the work.
    fn own(self, b: &mut Builder) -> [Operand; 2] {
        let id = b.builtin(Builtin::SubgroupId);
        let block = b.remainder(id, self.counts[0] * self.counts[1]);
        [b.quotient(block, self.counts[1]), b.remainder(block, self.counts[1])]
    }

    /// The first row (0) or column (1) of a fragment of the block at `place` along that axis.
    fn start(self, b: &mut Builder, axis: usize, place: Operand, fragment: u32) -> Operand {
        b.affine(place, self.fragments[axis] * self.side, fragment * self.side)
    }
}

/// Room for all the rows of a tile, and for some of its columns at a time.
#[derive(Clone, Copy)]
pub(super) struct Scratch {
    memory: MemoryId,
    elements: u32,
}

impl Scratch {
    pub fn least_bytes(sums: &[TileShape]) -> u32 {
        sums.iter().map(|shape| shape.rows * TILE_SIDE_UNIT * 4).max().unwrap_or(0)
    }

    /// Takes as much of `room` as helps, if there are any sums.
    pub fn new(kernel: &mut Kernel, sums: &[TileShape], room: u32) -> Option<Self> {
        let elements = sums.iter().map(|&shape| shape.rows * Self::columns(shape, room / 4)[1]).max()?;
        let shape = TileShape { rows: 1, columns: elements, element: Element::Scalar(SUM), stages: 1 };
        Some(Self { memory: add_shared(kernel, "sums", shape, elements * 4), elements })
    }

    /// The columns that move at a time, and the elements from one row to the next.
    fn columns(shape: TileShape, elements: u32) -> [u32; 2] {
        let mut widths = (TILE_SIDE_UNIT..=shape.columns.min(64)).rev().filter(|width| width % TILE_SIDE_UNIT == 0);
        let fits = |&width: &u32| shape.columns.is_multiple_of(width) && shape.rows * (width + PADDING) <= elements;
        widths.find(fits).map_or([TILE_SIDE_UNIT; 2], |width| [width, width + PADDING])
    }
}

/// Some columns of a tile, on their way through scratch memory.
struct Round {
    scratch: MemoryId,
    /// Those columns, in units of a fragment's side.
    strips: Vec<u32>,
    pitch: u32,
}

impl Lowering<'_> {
    fn variables(&mut self, b: &mut Builder, blocks: Blocks, sums: MemoryId) -> Vec<VariableId> {
        let (count, ty) = (blocks.fragments[0] * blocks.fragments[1], Type::Matrix(blocks.ty(MatrixRole::C)));
        let declare = || (0..count).map(|_| b.kernel.add_variable("fragment", ty)).collect();
        self.fragments.entry(sums).or_insert_with(declare).clone()
    }

    pub fn multiply_fragments(&mut self, b: &mut Builder, blocks: Blocks, sums: MemoryId, factors: [Factor; 2]) {
        let (variables, own) = (self.variables(b, blocks, sums), blocks.own(b));
        b.each(factors[0].depth() / blocks.side, |b, step| {
            let k = b.times(step, blocks.side);
            let loaded = [0, 1].map(|axis| {
                let factor = factors[axis];
                let load = |fragment| {
                    let line = blocks.start(b, axis, own[axis], fragment);
                    let (address, is_row_major) = (factor.at(b, line, k), factor.is_k_major == (axis == 0));
                    b.matrix_load(blocks.ty(ROLES[axis]), address, factor.layout.pitch().into(), is_row_major)
                };
                Vec::from_iter((0..blocks.fragments[axis]).map(load))
            });
            let ready = self.exchange_deferred(b, blocks, &loaded).unwrap_or(loaded);
            add_products(b, &variables, ready);
        });
    }

    /// Keeps `loaded` for later, and gives the fragments that were kept before. So the tensor cores have work while the
    /// workgroup passes its barriers and loads the next.
    fn exchange_deferred(
        &mut self,
        b: &mut Builder,
        blocks: Blocks,
        loaded: &[Vec<Operand>; 2],
    ) -> Option<[Vec<Operand>; 2]> {
        if !self.plan.defers_fragments {
            return None;
        }
        let deferred = self.deferred.get_or_insert_with(|| {
            let declare = |axis: usize| {
                (0..blocks.fragments[axis])
                    .map(|_| b.kernel.add_variable("factor", Type::Matrix(blocks.ty(ROLES[axis]))))
                    .collect()
            };
            [0, 1].map(declare)
        });
        let mut exchange = |(&variable, &next): (&VariableId, &Operand)| {
            let kept = b.get(variable);
            b.set(variable, next);
            kept
        };
        Some([0, 1].map(|axis| deferred[axis].iter().zip(&loaded[axis]).map(&mut exchange).collect()))
    }

    /// Gives the deferred fragments, and leaves zeros in their place.
    fn take_deferred(&mut self, b: &mut Builder, blocks: Blocks) -> Option<[Vec<Operand>; 2]> {
        let zeros = [0, 1].map(|axis| {
            vec![
                b.compute(Type::Matrix(blocks.ty(ROLES[axis])), Expression::MatrixZero);
                blocks.fragments[axis] as usize
            ]
        });
        self.exchange_deferred(b, blocks, &zeros)
    }

    pub fn read_fragments(&mut self, b: &mut Builder, blocks: Blocks, tile: MemoryId, sums: MemoryId) {
        let variables = self.variables(b, blocks, sums);
        if let Some(last) = self.take_deferred(b, blocks) {
            add_products(b, &variables, last);
        }
        for round in &self.rounds(blocks, b.kernel.tile(tile)) {
            b.barrier();
            for_each_fragment(b, blocks, &variables, round, |b, variable, address| {
                let value = b.get(variable);
                b.push(Op::MatrixStore { value, address, stride: round.pitch.into(), row_major: true });
            });
            b.barrier();
            self.for_each_pair(b, blocks, tile, round, |b, slots, scratch| {
                let values = b.load_many(scratch, SUM, 2);
                b.store_many(slots, SUM, values);
            });
        }
    }

    pub fn write_fragments(&mut self, b: &mut Builder, blocks: Blocks, sums: MemoryId, tile: MemoryId) {
        let (variables, ty) = (self.variables(b, blocks, sums), blocks.ty(MatrixRole::C));
        self.take_deferred(b, blocks);
        if self.plan.zeros.contains(&tile) {
            let zero = b.compute(Type::Matrix(ty), Expression::MatrixZero);
            return variables.into_iter().for_each(|variable| b.set(variable, zero));
        }
        for round in &self.rounds(blocks, b.kernel.tile(tile)) {
            b.barrier();
            self.for_each_pair(b, blocks, tile, round, |b, slots, scratch| {
                let values = b.load_many(slots, SUM, 2);
                b.store_many(scratch, SUM, values);
            });
            b.barrier();
            for_each_fragment(b, blocks, &variables, round, |b, variable, address| {
                let value = b.matrix_load(ty, address, round.pitch.into(), true);
                b.set(variable, value);
            });
        }
    }

    /// The rounds take the same strip of every block in turn. So each subgroup frees the registers of its fragments as fast as
    /// it needs others for its slots.
    fn rounds(&self, blocks: Blocks, shape: TileShape) -> Vec<Round> {
        let scratch = self.plan.scratch.expect("a kernel with fragments has scratch memory");
        let [columns, pitch] = Scratch::columns(shape, scratch.elements);
        let mut strips = Vec::from_iter(0..shape.columns / blocks.side);
        strips.sort_by_key(|strip| strip % blocks.fragments[1]);
        let round = |strips: &[u32]| Round { scratch: scratch.memory, strips: strips.to_vec(), pitch };
        strips.chunks((columns / blocks.side) as usize).map(round).collect()
    }

    /// Gives `body` each of this invocation's pairs in a round: its slots, and its place in scratch memory.
    fn for_each_pair(
        &self,
        b: &mut Builder,
        blocks: Blocks,
        tile: MemoryId,
        round: &Round,
        body: impl Fn(&mut Builder, Address, Address),
    ) {
        b.each(2 * b.kernel.tile(tile).bands(self.plan.invocations), |b, own| {
            let (row, octets) = (b.own_row(self.plan.invocations, own), blocks.side / 8);
            for (octet, in_tile) in
                (0u32..).zip(round.strips.iter().flat_map(|strip| strip * octets..(strip + 1) * octets))
            {
                let column = b.own_column(octet.into());
                let (slots, index) = (b.pair(tile, own, in_tile.into()), b.affine(row, round.pitch, column));
                body(b, slots, Address::new(round.scratch, index));
            }
        });
    }
}

fn add_products(b: &mut Builder, sums: &[VariableId], [lefts, rights]: [Vec<Operand>; 2]) {
    for (row, &left) in sums.chunks(rights.len()).zip(&lefts) {
        for (&variable, &right) in row.iter().zip(&rights) {
            let before = b.get(variable);
            let after = b.matrix_mul_add(left, right, before);
            b.set(variable, after);
        }
    }
}

/// Gives `body` each of this subgroup's fragments in a round, and its place in scratch memory.
fn for_each_fragment(
    b: &mut Builder,
    blocks: Blocks,
    variables: &[VariableId],
    round: &Round,
    body: impl Fn(&mut Builder, VariableId, Address),
) {
    let ([down, across], wide) = (blocks.own(b), blocks.fragments[1]);
    for (column, &fragment) in (0u32..).step_by(blocks.side as usize).zip(&round.strips) {
        let is_own = b.equal(across, fragment / wide);
        b.if_then(is_own, |b| {
            for i in 0..blocks.fragments[0] {
                let row = blocks.start(b, 0, down, i);
                let index = b.affine(row, round.pitch, column);
                body(b, variables[(i * wide + fragment % wide) as usize], Address::new(round.scratch, index));
            }
        });
    }
}
