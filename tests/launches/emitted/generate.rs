//! Random kernels that mix control flow with accesses of every width and alignment, and have no races.

use super::{Draft, address};
use fastrand::Rng;
use kernel_ir::{
    Address, AtomicOp, BinaryOp, Block, Builtin, Expression, Kernel, Label, MemoryId, MemoryType, Op, Operand, Scalar,
    Space, UnaryOp, VariableId,
};
use std::mem;

pub const INVOCATIONS: u32 = 8;
pub const WORKGROUPS: u32 = 2;

/// The part of a memory that belongs to one invocation.
#[derive(Clone, Copy)]
struct Region {
    memory: MemoryId,
    start: Operand,
    unit: u32,
    bytes: u32,
    widest: u32,
    /// Whether it is accessed by whole vectors alone, as no mix of accesses would be by chance.
    vectors: bool,
    atomic: Option<Scalar>,
}

struct Generator {
    draft: Draft,
    rng: Rng,
    regions: Vec<Region>,
    /// Everything computed is mixed into these.
    sums: [VariableId; 2],
    /// The visible `U32` values.
    values: Vec<Operand>,
    labels: Vec<Label>,
    loops: u32,
    long: bool,
}

/// A kernel whose views are an input, an output and a checksum, and each view's bytes and alignment.
pub fn kernel(seed: u64, long: bool) -> (Kernel, Vec<(u32, u32)>) {
    let mut draft = Draft::default();
    let sums = ["first", "second"].map(|name| draft.kernel.add_variable(name, Scalar::U32));
    let rng = Rng::with_seed(seed);
    let mut this = Generator { draft, rng, regions: vec![], sums, values: vec![], labels: vec![], loops: 0, long };
    let ids = [Builtin::LocalIndex, Builtin::WorkgroupId(0), Builtin::LocalId(0), Builtin::LocalId(1)];
    this.values.extend(ids.map(|id| this.draft.compute(Scalar::U32, Expression::Builtin(id))));
    let first = this.binary(BinaryOp::Multiply, this.values[1], INVOCATIONS);
    let (local, global) = (this.values[0], this.binary(BinaryOp::Add, first, this.values[0]));

    this.add_region("input", global, |_| Space::Buffer { writable: false, single: false });
    this.add_region("output", global, |_| Space::Buffer { writable: true, single: false });
    let checksums = this.draft.buffer("checksums", true, 4);
    this.add_region("shared", local, |bytes| Space::Shared { bytes: bytes * INVOCATIONS, racy: false });
    this.add_region("private", 0u32.into(), |bytes| Space::Private { bytes });

    this.load(this.regions[0]);
    match seed % 8 {
        0 => this.guards(),
        1 => this.chain(90),
        _ => this.statements(24, 4),
    }
    this.load(this.regions[2]);
    let (start, values) = (this.binary(BinaryOp::Multiply, global, 2u32), sums.map(|sum| this.get(sum)).to_vec());
    this.draft.push(Op::Store {
        address: address(checksums, start, 0),
        cell: MemoryType { ty: Scalar::U32, bytes: 4 },
        values,
    });
    let views = this.regions[..2].iter().map(|region| (region.bytes, region.widest)).chain([(8, 4)]);
    let views = views.map(|(bytes, align)| (bytes * INVOCATIONS * WORKGROUPS, align)).collect();
    (this.draft.finish([4, 2, 1]), views)
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn add_region(&mut self, name: &str, owner: Operand, space: impl Fn(u32) -> Space) {
        let unit = self.pick(&[1, 2, 4]);
        let widest = self.pick(&[unit, 4, if self.long { 8 } else { 4 }]);
        let vectors = self.rng.u8(..4) == 0;
        // With an odd length, neighbours share words.
        let bytes = if vectors || self.rng.bool() { 64 } else { 64 + widest };
        let atomics = [Scalar::U32, Scalar::I32, if widest == 8 { Scalar::I64 } else { Scalar::U32 }];
        let atomic =
            (widest >= 4 && matches!(name, "output" | "shared") && self.rng.u8(..3) == 0).then(|| self.pick(&atomics));
        let memory = self.draft.memory(name, space(bytes), unit);
        let start = self.binary(BinaryOp::Multiply, owner, bytes / unit);
        self.regions.push(Region { memory, start, unit, bytes, widest, vectors, atomic });
    }

    fn binary(&mut self, op: BinaryOp, a: Operand, b: impl Into<Operand>) -> Operand {
        self.draft.compute(op.result(Scalar::U32), Expression::Binary(op, a, b.into()))
    }

    fn convert(&mut self, value: Operand, to: Scalar) -> Operand {
        self.draft.compute(to, Expression::Unary(UnaryOp::Convert(to), value))
    }

    fn get(&mut self, variable: VariableId) -> Operand {
        let value = self.draft.kernel.add_value(Scalar::U32);
        self.draft.push(Op::Get(value, variable));
        value.into()
    }

    fn value(&mut self) -> Operand {
        self.values[self.rng.usize(..self.values.len())]
    }

    fn value_of(&mut self, ty: Scalar) -> Operand {
        let value = self.value();
        match ty {
            Scalar::Bool => self.condition(2),
            _ if self.rng.u8(..8) == 0 => kernel_ir::Constant::new(ty, self.rng.u64(..)).into(),
            _ => {
                let (value, factor) = (self.convert(value, ty), kernel_ir::Constant::new(ty, self.rng.u64(..)));
                self.draft.compute(ty, Expression::Binary(BinaryOp::Multiply, value, factor.into()))
            }
        }
    }

    /// True about once in `odds`.
    fn condition(&mut self, odds: u32) -> Operand {
        let (value, salt) = (self.value(), self.rng.u32(..));
        let salted = self.binary(BinaryOp::Xor, value, salt);
        let hash = self.binary(BinaryOp::Multiply, salted, 0x9e37_79b9u32);
        self.binary(BinaryOp::Less, hash, u32::MAX / odds)
    }

    fn mix(&mut self, mut value: Operand, ty: Scalar) {
        if ty.bits() == 64 {
            let high = self.draft.compute(ty, Expression::Binary(BinaryOp::ShiftRight, value, 29u32.into()));
            value = self.draft.compute(ty, Expression::Binary(BinaryOp::Xor, value, high));
        }
        let (value, sum) = (self.convert(value, Scalar::U32), self.sums[self.rng.usize(..2)]);
        let old = self.get(sum);
        let scaled = self.binary(BinaryOp::Multiply, old, 31u32);
        let new = self.binary(BinaryOp::Add, scaled, value);
        self.draft.push(Op::Set(sum, new));
        self.values.push(new);
    }

    fn mark(&mut self) {
        let mark = self.rng.u32(..).into();
        self.mix(mark, Scalar::U32);
    }

    fn block(&mut self, label: Option<Label>, write: impl FnOnce(&mut Self)) -> Block {
        let (outer, values, labels) = (mem::take(&mut self.draft.block), self.values.len(), self.labels.len());
        self.labels.extend(label);
        write(self);
        self.values.truncate(values);
        self.labels.truncate(labels);
        mem::replace(&mut self.draft.block, outer)
    }

    fn scope(&mut self, write: impl FnOnce(&mut Self, Label)) {
        let label = self.draft.kernel.add_label();
        let body = self.block(Some(label), |this| write(this, label));
        self.draft.push(Op::Scope { label, body });
    }

    fn branch(&mut self, condition: Operand, accept: impl FnOnce(&mut Self), reject: impl FnOnce(&mut Self)) {
        let (accept, reject) = (self.block(None, accept), self.block(None, reject));
        self.draft.push(Op::If { condition, accept, reject });
    }

    /// A long run of early returns.
    fn guards(&mut self) {
        self.scope(|this, label| {
            for guard in 0..120 {
                let condition = this.condition(100);
                this.branch(condition, |this| this.draft.push(Op::Break(label)), |_| {});
                if guard % 20 == 0 { this.statements(3, 2) } else { this.mark() }
            }
        });
    }

    /// A long `else if`.
    fn chain(&mut self, arms: u32) {
        let condition = self.condition(60);
        let accept = |this: &mut Self| if arms.is_multiple_of(20) { this.statements(3, 2) } else { this.mark() };
        self.branch(condition, accept, |this| if arms > 0 { this.chain(arms - 1) } else { this.statements(6, 3) });
    }

    fn statements(&mut self, count: u32, depth: u32) {
        self.mark();
        for _ in 0..count {
            let region = self.regions[self.rng.usize(..4)];
            let inner = |this: &mut Self| {
                let count = this.rng.u32(..4);
                this.statements(count, depth - 1);
            };
            match self.rng.u8(..if depth == 0 { 5 } else { 11 }) {
                0 => self.load(region),
                1..=3 if region.memory.index() == 0 => self.load(region),
                1 if region.atomic.is_some() => self.atomic(region),
                1..=3 => self.store(region),
                4 | 5 if !self.labels.is_empty() => {
                    let (condition, label) = (self.condition(3), self.labels[self.rng.usize(..self.labels.len())]);
                    let leave = |this: &mut Self| {
                        this.mark();
                        this.draft.push(Op::Break(label));
                    };
                    if self.rng.bool() {
                        self.branch(condition, leave, |_| {})
                    } else {
                        self.branch(condition, Self::mark, leave)
                    }
                }
                4 | 5 => self.mark(),
                6 | 7 => {
                    let condition = self.condition(2);
                    self.branch(condition, inner, inner);
                }
                8 | 9 if self.loops < 3 => self.repeat(inner),
                _ => self.scope(|this, _| inner(this)),
            }
        }
    }

    fn repeat(&mut self, inner: impl FnOnce(&mut Self)) {
        let (label, count) = (self.draft.kernel.add_label(), self.value());
        let count = self.binary(BinaryOp::And, count, 3u32);
        self.loops += 1;
        if self.rng.bool() {
            let index = self.draft.kernel.add_value(Scalar::U32);
            let body = self.block(Some(label), |this| {
                this.mix(index.into(), Scalar::U32);
                inner(this);
            });
            self.draft.push(Op::For { label, index, count, body });
        } else {
            let fuel = self.draft.kernel.add_variable("fuel", Scalar::U32);
            self.draft.push(Op::Set(fuel, count));
            let body = self.block(Some(label), |this| {
                let left = this.get(fuel);
                let (spent, less) =
                    (this.binary(BinaryOp::Equal, left, 0u32), this.binary(BinaryOp::Subtract, left, 1u32));
                this.branch(spent, |this| this.draft.push(Op::Break(label)), |_| {});
                this.draft.push(Op::Set(fuel, less));
                inner(this);
            });
            self.draft.push(Op::Loop { label, body });
        }
        self.loops -= 1;
    }

    /// A cell, a count of them, and where they are.
    fn run_of_cells(&mut self, region: Region) -> (MemoryType, usize, Address) {
        let bytes = 1 << self.rng.u32(region.unit.ilog2()..=region.widest.ilog2());
        let ty = match bytes {
            8 => self.pick(&[Scalar::U64, Scalar::I64]),
            _ => self.pick(&[Scalar::U32, Scalar::I32]),
        };
        let total = if region.vectors { 16 } else { self.pick(&[bytes, bytes, 2 * bytes, 3 * bytes, 16, 24]) };
        (MemoryType { ty, bytes: bytes as u8 }, (total / bytes) as usize, self.address(region, bytes))
    }

    /// An address with room for 24 bytes, or for 16 in a region of vectors.
    fn address(&mut self, region: Region, cell_bytes: u32) -> Address {
        let step = |this: &mut Self| if region.vectors { 16 } else { this.pick(&[cell_bytes, cell_bytes.max(4), 16]) };
        let (index_step, offset_step) = (step(self), step(self));
        let mut index = region.start;
        if self.rng.bool() {
            let value = self.value();
            let steps = self.binary(BinaryOp::And, value, (16 / index_step).max(2) - 1);
            let units = self.binary(BinaryOp::Multiply, steps, index_step / region.unit);
            index = self.binary(BinaryOp::Add, index, units);
        }
        let mut address = address(region.memory, index, self.rng.u32(..=24 / offset_step) * offset_step / region.unit);
        if self.rng.u8(..4) == 0 {
            // True, but not so that the emitter knows.
            address.guard = self.binary(BinaryOp::Less, index, 1u32 << 20);
        }
        address
    }

    fn load_cells(&mut self, cell: MemoryType, count: usize, address: Address) -> Vec<Operand> {
        let results: Vec<_> = (0..count).map(|_| self.draft.kernel.add_value(cell.ty)).collect();
        self.draft.push(Op::Load { results: results.clone(), address, cell });
        results.into_iter().map(Operand::from).collect()
    }

    fn load(&mut self, region: Region) {
        let (cell, count, address) = self.run_of_cells(self.without_long_atomics(region));
        self.load_cells(cell, count, address).into_iter().for_each(|value| self.mix(value, cell.ty));
    }

    fn store(&mut self, region: Region) {
        let (cell, count, address) = self.run_of_cells(self.without_long_atomics(region));
        let (input, bytes) = (self.regions[0], u32::from(cell.bytes));
        let values = if (input.unit..=input.widest).contains(&bytes) && self.rng.bool() {
            let from = self.address(input, bytes);
            let (copied, condition) = (self.load_cells(cell, count, from), self.condition(2));
            let other = self.value_of(cell.ty);
            let choose = |value| self.draft.compute(cell.ty, Expression::Select(condition, value, other));
            if self.rng.bool() { copied } else { copied.into_iter().map(choose).collect() }
        } else {
            (0..count).map(|_| self.value_of(cell.ty)).collect()
        };
        self.draft.push(Op::Store { address, cell, values });
    }

    /// Rust's types keep 64-bit atomics apart from shorter cells. Here the atomics take the region's last bytes.
    fn without_long_atomics(&self, region: Region) -> Region {
        Region { widest: if region.atomic == Some(Scalar::I64) { 4 } else { region.widest }, ..region }
    }

    fn atomic(&mut self, region: Region) {
        use AtomicOp::*;
        let ty = match region.atomic {
            Some(Scalar::I64) if region.bytes > 64 => self.pick(&[Scalar::I64, Scalar::U64]),
            Some(Scalar::I32) => Scalar::I32,
            _ => self.pick(&[Scalar::U32, Scalar::I32]),
        };
        let address = match ty.bits() {
            64 => address(region.memory, region.start, 64 / region.unit),
            _ => self.address(region, 4),
        };
        for _ in 0..3 {
            let (result, value) = (self.draft.kernel.add_value(ty), self.value_of(ty));
            let expected = if self.rng.bool() { value } else { kernel_ir::Constant::new(ty, 0).into() };
            let op = self.pick(&[Load, Store, Swap, Add, Subtract, And, Or, Xor, Min, Max, CompareExchange(expected)]);
            self.draft.push(Op::Atomic { result, op, address, value });
            if op != Store {
                self.mix(result.into(), ty);
            }
        }
    }
}
