//! Checks the IR's own rules: visibility, types and labels.

use crate::optimize::visit::{address, results, visit_operands};
use crate::{BinaryOp, Expression, Kernel, Label, Op, Operand, Scalar, Statement, Type};
use std::collections::HashSet;

pub fn verify(kernel: &Kernel) {
    let visible = vec![false; kernel.values.len()];
    Verifier { kernel, defined: visible.clone(), visible, open: Vec::new(), labels: HashSet::new() }
        .block(&kernel.body);
}

struct Verifier<'a> {
    kernel: &'a Kernel,
    visible: Vec<bool>,
    defined: Vec<bool>,
    open: Vec<Label>,
    labels: HashSet<Label>,
}

impl Verifier<'_> {
    fn block(&mut self, block: &[Statement]) {
        let kernel = self.kernel;
        for (position, Statement { op, .. }) in block.iter().enumerate() {
            visit_operands(op, |operand| {
                if let Operand::Value(value) = operand {
                    assert!(self.visible[value.index()], "{value:?} is not visible in {op:?}\n{kernel}");
                }
            });
            assert!(self.is_typed(op), "{op:?} is ill typed\n{kernel}");
            for result in results(op) {
                assert!(!std::mem::replace(&mut self.defined[result.index()], true), "{result:?} is defined twice");
                self.visible[result.index()] = true;
            }
            match op {
                Op::Break(label) => assert!(self.open.contains(label) && position + 1 == block.len(), "{kernel}"),
                Op::Scope { label, body } | Op::Loop { label, body } | Op::For { label, body, .. } => {
                    assert!(label.0 < kernel.labels && self.labels.insert(*label), "{label:?} is not unique");
                    self.open.push(*label);
                    self.block(body);
                    self.open.pop();
                    self.hide(op);
                }
                _ => op.blocks().for_each(|inner| self.block(inner)),
            }
        }
        block.iter().for_each(|statement| self.hide(&statement.op));
    }

    fn hide(&mut self, op: &Op) {
        results(op).iter().for_each(|result| self.visible[result.index()] = false);
    }

    fn ty(&self, operand: impl Into<Operand>) -> Type {
        match operand.into() {
            Operand::Value(value) => self.kernel.values[value.index()],
            Operand::Constant(constant) => constant.ty.into(),
        }
    }

    fn is_typed(&self, op: &Op) -> bool {
        let is = |operand: Operand, scalar: Scalar| self.ty(operand) == scalar.into();
        if address(op).is_some_and(|address| !is(address.index, Scalar::U32) || !is(address.guard, Scalar::Bool)) {
            return false;
        }
        match *op {
            Op::Let(result, Expression::Unary(op, a)) => {
                matches!(self.ty(a), Type::Scalar(ty) if is(result.into(), op.result(ty)))
            }
            Op::Let(result, Expression::Binary(op, a, b)) => {
                let shifts = matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight);
                matches!(self.ty(a), Type::Scalar(ty)
                    if is(result.into(), op.result(ty)) && is(b, if shifts { Scalar::U32 } else { ty }))
            }
            Op::Let(result, Expression::Select(condition, a, b)) => {
                is(condition, Scalar::Bool) && self.ty(a) == self.ty(result) && self.ty(b) == self.ty(result)
            }
            Op::Get(result, variable) => self.ty(result) == self.kernel.variables[variable.index()].ty,
            Op::Set(variable, value) => self.ty(value) == self.kernel.variables[variable.index()].ty,
            Op::Store { cell, ref values, .. } => values.iter().all(|&value| is(value, cell.ty)),
            Op::If { condition, .. } | Op::Check { condition, .. } | Op::Assume(condition) => {
                is(condition, Scalar::Bool)
            }
            Op::For { count, .. } => is(count, Scalar::U32),
            _ => true,
        }
    }
}
