//! What invocations do together: barriers, broadcasts, subgroup operations and cooperative matrices.

use crate::Resource;
use crate::builder::{Expr, Nest, Value, naga_matrix};
use crate::emitter::Emitter;
use crate::storage::{Element, Form, Storage};
use crate::survey::VECTOR_BYTES;
use kernel_ir::abi::MatrixShape;
use kernel_ir::abi::report::Cause;
use kernel_ir::{Address, BinaryOp, LocationId, MatrixType, Operand, Scalar, Space, SubgroupOp, Type, ValueId};
use naga::diagnostic_filter::{
    DiagnosticFilter, DiagnosticFilterNode, FilterableTriggeringRule, Severity, StandardFilterableTriggeringRule,
};
use naga::{Barrier, CollectiveOperation, Expression, GatherMode, Statement, SubgroupOperation};

/// Where a cooperative matrix is in memory.
pub(crate) struct Tile<'a> {
    pub location: LocationId,
    pub address: &'a Address,
    pub stride: Operand,
    pub row_major: bool,
}

impl Emitter<'_> {
    /// A lone invocation needs no barriers, so it is allowed them anywhere, which a browser would not accept.
    fn is_alone(&self) -> bool {
        self.workgroup_size == [1; 3]
    }

    pub fn barrier(&mut self, orders_buffers: bool) {
        if self.is_alone() {
            return;
        }
        let buffers = if orders_buffers { Barrier::STORAGE } else { Barrier::empty() };
        self.b.push(Statement::ControlBarrier(Barrier::WORK_GROUP | buffers));
    }

    pub fn broadcast(&mut self, orders_buffers: bool, values: &[Value]) -> Vec<Value> {
        if values.is_empty() || self.is_alone() {
            self.barrier(orders_buffers);
            return values.to_vec();
        }
        let words =
            self.broadcast_words(orders_buffers, |this| values.iter().flat_map(|&value| this.b.words(value)).collect());
        let mut rest = &words[..];
        let rebuild = |value: &Value| {
            let own;
            (own, rest) = rest.split_at(value.ty().bits().div_ceil(32) as usize);
            self.b.of_words(own, value.ty())
        };
        values.iter().map(rebuild).collect()
    }

    /// A browser takes all that is read from a read-write binding to differ between invocations, though it be from a
    /// read-only view there, and judges a private array as a whole. Where such data steers, it needs broadcasts as proof.
    pub fn vouch_for_branches(&mut self) {
        let is_bound_writable = |wanted: usize| {
            let mut resources = self.interface.bindings.iter().map(|binding| binding.resource);
            resources.any(|bound| matches!(bound, Resource::Buffer { buffer, writable: true, .. } if buffer == wanted))
        };
        let is_doubted = |&memory: &usize| match self.kernel.memories[memory].space {
            Space::Buffer { writable: false, .. } => is_bound_writable(self.target.layout.views[memory].buffer),
            Space::Private { .. } => true,
            Space::Buffer { .. } | Space::Shared { .. } => false,
        };
        if self.steering.memories.iter().any(is_doubted) {
            self.vouched = &kernel_ir::check::unanimous_branches(self.kernel) & &self.steering.branches;
        }
    }

    /// The condition of an `If`, or the count of a `For`.
    pub fn test(&mut self, branch: &kernel_ir::Statement, test: Operand) -> Value {
        let value = self.operand(test);
        if value.bits().is_none() && self.vouched.contains(&branch.id) {
            return self.broadcast(false, &[value])[0];
        }
        value
    }

    /// Whether a broadcast that the kernel did not ask for would fit in workgroup memory.
    pub fn can_broadcast(&self) -> bool {
        self.mailbox.is_some()
            || self.survey.broadcast_words > 0
            || self.interface.shared_bytes.saturating_add(16) <= self.target.shared_bytes
    }

    /// Has invocation 0 compute some words, and gives them to all.
    pub fn broadcast_words(&mut self, orders_buffers: bool, words: impl FnOnce(&mut Self) -> Vec<Value>) -> Vec<Value> {
        let (mailbox, local_index) = (self.mailbox(), self.local_index());
        let (is_first, mut count) = (self.b.equal(local_index, 0u32), 0);
        self.when(is_first, |this| {
            for word in words(this) {
                let pointer = this.b.index(mailbox.pointer, count);
                this.b.store(pointer, word);
                count += 1u32;
            }
        });
        if orders_buffers {
            self.barrier(true);
        }
        // It has a barrier on each side, so the mailbox is free again afterwards.
        let ty = self.array_of(mailbox.element, mailbox.len);
        let result = self.b.declare(Expression::WorkGroupUniformLoadResult { ty });
        self.b.push(Statement::WorkGroupUniformLoad { pointer: mailbox.pointer, result });
        (0..count).map(|word| self.b.lane(result, word, Scalar::U32)).collect()
    }

    fn mailbox(&mut self) -> Storage {
        let element = Element { scalar: naga::Scalar::U32, form: Form::Plain };
        let mailbox =
            self.mailbox.unwrap_or_else(|| self.declare_shared("broadcast", element, 4 * self.survey.broadcast_words));
        *self.mailbox.insert(mailbox)
    }

    pub fn subgroup(&mut self, op: SubgroupOp, value: Value) -> Vec<Value> {
        let mut lane = |operand| {
            let lane = self.operand(operand);
            self.b.expr(lane)
        };
        let mode = match op {
            SubgroupOp::Reduce(op) => return vec![self.combine(op, CollectiveOperation::Reduce, value)],
            SubgroupOp::InclusiveScan(op) => return vec![self.combine(op, CollectiveOperation::InclusiveScan, value)],
            SubgroupOp::ExclusiveScan(op) => return vec![self.combine(op, CollectiveOperation::ExclusiveScan, value)],
            SubgroupOp::Ballot => {
                let predicate = Some(self.b.expr(value));
                let result = self.b.declare(Expression::SubgroupBallotResult);
                self.b.push(Statement::SubgroupBallot { result, predicate });
                return (0..4).map(|word| self.b.lane(result, word, Scalar::U32)).collect();
            }
            SubgroupOp::First => GatherMode::BroadcastFirst,
            SubgroupOp::Shuffle(from) => GatherMode::Shuffle(lane(from)),
            SubgroupOp::ShuffleUp(distance) => GatherMode::ShuffleUp(lane(distance)),
            SubgroupOp::ShuffleDown(distance) => GatherMode::ShuffleDown(lane(distance)),
            SubgroupOp::ShuffleXor(mask) => GatherMode::ShuffleXor(lane(mask)),
        };
        let mut words = self.b.words(value);
        for word in &mut words {
            let (argument, ty) = (self.b.expr(*word), self.b.scalar_type(Scalar::U32));
            let result = self.b.declare(Expression::SubgroupOperationResult { ty });
            self.b.push(Statement::SubgroupGather { mode, argument, result });
            *word = Value::Held(result, Scalar::U32);
        }
        vec![self.b.of_words(&words, value.ty())]
    }

    fn combine(&mut self, op: BinaryOp, collective_op: CollectiveOperation, value: Value) -> Value {
        let op = match (op, value.ty()) {
            (BinaryOp::And, Scalar::Bool) => SubgroupOperation::All,
            (BinaryOp::Or, Scalar::Bool) => SubgroupOperation::Any,
            (BinaryOp::Add, _) => SubgroupOperation::Add,
            (BinaryOp::Multiply, _) => SubgroupOperation::Mul,
            (BinaryOp::Min, _) => SubgroupOperation::Min,
            (BinaryOp::Max, _) => SubgroupOperation::Max,
            (BinaryOp::And, _) => SubgroupOperation::And,
            (BinaryOp::Or, _) => SubgroupOperation::Or,
            (BinaryOp::Xor, _) => SubgroupOperation::Xor,
            _ => unreachable!("subgroups do not combine by {op:?}"),
        };
        let (argument, ty) = (self.b.expr(value), self.b.scalar_type(value.ty()));
        let result = self.b.declare(Expression::SubgroupOperationResult { ty });
        self.b.push(Statement::SubgroupCollectiveOperation { op, collective_op, argument, result });
        Value::Held(result, value.ty())
    }

    /// naga wants cooperative matrices under conditions that it can show the whole workgroup shares, which rules out
    /// every variable. The subgroup is enough, and [`check`](kernel_ir::check) has seen to that.
    pub fn waive_uniformity(&mut self) {
        let triggering_rule =
            FilterableTriggeringRule::Standard(StandardFilterableTriggeringRule::DerivativeUniformity);
        let node = DiagnosticFilterNode {
            inner: DiagnosticFilter { new_severity: Severity::Off, triggering_rule },
            parent: None,
        };
        self.b.function.diagnostic_filter_leaf =
            Some(self.b.module.diagnostic_filters.append(node, naga::Span::UNDEFINED));
    }

    pub fn matrix_zero(&mut self, ty: Type) -> Expr {
        let ty = self.b.value_type(ty);
        self.b.declare(Expression::ZeroValue(ty))
    }

    pub fn matrix_mul_add(&mut self, a: Operand, b: Operand, c: Operand) -> Expr {
        let [(a, left), (b, right), (c, sum)] = [a, b, c].map(|operand| self.matrix(operand));
        let (m, n, k) = (left.rows.into(), right.columns.into(), left.columns.into());
        let shape = MatrixShape::new([m, n, k], left.half, sum.half);
        if !self.interface.matrix_shapes.contains(&shape) {
            self.interface.matrix_shapes.push(shape);
        }
        self.b.emit(Expression::CooperativeMultiplyAdd { a, b, c })
    }

    pub fn matrix_load(&mut self, result: ValueId, tile: &Tile<'_>) -> Expr {
        let ty = self.matrix_type(result);
        let load = |this: &mut Self| {
            let ((columns, rows, role), data) = (naga_matrix(ty), this.matrix_data(ty, tile));
            this.b.emit(Expression::CooperativeLoad { columns, rows, role, data })
        };
        let allowed = self.matrix_guard(ty, tile);
        if allowed.bits() == Some(1) {
            return load(self);
        }
        // There may be no whole tile anywhere in the memory to read instead, so this guard must be a branch.
        let (naga_type, zero) = (self.b.value_type(Type::Matrix(ty)), self.matrix_zero(Type::Matrix(ty)));
        let pointer = self.b.variable("tile", naga_type, None);
        self.b.push(Statement::Store { pointer, value: zero });
        self.when(allowed, |this| {
            let value = load(this);
            this.b.push(Statement::Store { pointer, value });
        });
        self.b.load(pointer)
    }

    pub fn matrix_store(&mut self, value: Operand, tile: &Tile<'_>) {
        let (target, ty) = self.matrix(value);
        let mut allowed = self.matrix_guard(ty, tile);
        let to_buffer = matches!(self.kernel.memories[tile.address.memory.index()].space, Space::Buffer { .. });
        if to_buffer && self.may_have_panicked() {
            let healthy = self.healthy();
            let all_healthy = self.combine(BinaryOp::And, CollectiveOperation::Reduce, healthy);
            allowed = self.b.and(allowed, all_healthy);
        }
        self.when(allowed, |this| {
            let data = this.matrix_data(ty, tile);
            this.b.push(Statement::CooperativeStore { target, data });
        });
    }

    /// Whether the tile is in range and aligned. Vulkan leaves a misaligned one undefined, so that is a panic.
    fn matrix_guard(&mut self, ty: MatrixType, tile: &Tile<'_>) -> Value {
        let (guard, bytes) = (self.operand(tile.address.guard), element_bytes(ty));
        if self.survey.is_aligned_matrix(tile.address, tile.stride, bytes) {
            return guard;
        }
        let start = self.place(tile.address, bytes, true.into()).remainder(&mut self.b, 0, VECTOR_BYTES);
        let stride = self.operand(tile.stride);
        let stride = self.b.and(stride, VECTOR_BYTES / bytes - 1);
        let either = self.b.or(start, stride);
        let aligned = self.b.equal(either, 0u32);
        self.check(tile.location, aligned, Cause::MisalignedMatrix, &[]);
        self.b.and(guard, aligned)
    }

    fn matrix_data(&mut self, ty: MatrixType, tile: &Tile<'_>) -> naga::CooperativeData {
        let mut place = self.place(tile.address, element_bytes(ty), true.into());
        let (pointer, stride) = (place.element(&mut self.b, 0), self.operand(tile.stride));
        // The stride counts what the pointer points to.
        let stride = self.b.shift_right(stride, (place.storage.element.bytes() / element_bytes(ty)).ilog2());
        naga::CooperativeData { pointer, stride: self.b.expr(stride), row_major: tile.row_major }
    }
}

fn element_bytes(ty: MatrixType) -> u32 {
    if ty.half { 2 } else { 4 }
}
