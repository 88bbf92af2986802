//! Atomic operations, built from compare-exchange where the array's type lacks them.

use crate::Dialect;
use crate::builder::{Builder, Expr, Nest, Value, naga_scalar};
use crate::emitter::Emitter;
use kernel_ir::{Address, AtomicOp, BinaryOp, Scalar};
use naga::{AtomicFunction, Expression, Statement};

impl Emitter<'_> {
    /// Writes an atomic operation, and gives the old value.
    pub fn atomic(&mut self, ty: Scalar, op: AtomicOp, address: &Address, value: Value) -> Value {
        let mut place = self.place(address, ty.bits() / 8);
        let (pointer, stored) = (place.scalar(&mut self.b, 0), place.storage.element.ty());
        if op == AtomicOp::Load {
            let old = if place.private {
                Value::Held(self.b.load(pointer), stored)
            } else {
                self.b.atomic_load(pointer, stored)
            };
            let old = self.b.bitcast(old, ty);
            return self.b.select(place.guard, old, Value::zero(ty));
        }
        let expected = if let AtomicOp::CompareExchange(expected) = op { Some(self.operand(expected)) } else { None };
        let (b, (function, arithmetic)) = (&mut self.b, describe(op));
        let bits = b.bitcast(value, stored);
        let apply = |b: &mut Builder, old: Value| {
            let old = b.bitcast(old, ty);
            let new = match (arithmetic, expected) {
                (Some(arithmetic), _) => b.binary(arithmetic, old, value),
                (None, Some(expected)) => {
                    let matches = b.equal(old, expected);
                    b.select(matches, value, old)
                }
                (None, None) => value,
            };
            b.bitcast(new, stored)
        };
        let depends_on_type = matches!(op, AtomicOp::Min | AtomicOp::Max) || (ty.is_float() && arithmetic.is_some());
        let old = if op == AtomicOp::Store {
            b.store(pointer, bits);
            Value::zero(stored)
        } else if place.private {
            let old = Value::Held(b.load(pointer), stored);
            let new = apply(b, old);
            b.store(pointer, new);
            old
        } else if let Some(expected) = expected {
            let expected = b.bitcast(expected, stored);
            b.compare_exchange(pointer, expected, bits)
        } else if depends_on_type && ty != stored {
            b.retry(pointer, stored, apply)
        } else {
            b.atomic(pointer, function, bits)
        };
        b.bitcast(old, ty)
    }
}

/// naga's function for an atomic operation, and the arithmetic that gives the new value.
fn describe(op: AtomicOp) -> (AtomicFunction, Option<BinaryOp>) {
    match op {
        AtomicOp::Add => (AtomicFunction::Add, Some(BinaryOp::Add)),
        AtomicOp::Subtract => (AtomicFunction::Subtract, Some(BinaryOp::Subtract)),
        AtomicOp::And => (AtomicFunction::And, Some(BinaryOp::And)),
        AtomicOp::Or => (AtomicFunction::InclusiveOr, Some(BinaryOp::Or)),
        AtomicOp::Xor => (AtomicFunction::ExclusiveOr, Some(BinaryOp::Xor)),
        AtomicOp::Min => (AtomicFunction::Min, Some(BinaryOp::Min)),
        AtomicOp::Max => (AtomicFunction::Max, Some(BinaryOp::Max)),
        AtomicOp::Load | AtomicOp::Store | AtomicOp::Swap | AtomicOp::CompareExchange(_) => {
            (AtomicFunction::Exchange { compare: None }, None)
        }
    }
}

impl Builder {
    pub fn atomic(&mut self, pointer: Expr, fun: AtomicFunction, value: Value) -> Value {
        let (scalar, value) = (value.ty(), self.expr(value));
        let ty = self.scalar_type(scalar);
        let result = self.declare(Expression::AtomicResult { ty, comparison: false });
        self.push(Statement::Atomic { pointer, fun, value, result: Some(result) });
        Value::Held(result, scalar)
    }

    pub fn atomic_load(&mut self, pointer: Expr, ty: Scalar) -> Value {
        // naga writes an ordinary load in HLSL, which may be hoisted out of a loop that polls.
        if self.dialect == Dialect::Hlsl {
            return self.atomic(pointer, AtomicFunction::InclusiveOr, Value::zero(ty));
        }
        Value::Held(self.load(pointer), ty)
    }

    /// A weak compare-exchange, which may fail spuriously. Gives the old value, and whether it was replaced.
    fn try_exchange(&mut self, pointer: Expr, expected: Value, new: Value) -> (Value, Value) {
        let result_type = naga::PredeclaredType::AtomicCompareExchangeWeakResult(naga_scalar(new.ty()));
        let ty = self.module.generate_predeclared_type(result_type);
        let (fun, value) = (AtomicFunction::Exchange { compare: Some(self.expr(expected)) }, self.expr(new));
        let result = self.declare(Expression::AtomicResult { ty, comparison: true });
        self.push(Statement::Atomic { pointer, fun, value, result: Some(result) });
        (self.lane(result, 0, new.ty()), self.lane(result, 1, Scalar::Bool))
    }

    fn compare_exchange(&mut self, pointer: Expr, expected: Value, new: Value) -> Value {
        if !matches!(self.dialect, Dialect::Msl | Dialect::Wgsl) {
            return self.try_exchange(pointer, expected, new).0;
        }
        let seen = self.local("seen", new.ty());
        self.repeat(|b| {
            let (old, exchanged) = b.try_exchange(pointer, expected, new);
            b.set(seen, old);
            let same = b.equal(old, expected);
            let differs = b.not(same);
            let settled = b.or(exchanged, differs);
            b.break_if(settled);
        });
        self.get(seen)
    }

    /// Replaces the value by a function of it. It needs no iteration limit: each failed exchange means that another invocation's succeeded.
    fn retry(&mut self, pointer: Expr, ty: Scalar, change: impl Fn(&mut Self, Value) -> Value) -> Value {
        let (seen, first) = (self.local("seen", ty), self.atomic_load(pointer, ty));
        self.set(seen, first);
        self.repeat(|b| {
            let expected = b.get(seen);
            let new = change(b, expected);
            let (old, exchanged) = b.try_exchange(pointer, expected, new);
            b.break_if(exchanged);
            b.set(seen, old);
        });
        self.get(seen)
    }
}
