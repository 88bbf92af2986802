//! Lowers operators and casts, with the semantics of a release build.

use super::expr::integer_constant;
use super::value::{Place, Pointer, Value};
use super::{Flow, Frame, Lowering};
use crate::error::{invalid, refuse};
use crate::infer;
use crate::typed::{Expr, Operator};
use crate::types::{IntTy, Ty};
use kernel_ir::{BinaryOp, CheckKind, Message, Op, Operand, Piece, Scalar, UnaryOp};
use std::rc::Rc;

impl Lowering<'_> {
    /// Brings a narrow integer back into its range.
    pub fn wrap(&mut self, operand: Operand, ty: &Ty) -> Operand {
        match *ty {
            Ty::Int(IntTy { bits: bits @ ..32, signed: true, .. }) => {
                let spare = Operand::from(32 - u32::from(bits));
                let raised = self.binary(BinaryOp::ShiftLeft, operand, spare);
                self.binary(BinaryOp::ShiftRight, raised, spare)
            }
            Ty::Int(int @ IntTy { bits: ..32, .. }) => {
                self.binary(BinaryOp::And, operand, integer_constant(int, int.max()))
            }
            _ => operand,
        }
    }

    fn scalar_type(&self, ty: &Ty) -> Flow<Scalar> {
        let Some(scalar) = ty.scalar() else {
            invalid!(self.position.span, "this operator does not apply to `{}`", ty.describe(self.program))
        };
        Ok(scalar)
    }

    fn mark_overflow(&mut self, frame: &Frame, op: BinaryOp, left: Operand, right: Operand, ty: &Ty) {
        let Ty::Int(int) = ty else { return };
        let is_safe = match (op, left.constant(), right.constant()) {
            (BinaryOp::ShiftLeft | BinaryOp::ShiftRight, _, Some(amount)) => amount.bits < int.bits.into(),
            (BinaryOp::Add, Some(a), Some(b)) => int.wrap(a.integer() + b.integer()) == a.integer() + b.integer(),
            (BinaryOp::Subtract, Some(a), Some(b)) => int.wrap(a.integer() - b.integer()) == a.integer() - b.integer(),
            (BinaryOp::Multiply, Some(a), Some(b)) => {
                a.integer().checked_mul(b.integer()).is_some_and(|product| int.wrap(product) == product)
            }
            (BinaryOp::Add | BinaryOp::Multiply, ..) => self.unextended(left).and(self.unextended(right)).is_some(),
            _ => false,
        };
        if !is_safe && !frame.body.in_library {
            self.emit(Op::Overflow { op, left, right, bits: int.bits });
        }
    }

    pub fn negate(&mut self, frame: &Rc<Frame>, operand: &Expr) -> Flow<Value> {
        let ty = frame.ty(operand);
        if ty.is_int128() {
            return self.negate_int128(frame, operand);
        }
        let value = self.operand(frame, operand, self.scalar_type(ty)?)?;
        match ty {
            Ty::Bool => invalid!(self.position.span, "a `bool` cannot be negated"),
            // The least integer is written as the negation of a literal that does not fit.
            Ty::Int(int) if value.constant().is_none() => {
                self.mark_overflow(frame, BinaryOp::Subtract, integer_constant(*int, 0), value, ty)
            }
            _ => {}
        }
        let negated = self.unary(UnaryOp::Negate, value);
        Ok(self.wrap(negated, ty).into())
    }

    pub fn invert(&mut self, frame: &Rc<Frame>, operand: &Expr) -> Flow<Value> {
        let ty = frame.ty(operand);
        if ty.is_int128() {
            let operands = [self.value(frame, operand)?, super::int128::constant(-1)];
            return self.int128_arithmetic(frame, Operator::BitXor, operands, [ty, ty]);
        }
        let scalar = self.scalar_type(ty)?;
        if scalar.is_float() {
            invalid!(self.position.span, "`!` does not apply to floats");
        }
        let value = self.operand(frame, operand, scalar)?;
        let inverted = self.not(value);
        Ok(self.wrap(inverted, ty).into())
    }

    /// Follows every reference in a place of this type.
    pub fn peel(&mut self, mut pointer: Pointer, mut ty: &Ty) -> Flow<Pointer> {
        while let Ty::Ref(pointee, _) = ty {
            pointer = self.load(&pointer.place, &*self.layout(ty)?)?.pointer();
            ty = pointee;
        }
        Ok(pointer)
    }

    /// The number in a place, through any references.
    fn number(&mut self, pointer: Pointer, ty: &Ty) -> Flow<Value> {
        match self.peel(pointer, ty)?.place {
            Place::Fixed(value) => Ok(value),
            place => self.load(&place, &*self.layout(ty.without_references())?),
        }
    }

    /// Applies an operator to two numbers, which were read through any references in their types.
    fn on_numbers(&mut self, frame: &Frame, operator: Operator, operands: [Value; 2], tys: [&Ty; 2]) -> Flow<Value> {
        let tys = [tys[0].without_references(), tys[1].without_references()];
        if operator.compares() {
            return Ok(self.compare_numbers(operator, operands, tys[0])?.into());
        }
        if tys[0].is_int128() {
            return self.int128_arithmetic(frame, operator, operands, tys);
        }
        let (left, right) =
            (operands[0].operand(self.scalar_type(tys[0])?), super::int128::low_part(&operands[1], tys[1]));
        Ok(self.arithmetic(frame, operator, left, right, tys[0])?.into())
    }

    fn compare_numbers(&mut self, operator: Operator, operands: [Value; 2], ty: &Ty) -> Flow<Operand> {
        match ty.scalar() {
            Some(scalar) => Ok(self.compare(operator, operands[0].operand(scalar), operands[1].operand(scalar))),
            None => self.compare_int128(operator, operands, ty),
        }
    }

    pub fn operation(&mut self, frame: &Rc<Frame>, operator: Operator, left: &Expr, right: &Expr) -> Flow<Value> {
        let tys = [frame.ty(left), frame.ty(right)];
        let is_built_in = tys.iter().all(|ty| ty.without_references().is_primitive());
        if operator.compares() && !is_built_in {
            let places = [self.place(frame, left, false)?, self.place(frame, right, false)?];
            return Ok(self.compare_places(operator, places, tys)?.into());
        }
        let (left, right) = (self.value(frame, left)?, self.value(frame, right)?);
        if !is_built_in {
            return self.overloaded(operator.overload(false), [left, right], tys, 0);
        }
        let operands =
            [self.number(Place::Fixed(left).into(), tys[0])?, self.number(Place::Fixed(right).into(), tys[1])?];
        self.on_numbers(frame, operator, operands, tys)
    }

    /// Calls an operator's method. The library has impls only for values, so operands from `first_value` on are read
    /// through their references.
    fn overloaded(
        &mut self,
        (name, method): (String, String),
        mut operands: [Value; 2],
        mut tys: [&Ty; 2],
        first_value: usize,
    ) -> Flow<Value> {
        if tys.iter().all(|ty| ty.without_references().is_standard_number(self.program)) {
            for (operand, ty) in operands.iter_mut().zip(&mut tys).skip(first_value) {
                let place = self.peel(Place::Fixed(operand.clone()).into(), ty)?.place;
                *ty = ty.without_references();
                *operand = self.load(&place, &*self.layout(ty)?)?;
            }
        }
        self.call_trait(&name, &method, &tys, operands.into())
    }

    pub fn update(&mut self, frame: &Rc<Frame>, operator: Operator, place: &Expr, value: &Expr) -> Flow<Value> {
        let tys = [frame.ty(place), frame.ty(value)];
        // Between two primitives the right side runs first; anything else is a method call.
        let (target, value) = if tys.iter().all(|ty| ty.is_primitive()) {
            let value = self.value(frame, value)?;
            (self.place(frame, place, true)?, value)
        } else {
            (self.place(frame, place, true)?, self.value(frame, value)?)
        };
        if !tys[0].is_primitive() || !tys[1].without_references().is_primitive() {
            return self.overloaded(operator.overload(true), [target.into(), value], tys, 1);
        }
        let right = self.number(Place::Fixed(value).into(), tys[1])?;
        let left = self.at(frame, place.span, |this| this.number(target.clone(), tys[0]))?;
        let result = self.on_numbers(frame, operator, [left, right], tys)?;
        self.at(frame, place.span, |this| this.store(&target.place, &result, &*this.layout(tys[0])?))?;
        Ok(Value::Absent)
    }

    pub fn compare_places(&mut self, operator: Operator, [left, right]: [Pointer; 2], tys: [&Ty; 2]) -> Flow<Operand> {
        let bare = tys.map(Ty::without_references);
        if bare.iter().all(|ty| ty.is_primitive()) {
            let operands = [self.number(left, tys[0])?, self.number(right, tys[1])?];
            return self.compare_numbers(operator, operands, bare[0]);
        }
        let (name, method) = operator.overload(false);
        // `core` looks through references in pairs. A user's type may have an impl for one that is left over.
        let is_users = |ty: &&Ty| matches!(ty, Ty::Adt(id, _) if !self.program.in_library(*id));
        if bare.iter().any(is_users) {
            let [Ty::Ref(left_ty, _), Ty::Ref(right_ty, _)] = tys else {
                return Ok(self
                    .call_trait(&name, &method, &tys, vec![left.into(), right.into()])?
                    .operand(Scalar::Bool));
            };
            let left = self.load(&left.place, &*self.layout(tys[0])?)?.pointer();
            let right = self.load(&right.place, &*self.layout(tys[1])?)?.pointer();
            return self.compare_places(operator, [left, right], [left_ty, right_ty]);
        }
        let arguments = vec![self.peel(left, tys[0])?.into(), self.peel(right, tys[1])?.into()];
        Ok(self.call_trait(&name, &method, &bare, arguments)?.operand(Scalar::Bool))
    }

    pub fn compare(&mut self, operator: Operator, mut left: Operand, mut right: Operand) -> Operand {
        if self.scalar_of(left) == Scalar::Bool && !matches!(operator, Operator::Eq | Operator::Ne) {
            [left, right] = [left, right].map(|flag| self.unary(UnaryOp::Convert(Scalar::U32), flag));
        }
        match operator {
            Operator::Lt => self.binary(BinaryOp::Less, left, right),
            Operator::Le => self.binary(BinaryOp::LessEqual, left, right),
            Operator::Gt => self.binary(BinaryOp::Less, right, left),
            Operator::Ge => self.binary(BinaryOp::LessEqual, right, left),
            _ => {
                let equal = self.binary(BinaryOp::Equal, left, right);
                if operator == Operator::Eq { equal } else { self.not(equal) }
            }
        }
    }

    fn arithmetic(
        &mut self,
        frame: &Frame,
        operator: Operator,
        left: Operand,
        mut right: Operand,
        ty: &Ty,
    ) -> Flow<Operand> {
        let op = match (operator, ty) {
            (Operator::Rem, Ty::F32 | Ty::F64) => {
                let remainder = self.call_library("float_remainder", &[ty], vec![left.into(), right.into()])?;
                return Ok(remainder.operand(self.scalar_of(left)));
            }
            (Operator::Add, Ty::Int(_) | Ty::F32 | Ty::F64) => BinaryOp::Add,
            (Operator::Sub, Ty::Int(_) | Ty::F32 | Ty::F64) => BinaryOp::Subtract,
            (Operator::Mul, Ty::Int(_) | Ty::F32 | Ty::F64) => BinaryOp::Multiply,
            (Operator::Div, Ty::Int(_) | Ty::F32 | Ty::F64) => BinaryOp::Divide,
            (Operator::Rem, Ty::Int(_)) => BinaryOp::Remainder,
            (Operator::BitAnd, Ty::Int(_) | Ty::Bool) => return Ok(self.binary(BinaryOp::And, left, right)),
            (Operator::BitOr, Ty::Int(_) | Ty::Bool) => return Ok(self.binary(BinaryOp::Or, left, right)),
            (Operator::BitXor, Ty::Int(_) | Ty::Bool) => return Ok(self.binary(BinaryOp::Xor, left, right)),
            (Operator::Shl, Ty::Int(_)) if self.scalar_of(right).is_integer() => BinaryOp::ShiftLeft,
            (Operator::Shr, Ty::Int(_)) if self.scalar_of(right).is_integer() => BinaryOp::ShiftRight,
            _ => invalid!(self.position.span, "this operator does not apply to `{}`", ty.describe(self.program)),
        };
        match (op, ty) {
            (BinaryOp::Divide | BinaryOp::Remainder, Ty::Int(int)) => self.check_division(op, left, right, *int),
            (BinaryOp::ShiftLeft | BinaryOp::ShiftRight, Ty::Int(int)) => {
                right = self.low_word(right);
                self.mark_overflow(frame, op, left, right, ty);
                if int.bits < 32 {
                    right = self.binary(BinaryOp::And, right, (u32::from(int.bits) - 1).into());
                }
            }
            _ => self.mark_overflow(frame, op, left, right, ty),
        }
        let result = self.binary(op, left, right);
        Ok(self.wrap(result, ty))
    }

    fn check_division(&mut self, op: BinaryOp, left: Operand, right: Operand, int: IntTy) {
        let [by_zero, overflows] = match op {
            BinaryOp::Divide => ["attempt to divide by zero", "attempt to divide with overflow"],
            _ => [
                "attempt to calculate the remainder with a divisor of zero",
                "attempt to calculate the remainder with overflow",
            ],
        };
        let message = |text: &str| Message { pieces: vec![Piece::Text(text.to_owned())] };
        let nonzero = self.compare(Operator::Ne, right, integer_constant(int, 0));
        self.check(nonzero, CheckKind::Division, || message(by_zero), Vec::new());
        if int.signed {
            let [left, right] = [(left, int.min()), (right, -1)]
                .map(|(operand, value)| self.compare(Operator::Ne, operand, integer_constant(int, value)));
            let fits = self.binary(BinaryOp::Or, left, right);
            self.check(fits, CheckKind::Division, || message(overflows), Vec::new());
        }
    }

    pub fn cast(&mut self, value: &Value, from: &Ty, to: &Ty) -> Flow<Value> {
        let (operand, target) = match (from.scalar(), to) {
            _ if from == to || *from == Ty::Never => return Ok(value.clone()),
            _ if from.is_int128() || to.is_int128() => return self.cast_int128(value, from, to),
            (_, Ty::Char) if *from == Ty::U8 => return Ok(value.clone()),
            (None, Ty::Int(int)) if self.is_enum(from) => {
                return Ok(self.discriminant(value.part(0).operand(Scalar::U32), from, *int)?.into());
            }
            (Some(scalar), Ty::Int(_) | Ty::F32 | Ty::F64) => (value.operand(scalar), self.scalar_type(to)?),
            _ => refuse!(
                self.position.span,
                "kernels cannot cast `{}` to `{}`",
                from.describe(self.program),
                to.describe(self.program)
            ),
        };
        let operand = if target == Scalar::U64 { operand } else { self.unextended(operand).unwrap_or(operand) };
        let converted = match (self.scalar_of(operand), target) {
            (Scalar::U32, Scalar::U64) => self.extend(operand),
            _ => self.unary(UnaryOp::Convert(target), operand),
        };
        Ok(Value::Scalar(match (from, to) {
            (Ty::F32 | Ty::F64, Ty::Int(int)) if int.bits < 32 => {
                let raised = self.binary(BinaryOp::Max, converted, integer_constant(*int, int.min()));
                self.binary(BinaryOp::Min, raised, integer_constant(*int, int.max()))
            }
            (Ty::Int(from), Ty::Int(to)) if to.holds(*from) => converted,
            _ => self.wrap(converted, to),
        }))
    }

    /// The discriminant of the variant at position `tag`, as an `int`.
    pub fn discriminant(&mut self, tag: Operand, ty: &Ty, int: IntTy) -> Flow<Operand> {
        let Ty::Adt(id, _) = ty else { unreachable!("only an enum has variants") };
        let item = self.program.item(*id);
        // One discriminant may be written in terms of another, so a constant tag must not need them all.
        if let Some(known) = tag.constant() {
            let earlier = item.variants().iter().take(known.bits as usize + 1).rev();
            let written =
                earlier.enumerate().find_map(|(steps, variant)| Some((steps, variant.discriminant.as_ref()?)));
            let value = match written {
                Some((steps, value)) => infer::discriminant(self.program, *id, value)? + steps as i128,
                None => known.bits.into(),
            };
            return Ok(integer_constant(int, value));
        }
        let position = self.unary(UnaryOp::Convert(int.scalar()), tag);
        let (mut result, mut next) = (self.wrap(position, &Ty::Int(int)), 0);
        for (i, variant) in item.variants().iter().enumerate() {
            let value = variant
                .discriminant
                .as_ref()
                .map_or(Ok(next), |value| infer::discriminant(self.program, *id, value))?;
            if value != i as i128 {
                let is_this = self.binary(BinaryOp::Equal, tag, (i as u32).into());
                result = self.select(is_this, integer_constant(int, value), result);
            }
            next = value + 1;
        }
        Ok(result)
    }
}
