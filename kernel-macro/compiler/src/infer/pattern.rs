//! Infers patterns, with Rust's default binding modes.

use super::Inference;
use super::call::Named;
use crate::error::{Result, invalid, refuse};
use crate::items::{Namespace, Resolved, segments_of};
use crate::syntax::{last_segment, member_name, name_of};
use crate::typed::{Expr, Kind, Local, LocalId, Pattern, PatternKind};
use crate::types::{Mutable, Ty};
use proc_macro2::Span;
use std::rc::Rc;
use syn::Pat;
use syn::spanned::Spanned;
use syn::visit::Visit;

/// How a plain name binds at this point of a pattern.
#[derive(Clone, Copy)]
struct Mode {
    by_reference: Option<Mutable>,
    /// The first variable of the whole pattern. The cases of an `|` share theirs.
    first_local: LocalId,
}

impl Inference<'_> {
    /// Infers a pattern, and brings its variables into scope.
    pub fn pattern(&mut self, pattern: &Pat, ty: &Ty) -> Result<Pattern> {
        self.subpattern(pattern, ty, Mode { by_reference: None, first_local: self.locals.len() })
    }

    pub fn parameter(&mut self, input: &syn::FnArg) -> Result<Pattern> {
        let ty = self.solver.parameter_ty(&self.env, input)?;
        match input {
            syn::FnArg::Typed(parameter) => self.pattern(&parameter.pat, &ty),
            syn::FnArg::Receiver(receiver) => {
                let local =
                    self.declare("self".to_owned(), ty, receiver.mutability.is_some(), receiver.self_token.span);
                Ok(Pattern {
                    kind: PatternKind::Bind { local, by_reference: None, inner: None },
                    ty: self.locals[local].ty,
                })
            }
        }
    }

    fn declare(&mut self, name: String, ty: Ty, mutable: bool, span: Span) -> LocalId {
        let ty = self.intern(ty, span);
        self.locals.push(Local { name, ty, mutable, span });
        self.local_scopes.push(self.env.scope);
        self.visible.push(self.locals.len() - 1);
        self.locals.len() - 1
    }

    /// A variable for desugared code: the pattern that binds it, and a use of it.
    pub fn hidden_binding(&mut self, ty: Ty, span: Span) -> (Pattern, Expr) {
        let local = self.declare(String::new(), ty, false, span);
        (
            Pattern { kind: PatternKind::Bind { local, by_reference: None, inner: None }, ty: self.locals[local].ty },
            self.local(local, span),
        )
    }

    /// Declares the variables of a `let` that has an error, so that their uses give no second one.
    pub fn bind_as_unknown(&mut self, pattern: &Pat) {
        struct Binder<'a, 'p>(&'a mut Inference<'p>);
        impl Visit<'_> for Binder<'_, '_> {
            fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
                self.0.declare(name_of(&binding.ident), Ty::Unknown, true, binding.ident.span());
                syn::visit::visit_pat_ident(self, binding);
            }
        }
        Binder(self).visit_pat(pattern);
    }

    fn subpattern(&mut self, pattern: &Pat, ty: &Ty, mode: Mode) -> Result<Pattern> {
        let span = span_of_pattern(pattern);
        let kind = match pattern {
            Pat::Paren(inner) => return self.subpattern(&inner.pat, ty, mode),
            Pat::Type(typed) => {
                let written = self.solver.ty(&self.env, &typed.ty)?;
                self.solver.unify(&written, ty, span)?;
                return self.subpattern(&typed.pat, &written, mode);
            }
            Pat::Wild(_) | Pat::Rest(_) => PatternKind::Any,
            Pat::Or(cases) => {
                PatternKind::Or(cases.cases.iter().map(|case| self.subpattern(case, ty, mode)).collect::<Result<_>>()?)
            }
            Pat::Ident(binding) if !self.names_item(binding) => self.binding(binding, ty, mode)?,
            Pat::Reference(reference) => {
                let pointee = match self.solver.settle(ty)? {
                    Ty::Ref(pointee, _) => (*pointee).clone(),
                    _ => {
                        let pointee = self.solver.fresh();
                        self.solver.unify(ty, &pointee.clone().reference(reference.mutability.is_some()), span)?;
                        pointee
                    }
                };
                PatternKind::Deref(Box::new(self.subpattern(
                    &reference.pat,
                    &pointee,
                    Mode { by_reference: None, ..mode },
                )?))
            }
            _ => match self.solver.settle(ty)? {
                Ty::Ref(pointee, mutable) => {
                    let mode = Mode { by_reference: Some(mutable && mode.by_reference != Some(false)), ..mode };
                    PatternKind::Deref(Box::new(self.subpattern(pattern, &pointee, mode)?))
                }
                _ => self.program.nested(span, || self.structure(pattern, ty, mode, span))?,
            },
        };
        Ok(Pattern { kind, ty: self.intern(ty.clone(), span) })
    }

    /// Whether a lone name is a constant or a variant. rustc confirms of the rest that they are new variables.
    fn names_item(&self, binding: &syn::PatIdent) -> bool {
        let path = segments_of(&binding.ident.clone().into());
        let is_lone = binding.by_ref.is_none() && binding.mutability.is_none() && binding.subpat.is_none();
        is_lone
            && path[0].is_capitalized()
            && !matches!(
                self.program.resolve(self.env.scope, &path, Namespace::Value),
                Resolved::Nothing | Resolved::Outside(_)
            )
    }

    fn binding(&mut self, binding: &syn::PatIdent, ty: &Ty, mode: Mode) -> Result<PatternKind> {
        let (name, span, mutable) = (name_of(&binding.ident), binding.ident.span(), binding.mutability.is_some());
        let by_reference =
            if binding.by_ref.is_some() { Some(mutable) } else { mode.by_reference.filter(|_| !mutable) };
        let local_ty = by_reference.map_or_else(|| ty.clone(), |mutable| ty.clone().reference(mutable));
        let namesakes: Vec<_> =
            (mode.first_local..self.locals.len()).filter(|&id| self.locals[id].name == name).collect();
        let earlier = match &namesakes[..] {
            [] => None,
            _ => {
                let declarations: Vec<_> = namesakes.iter().map(|&id| self.locals[id].span).collect();
                self.pick_by_hygiene(span, &declarations, || true).map(|position| namesakes[position])
            }
        };
        let local = match earlier {
            Some(local) => self.solver.unify(&self.types[self.locals[local].ty].0, &local_ty, span).map(|()| local)?,
            None => self.declare(name, local_ty, mutable && binding.by_ref.is_none(), span),
        };
        let inner =
            binding.subpat.as_ref().map(|(_, inner)| self.subpattern(inner, ty, mode).map(Box::new)).transpose()?;
        Ok(PatternKind::Bind { local, by_reference, inner })
    }

    /// Infers a pattern that matches what a reference points to, such as a literal, a tuple or a struct.
    fn structure(&mut self, pattern: &Pat, ty: &Ty, mode: Mode, span: Span) -> Result<PatternKind> {
        match pattern {
            Pat::Lit(literal) => Ok(PatternKind::Equal(self.pattern_value(&syn::Expr::Lit(literal.clone()), ty)?)),
            Pat::Range(range) => {
                let start = range.start.as_ref().map(|start| self.pattern_value(start, ty)).transpose()?;
                let end = range.end.as_ref().map(|end| self.pattern_value(end, ty)).transpose()?;
                Ok(PatternKind::Range { start, end, inclusive: matches!(range.limits, syn::RangeLimits::Closed(_)) })
            }
            Pat::Ident(binding) => self.path_pattern(None, &binding.ident.clone().into(), ty, span),
            Pat::Path(path) => self.path_pattern(path.qself.as_ref(), &path.path, ty, span),
            Pat::Tuple(tuple) => {
                if self.solver.is_open(ty) {
                    let parts = Ty::Tuple(self.solver.fresh_list(tuple.elems.len()).into());
                    self.solver.unify(ty, &parts, span)?;
                }
                let Ty::Tuple(parts) = self.known(ty, span)? else {
                    invalid!(span, "expected `{}`, found a tuple", self.solver.describe(ty))
                };
                Ok(PatternKind::Fields { variant: 0, fields: self.positional(&tuple.elems, &parts, mode, span)? })
            }
            Pat::TupleStruct(tuple) => {
                let (adt, variant) = self.variant_path(tuple.qself.as_ref(), &tuple.path)?;
                self.solver.unify(ty, &adt, span)?;
                let (_, field_tys) = self.variant_fields(&adt, variant, span)?;
                Ok(PatternKind::Fields { variant, fields: self.positional(&tuple.elems, &field_tys, mode, span)? })
            }
            Pat::Struct(record) => {
                let (adt, variant) = self.variant_path(record.qself.as_ref(), &record.path)?;
                self.solver.unify(ty, &adt, span)?;
                let (item, field_tys) = self.variant_fields(&adt, variant, span)?;
                let fields = record.fields.iter().map(|field| {
                    let (name, span) = member_name(&field.member);
                    let Some(index) = item.variants()[variant].field(&name) else {
                        invalid!(span, "`{}` has no field `{name}`", item.name)
                    };
                    Ok((index, self.subpattern(&field.pat, &field_tys[index], mode)?))
                });
                Ok(PatternKind::Fields { variant, fields: fields.collect::<Result<_>>()? })
            }
            Pat::Slice(slice) => self.elements(slice, ty, mode, span),
            _ => refuse!(span, "device code cannot see through a macro: write the pattern out"),
        }
    }

    fn pattern_value(&mut self, value: &syn::Expr, ty: &Ty) -> Result<Rc<Expr>> {
        // A pattern cannot hold a cross-check.
        let literals = self.choices.literals.len();
        let value = self.expr_as(value, ty)?;
        self.choices.literals.truncate(literals);
        Ok(Rc::new(value))
    }

    fn path_pattern(
        &mut self,
        qself: Option<&syn::QSelf>,
        path: &syn::Path,
        ty: &Ty,
        span: Span,
    ) -> Result<PatternKind> {
        match self.named(qself, path)? {
            Named::Variant(adt, variant) => {
                self.solver.unify(ty, &adt, span).map(|()| PatternKind::Fields { variant, fields: Vec::new() })
            }
            constant => {
                let value = self.named_value(constant, span)?;
                if matches!(value.kind, Kind::Function(_)) {
                    invalid!(span, "a function is not a pattern");
                }
                Ok(PatternKind::Equal(Rc::new(self.coerce(value, ty)?)))
            }
        }
    }

    fn positional(
        &mut self,
        written: &syn::punctuated::Punctuated<Pat, syn::Token![,]>,
        tys: &[Ty],
        mode: Mode,
        span: Span,
    ) -> Result<Vec<(usize, Pattern)>> {
        let rest = written.iter().position(|part| matches!(part, Pat::Rest(_)));
        if if rest.is_some() { written.len() - 1 > tys.len() } else { written.len() != tys.len() } {
            invalid!(span, "this pattern should have {} fields", tys.len());
        }
        let fields = written.iter().enumerate().filter(|&(i, _)| Some(i) != rest).map(|(i, part)| {
            let index = if rest.is_some_and(|rest| i > rest) { i + tys.len() - written.len() } else { i };
            Ok((index, self.subpattern(part, &tys[index], mode)?))
        });
        fields.collect()
    }

    fn elements(&mut self, slice: &syn::PatSlice, ty: &Ty, mode: Mode, span: Span) -> Result<PatternKind> {
        let is_rest = |part: &Pat| match part {
            Pat::Ident(syn::PatIdent { subpat: Some((_, inner)), .. }) => matches!(**inner, Pat::Rest(_)),
            other => matches!(other, Pat::Rest(_)),
        };
        let has_rest = slice.elems.iter().any(is_rest);
        let named = (slice.elems.len() - usize::from(has_rest)) as i128;
        if !has_rest && !matches!(self.solver.shallow(ty), Ty::Slice(_)) {
            let array = Ty::array(self.solver.fresh(), Ty::Const(named));
            self.solver.unify(ty, &array, span)?;
        }
        let (element, rest_ty) = match self.known(ty, span)? {
            Ty::Slice(element) => ((*element).clone(), ty.clone()),
            Ty::Array(array)
                if let Ty::Const(len) = self.solver.shallow(&array[1])
                    && len >= named =>
            {
                (array[0].clone(), Ty::array(array[0].clone(), Ty::Const(len - named)))
            }
            _ => invalid!(span, "this pattern does not fit `{}`", self.solver.describe(ty)),
        };
        let (mut front, mut rest, mut back) = (Vec::new(), None, Vec::new());
        for part in &slice.elems {
            if is_rest(part) {
                rest = Some(Box::new(self.subpattern(part, &rest_ty, mode)?));
            } else {
                if rest.is_some() { &mut back } else { &mut front }.push(self.subpattern(part, &element, mode)?);
            }
        }
        Ok(PatternKind::Elements { front, rest, back })
    }
}

fn span_of_pattern(pattern: &Pat) -> Span {
    match pattern {
        Pat::Ident(binding) => binding.ident.span(),
        Pat::Tuple(tuple) => tuple.paren_token.span.join(),
        Pat::TupleStruct(syn::PatTupleStruct { path, .. }) | Pat::Struct(syn::PatStruct { path, .. }) => {
            last_segment(path).ident.span()
        }
        other => other.span(),
    }
}
