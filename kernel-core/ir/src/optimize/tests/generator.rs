//! Writes random kernels that end. They lean towards what the passes reason about: related indices, comparisons,
//! early exits and small arrays.

use super::builder::{Builder, WORD};
use crate::BinaryOp::*;
use crate::Scalar::*;
use crate::*;
use fastrand::Rng;

const SHARED_WORDS: u32 = 40;
const ARRAY_BYTES: u32 = 24;

/// The seeds to try: a few, or those of `KERNEL_FUZZ=first..last`.
pub fn seeds() -> std::ops::Range<u64> {
    let Ok(seeds) = std::env::var("KERNEL_FUZZ") else { return 0..600 };
    let (first, last) = seeds.split_once("..").expect("KERNEL_FUZZ is a range, such as 0..100000");
    first.parse().unwrap()..last.parse().unwrap()
}

/// A value that is small, or near the edge of its type.
pub fn edge_value(rng: &mut Rng, ty: Scalar) -> Constant {
    let floats = [0.0, -0.0, 1.0, -1.0, 0.5, 4.0, 3.0, 1e-40, 1e30, f64::INFINITY, f64::NAN];
    if ty.is_float() {
        return UnaryOp::Convert(ty).apply(floats[rng.usize(..floats.len())].into());
    }
    let bits = match rng.u32(..12) {
        0..=5 => rng.u64(..6),
        6 | 7 => rng.u64(..40),
        8 => rng.u64(1..6).wrapping_neg(),
        9 => (1u64 << rng.u32(..ty.bits())) - rng.u64(..2),
        10 => (1u64 << (ty.bits() - 1) >> rng.u32(..3)).wrapping_add(rng.u64(..5)).wrapping_sub(2),
        _ => rng.u64(..),
    };
    Constant::new(ty, bits)
}

pub fn generate(seed: u64) -> Kernel {
    let mut rng = Rng::with_seed(seed);
    let mut builder = Builder::new([1, 8, 13, 32][rng.usize(..4)]);
    let writable = rng.bool();
    let buffer = builder.view(writable);
    let shared = builder.memory(Space::Shared { bytes: 4 * SHARED_WORDS, racy: false }, 4);
    let arrays = [(); 2].map(|()| builder.memory(Space::Private { bytes: ARRAY_BYTES }, 1));
    let mut visible = vec![buffer.1];
    for ty in [F32, U64, I64, Bool, I32, I32, U32, U32, U32] {
        visible.push(builder.parameter(ty, rng.u32(..6) == 0));
    }
    let subgroup = [Builtin::SubgroupSize, Builtin::SubgroupLane, Builtin::SubgroupId, Builtin::SubgroupCount];
    let subgroup = subgroup[rng.usize(..subgroup.len())];
    for builtin in [Builtin::WorkgroupId(0), Builtin::LocalId(0), subgroup, Builtin::DebugAssertions] {
        visible.insert(rng.usize(..visible.len()), builder.builtin(builtin));
    }
    let variables = [U32, U32, U32, I32, Bool, F32].map(|ty| builder.kernel.add_variable("", ty)).to_vec();
    // Some kernels keep to index arithmetic, so that long chains of related facts arise.
    let indices_only = rng.bool();
    let labels = Vec::new();
    let mut generator = Generator { builder, rng, visible, variables, labels, buffer, shared, arrays, indices_only };
    let body = generator.block(4, |_| {});
    let mut builder = generator.builder;
    builder.kernel.body.extend(body);
    let kept = generator.variables.iter().filter(|_| generator.rng.bool());
    let results: Vec<_> = kept.map(|&variable| builder.get(variable)).collect();
    builder.print(&results);
    builder.kernel
}

