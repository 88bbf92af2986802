//! Lowers expressions to values and places.

use super::layout::{Layout, Shape};
use super::value::{Callable, Place, Pointer, Value};
use super::{Flow, Frame, Lowering};
use crate::error::Error;
use crate::typed::{Expr, Kind, Limit};
use crate::types::{IntTy, Ty};
use kernel_ir::{BinaryOp, CheckKind, Constant, Message, Op, Operand, Piece, Scalar};
use std::rc::Rc;

/// A larger `[value; N]` is filled by a loop.
const MAX_SPELLED_OUT_SCALARS: u64 = 256;

impl Lowering<'_> {
    pub fn value(&mut self, frame: &Rc<Frame>, expr: &Expr) -> Flow<Value> {
        self.at(frame, expr.span, |this| this.evaluate(frame, expr))
    }

    pub fn operand(&mut self, frame: &Rc<Frame>, expr: &Expr, ty: Scalar) -> Flow<Operand> {
        Ok(self.value(frame, expr)?.operand(ty))
    }

    pub fn values(&mut self, frame: &Rc<Frame>, exprs: &[Expr]) -> Flow<Vec<Value>> {
        let mut values = Vec::with_capacity(exprs.len());
        for expr in exprs {
            values.push(self.value(frame, expr)?);
        }
        Ok(values)
    }

    fn evaluate(&mut self, frame: &Rc<Frame>, expr: &Expr) -> Flow<Value> {
        let ty = frame.ty(expr);
        match &expr.kind {
            Kind::Integer(value) => Ok(integer(*value, ty)),
            Kind::Float(digits) => self.float(digits, ty),
            Kind::Text(text) => Ok(Value::Text(text.clone())),
            Kind::IntegerLimit(subject, limit) => Ok(integer_limit(&frame.body.types[*subject], *limit)),
            Kind::Local(_) | Kind::Field(..) | Kind::Index(..) | Kind::Deref(_) => self.read(frame, expr),
            Kind::Const(callee) => self.constant(&frame.body.callees[*callee], ty),
            Kind::Function(callee) => {
                Ok(Value::Callable(Rc::new(Callable::Function(frame.body.callees[*callee].clone()))))
            }
            Kind::Constructor(variant) => {
                Ok(Value::Callable(Rc::new(Callable::Constructor(ty.parts()[ty.parts().len() - 1].clone(), *variant))))
            }
            Kind::Closure(closure) => self.capture(frame, closure),
            Kind::Call(callee, arguments) => {
                self.values(frame, arguments).and_then(|arguments| self.call(&frame.body.callees[*callee], arguments))
            }
            Kind::CallValue(function, arguments) => self.call_expression(frame, function, arguments),
            Kind::List(parts) => self.values(frame, parts).map(|parts| Value::Fields(parts.into())),
            Kind::Repeat(element) => self.repeat(frame, element, ty),
            Kind::Construct { variant, fields, base } => self.construct(frame, ty, *variant, fields, base.as_deref()),
            Kind::Borrow(place, mutable) => self.reference_to(frame, place, *mutable),
            Kind::Unsize(array) => self.unsize_expression(frame, array),
            Kind::Cast(value) => self.value(frame, value).and_then(|operand| self.cast(&operand, frame.ty(value), ty)),
            Kind::Negate(operand) => self.negate(frame, operand),
            Kind::Not(operand) => self.invert(frame, operand),
            Kind::Binary(operator, left, right) => self.operation(frame, *operator, left, right),
            Kind::And(left, right) => self.logical(frame, left, right, false),
            Kind::Or(left, right) => self.logical(frame, left, right, true),
            Kind::Assign(place, value) => self.assign(frame, place, value),
            Kind::Update(operator, place, value) => self.update(frame, *operator, place, value),
            Kind::If(conditions, accept, reject) => self.conditional(frame, conditions, accept, reject.as_deref(), ty),
            Kind::Match(subject, arms) => self.choice(frame, subject, arms, ty),
            Kind::Block(statements, tail) => self.block_value(frame, statements, tail.as_deref()),
            Kind::Labelled(exit, body) => self.leavable(frame, *exit, ty, |this| this.value(frame, body)),
            Kind::Loop(exit, body) => self.open_loop(frame, *exit, body, ty),
            Kind::For { exit, drive, iterator, iteration } => self.for_loop(frame, *exit, *drive, iterator, iteration),
            Kind::Leave(exit, value) => self.leave(frame, *exit, value.as_deref()),
            Kind::Assert(condition, format) => self.assertion(frame, condition.as_deref(), format),
            Kind::Print(format) => self.print(frame, format),
        }
    }

    fn float(&self, digits: &str, ty: &Ty) -> Flow<Value> {
        let parsed = if *ty == Ty::F32 {
            digits.parse::<f32>().map(Operand::from)
        } else {
            digits.parse::<f64>().map(Operand::from)
        };
        Ok(parsed.map_err(|_| Error::invalid(self.position.span, "this is not a float"))?.into())
    }

    fn read(&mut self, frame: &Rc<Frame>, expr: &Expr) -> Flow<Value> {
        match self.locate(frame, expr, false)?.place {
            Place::Fixed(value) => Ok(value),
            place => self.load(&place, &*self.layout_in(frame, expr.ty)?),
        }
    }

    fn reference_to(&mut self, frame: &Rc<Frame>, place: &Expr, mutable: bool) -> Flow<Value> {
        match &place.kind {
            // A string is its own reference.
            Kind::Deref(text) if *frame.ty(place) == Ty::Str => self.value(frame, text),
            _ => Ok(self.place(frame, place, mutable)?.into()),
        }
    }

    /// Where an expression lives. Anything but a place gets a temporary, which has storage only if it is `mutable`.
    pub fn place(&mut self, frame: &Rc<Frame>, expr: &Expr, mutable: bool) -> Flow<Pointer> {
        self.at(frame, expr.span, |this| this.locate(frame, expr, mutable))
    }

    fn locate(&mut self, frame: &Rc<Frame>, expr: &Expr, mutable: bool) -> Flow<Pointer> {
        Ok(match &expr.kind {
            Kind::Local(local) => frame.variable(*local).into(),
            Kind::Deref(reference) => self.value(frame, reference)?.pointer(),
            Kind::Field(base, index) => {
                let (place, layout) = (self.place(frame, base, mutable)?.place, self.layout_in(frame, base.ty)?);
                self.field(&place, &layout, *index)?.into()
            }
            Kind::Index(base, index) => self.index(frame, base, index, mutable)?.into(),
            Kind::Repeat(_) if mutable => {
                let place = self.allocate(&*self.layout_in(frame, expr.ty)?, "")?;
                self.initialize(frame, &place, expr)?;
                place.into()
            }
            _ if mutable => {
                let value = self.evaluate(frame, expr)?;
                self.spill(&value, &*self.layout_in(frame, expr.ty)?, "")?.into()
            }
            _ => Place::Fixed(self.evaluate(frame, expr)?).into(),
        })
    }

    fn index(&mut self, frame: &Rc<Frame>, base: &Expr, index: &Expr, mutable: bool) -> Flow<Place> {
        let (mut pointer, layout) = (self.place(frame, base, mutable)?, self.layout_in(frame, base.ty)?);
        let index = self.operand(frame, index, Scalar::U64)?;
        if let Shape::Array(_, len) = layout.shape {
            pointer.len = Some((len as u32).into());
            if index.constant().is_none() {
                pointer.place = self.indexable(pointer.place, &layout)?;
            }
        }
        let in_range = self.check_index(&pointer, index, CheckKind::Bounds);
        let index = self.low_word(index);
        self.element(&pointer.place, index, in_range, layout.inner())
    }

    pub fn check_index(&mut self, slice: &Pointer, index: Operand, kind: CheckKind) -> Operand {
        let (len, name) = (slice.slice_len(), self.name_of(&slice.place));
        let in_range = self.compare_with_len(BinaryOp::Less, index, len);
        self.check(
            in_range,
            kind,
            || with_numbers(&["index out of bounds: the index is ", &format!(" but the len of {name} is ")]),
            vec![self.unextended(index).unwrap_or(index), len],
        );
        in_range
    }

    pub fn check_range(&mut self, slice: &Pointer, start: Operand, end: Operand, kind: CheckKind) -> Operand {
        let (len, name) = (slice.slice_len(), self.name_of(&slice.place));
        let ordered = if start == 0u64.into() { true.into() } else { self.binary(BinaryOp::LessEqual, start, end) };
        let inside = if self.unextended(end) == Some(len) {
            true.into()
        } else {
            self.compare_with_len(BinaryOp::LessEqual, end, len)
        };
        let in_range = self.binary(BinaryOp::And, ordered, inside);
        self.check(
            in_range,
            kind,
            || with_numbers(&["range out of bounds: the range is ", "..", &format!(" but the len of {name} is ")]),
            vec![self.unextended(start).unwrap_or(start), self.unextended(end).unwrap_or(end), len],
        );
        in_range
    }

    fn unsize_expression(&mut self, frame: &Rc<Frame>, array: &Expr) -> Flow<Value> {
        let place = self.value(frame, array)?.pointer().place;
        Ok(self.unsize(place, self.layout_in(frame, array.ty)?.inner())?.into())
    }

    fn repeat(&mut self, frame: &Rc<Frame>, element: &Expr, ty: &Ty) -> Flow<Value> {
        let element = self.value(frame, element)?;
        self.limit_copy(&*self.layout(ty)?)?;
        Ok(Value::Fields(vec![element; ty.as_array().map_or(0, |(_, len)| len)].into()))
    }

    /// Evaluates into a place that the expression does not read.
    pub fn initialize(&mut self, frame: &Rc<Frame>, place: &Place, value: &Expr) -> Flow<()> {
        let layout = self.layout_in(frame, value.ty)?;
        let (Kind::Repeat(_), Place::Memory(_), true) = (&value.kind, place, layout.scalars > MAX_SPELLED_OUT_SCALARS)
        else {
            let value = self.value(frame, value)?;
            return self.store(place, &value, &layout);
        };
        let (mut element, mut element_layout) = (value, layout.clone());
        while let Kind::Repeat(inner) = &element.kind {
            (element, element_layout) = (inner, element_layout.inner().clone());
        }
        let element = self.value(frame, element)?;
        self.counted_loop(u64::from(layout.bytes / element_layout.bytes).into(), |this, index| {
            let cell = this.element(place, index, true.into(), &element_layout)?;
            this.store(&cell, &element, &element_layout)
        })
    }

    fn construct(
        &mut self,
        frame: &Rc<Frame>,
        ty: &Ty,
        variant: usize,
        written: &[(usize, Expr)],
        base: Option<&Expr>,
    ) -> Flow<Value> {
        let mut fields = vec![None; written.iter().map(|(index, _)| index + 1).max().unwrap_or(0)];
        for (index, field) in written {
            fields[*index] = Some(self.value(frame, field)?);
        }
        let base = base.map_or(Ok(Value::Absent), |base| self.value(frame, base))?;
        if let Value::Fields(all) = &base {
            fields.resize(all.len(), None);
        }
        Ok(self.variant_value(
            ty,
            variant,
            fields.into_iter().enumerate().map(|(i, field)| field.unwrap_or_else(|| base.part(i))).collect(),
        ))
    }

    pub fn is_enum(&self, ty: &Ty) -> bool {
        matches!(ty, Ty::Adt(id, _) if self.program.item(*id).as_adt().is_some_and(|adt| adt.is_enum))
    }

    pub fn variant_value(&self, ty: &Ty, variant: usize, fields: Rc<[Value]>) -> Value {
        if !self.is_enum(ty) {
            return Value::Fields(fields);
        }
        let mut parts = vec![Value::Absent; variant + 2];
        (parts[0], parts[variant + 1]) = (Operand::from(variant as u32).into(), Value::Fields(fields));
        Value::Fields(parts.into())
    }

    /// Whether a struct or an enum is of this variant, and the place and layout of the variant's fields.
    pub fn as_variant(&mut self, place: &Place, ty: &Ty, variant: usize) -> Flow<(Operand, Place, Rc<Layout>)> {
        let layout = self.layout(ty)?;
        if !self.is_enum(ty) {
            return Ok((true.into(), place.clone(), layout));
        }
        let tag = self.tag(place, &layout)?;
        Ok((
            self.binary(BinaryOp::Equal, tag, (variant as u32).into()),
            self.field(place, &layout, variant + 1)?,
            layout.field(variant + 1).1.clone(),
        ))
    }

    /// The position of an enum's variant.
    pub fn tag(&mut self, place: &Place, layout: &Layout) -> Flow<Operand> {
        let tag = self.field(place, layout, 0)?;
        Ok(self.load(&tag, layout.field(0).1)?.operand(Scalar::U32))
    }

    fn logical(&mut self, frame: &Rc<Frame>, left: &Expr, right: &Expr, decisive: bool) -> Flow<Value> {
        let left = self.operand(frame, left, Scalar::Bool)?;
        Ok(self.short_circuit(left, decisive, |this| this.operand(frame, right, Scalar::Bool))?.into())
    }

    fn assign(&mut self, frame: &Rc<Frame>, place: &Expr, value: &Expr) -> Flow<Value> {
        let (value, layout) = (self.value(frame, value)?, self.layout_in(frame, place.ty)?);
        let target = self.place(frame, place, true)?.place;
        self.at(frame, place.span, |this| this.store(&target, &value, &layout))?;
        Ok(Value::Absent)
    }

    pub fn assume(&mut self, fact: Operand) {
        if fact.constant().is_none() {
            self.emit(Op::Assume(fact));
        }
    }
}

fn integer(value: i128, ty: &Ty) -> Value {
    Value::Scalar(match ty {
        Ty::Int(IntTy { bits: 128, .. }) => return super::int128::constant(value),
        Ty::Int(int) => integer_constant(*int, value),
        Ty::Char => (value as u32).into(),
        Ty::F32 => (value as f32).into(),
        Ty::F64 => (value as f64).into(),
        _ => (value != 0).into(),
    })
}

pub fn integer_constant(int: IntTy, value: i128) -> Operand {
    Constant::new(int.scalar(), int.wrap(value) as u64).into()
}

fn integer_limit(ty: &Ty, limit: Limit) -> Value {
    let Ty::Int(int) = *ty else { unreachable!("inference found an integer here") };
    match limit {
        Limit::Bits => Value::Scalar(u32::from(int.bits).into()),
        Limit::Min => integer(int.min(), ty),
        Limit::Max => integer(int.max(), ty),
    }
}

/// Each text followed by a `usize`.
fn with_numbers(texts: &[&str]) -> Message {
    let number = || Piece::Argument { spec: String::new(), bits: 64, half: false };
    Message { pieces: texts.iter().flat_map(|&text| [Piece::Text(text.to_owned()), number()]).collect() }
}
