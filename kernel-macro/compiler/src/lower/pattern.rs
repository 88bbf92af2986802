//! Lowers patterns: first whether one matches, then its bindings.

use super::layout::Shape;
use super::value::{Place, Pointer, Value};
use super::{Flow, Frame, Lowering};
use crate::error::refuse;
use crate::typed::{LocalId, Operator, Pattern, PatternKind};
use kernel_ir::{BinaryOp, Operand};
use std::rc::Rc;

/// The most copies of a guarded arm, which is lowered once for each combination of its `|` alternatives.
const MAX_CASES: usize = 64;

fn binds(kind: &PatternKind) -> bool {
    matches!(kind, PatternKind::Bind { .. })
}

impl Lowering<'_> {
    pub fn test(&mut self, frame: &Rc<Frame>, pattern: &Pattern, subject: &Pointer) -> Flow<Operand> {
        let ty = &frame.body.types[pattern.ty];
        match &pattern.kind {
            PatternKind::Any | PatternKind::Bind { inner: None, .. } => Ok(true.into()),
            PatternKind::Equal(constant) => {
                let constant = Place::Fixed(self.value(frame, constant)?).into();
                self.compare_places(Operator::Eq, [subject.clone(), constant], [ty, ty])
            }
            PatternKind::Range { start, end, inclusive } => {
                let mut inside = true.into();
                for (operator, limit) in
                    [(Operator::Ge, start), (if *inclusive { Operator::Le } else { Operator::Lt }, end)]
                {
                    let Some(limit) = limit else { continue };
                    let limit = Place::Fixed(self.value(frame, limit)?).into();
                    let holds = self.compare_places(operator, [subject.clone(), limit], [ty, ty])?;
                    inside = self.binary(BinaryOp::And, inside, holds);
                }
                Ok(inside)
            }
            PatternKind::Or(cases) => cases.iter().try_fold(false.into(), |any, case| {
                let holds = self.test(frame, case, subject)?;
                Ok(self.binary(BinaryOp::Or, any, holds))
            }),
            _ => {
                let (mut holds, parts) = self.open(frame, pattern, subject)?;
                for (part, subject) in parts {
                    // What a reference in another variant points to must not be read.
                    let reads_through =
                        |kind: &PatternKind| matches!(kind, PatternKind::Deref(_) | PatternKind::Equal(_));
                    holds = if part.contains(&reads_through)
                        && !matches!(subject.place, Place::Fixed(Value::Scalar(_)) | Place::Variable(..))
                    {
                        self.and_then(holds, |this| this.test(frame, part, &subject))?
                    } else {
                        let also = self.test(frame, part, &subject)?;
                        self.binary(BinaryOp::And, holds, also)
                    };
                }
                Ok(holds)
            }
        }
    }

    /// Whether the outer layer of a pattern matches, and each inner pattern with its subject.
    fn open<'a>(
        &mut self,
        frame: &Frame,
        pattern: &'a Pattern,
        subject: &Pointer,
    ) -> Flow<(Operand, Vec<(&'a Pattern, Pointer)>)> {
        Ok(match &pattern.kind {
            PatternKind::Bind { inner: Some(inner), .. } => (true.into(), vec![(inner, subject.clone())]),
            PatternKind::Deref(inner) => {
                (true.into(), vec![(inner, self.load(&subject.place, &*self.layout_in(frame, pattern.ty)?)?.pointer())])
            }
            PatternKind::Fields { variant, fields } => {
                let (holds, place, layout) =
                    self.as_variant(&subject.place, &frame.body.types[pattern.ty], *variant)?;
                (
                    holds,
                    fields
                        .iter()
                        .map(|(index, field)| Ok((field, self.field(&place, &layout, *index)?.into())))
                        .collect::<Flow<_>>()?,
                )
            }
            PatternKind::Elements { front, rest, back } => {
                let layout = self.layout_in(frame, pattern.ty)?;
                let (len, is_array) = if let Shape::Array(_, len) = layout.shape {
                    ((len as u32).into(), true)
                } else {
                    (subject.slice_len(), false)
                };
                let named = Operand::from((front.len() + back.len()) as u32);
                let holds = self.binary(if rest.is_some() { BinaryOp::LessEqual } else { BinaryOp::Equal }, named, len);
                let mut parts = Vec::new();
                for (i, part) in front.iter().chain(back).enumerate() {
                    let index = match i.checked_sub(front.len()) {
                        Some(i) => self.binary(BinaryOp::Subtract, len, ((back.len() - i) as u32).into()),
                        None => (i as u32).into(),
                    };
                    parts.push((part, self.element(&subject.place, index, holds, layout.inner())?.into()));
                }
                if let Some(rest) = rest.as_deref().filter(|rest| rest.contains(&binds)) {
                    let whole =
                        if is_array { self.indexable(subject.place.clone(), &layout)? } else { subject.place.clone() };
                    let place = self.advance(&whole, (front.len() as u32).into(), holds, layout.inner())?;
                    parts.push((
                        rest,
                        Pointer { place, len: (!is_array).then(|| self.binary(BinaryOp::Subtract, len, named)) },
                    ));
                }
                (holds, parts)
            }
            _ => (true.into(), Vec::new()),
        })
    }

    /// Gives a pattern's variables storage, for something else to fill.
    pub fn reserve(&mut self, frame: &Frame, pattern: &Pattern) -> Flow<()> {
        let mut locals = Vec::new();
        pattern.locals(&mut locals);
        for id in locals {
            let local = &frame.body.locals[id];
            let place =
                self.at(frame, local.span, |this| this.allocate(&*this.layout_in(frame, local.ty)?, &local.name))?;
            frame.locals.borrow_mut()[id] = Some(place);
        }
        Ok(())
    }

    /// Binds the variables of a pattern that matches.
    pub fn bind(&mut self, frame: &Rc<Frame>, pattern: &Pattern, subject: &Pointer) -> Flow<()> {
        self.bind_into(frame, pattern, subject, false)
    }

    fn bind_into(&mut self, frame: &Rc<Frame>, pattern: &Pattern, subject: &Pointer, reserved: bool) -> Flow<()> {
        match &pattern.kind {
            PatternKind::Bind { local, by_reference, inner } => {
                let value = match (&subject.place, by_reference) {
                    (_, Some(_)) => subject.clone().into(),
                    (Place::Fixed(value), None) => value.clone(),
                    (place, None) => self.load(place, &*self.layout_in(frame, pattern.ty)?)?,
                };
                self.bind_value(frame, *local, value, reserved)?;
                inner.iter().try_for_each(|inner| self.bind_into(frame, inner, subject, reserved))
            }
            _ if !pattern.contains(&binds) => Ok(()),
            PatternKind::Or(cases) => {
                if !reserved {
                    self.reserve(frame, pattern)?;
                }
                // The cases bind in reverse, so that the first one that matches overwrites the others.
                for case in cases.iter().rev() {
                    let holds = self.test(frame, case, subject)?;
                    self.when(holds, |this| this.bind_into(frame, case, subject, true))?;
                }
                Ok(())
            }
            _ => self
                .open(frame, pattern, subject)?
                .1
                .iter()
                .try_for_each(|(part, subject)| self.bind_into(frame, part, subject, reserved)),
        }
    }

    fn bind_value(&mut self, frame: &Frame, id: LocalId, value: Value, reserved: bool) -> Flow<()> {
        let local = &frame.body.locals[id];
        let place = match &value {
            _ if reserved => {
                let place = frame.locals.borrow()[id].clone().expect("reserved before the cases");
                return self.store(&place, &value, &*self.layout_in(frame, local.ty)?);
            }
            Value::Scalar(_) | Value::Reference(_) if !local.mutable => Place::Fixed(value),
            _ => match self.layout_in(frame, local.ty)? {
                layout if local.mutable || (layout.needs_storage && !value.is_constant()) => {
                    self.spill(&value, &layout, &local.name)?
                }
                _ => Place::Fixed(value),
            },
        };
        frame.locals.borrow_mut()[id] = Some(place);
        Ok(())
    }

    /// Expands each `|` that binds variables, giving one pattern for each combination of alternatives.
    pub fn cases(&self, pattern: &Pattern) -> Flow<Vec<Pattern>> {
        let (mut cases, mut open) = (Vec::new(), vec![pattern.clone()]);
        while let Some(mut pattern) = open.pop() {
            let Some(choices) =
                first_choice(&mut pattern).map(|choice| choice.children().into_iter().cloned().collect::<Vec<_>>())
            else {
                cases.push(pattern);
                continue;
            };
            for choice in choices.into_iter().rev() {
                let mut case = pattern.clone();
                *first_choice(&mut case).expect("found above") = choice;
                open.push(case);
            }
            if cases.len() + open.len() > MAX_CASES {
                refuse!(self.position.span, "a guarded arm here has more than {MAX_CASES} ways to match: split it");
            }
        }
        Ok(cases)
    }
}

fn first_choice(pattern: &mut Pattern) -> Option<&mut Pattern> {
    if matches!(pattern.kind, PatternKind::Or(_)) {
        return pattern.contains(&binds).then_some(pattern);
    }
    match &mut pattern.kind {
        PatternKind::Bind { inner: Some(inner), .. } | PatternKind::Deref(inner) => first_choice(inner),
        PatternKind::Fields { fields, .. } => fields.iter_mut().find_map(|(_, field)| first_choice(field)),
        PatternKind::Elements { front, back, .. } => front.iter_mut().chain(back).find_map(first_choice),
        _ => None,
    }
}