/// A few operations on two integers, and every comparison among them under a few conditions. Most are false claims that
/// differ from a true one by an edge case, which large kernels seldom hit.
pub fn generate_comparisons(seed: u64) -> Kernel {
    let mut rng = Rng::with_seed(seed);
    let mut b = Builder::new(1);
    let mut ty = [U32, U32, I32][rng.usize(..3)];
    let mut values = vec![b.parameter(ty, false), b.parameter(ty, false)];
    let end = b.kernel.add_label();
    let body = b.block(|b| {
        let mut constant = edge_value(&mut rng, U32).bits;
        for _ in 0..rng.u32(2..9) {
            // Sharing a constant makes pairs such as `x / 3` and `y * 3`.
            if rng.bool() {
                constant = edge_value(&mut rng, U32).bits;
            }
            let [x, y, z] = [(); 3].map(|()| values[rng.usize(..values.len())]);
            let x = if rng.u32(..3) == 0 { values[values.len() - 1] } else { x };
            let y = if rng.bool() { y } else { Constant::new(ty, constant).into() };
            let (left, right) = if rng.u32(..4) == 0 { (y, x) } else { (x, y) };
            let comparison = b.op([Less, Less, LessEqual, Equal][rng.usize(..4)], left, right);
            match rng.u32(..16) {
                0..=3 => {
                    let leaves = if rng.bool() { comparison } else { b.unary(UnaryOp::Not, comparison) };
                    b.when(leaves, |b| b.emit(Op::Break(end)));
                }
                4 => values.push(b.select(comparison, z, y)),
                5 => values.push(b.op([ShiftLeft, ShiftRight][rng.usize(..2)], x, constant as u32)),
                6 => {
                    ty = if ty == U32 { I32 } else { U32 };
                    values.iter_mut().for_each(|value| *value = b.unary(UnaryOp::Convert(ty), *value));
                }
                _ => {
                    let ops =
                        [Add, Add, Add, Subtract, Subtract, Multiply, Divide, Divide, Remainder, And, Or, Min, Max];
                    values.push(b.op(ops[rng.usize(..ops.len())], left, right));
                }
            }
        }
        let mut results = values.clone();
        for &x in &values {
            results.extend(values.iter().filter(|&&y| y != x).map(|&y| b.op(Less, x, y)));
        }
        b.print(&results);
    });
    b.emit(Op::Scope { label: end, body });
    b.kernel
}

struct Generator {
    builder: Builder,
    rng: Rng,
    visible: Vec<Operand>,
    variables: Vec<VariableId>,
    labels: Vec<Label>,
    buffer: (MemoryId, Operand),
    shared: MemoryId,
    arrays: [MemoryId; 2],
    indices_only: bool,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn ty(&mut self) -> Scalar {
        if self.indices_only {
            self.pick(&[U32, U32, U32, U32, U32, I32])
        } else {
            self.pick(&[U32, U32, I32, I32, Bool, F32, U64, I64])
        }
    }

    /// A visible value, most likely a recent one.
    fn value(&mut self, ty: Scalar) -> Operand {
        let candidates: Vec<_> =
            self.visible.iter().rev().filter(|&&x| self.builder.scalar(x) == ty).copied().collect();
        let reach = self.pick(&[2, 4, 8, usize::MAX]).min(candidates.len());
        self.pick(&candidates[..reach])
    }

    fn operand(&mut self, ty: Scalar) -> Operand {
        if self.rng.u32(..5) < 2 { edge_value(&mut self.rng, ty).into() } else { self.value(ty) }
    }

    fn condition(&mut self) -> Operand {
        let condition = match self.rng.u32(..9) {
            0 | 8 => self.value(Bool),
            1 => {
                let (op, a, b) = (self.pick(&[And, And, Or, Or, Xor, Equal]), self.condition(), self.condition());
                self.builder.op(op, a, b)
            }
            2 => {
                let inner = self.condition();
                self.builder.unary(UnaryOp::Not, inner)
            }
            _ => {
                let ty = Some(self.ty()).filter(|&ty| ty != Bool).unwrap_or(U32);
                let (op, a, b) = (self.pick(&[Less, Less, LessEqual, Equal]), self.value(ty), self.operand(ty));
                if self.rng.bool() { self.builder.op(op, a, b) } else { self.builder.op(op, b, a) }
            }
        };
        self.visible.push(condition);
        condition
    }

