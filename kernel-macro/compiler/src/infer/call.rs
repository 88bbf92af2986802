//! Infers paths, calls and method calls.

use super::Inference;
use super::signature::written_arguments;
use super::traits::Obligation;
use super::unresolved;
use crate::choices::PrimitiveConstant;
use crate::error::{Error, KERNEL_IS_CALLED, Result, invalid, refuse};
use crate::items::{FieldStyle, Item, ItemId, Namespace, Resolved, segments_of};
use crate::syntax::{last_segment, name_of, parameter_name, without_parentheses};
use crate::typed::{Callee, Expr, Kind, Limit, LocalId};
use crate::types::Ty;
use proc_macro2::Span;
use std::rc::Rc;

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

    pub fn path(&mut self, path: &syn::ExprPath, is_called: bool, span: Span) -> Result<Expr> {
        if let (None, Some(ident)) = (&path.qself, path.path.get_ident())
            && let Some(id) = self.find_local(ident, is_called)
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
            // As in `Self::Output { .. }`.
            Named::Item(member) if !self.program.item(member.item).is_value() => {
                Ok((self.solver.path_ty(&self.env, qself, path, path.segments.len(), Namespace::Value)?, 0))
            }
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
        let mut primitive = None;
        if qself.is_none() && first != "Self" && env.get(&first).is_none() {
            let segments = segments_of(path);
            match self.program.resolve(env.scope, &segments, Namespace::Value) {
                Resolved::Variant(adt, variant) => {
                    return Ok(Named::Variant(
                        Ty::Adt(adt, self.solver.arguments(&env, adt, Vec::new(), written, false)?.into()),
                        variant,
                    ));
                }
                Resolved::Item(item, 0) | Resolved::Library { item, rest: 0, .. }
                    if self.program.item(item).is_value() =>
                {
                    if self.program.item(item).is_kernel() {
                        refuse!(span, "{KERNEL_IS_CALLED}");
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
                // `Ordering` alone would be the one in `cmp`, so it is resolved together with its variant.
                Resolved::Library { item, rest: 1, .. }
                    if !self.program.item(item).is_generic()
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
                    return Ok(Named::Variant(self.solver.path_ty(&env, None, path, len, Namespace::Value)?, 0));
                }
                Resolved::Primitive(ty, _) if len > 1 => primitive = ty.primitive_name().filter(|_| len == 2),
                Resolved::Item(..) | Resolved::Library { .. } if len > 1 => {}
                Resolved::Outside(_) if len == 1 && !segments[0].is_capitalized() => {
                    return Err(Error {
                        kind: crate::error::ErrorKind::Invalid,
                        ..unresolved(&segments, &Resolved::Outside(segments.clone()))
                    });
                }
                other => return Err(unresolved(&segments, &other)),
            }
        }
        let ty = self.solver.path_ty(&env, qself, path, len - 1, Namespace::Value)?;
        let member = self.member_of(ty, &name, path)?;
        if let Some(primitive) = primitive.filter(|_| !self.in_library()) {
            let item = if let Named::Item(callee) = &member { Some(callee.item) } else { None };
            if item.is_none_or(|item| self.program.item(item).as_function().is_none()) {
                let is_standard = item.is_none_or(|item| self.program.in_library(item));
                self.choices.primitive_constants.push(PrimitiveConstant { primitive, name, is_standard, span });
            }
        }
        Ok(member)
    }

    /// What the last segment of a path names in the type before it.
    fn member_of(&mut self, ty: Ty, name: &str, path: &syn::Path) -> Result<Named> {
        let (written, span) = (written_arguments(last_segment(path)), last_segment(path).ident.span());
        let limit = match name {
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
            (Ty::Adt(id, _), _)
                if !self.solver.is_parameter(&ty)
                    && let Some(variant) = self.program.item(id).variant(name) =>
            {
                Ok(Named::Variant(ty, variant))
            }
            _ => self.associated(&ty, name, written, std::ptr::from_ref(path).cast(), span).map(Named::Item),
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

    pub fn call(&mut self, call: &syn::ExprCall, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        let function = match without_parentheses(&call.func) {
            syn::Expr::Path(path) => self.path(path, true, span)?,
            other => self.expr(other, None)?,
        };
        let (function, signature) = self.dereference_fully(function)?;
        let Ty::Function(signature) = self.solver.as_callable(signature) else { invalid!(span, "expected a function") };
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
        let (mut arguments, mut closures) = (Vec::new(), Vec::new());
        for (i, parameter) in parameters.iter().enumerate() {
            if matches!(written[i], syn::Expr::Closure(_)) {
                closures.push(i);
            } else {
                self.solver.settle(parameter)?;
                arguments.push(self.expr_as(&written[i], parameter)?);
            }
        }
        for i in closures {
            self.solver.settle(&parameters[i])?;
            arguments.insert(i, self.expr_as(&written[i], &parameters[i])?);
        }
        Ok(arguments)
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
}
