//! Infers expressions that make, convert and combine values.

use super::Inference;
use super::traits::{Fit, Obligation};
use super::unify::Class;
use crate::choices::Access;
use crate::error::{Result, invalid, refuse};
use crate::syntax::{member_name, span_of, without_parentheses};
use crate::typed::{Callee, Expr, Kind, Operator, Statement};
use crate::types::Ty;
use proc_macro2::Span;
use quote::{format_ident, quote, quote_spanned};
use syn::BinOp;
use syn::parse::Parser;

impl Inference<'_> {
    /// Infers an expression. `expected` is only a hint, so the caller still has to [`coerce`](Self::coerce).
    pub fn expr(&mut self, expr: &syn::Expr, expected: Option<&Ty>) -> Result<Expr> {
        let expr = without_parentheses(expr);
        let span = span_of(expr);
        let typed = self.program.nested(span, || self.dispatch(expr, expected, span))?;
        self.diverges |= self.types[typed.ty].0 == Ty::Never;
        Ok(typed)
    }

    fn dispatch(&mut self, expr: &syn::Expr, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        use syn::Expr as E;
        match expr {
            E::Lit(literal) => self.literal(literal),
            E::Path(path) => self.path(path, false, span),
            E::Call(call) => self.call(call, expected, span),
            E::MethodCall(call) => self.method_call(call, span),
            E::Closure(closure) => self.closure(closure, expected, span),
            E::Field(field) => self.field(field),
            E::Index(index) => self.index(index, span),
            E::Reference(reference) => self.reference(reference, expected, span),
            E::Unary(unary) => self.unary(unary, span),
            E::Binary(binary) => self.binary(binary, span),
            E::Assign(assign) => self.assign(assign, span),
            E::Cast(cast) => self.cast(cast, span),
            E::Tuple(tuple) => self.tuple(tuple, expected, span),
            E::Array(array) => self.array(array, expected, span),
            E::Repeat(repeat) => self.repeat(repeat, span),
            E::Struct(literal) => self.struct_literal(literal, expected, span),
            E::Range(range) => self.range(range, span),
            E::Block(block) => self.labelled_block(block, expected, span),
            E::Unsafe(syn::ExprUnsafe { block, .. }) | E::Const(syn::ExprConst { block, .. }) => {
                self.block(block, expected)
            }
            E::If(branch) => self.branch(branch, expected, span),
            E::Match(choice) => self.choice(choice, expected, span),
            E::Loop(syn::ExprLoop { label, body, .. }) => self.open_loop(label.as_ref(), None, body, span),
            E::While(syn::ExprWhile { label, cond, body, .. }) => {
                self.open_loop(label.as_ref(), Some(cond), body, span)
            }
            E::ForLoop(for_loop) => self.for_loop(for_loop, span),
            E::Break(jump) => self.break_out(jump, span),
            E::Continue(jump) => self.continue_loop(jump, span),
            E::Return(jump) => self.leave(0, jump.expr.as_deref(), span),
            E::Try(attempt) => self.question_mark(attempt, span),
            E::Macro(call) => self.macro_call(&call.mac),
            E::Async(_) | E::Await(_) => refuse!(span, "device code cannot be `async`: await the launch on the host"),
            E::RawAddr(_) => refuse!(span, "kernels have no raw pointers: use a reference or an index"),
            _ => invalid!(span, "kernels do not have this kind of expression"),
        }
    }

    pub fn expr_as(&mut self, expr: &syn::Expr, ty: &Ty) -> Result<Expr> {
        let typed = self.expr(expr, Some(ty))?;
        self.coerce(typed, ty)
    }

    pub fn coerce(&mut self, expr: Expr, to: &Ty) -> Result<Expr> {
        let (from, span) = (self.ty_of(&expr), expr.span);
        match (self.solver.shallow(&from), self.solver.shallow(to)) {
            (Ty::Never, _) => self.fed_by_never.push(to.clone()),
            (Ty::Ref(pointee, _), Ty::Ref(target, _)) => {
                match (self.solver.shallow(&pointee), self.solver.shallow(&target)) {
                    (Ty::Array(array), Ty::Slice(element)) => {
                        self.solver.unify(&element, &array[0], span)?;
                        return Ok(self.node(Kind::Unsize(Box::new(expr)), to.clone(), span));
                    }
                    (Ty::Ref(..), target) if !matches!(target, Ty::Ref(..)) && !self.solver.is_open(&target) => {
                        let inner = self.node(Kind::Deref(Box::new(expr)), (*pointee).clone(), span);
                        return self.coerce(inner, to);
                    }
                    (from @ (Ty::Adt(id, _) | Ty::Abstract(id, _)), target)
                        if !matches!(target, Ty::Adt(other, _) | Ty::Abstract(other, _) if other == id)
                            && !self.solver.is_open(&target)
                            && self.implements("Deref", &from) =>
                    {
                        let outer = self.node(Kind::Deref(Box::new(expr)), (*pointee).clone(), span);
                        let inner = self.overloaded_deref(outer)?;
                        let borrowed = self.borrow(inner, matches!(self.solver.shallow(to), Ty::Ref(_, true)));
                        return self.program.nested(span, || self.coerce(borrowed, to));
                    }
                    _ => {
                        self.solver.unify(&target, &pointee, span)?;
                        self.types[expr.ty].0 = to.clone();
                    }
                }
            }
            _ => self.solver.unify(to, &from, span)?,
        }
        Ok(expr)
    }

    fn literal(&mut self, literal: &syn::ExprLit) -> Result<Expr> {
        let span = literal.lit.span();
        let (kind, class) = match &literal.lit {
            syn::Lit::Int(int) if int.suffix().starts_with('f') => {
                (Kind::Float(int.base10_digits().to_owned()), Class::Float)
            }
            // In a pattern, the sign is part of the literal. Only the bits matter of a `u128` that is past `i128::MAX`.
            syn::Lit::Int(int) => {
                let value = int.base10_parse().or_else(|_| int.base10_parse().map(u128::cast_signed))?;
                (Kind::Integer(value), Class::Integer)
            }
            syn::Lit::Float(float) => (Kind::Float(float.base10_digits().to_owned()), Class::Float),
            syn::Lit::Bool(flag) => return Ok(self.node(Kind::Integer(flag.value.into()), Ty::Bool, span)),
            syn::Lit::Char(character) => {
                return Ok(self.node(Kind::Integer(u32::from(character.value()).into()), Ty::Char, span));
            }
            syn::Lit::Byte(byte) => return Ok(self.node(Kind::Integer(byte.value().into()), Ty::U8, span)),
            syn::Lit::ByteStr(text) => {
                let byte = |byte: u8| self.node(Kind::Integer(byte.into()), Ty::U8, span);
                let bytes: Vec<_> = text.value().into_iter().map(byte).collect();
                let ty = Ty::array(Ty::U8, Ty::Const(bytes.len() as i128));
                let array = self.node(Kind::List(bytes), ty, span);
                return Ok(self.borrow(array, false));
            }
            syn::Lit::Str(text) => {
                return Ok(self.node(Kind::Text(text.value().into()), Ty::Str.reference(false), span));
            }
            _ => refuse!(span, "kernels have no C strings: use a byte string, such as `b\"abc\"`"),
        };
        let suffix = literal.lit.suffix();
        if !suffix.is_empty() {
            let Some(ty) = Ty::primitive(suffix) else {
                refuse!(span, "kernels have no `{suffix}`: use an integer, `f32` or `f64`")
            };
            return Ok(self.node(kind, ty, span));
        }
        let ty = self.solver.fresh_of(class);
        let typed = self.node(kind, ty, span);
        if !self.in_library() {
            self.choices.literals.push((literal, typed.ty));
        }
        Ok(typed)
    }

    /// Spares the expression that was last inferred its cross-check, if it is a literal. Only one type can fit its place.
    fn trust_literal(&mut self, expr: &Expr) {
        if matches!(self.choices.literals.last(), Some(&(_, ty)) if ty == expr.ty) {
            self.choices.literals.pop();
        }
    }

    pub fn borrow(&mut self, mut place: Expr, mutable: bool) -> Expr {
        if mutable {
            self.make_mutable(&mut place);
        }
        let (ty, span) = (self.ty_of(&place).reference(mutable), place.span);
        self.node(Kind::Borrow(Box::new(place), mutable), ty, span)
    }

    fn reference(&mut self, reference: &syn::ExprReference, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        let expected = expected.map(|ty| self.solver.peel(ty));
        let place = self.expr(&reference.expr, expected.as_ref())?;
        Ok(Expr { span, ..self.borrow(place, reference.mutability.is_some()) })
    }

    /// Turns each `index` and `deref` in a place into `index_mut` and `deref_mut`, once its use shows that it is
    /// written.
    pub fn make_mutable(&mut self, place: &mut Expr) {
        match &mut place.kind {
            Kind::Field(base, _) | Kind::Index(base, _) | Kind::Deref(base) => self.make_mutable(base),
            Kind::Call(callee, arguments) => {
                let item = self.callees[*callee].item;
                let owner = self.program.parent(item).and_then(|parent| self.program.library_name(parent));
                let mutable = match owner {
                    Some("Index") => self.program.known_member("IndexMut", "index_mut"),
                    Some("Deref") => self.program.known_member("DerefMut", "deref_mut"),
                    Some("SlicePart") => item,
                    _ => return,
                };
                self.callees[*callee].item = mutable;
                self.make_mutable(&mut arguments[0]);
            }
            Kind::Unsize(inner) => self.make_mutable(inner),
            Kind::Borrow(inner, mutable) => {
                *mutable = true;
                self.make_mutable(inner);
            }
            _ => {}
        }
    }

    /// Follows references to the place at the end of them.
    pub fn dereference_fully(&mut self, mut expr: Expr) -> Result<(Expr, Ty)> {
        loop {
            let span = expr.span;
            match self.known(&self.ty_of(&expr), span)? {
                Ty::Ref(pointee, _) => expr = self.node(Kind::Deref(Box::new(expr)), (*pointee).clone(), span),
                ty => return Ok((expr, ty)),
            }
        }
    }

    /// Whether a struct, an enum or an abstract type has an impl of one of the library's traits.
    pub fn implements(&mut self, name: &str, ty: &Ty) -> bool {
        matches!(ty, Ty::Adt(..) | Ty::Abstract(..)) && self.solver.provides(self.program.known(name), ty) != Fit::No
    }

    /// Builds `*Deref::deref(&place)`.
    pub fn overloaded_deref(&mut self, place: Expr) -> Result<Expr> {
        let (span, borrowed) = (place.span, self.borrow(place, false));
        let (call, result) = self.trait_call("Deref", "deref", vec![borrowed], span)?;
        self.solver.solve()?;
        let target = self.solver.shallow(&result).parts()[0].clone();
        Ok(self.node(Kind::Deref(Box::new(call)), target, span))
    }

    /// Follows references and impls of `Deref` until `is_enough` holds, or there are no more. `is_enough` is given each
    /// type that is no reference, and whether rustc knows it only by its bounds.
    fn dereference_until(
        &mut self,
        place: Expr,
        is_enough: &mut impl FnMut(&mut Self, &Ty, bool) -> bool,
    ) -> Result<(Expr, Ty)> {
        let (place, ty) = self.dereference_fully(place)?;
        let is_parameter = self.solver.is_parameter(&self.ty_of(&place));
        if is_enough(self, &ty, is_parameter) || !self.implements("Deref", &ty) {
            return Ok((place, ty));
        }
        let inner = self.overloaded_deref(place)?;
        self.program.nested(inner.span, || self.dereference_until(inner, is_enough))
    }

    /// Whether a struct has a field of this name that the code can see.
    fn shows_field(&mut self, ty: &Ty, name: &str, span: Span) -> bool {
        let Ty::Adt(id, _) = ty else { return false };
        let item = self.program.item(*id);
        let [only] = item.variants() else { return false };
        let Some(index) = only.field(name).filter(|_| item.variant(&only.name).is_none()) else { return false };
        let visibility = &only.field_visibilities[index];
        let Some(is_visible) = self.program.guess_access(self.env.scope, item.scope, visibility) else { return true };
        let (name, visibility) = (name.to_owned(), visibility.clone());
        self.choices.accesses.push(Access { name, owner: item.scope, visibility, is_visible, span });
        is_visible
    }

    fn field(&mut self, field: &syn::ExprField) -> Result<Expr> {
        let base = self.expr(&field.base, None)?;
        let (name, span) = member_name(&field.member);
        let mut is_shown = false;
        let (base, ty) = self.dereference_until(base, &mut |this, ty, is_parameter| {
            is_shown = this.shows_field(ty, &name, span);
            is_shown && !is_parameter
        })?;
        let found = match &ty {
            Ty::Tuple(parts) => name.parse().ok().and_then(|index: usize| Some((index, parts.get(index)?.clone()))),
            Ty::Adt(id, arguments)
                if is_shown
                    && let [only] = self.program.item(*id).variants()
                    && let Some(index) = only.field(&name) =>
            {
                Some((index, self.solver.ty(&self.solver.env(*id, arguments), &only.fields[index].1)?))
            }
            _ => None,
        };
        let Some((index, ty)) = found else {
            invalid!(span, "`{}` has no field `{name}` in device code", self.solver.describe(&ty))
        };
        Ok(self.node(Kind::Field(Box::new(base), index), ty, span))
    }

    fn index(&mut self, index: &syn::ExprIndex, span: Span) -> Result<Expr> {
        let base = self.expr(&index.expr, None)?;
        let written_ty = self.ty_of(&base);
        let mut passed_over = 0;
        let (base, base_ty) = self.dereference_until(base, &mut |this, ty, is_parameter| {
            passed_over += 1;
            match is_parameter {
                true => this.solver.assumed(this.program.known("Index"), ty).next().is_some(),
                false => this.implements("Index", ty),
            }
        })?;
        if passed_over > 1 {
            self.note_indexing(index, written_ty, passed_over - 1, span)?;
        }
        let base_written_ty = self.ty_of(&base);
        let position = self.expr(&index.index, None)?;
        let position_ty = self.solver.settle(&self.ty_of(&position))?;
        let (item, operands) = match base_ty.element() {
            Some(element) if !matches!(position_ty, Ty::Adt(..)) => {
                self.trust_literal(&position);
                let position = self.coerce(position, &Ty::USIZE)?;
                return Ok(self.node(Kind::Index(Box::new(base), Box::new(position)), element.clone(), span));
            }
            Some(element) => {
                let (slice, borrowed) = (Ty::Slice(element.clone().into()), self.borrow(base, false));
                let borrowed = self.coerce(borrowed, &slice.clone().reference(false))?;
                // Every range of a slice gives a slice, which spares looking at `SlicePart`'s signature.
                position_ty.parts().iter().try_for_each(|bound| self.solver.unify(&Ty::USIZE, bound, span))?;
                let (call, _) = self.trait_call("SlicePart", "__part", vec![borrowed, position], span)?;
                self.types[call.ty].0 = slice.clone().reference(false);
                return Ok(self.node(Kind::Deref(Box::new(call)), slice, span));
            }
            None => (self.program.known_member("Index", "index"), vec![self.borrow(base, false), position]),
        };
        let arguments = vec![base_written_ty, position_ty];
        let output = self.solver.project(self.program.known("Index"), arguments.clone(), "Output".to_owned(), span)?;
        let callee = self.add_callee(Callee { item, arguments });
        let call = self.node(Kind::Call(callee, operands), output.clone().reference(false), span);
        Ok(self.node(Kind::Deref(Box::new(call)), output, span))
    }

    /// Notes the way from the type before the brackets through `impls` impls of `Deref`.
    fn note_indexing(&mut self, index: &syn::ExprIndex, mut ty: Ty, impls: usize, span: Span) -> Result<()> {
        let mut steps = Vec::new();
        while steps.iter().filter(|&&is_overloaded| is_overloaded).count() < impls {
            steps.push(!matches!(self.solver.shallow(&ty), Ty::Ref(..)));
            let Some(target) = self.deref_target(&ty, span)? else { break };
            ty = target;
        }
        self.choices.indexings.push((index, steps));
        Ok(())
    }

    /// What `*` gives for this type, if it applies.
    pub fn deref_target(&mut self, ty: &Ty, span: Span) -> Result<Option<Ty>> {
        Ok(match self.known(ty, span)? {
            Ty::Ref(pointee, _) => Some((*pointee).clone()),
            known if self.implements("Deref", &known) => {
                let target =
                    self.solver.project(self.program.known("Deref"), vec![ty.clone()], "Target".into(), span)?;
                self.solver.solve()?;
                Some(target)
            }
            _ => None,
        })
    }

    fn unary(&mut self, unary: &syn::ExprUnary, span: Span) -> Result<Expr> {
        let operand = self.expr(&unary.expr, None)?;
        let written_ty = self.ty_of(&operand);
        let ty = self.known(&written_ty, span)?;
        let negates = matches!(unary.op, syn::UnOp::Neg(_));
        if matches!(unary.op, syn::UnOp::Deref(_)) {
            let Ty::Ref(pointee, _) = ty else { return self.overloaded_deref(operand) };
            return Ok(self.node(Kind::Deref(Box::new(operand)), (*pointee).clone(), span));
        }
        if !self.solver.is_scalar(&self.solver.peel(&ty)) {
            let operand = if self.solver.peel(&ty).is_standard_number(self.program) {
                self.dereference_fully(operand)?.0
            } else {
                operand
            };
            let (name, method) = if negates { ("Neg", "neg") } else { ("Not", "not") };
            return Ok(self.trait_call(name, method, vec![operand], span)?.0);
        }
        let (operand, _) = self.dereference_fully(operand)?;
        let ty = self.ty_of(&operand);
        Ok(self.node(if negates { Kind::Negate(Box::new(operand)) } else { Kind::Not(Box::new(operand)) }, ty, span))
    }

    fn binary(&mut self, binary: &syn::ExprBinary, span: Span) -> Result<Expr> {
        let Some((operator, assigns)) = operator_of(&binary.op) else {
            let left = Box::new(self.expr_as(&binary.left, &Ty::Bool)?);
            let diverged = self.diverges;
            let right = Box::new(self.expr_as(&binary.right, &Ty::Bool)?);
            self.diverges = diverged;
            let kind = if matches!(binary.op, BinOp::And(_)) { Kind::And(left, right) } else { Kind::Or(left, right) };
            return Ok(self.node(kind, Ty::Bool, span));
        };
        let (mut left, right) = (self.expr(&binary.left, None)?, self.expr(&binary.right, None)?);
        // A number's operators take no other kind of number, and the orphan rule lets no crate add one that does.
        if !operator.shifts()
            && !self.in_library()
            && self.solver.is_scalar(&self.types[left.ty].0)
            && !self.solver.is_parameter(&self.types[left.ty].0)
        {
            self.trust_literal(&right);
        }
        if !assigns {
            return self.operation(operator, left, right, span);
        }
        self.make_mutable(&mut left);
        self.solver.oblige(
            Obligation::Operator { operator, left: self.ty_of(&left), right: self.ty_of(&right), result: None },
            span,
        )?;
        // Between two numbers the right side runs first. On a type parameter this is a method call, whose receiver runs
        // first, as it does if the right side is a reference to a number.
        let tys = [self.ty_of(&left), self.ty_of(&right)];
        let is_call =
            tys.iter().any(|ty| self.solver.is_parameter(ty)) && tys.iter().all(|ty| self.solver.is_scalar(ty));
        let right = if is_call { self.borrow(right, false) } else { right };
        Ok(self.node(Kind::Update(operator, Box::new(left), Box::new(right)), Ty::unit(), span))
    }

    pub fn operation(&mut self, operator: Operator, left: Expr, right: Expr, span: Span) -> Result<Expr> {
        if operator.compares() && self.solver.compares_reference_with_value(&self.ty_of(&left), &self.ty_of(&right)) {
            return self.compare_by_method(operator, [left, right], span);
        }
        let ty = if operator.compares() { Ty::Bool } else { self.solver.fresh() };
        self.solver.oblige(
            Obligation::Operator {
                operator,
                left: self.ty_of(&left),
                right: self.ty_of(&right),
                result: Some(ty.clone()),
            },
            span,
        )?;
        Ok(self.node(Kind::Binary(operator, Box::new(left), Box::new(right)), ty, span))
    }

    /// `PartialEq::eq(&left, &right)` or the like, with none of the references removed that the operator would remove.
    fn compare_by_method(&mut self, operator: Operator, operands: [Expr; 2], span: Span) -> Result<Expr> {
        let (name, method) = operator.overload(false);
        let arguments = operands.iter().map(|operand| self.ty_of(operand)).collect();
        let callee = self.add_callee(Callee { item: self.program.known_member(&name, &method), arguments });
        let operands = operands.map(|operand| self.borrow(operand, false));
        Ok(self.node(Kind::Call(callee, operands.into()), Ty::Bool, span))
    }

    fn assign(&mut self, assign: &syn::ExprAssign, span: Span) -> Result<Expr> {
        let mut targets = Vec::new();
        let pattern = assignee_pattern(&assign.left, &mut targets);
        if let [target] = targets[..]
            && std::ptr::eq(target, without_parentheses(&assign.left))
        {
            let place = self.expr(target, None)?;
            let value = self.expr(&assign.right, Some(&self.ty_of(&place)))?;
            return self.assignment(place, value, span);
        }
        let value = self.expr(&assign.right, None)?;
        let visible = self.visible.len();
        let pattern = self.pattern(&syn::Pat::parse_single.parse2(pattern)?, &self.ty_of(&value))?;
        let parts = self.visible.split_off(visible);
        let mut statements = vec![Statement::Let { pattern, value: Some(value), otherwise: None, racy: false }];
        for (target, part) in targets.into_iter().zip(parts) {
            let (place, value) = (self.expr(target, None)?, self.local(part, span));
            statements.push(Statement::Run(self.assignment(place, value, span)?));
        }
        Ok(self.node(Kind::Block(statements, None), Ty::unit(), span))
    }

    fn assignment(&mut self, mut place: Expr, value: Expr, span: Span) -> Result<Expr> {
        self.make_mutable(&mut place);
        let value = self.coerce(value, &self.ty_of(&place))?;
        Ok(self.node(Kind::Assign(Box::new(place), Box::new(value)), Ty::unit(), span))
    }

    fn cast(&mut self, cast: &syn::ExprCast, span: Span) -> Result<Expr> {
        let ty = self.solver.ty(&self.env, &cast.ty)?;
        let value = self.expr(&cast.expr, None)?;
        if matches!(self.solver.shallow(&ty), Ty::Ref(..)) {
            return self.coerce(value, &ty);
        }
        // rustc gives a literal the type that it is cast to, but looks through nothing except signs and blocks.
        let mut inner = &value;
        while let Kind::Negate(next) | Kind::Not(next) | Kind::Block(_, Some(next)) = &inner.kind {
            inner = next;
        }
        if matches!(inner.kind, Kind::Integer(_) | Kind::Float(_)) && !self.solver.is_open(&ty) {
            // Only a `u8` casts to a `char`.
            let wanted = if self.solver.shallow(&ty) == Ty::Char { &Ty::U8 } else { &ty };
            self.solver.try_unify(&self.ty_of(inner), wanted);
            // A cross-check around it would hide the cast from it.
            self.choices.literals.retain(|&(_, literal)| literal != inner.ty);
        }
        Ok(self.node(Kind::Cast(Box::new(value)), ty, span))
    }

    /// Infers an element of a tuple. Only references coerce, so other expectations are left to the caller.
    fn element(&mut self, expr: &syn::Expr, expected: Option<&Ty>) -> Result<Expr> {
        let typed = self.expr(expr, expected)?;
        match expected {
            Some(ty) if matches!(self.solver.shallow(ty), Ty::Ref(..)) => self.coerce(typed, ty),
            _ => Ok(typed),
        }
    }

    fn tuple(&mut self, tuple: &syn::ExprTuple, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        let expected = expected.map(|ty| self.solver.shallow(ty)).filter(|ty| matches!(ty, Ty::Tuple(_)));
        let parts = tuple
            .elems
            .iter()
            .enumerate()
            .map(|(i, part)| self.element(part, expected.as_ref().and_then(|ty| ty.parts().get(i))));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let ty = Ty::Tuple(parts.iter().map(|part| self.ty_of(part)).collect());
        Ok(self.node(Kind::List(parts), ty, span))
    }

    fn array(&mut self, array: &syn::ExprArray, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        let expected = expected.and_then(|ty| self.solver.shallow(ty).element().cloned());
        let element = expected.unwrap_or_else(|| self.solver.fresh());
        let mut parts = Vec::new();
        for part in &array.elems {
            let literals = self.choices.literals.len();
            parts.push(self.expr_as(part, &element)?);
            // The elements have one type, so a check of the first stands for a whole table.
            if parts.len() > 1 && matches!(part, syn::Expr::Lit(_)) {
                self.choices.literals.truncate(literals);
            }
        }
        let ty = Ty::array(element, Ty::Const(parts.len() as i128));
        Ok(self.node(Kind::List(parts), ty, span))
    }

    fn repeat(&mut self, repeat: &syn::ExprRepeat, span: Span) -> Result<Expr> {
        let value = self.expr(&repeat.expr, None)?;
        let ty = Ty::array(self.ty_of(&value), self.solver.const_argument(&self.env, &repeat.len, &Ty::USIZE)?);
        Ok(self.node(Kind::Repeat(Box::new(value)), ty, span))
    }

    fn struct_literal(&mut self, literal: &syn::ExprStruct, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        let (ty, variant) = self.variant_path(literal.qself.as_ref(), &literal.path)?;
        self.hint(&ty, expected);
        let (item, field_tys) = self.variant_fields(&ty, variant, span)?;
        let mut fields = Vec::new();
        for field in &literal.fields {
            let (name, span) = member_name(&field.member);
            let Some(index) = item.variants()[variant].field(&name) else {
                invalid!(span, "`{}` has no field `{name}`", item.name)
            };
            fields.push((index, self.expr_as(&field.expr, &field_tys[index])?));
        }
        let base = literal.rest.as_ref().map(|base| self.expr_as(base, &ty).map(Box::new)).transpose()?;
        if base.is_none() && fields.len() != field_tys.len() {
            invalid!(span, "some fields of `{}` are missing", item.name);
        }
        Ok(self.node(Kind::Construct { variant, fields, base }, ty, span))
    }

    /// Lets the type that a struct or a call is expected to have guide its arguments. No coercion applies to it.
    pub fn hint(&mut self, ty: &Ty, expected: Option<&Ty>) {
        if let Some(expected) = expected
            && matches!((self.solver.shallow(ty), self.solver.shallow(expected)), (Ty::Adt(..), Ty::Adt(..)))
            && self.solver.try_out(|solver| solver.try_unify(ty, expected)).0
        {
            self.solver.try_unify(ty, expected);
        }
    }

    fn range(&mut self, range: &syn::ExprRange, span: Span) -> Result<Expr> {
        let bound = self.solver.fresh();
        let ends =
            range.start.iter().chain(&range.end).map(|end| self.expr_as(end, &bound)).collect::<Result<Vec<_>>>()?;
        let name =
            match (range.start.is_some(), range.end.is_some(), matches!(range.limits, syn::RangeLimits::Closed(_))) {
                (true, true, false) => "Range",
                (true, true, true) => "RangeInclusive",
                (true, false, _) => "RangeFrom",
                (false, true, false) => "RangeTo",
                (false, true, true) => "RangeToInclusive",
                (false, false, _) => "RangeFull",
            };
        let ty = Ty::Adt(self.program.known(name), ends.first().map(|_| bound).into_iter().collect());
        if name == "RangeInclusive" {
            let new = self.associated(&ty, "new", None, std::ptr::from_ref(range).cast(), span)?;
            let new = self.add_callee(new);
            return Ok(self.node(Kind::Call(new, ends), ty, span));
        }
        Ok(self.node(
            Kind::Construct { variant: 0, fields: ends.into_iter().enumerate().collect(), base: None },
            ty,
            span,
        ))
    }
}

