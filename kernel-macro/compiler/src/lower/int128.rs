//! Lowers `u128` and `i128`, which no GPU has, to calls of `library/int128.rs` on a low and a high `u64`.

use super::value::Value;
use super::{Flow, Frame, Lowering};
use crate::error::invalid;
use crate::typed::{Expr, Operator};
use crate::types::{IntTy, Ty};
use kernel_ir::{Operand, Scalar};
use std::rc::Rc;

pub fn constant(value: i128) -> Value {
    Value::Fields([value as u64, (value >> 64) as u64].map(|half| Operand::from(half).into()).into())
}

/// A number's one register, or its low half.
pub fn low_part(value: &Value, ty: &Ty) -> Operand {
    match ty.scalar() {
        Some(scalar) => value.operand(scalar),
        None => value.part(0).operand(Scalar::U64),
    }
}

impl Lowering<'_> {
    pub fn int128_arithmetic(
        &mut self,
        frame: &Frame,
        operator: Operator,
        [left, mut right]: [Value; 2],
        tys: [&Ty; 2],
    ) -> Flow<Value> {
        if operator.shifts() {
            right = self.cast(&right, tys[1], &Ty::U32)?;
        }
        let (method, arguments) = (operator.overload(false).1, vec![left, right]);
        let may_overflow = operator.shifts() || matches!(operator, Operator::Add | Operator::Sub | Operator::Mul);
        let reporting = if may_overflow && !frame.body.in_library { "reporting_" } else { "" };
        self.call_library(&format!("int128_{reporting}{method}"), &[tys[0]], arguments)
    }

    pub fn negate_int128(&mut self, frame: &Rc<Frame>, operand: &Expr) -> Flow<Value> {
        let (value, ty) = (self.value(frame, operand)?, frame.ty(operand));
        // The least integer is written as the negation of a literal that does not fit.
        if value.is_constant() {
            return self.call_library("int128_sub", &[ty], vec![constant(0), value]);
        }
        self.int128_arithmetic(frame, Operator::Sub, [constant(0), value], [ty, ty])
    }

    pub fn compare_int128(&mut self, operator: Operator, [left, right]: [Value; 2], ty: &Ty) -> Flow<Operand> {
        let (function, arguments) = match operator {
            Operator::Lt | Operator::Ge => ("int128_less", [left, right]),
            Operator::Gt | Operator::Le => ("int128_less", [right, left]),
            _ => ("int128_equal", [left, right]),
        };
        let holds = self.call_library(function, &[ty], arguments.into())?.operand(Scalar::Bool);
        Ok(if matches!(operator, Operator::Lt | Operator::Gt | Operator::Eq) { holds } else { self.not(holds) })
    }

    /// A cast from or to 128 bits.
    pub fn cast_int128(&mut self, value: &Value, from: &Ty, to: &Ty) -> Flow<Value> {
        let signed = match (from, to) {
            _ if from.is_int128() && to.is_int128() => return Ok(value.clone()),
            (Ty::F32 | Ty::F64, _) => return self.call_library("float_to_int128", &[from, to], vec![value.clone()]),
            (_, Ty::F32 | Ty::F64) => return self.call_library("int128_to_float", &[from, to], vec![value.clone()]),
            _ if from.is_int128() => return self.cast(&low_part(value, from).into(), &Ty::U64, to),
            (Ty::Int(int), _) => int.signed,
            (Ty::Bool | Ty::Char, _) => false,
            (Ty::Adt(id, _), _) if let Some(adt) = self.program.item(*id).as_adt() => {
                !adt.repr.iter().any(|word| word.starts_with('u'))
            }
            _ => invalid!(self.position.span, "`{}` is not a number", from.describe(self.program)),
        };
        let half = Ty::Int(IntTy::new(64, signed));
        let value = self.cast(value, from, &half)?;
        self.call_library("extend_to_int128", &[&half, to], vec![value])
    }
}
