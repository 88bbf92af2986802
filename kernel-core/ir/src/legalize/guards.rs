//! Puts each write in a branch, which it skips if its index was out of range or, where the host could see the write, if
//! the invocation has panicked. An atomic operation that is skipped gives zero.

use super::health::Health;
use super::reporter::Reporter;
use super::selected::rewrite_selected;
use crate::{Access, BinaryOp, Builder, Constant, Expression, Kernel, MemoryId, Op, Operand, Space, Statement};
use crate::{SubgroupOp, Type};

/// `reporter` is `None` for a kernel that does not run on after a panic.
pub(super) fn guard_writes(kernel: &mut Kernel, reporter: Option<&Reporter<'_>>) {
    let mut health = Health::new(reporter.map(|reporter| reporter.healthy));
    let report_memory = reporter.map(|reporter| reporter.memory);
    let select = |op: &Op| {
        let health = health.advance(op);
        match op {
            Op::Load { .. } => None,
            Op::Print { .. } | Op::Texture { .. } => Some(health),
            _ => op.address().and(Some(health)),
        }
    };
    rewrite_selected(kernel, select, |b, health, mut statement| {
        match take_condition(b, health, report_memory, &mut statement.op) {
            Operand::Constant(Constant { bits: 1, .. }) => b.keep(statement),
            allowed => only_if(b, allowed, statement),
        }
    });
}

/// The condition under which an operation may run. It is taken out of the operation's address.
fn take_condition(b: &mut Builder, health: Health, report_memory: Option<MemoryId>, op: &mut Op) -> Operand {
    let effects = op.effects();
    let (writes, is_on_matrix) = (effects.memory.is_some_and(Access::writes), effects.convergence.is_some());
    let Some(address) = op.address_mut() else {
        let is_output = matches!(op, Op::Print { .. }) || effects.texture.is_some_and(Access::writes);
        return if is_output { health.read(b) } else { true.into() };
    };
    // A load can be sent elsewhere instead, but a memory may hold no whole matrix for that.
    if !writes && !is_on_matrix {
        return true.into();
    }
    let guard = std::mem::replace(&mut address.guard, true.into());
    let to_buffer = writes && matches!(b.kernel.memories[address.memory.index()].space, Space::Buffer { .. });
    if !to_buffer || !health.may_have_panicked || Some(address.memory) == report_memory {
        return guard;
    }
    let mut healthy = health.read(b);
    if is_on_matrix {
        healthy = b.subgroup(SubgroupOp::Reduce(BinaryOp::And), healthy);
    }
    b.and(guard, healthy)
}

fn only_if(b: &mut Builder, allowed: Operand, mut statement: Statement) {
    let [result] = statement.op.results_mut() else { return b.if_then(allowed, |b| b.keep(statement)) };
    let ty = b.kernel.values[result.index()];
    let zero = match ty {
        Type::Scalar(scalar) => Constant::new(scalar, 0).into(),
        Type::Matrix(_) => b.compute(ty, Expression::MatrixZero),
    };
    let (variable, inner) = (b.variable("guarded", zero), b.kernel.add_value(ty));
    let result = std::mem::replace(result, inner);
    b.if_then(allowed, |b| {
        b.keep(statement);
        b.set(variable, inner);
    });
    b.push(Op::Get(result, variable));
}