/// The operator, and whether it assigns. `None` for `&&` and `||`.
fn operator_of(op: &BinOp) -> Option<(Operator, bool)> {
    macro_rules! operators {
        ($($plain:ident $assigning:ident,)* ; $($comparison:ident)*) => {
            match op {
                $(BinOp::$plain(_) => Some((Operator::$plain, false)), BinOp::$assigning(_) => Some((Operator::$plain, true)),)*
                $(BinOp::$comparison(_) => Some((Operator::$comparison, false)),)*
                _ => None,
            }
        };
    }
    operators! {
        Add AddAssign, Sub SubAssign, Mul MulAssign, Div DivAssign, Rem RemAssign, BitAnd BitAndAssign,
        BitOr BitOrAssign, BitXor BitXorAssign, Shl ShlAssign, Shr ShrAssign, ; Eq Ne Lt Le Gt Ge
    }
}

/// The left of a destructuring assignment as a pattern, with a new variable for each place in `targets`.
fn assignee_pattern<'a>(assignee: &'a syn::Expr, targets: &mut Vec<&'a syn::Expr>) -> proc_macro2::TokenStream {
    let mut list = |parts: &mut dyn Iterator<Item = &'a syn::Expr>| {
        parts.map(|part| assignee_pattern(part, targets)).collect::<Vec<_>>()
    };
    let span = span_of(assignee);
    match without_parentheses(assignee) {
        syn::Expr::Tuple(tuple) => {
            let parts = list(&mut tuple.elems.iter());
            quote_spanned!(span=> (#(#parts,)*))
        }
        syn::Expr::Array(array) => {
            let parts = list(&mut array.elems.iter());
            quote_spanned!(span=> [#(#parts,)*])
        }
        syn::Expr::Call(syn::ExprCall { func, args, .. }) => {
            let parts = list(&mut args.iter());
            quote_spanned!(span=> #func(#(#parts,)*))
        }
        syn::Expr::Struct(syn::ExprStruct { path, fields, .. }) => {
            let (members, parts) =
                (fields.iter().map(|field| &field.member), list(&mut fields.iter().map(|field| &field.expr)));
            quote_spanned!(span=> #path { #(#members: #parts,)* .. })
        }
        skipped @ (syn::Expr::Infer(_) | syn::Expr::Range(_)) => quote!(#skipped),
        place => {
            targets.push(place);
            let name = format_ident!("assigned_{}", targets.len(), span = span);
            quote!(#name)
        }
    }
}
