//! Infers paths, calls and method calls.

use super::Inference;
use super::signature::{unresolved, written_arguments};
use super::traits::{Fit, Obligation};
use crate::error::{Error, Result, invalid, refuse};
use crate::items::{FieldStyle, Item, ItemId, Namespace, Receiver, Resolved, segments_of};
use crate::syntax::{last_segment, name_of, parameter_name, without_parentheses};
use crate::typed::{Callee, CalleeId, Expr, Kind, Limit, LocalId};
use crate::types::Ty;
use proc_macro2::Span;
use std::rc::Rc;

/// Impls of `Deref` can form a cycle.
const MAX_DEREFERENCES: usize = 128;

/// What a path in an expression or a pattern names, other than a variable.
pub enum Named {
    Item(Callee),
    Variant(Ty, usize),
    Value(Expr),
}

impl Inference<'_> {
    pub fn local(&mut self, id: LocalId, span: Span) -> Expr {
        for (first_own, captures) in &mut self.closures {
            if id < *first_own && !captures.contains(&id) {
                captures.push(id);
            }
        }
        self.node(Kind::Local(id), self.types[self.locals[id].ty].0.clone(), span)
    }

    fn find_local(&self, ident: &syn::Ident) -> Result<Option<LocalId>> {
        let name = name_of(ident);
        let mut candidates = self.visible.iter().rev().copied().filter(|&id| self.locals[id].name == name);
        let innermost = candidates.next();
        if let (Some(id), Some(_), false) = (innermost, candidates.next(), self.in_library())
            && hygiene(self.locals[id].span) != hygiene(ident.span())
        {
            refuse!(
                ident.span(),
                "two variables named `{name}` come from different macros, and device code cannot tell them apart: rename one"
            );
        }
        Ok(innermost)
    }

    pub fn path(&mut self, path: &syn::ExprPath, span: Span) -> Result<Expr> {
        if let (None, Some(ident)) = (&path.qself, path.path.get_ident())
            && let Some(id) = self.find_local(ident)?
        {
            return Ok(self.local(id, span));
        }
        let named = self.named(path.qself.as_ref(), &path.path)?;
        self.named_value(named, span)
    }

    pub fn named_value(&mut self, named: Named, span: Span) -> Result<Expr> {
        match named {
            Named::Value(value) => Ok(value),
            Named::Item(callee) => {
                let ty = self.solver.instantiate(&callee, span)?;
                let is_function = self.program.item(callee.item).as_function().is_some();
                let callee = self.add_callee(callee);
                Ok(self.node(if is_function { Kind::Function(callee) } else { Kind::Const(callee) }, ty, span))
            }
            Named::Variant(ty, variant) => {
                let (item, mut signature) = self.variant_fields(&ty, variant, span)?;
                if item.variants()[variant].style != FieldStyle::Tuple {
                    return Ok(self.node(Kind::Construct { variant, fields: Vec::new(), base: None }, ty, span));
                }
                signature.push(ty);
                Ok(self.node(Kind::Constructor(variant), Ty::Function(signature.into()), span))
            }
        }
    }

    pub fn variant_fields(&mut self, ty: &Ty, variant: usize, span: Span) -> Result<(Rc<Item>, Vec<Ty>)> {
        match self.solver.shallow(ty) {
            Ty::Adt(id, arguments) if variant < self.program.item(id).variants().len() => {
                Ok((self.program.item(id), self.solver.field_tys(id, &arguments, variant)?))
            }
            _ => invalid!(span, "expected a struct or a variant"),
        }
    }

    /// The struct or variant before braces or parentheses.
    pub fn variant_path(&mut self, qself: Option<&syn::QSelf>, path: &syn::Path) -> Result<(Ty, usize)> {
        match self.named(qself, path)? {
            Named::Variant(ty, variant) => Ok((ty, variant)),
            _ => invalid!(last_segment(path).ident.span(), "expected a struct or a variant"),
        }
    }

    pub fn named(&mut self, qself: Option<&syn::QSelf>, path: &syn::Path) -> Result<Named> {
        let (env, last, len) = (self.env.clone(), last_segment(path), path.segments.len());
        let (first, name, span) = (name_of(&path.segments[0].ident), name_of(&last.ident), last.ident.span());
        let written = written_arguments(last);
        if let Some(qself) = qself.filter(|qself| qself.position > 0 && qself.position + 1 == len) {
            let ty = self.solver.ty(&env, &qself.ty)?;
            let (trait_id, arguments) = self.solver.qualified_trait(&env, ty, path, qself.position)?;
            return self.trait_member(trait_id, arguments, last).map(Named::Item);
        }
        if qself.is_none() && len == 1 && first == "Self" {
            return Ok(Named::Variant(self.solver.self_ty(&env, span)?, 0));
        }
        if let (None, 1, Some(value)) = (qself, len, env.get(&first)) {
            return self.const_parameter(&first, value, span).map(Named::Value);
        }
        if qself.is_none() && first != "Self" && env.get(&first).is_none() {
            let segments = segments_of(path);
            match self.program.resolve(env.scope, &segments, Namespace::Value) {
                Resolved::Variant(adt, variant) => {
                    return Ok(Named::Variant(
                        Ty::Adt(adt, self.solver.arguments(&env, adt, Vec::new(), written, false)?.into()),
                        variant,
                    ));
                }
                // `Ordering` alone would be the one in `cmp`, so the atomic one is found with its variant.
                Resolved::Library { item, rest: 1, path: [.., "atomic", "Ordering"], .. }
                    if let Some(variant) = self.program.item(item).variant(&name) =>
                {
                    return Ok(Named::Variant(Ty::Adt(item, Vec::new().into()), variant));
                }
                Resolved::Item(item, 0) | Resolved::Library { item, rest: 0, .. }
                    if self.program.item(item).is_value() =>
                {
                    if self.program.item(item).as_function().is_some_and(|function| !function.workgroup_size.is_empty())
                    {
                        refuse!(span, "one kernel cannot call another: move what they share to a `#[device] fn`");
                    }
                    return Ok(Named::Item(Callee {
                        item,
                        arguments: self.solver.arguments(&env, item, Vec::new(), written, false)?,
                    }));
                }
                Resolved::Item(item, 1) | Resolved::Library { item, rest: 1, .. }
                    if len > 1 && self.program.is_trait(item) =>
                {
                    let subject = vec![self.solver.fresh()];
                    let arguments = self.solver.arguments(
                        &env,
                        item,
                        subject,
                        written_arguments(&path.segments[len - 2]),
                        false,
                    )?;
                    return self.trait_member(item, arguments, last).map(Named::Item);
                }
                // The variant is what tells one `Ordering` from the other.
                Resolved::Library { item, rest: 1, .. }
                    if self.program.item(item).parameters().next().is_none()
                        && let Some(variant) = self.program.item(item).variant(&name) =>
                {
                    return Ok(Named::Variant(Ty::Adt(item, Rc::new([])), variant));
                }
                // An imported variant has one segment, which stands for the enum's too.
                Resolved::Item(item, 1) | Resolved::Library { item, rest: 1, .. } if len == 1 => {
                    let variant = self
                        .program
                        .item(item)
                        .variant(&name)
                        .ok_or_else(|| unresolved(&segments, &Resolved::Nothing))?;
                    return Ok(Named::Variant(
                        Ty::Adt(item, self.solver.arguments(&env, item, Vec::new(), written, false)?.into()),
                        variant,
                    ));
                }
                Resolved::Item(_, 0) | Resolved::Library { rest: 0, .. } => {
                    return Ok(Named::Variant(self.solver.path_ty(&env, None, path, len)?, 0));
                }
                Resolved::Item(..) | Resolved::Library { .. } | Resolved::Primitive(..) if len > 1 => {}
                Resolved::Outside(_) if len == 1 && !segments[0].is_capitalized() => {
                    return Err(Error {
                        kind: crate::error::ErrorKind::Invalid,
                        ..unresolved(&segments, &Resolved::Outside(segments.clone()))
                    });
                }
                other => return Err(unresolved(&segments, &other)),
            }
        }
        let ty = self.solver.path_ty(&env, qself, path, len - 1)?;
        let limit = match name.as_str() {
            "BITS" => Some((Limit::Bits, Ty::U32)),
            "MIN" => Some((Limit::Min, ty.clone())),
            "MAX" => Some((Limit::Max, ty.clone())),
            _ => None,
        };
        match (self.known(&ty, span)?, limit) {
            (Ty::Int(_), Some((limit, result))) if !self.solver.is_parameter(&ty) => {
                let subject = self.intern(ty, span);
                Ok(Named::Value(self.node(Kind::IntegerLimit(subject, limit), result, span)))
            }
            (Ty::Adt(id, _), _) if let Some(variant) = self.program.item(id).variant(&name) => {
                Ok(Named::Variant(ty, variant))
            }
            _ => self.associated(&ty, &name, written, span).map(Named::Item),
        }
    }

    fn const_parameter(&mut self, name: &str, value: &Ty, span: Span) -> Result<Expr> {
        for owner in [self.env.item].into_iter().chain(self.program.parent(self.env.item)) {
            let owner = self.program.item(owner);
            if let Some(syn::GenericParam::Const(parameter)) =
                owner.parameters().find(|parameter| parameter_name(parameter) == name)
            {
                let Ty::Const(value) = self.solver.shallow(value) else { return Err(Error::consequence(span)) };
                let ty = self.solver.ty(&self.env, &parameter.ty)?;
                return Ok(self.node(Kind::Integer(value), ty, span));
            }
        }
        invalid!(span, "`{name}` is a type, not a value")
    }

    fn trait_member(&mut self, trait_id: ItemId, arguments: Vec<Ty>, segment: &syn::PathSegment) -> Result<Callee> {
        let span = segment.ident.span();
        let Some(item) = self.program.member(trait_id, &name_of(&segment.ident)) else {
            invalid!(span, "`{}` has no `{}` in device code", self.program.name(trait_id), segment.ident)
        };
        self.solver.oblige(Obligation::Implements { trait_id, arguments: arguments.clone() }, span)?;
        Ok(Callee {
            item,
            arguments: self.solver.arguments(&self.env, item, arguments, written_arguments(segment), false)?,
        })
    }

    /// `Type::name`.
    pub fn associated(
        &mut self,
        ty: &Ty,
        name: &str,
        written: Option<&syn::AngleBracketedGenericArguments>,
        span: Span,
    ) -> Result<Callee> {
        let candidates =
            self.program.members_named(name, self.env.scope).into_iter().map(|member| (member, ty.clone()));
        match self.choose(candidates.collect(), span)? {
            Some((member, ty)) => self.member_callee(member, &ty, written, span),
            None => Err(self.no_member(ty, name, span)),
        }
    }

    fn no_member(&self, ty: &Ty, name: &str, span: Span) -> Error {
        let ty = self.solver.peel(ty);
        let advice = match ty {
            Ty::Adt(id, _) if !self.program.in_library(id) => {
                "put the type and its `impl` together in one `#[device] mod`"
            }
            _ => {
                "write it as a `#[device]` function, or if it is from a device trait, `use` that trait inside this function"
            }
        };
        Error::invalid(span, format!("`{}` has no `{name}` in device code: {advice}", self.solver.describe(&ty)))
    }

    fn member_callee(
        &mut self,
        item: ItemId,
        ty: &Ty,
        written: Option<&syn::AngleBracketedGenericArguments>,
        span: Span,
    ) -> Result<Callee> {
        let container = self.program.parent(item).ok_or_else(|| Error::internal(span, "a member has no parent"))?;
        let arguments = self.solver.container_arguments(container, ty, span)?;
        Ok(Callee { item, arguments: self.solver.arguments(&self.env, item, arguments, written, false)? })
    }

    /// The member that rustc would pick among those of one name, each given with the `Self` that it would have.
    fn choose(&mut self, candidates: Vec<(ItemId, Ty)>, span: Span) -> Result<Option<(ItemId, Ty)>> {
        let mut best: Option<(u8, ItemId, Ty)> = None;
        let mut rival = None;
        for (member, ty) in candidates {
            let Some(container) = self.program.parent(member) else { continue };
            let (subject, is_parameter) = (self.solver.deep(&ty), self.solver.is_parameter(&ty));
            let is_assumed =
                |(id, arguments): &(ItemId, Vec<Ty>)| *id == container && self.solver.deep(&arguments[0]) == subject;
            let rank = match self.program.is_trait(container) {
                true if is_parameter && self.solver.assumptions.iter().any(is_assumed) => 0,
                true if is_parameter && !self.program.in_library(container) => 1,
                // Most of the library's traits are not in Rust's prelude, and some do not exist in Rust at all.
                true if self.program.library_name(container).is_some_and(|name| !crate::items::is_reserved(name)) => 4,
                true => 3,
                false => 2,
            };
            // Among the library's members the earlier wins, so the later need not be tried.
            let is_beaten = |&(best, chosen, _): &(u8, ItemId, Ty)| {
                best < rank || (best == rank && self.program.in_library(chosen))
            };
            if best.as_ref().is_some_and(is_beaten) || self.solver.provides(container, &ty) == Fit::No {
                continue;
            }
            match &best {
                Some((best, ..)) if *best == rank => rival = Some(container),
                _ => (best, rival) = (Some((rank, member, ty)), None),
            }
        }
        match (best, rival) {
            (Some((_, member, _)), Some(rival)) => {
                let name = self.program.name(member);
                let other = if self.program.is_trait(rival) {
                    format!("`{}`", self.program.name(rival))
                } else {
                    "another `impl`".to_owned()
                };
                refuse!(
                    span,
                    "{other} has a `{name}` too, and device code cannot see which is in scope: call it as `Trait::{name}(..)`"
                )
            }
            (best, _) => Ok(best.map(|(_, member, ty)| (member, ty))),
        }
    }

    pub fn call(&mut self, call: &syn::ExprCall, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        let function = self.expr(without_parentheses(&call.func), None)?;
        let (function, signature) = self.dereference_fully(function)?;
        let Ty::Function(signature) = signature else { invalid!(span, "expected a function") };
        let result = &signature[signature.len() - 1];
        self.hint(result, expected);
        let arguments = self.call_arguments(&call.args, &signature[..signature.len() - 1], span)?;
        let kind = match function.kind {
            Kind::Function(callee) => Kind::Call(callee, arguments),
            Kind::Constructor(variant) => {
                Kind::Construct { variant, fields: arguments.into_iter().enumerate().collect(), base: None }
            }
            _ => Kind::CallValue(Box::new(function), arguments),
        };
        Ok(self.node(kind, result.clone(), span))
    }

    fn call_arguments(
        &mut self,
        written: &syn::punctuated::Punctuated<syn::Expr, syn::Token![,]>,
        parameters: &[Ty],
        span: Span,
    ) -> Result<Vec<Expr>> {
        if written.len() != parameters.len() {
            invalid!(span, "this takes {} arguments", parameters.len());
        }
        // Closures go last, as in rustc, because the other arguments often fix their parameters.
        let mut arguments: Vec<_> = written.iter().map(|_| None).collect();
        for closures in [false, true] {
            for (i, argument) in
                written.iter().enumerate().filter(|(_, argument)| matches!(argument, syn::Expr::Closure(_)) == closures)
            {
                self.solver.settle(&parameters[i])?;
                arguments[i] = Some(self.expr_as(argument, &parameters[i])?);
            }
        }
        Ok(arguments.into_iter().flatten().collect())
    }

    /// Calls a library trait's method on operands that are already inferred.
    pub fn trait_call(
        &mut self,
        trait_name: &str,
        method: &str,
        operands: Vec<Expr>,
        span: Span,
    ) -> Result<(Expr, Ty)> {
        let subject = self.solver.fresh();
        let callee = self.member_callee(self.program.known_member(trait_name, method), &subject, None, span)?;
        let signature = self.solver.instantiate(&callee, span)?;
        let operands = operands
            .into_iter()
            .zip(signature.parts())
            .map(|(operand, ty)| self.coerce(operand, ty))
            .collect::<Result<_>>()?;
        let (callee, result) = (self.add_callee(callee), signature.parts()[signature.parts().len() - 1].clone());
        Ok((self.node(Kind::Call(callee, operands), result.clone(), span), result))
    }

    pub fn method_call(&mut self, call: &syn::ExprMethodCall, span: Span) -> Result<Expr> {
        let receiver = self.expr(&call.receiver, None)?;
        let (receiver, callee, signature) = self.find_method(receiver, call, span)?;
        let [first, parameters @ .., result] = signature.parts() else {
            return Err(Error::internal(span, "a method has no receiver"));
        };
        let mut arguments = vec![self.coerce(receiver, first)?];
        arguments.extend(self.call_arguments(&call.args, parameters, span)?);
        Ok(self.node(Kind::Call(callee, arguments), result.clone(), span))
    }

    /// rustc's search: at each dereference, the receiver as it is, then borrowed, then mutably borrowed.
    fn find_method(
        &mut self,
        mut receiver: Expr,
        call: &syn::ExprMethodCall,
        span: Span,
    ) -> Result<(Expr, CalleeId, Ty)> {
        let name = name_of(&call.method);
        let members = self.program.members_named(&name, self.env.scope);
        for _ in 0..MAX_DEREFERENCES {
            let ty = self.ty_of(&receiver);
            let known = self.known(&ty, span)?;
            for borrow in [None, Some(false), Some(true)] {
                let passed = borrow.map_or_else(|| ty.clone(), |mutable| ty.clone().reference(mutable));
                let candidates =
                    members.iter().filter_map(|&member| Some((member, self.self_when_passed(member, &passed)?)));
                let Some((member, subject)) = self.choose(candidates.collect(), span)? else { continue };
                let callee = self.member_callee(member, &subject, call.turbofish.as_ref(), span)?;
                let signature = self.solver.instantiate(&callee, span)?;
                if let Some(mutable) = borrow {
                    receiver = self.borrow(receiver, mutable);
                }
                return Ok((receiver, self.add_callee(callee), signature));
            }
            let place_span = receiver.span;
            receiver = match known {
                Ty::Ref(pointee, _) => self.node(Kind::Deref(Box::new(receiver)), (*pointee).clone(), place_span),
                Ty::Array(array) => {
                    let (slice, borrowed) = (Ty::Slice(Rc::new(array[0].clone())), self.borrow(receiver, false));
                    let unsized_ = self.coerce(borrowed, &slice.clone().reference(false))?;
                    self.node(Kind::Deref(Box::new(unsized_)), slice, place_span)
                }
                _ if self.implements("Deref", &known) => self.overloaded_deref(receiver)?,
                _ => return Err(self.no_member(&ty, &name, span)),
            };
        }
        invalid!(span, "no end of dereferences leads to `{name}`")
    }

    /// The `Self` of a method if its receiver had this type.
    fn self_when_passed(&self, member: ItemId, passed: &Ty) -> Option<Ty> {
        let (container, known) = (self.program.parent(member)?, self.solver.shallow(passed));
        let may_apply = |ty: &Ty| self.program.may_apply(container, &self.solver.shallow(ty));
        if !may_apply(&known) && !known.parts().first().is_some_and(may_apply) {
            return None;
        }
        let receiver = self.program.receiver(member)?;
        match known {
            // A slice has no size, so nothing takes one by value.
            Ty::Slice(_) => None,
            _ if receiver == Receiver::Value => Some(passed.clone()),
            Ty::Ref(pointee, mutable) if receiver == (Receiver::Reference { mutable }) => Some((*pointee).clone()),
            _ => None,
        }
    }
}

/// Which macro expansion a token comes from. Only `Debug` tells, in a format that a test pins.
fn hygiene(span: Span) -> Option<String> {
    format!("{span:?}").strip_prefix('#')?.split(' ').next().map(str::to_owned)
}