    fn expression(&mut self, ty: Scalar) -> Operand {
        let (a, b) = (self.value(ty), self.operand(ty));
        let value = match (ty, self.rng.u32(..20)) {
            (_, 0 | 1) => {
                let condition = self.condition();
                let a = if self.rng.bool() { a } else { self.operand(ty) };
                self.builder.select(condition, a, b)
            }
            (Bool, _) => self.condition(),
            (_, 2 | 3) => {
                let from = self.ty();
                let (x, cast) = (self.value(from), from.bits() == ty.bits() && self.rng.bool());
                self.builder.unary(if cast { UnaryOp::Bitcast(ty) } else { UnaryOp::Convert(ty) }, x)
            }
            (F32, 4) => self.builder.unary(UnaryOp::Negate, a),
            (F32, _) => {
                let op = self.pick(&[Add, Subtract, Multiply, Divide]);
                let result = self.builder.op(op, a, b);
                // Rust leaves the bits of a NaN open, and a bit cast would show them.
                let is_number = self.builder.op(Equal, result, result);
                self.builder.select(is_number, result, f32::NAN.into())
            }
            (_, 4) => {
                use UnaryOp::{CountOnes, LeadingZeros, Negate, Not, TrailingZeros};
                let op =
                    self.pick(&[Negate, Not, CountOnes, LeadingZeros, TrailingZeros][..if ty == U32 { 5 } else { 2 }]);
                self.builder.unary(op, a)
            }
            (_, 5) => self.builder.saturating_sub(a, b),
            (_, 6 | 7) => {
                let (op, amount) = (self.pick(&[ShiftLeft, ShiftRight]), self.operand(U32));
                self.builder.op(op, a, amount)
            }
            _ => {
                let op = self.pick(&[
                    Add, Add, Add, Add, Subtract, Subtract, Multiply, Multiply, Divide, Remainder, And, Or, Xor, Min,
                    Max,
                ]);
                if matches!(op, Add | Subtract | Multiply) && self.rng.u32(..8) == 0 {
                    let bits = self.pick(&[8, 32]);
                    self.builder.emit(Op::Overflow { op, left: a, right: b, bits });
                }
                if self.rng.u32(..5) == 0 { self.builder.op(op, b, a) } else { self.builder.op(op, a, b) }
            }
        };
        self.visible.push(value);
        value
    }

    fn block(&mut self, depth: u32, start: impl FnOnce(&mut Self)) -> Block {
        let (statements, visible) = (self.builder.kernel.body.len(), self.visible.len());
        start(self);
        for _ in 0..self.rng.u32(..4 + 4 * depth) {
            self.statement(depth);
        }
        self.visible.truncate(visible);
        self.builder.kernel.body.split_off(statements)
    }

    fn arm(&mut self, depth: u32) -> Block {
        let mut arm = if self.rng.u32(..4) == 0 { Vec::new() } else { self.block(depth, |_| {}) };
        if !self.labels.is_empty() && self.rng.u32(..4) == 0 {
            let label = self.pick(&self.labels.clone());
            arm.push(self.builder.kernel.add_statement(LocationId(0), Op::Break(label)));
        }
        arm
    }

    fn statement(&mut self, depth: u32) {
        match self.rng.u32(..if depth > 0 { 27 } else { 20 }) {
            0..=6 => {
                let ty = self.ty();
                self.expression(ty);
            }
            7..=9 => {
                let (condition, ty) = (self.condition(), self.ty());
                let value = self.value(ty);
                self.builder.print(&[condition, value]);
            }
            10..=14 => {
                let variable = self.pick(&self.variables.clone());
                let old = self.builder.get(variable);
                self.visible.push(old);
                let ty = self.builder.scalar(old);
                if self.rng.u32(..3) > 0 {
                    let new = if self.rng.bool() { self.expression(ty) } else { self.operand(ty) };
                    self.builder.set(variable, new);
                }
            }
            15 if self.rng.bool() => self.builder.emit(Op::Barrier),
            15 => {
                let (condition, argument) = (self.condition(), self.operand(U32));
                self.builder.check(CheckKind::Panic, condition, &[argument]);
            }
            16..=19 => self.access(),
            20 => self.assignments(2),
            21..=23 => {
                let condition = self.condition();
                let inner = self.pick(&[0, depth - 1]);
                let (accept, reject) = (self.arm(inner), self.arm(inner));
                self.builder.emit(Op::If { condition, accept, reject });
                if self.rng.u32(..4) == 0 {
                    self.statement(0);
                    let (accept, reject) = (self.arm(0), self.arm(0));
                    self.builder.emit(Op::If { condition, accept, reject });
                }
            }
            _ => self.labelled(depth - 1),
        }
    }

    /// Branches that are short enough to become selects.
    fn assignments(&mut self, depth: u32) {
        let condition = self.condition();
        let [accept, reject] = [(); 2].map(|()| {
            let (statements, visible) = (self.builder.kernel.body.len(), self.visible.len());
            for _ in 0..self.rng.u32(..3) {
                if depth > 0 && self.rng.bool() {
                    self.assignments(depth - 1);
                } else {
                    let (variable, value) = (self.variables[self.rng.usize(..2)], self.expression(U32));
                    self.builder.set(variable, value);
                }
            }
            self.visible.truncate(visible);
            self.builder.kernel.body.split_off(statements)
        });
        self.builder.emit(Op::If { condition, accept, reject });
    }

    fn access(&mut self) {
        let (address, cell, cells) = match self.rng.u32(..4) {
            0 => {
                let index = self.operand(U32);
                (self.builder.index(self.buffer.0, index, self.buffer.1), WORD, 1)
            }
            1 => {
                let index = self.expression(U32);
                (self.builder.index(self.shared, index, SHARED_WORDS), WORD, 1)
            }
            array => {
                let memory = self.arrays[array as usize - 2];
                let narrow = [(U32, 1), (I32, 1), (I32, 2)]
                    [self.builder.kernel.parameters.iter().filter(|p| p.specialize).count() % 3];
                let (ty, bytes) = match self.rng.u32(..16) {
                    2.. if array == 2 => narrow,
                    0 => (self.pick(&[U64, I64]), 8),
                    _ => (self.pick(&[U32, U32, I32, I32, F32]), 4),
                };
                let cells = self.rng.u32(1..=2);
                let index = if self.rng.u32(..6) == 0 { self.value(U32) } else { self.rng.u32(..7).into() };
                let mut address = self.builder.index(memory, index, ARRAY_BYTES / bytes + 1 - cells);
                address.index = self.builder.op(Multiply, index, bytes);
                if self.rng.u32(..4) == 0 {
                    let outer = self.condition();
                    address.guard = self.builder.op(And, outer, address.guard);
                }
                (address, MemoryType { ty, bytes: bytes as u8 }, cells)
            }
        };
        let space = self.builder.kernel.memories[address.memory.index()].space;
        if self.rng.bool() && !matches!(space, Space::Buffer { writable: false, .. }) {
            let values = (0..cells).map(|_| self.operand(cell.ty)).collect();
            self.builder.emit(Op::Store { address, cell, values });
        } else {
            let results: Vec<_> = (0..cells).map(|_| self.builder.kernel.add_value(cell.ty)).collect();
            self.visible.extend(results.iter().map(|&result| Operand::from(result)));
            self.builder.emit(Op::Load { results, address, cell });
        }
    }

    fn labelled(&mut self, depth: u32) {
        let label = self.builder.kernel.add_label();
        self.labels.push(label);
        let op = match self.rng.u32(..5) {
            0 | 1 => Op::Scope { label, body: self.block(depth, |_| {}) },
            2 => {
                let (start, end, most) = (self.operand(U32), self.operand(U32), self.rng.u32(..5));
                let start = self.pick(&[start, 0u32.into()]);
                let near = self.builder.op(Add, start, most);
                let end = [end, near, self.builder.op(Min, near, end)][self.rng.usize(..3)];
                let top = self.builder.op(Max, end, start);
                let all = [self.builder.saturating_sub(end, start), self.builder.op(Subtract, top, start)]
                    [self.rng.usize(..2)];
                let (count, index) = (self.builder.op(Min, all, most), self.builder.kernel.add_value(U32));
                let body = self.block(depth, |this| {
                    let item = this.builder.item(start, end, index.into());
                    this.visible.extend([index.into(), item]);
                });
                Op::For { label, index, count, body }
            }
            3 => self.stepping_loop(label, depth),
            _ => {
                let start = if self.rng.bool() { self.operand(U32) } else { 11u32.into() };
                let start = self.builder.op(Remainder, start, 12u32);
                let left = self.builder.variable(start);
                let body = self.block(depth, |this| {
                    let old = this.builder.get(left);
                    let done = this.builder.op(Equal, old, 0u32);
                    this.builder.when(done, |builder| builder.emit(Op::Break(label)));
                    let new = this.builder.op(Divide, old, 3u32);
                    this.builder.set(left, new);
                    this.visible.push(old);
                });
                Op::Loop { label, body }
            }
        };
        self.labels.pop();
        self.builder.emit(op);
    }

    /// A loop that stays rolled, and indexes by a variable that each turn may or may not move the same way.
    fn stepping_loop(&mut self, label: Label, depth: u32) -> Op {
        let (start, turns) = (self.operand(U32), self.value(U32));
        let start = if self.rng.bool() { self.builder.op(Remainder, start, SHARED_WORDS) } else { start };
        let (position, count) = (self.builder.variable(start), self.builder.op(And, turns, 7u32));
        let index = self.builder.kernel.add_value(U32);
        let body = self.block(depth, |this| {
            let (old, step) = (this.builder.get(position), this.operand(U32));
            this.visible.extend([index.into(), old]);
            if this.rng.bool() {
                let done = this.condition();
                this.builder.when(done, |builder| builder.emit(Op::Break(label)));
            }
            this.builder.touch(this.shared, old, SHARED_WORDS);
            let op = this.pick(&[Add, Subtract, Multiply, Divide, Remainder, ShiftRight, And, Min, Max]);
            let new = if this.rng.u32(..4) == 0 { this.expression(U32) } else { this.builder.op(op, old, step) };
            this.builder.set(position, new);
        });
        Op::For { label, index, count, body }
    }
}
