//! From written types, generics and bounds to [`Ty`].

use super::traits::Obligation;
use super::unify::Solver;
use super::unresolved;
use crate::error::{Error, Result, invalid, refuse};
use crate::items::{Item, ItemId, ItemKind, Namespace, Resolved, ScopeId, segments_of};
use crate::syntax::{ImplTraits, bare_type, last_segment, name_of, span_of, without_parentheses};
use crate::typed::Callee;
use crate::types::Ty;
use proc_macro2::Span;
use std::rc::Rc;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{GenericArgument, GenericParam, PathArguments, Type, TypeParamBound};

/// How many generic aliases one function may expand. Each layer of them can double the number.
const MAX_EXPANDED_ALIASES: u32 = 100_000;

/// What the generic names mean inside one item.
#[derive(Clone)]
pub struct Env {
    pub item: ItemId,
    pub scope: ScopeId,
    names: Vec<(Rc<str>, Ty)>,
    /// The parameters written as `impl Trait`, by the address of their syntax.
    anonymous: Vec<(*const syn::TypeImplTrait, Ty)>,
}

impl Env {
    pub fn get(&self, name: &str) -> Option<&Ty> {
        // A plain loop, here and in `bind`, because unoptimised adaptors are slow and every written type comes this way.
        let mut names = self.names.as_slice();
        while let [earlier @ .., (known, ty)] = names {
            if **known == *name {
                return Some(ty);
            }
            names = earlier;
        }
        None
    }

    /// Gives each name the next argument, and returns those left over.
    fn bind<'a>(&mut self, mut names: &[Rc<str>], mut arguments: &'a [Ty]) -> &'a [Ty] {
        while let ([name, other_names @ ..], [argument, other_arguments @ ..]) = (names, arguments) {
            self.names.push((name.clone(), argument.clone()));
            (names, arguments) = (other_names, other_arguments);
        }
        arguments
    }
}

/// How many generic arguments an item takes, not counting its parent's.
pub fn own_argument_count(item: &Item) -> usize {
    item.parameter_names.len() + item.as_function().map_or(0, |function| function.anonymous_parameters)
}

fn anonymous_parameters(item: &Item) -> Vec<&syn::TypeImplTrait> {
    match item.as_function() {
        Some(function) if function.anonymous_parameters > 0 => crate::syntax::anonymous_parameters(&function.signature),
        _ => Vec::new(),
    }
}

/// The bounds written for a type parameter, in its declaration and in the `where` clause.
pub fn bounds_of<'a>(item: &'a Item, name: &'a str) -> impl Iterator<Item = &'a syn::Path> {
    bounds_in(&item.generics, name)
}

pub fn bounds_in<'a>(generics: &'a syn::Generics, name: &'a str) -> impl Iterator<Item = &'a syn::Path> {
    let declared =
        generics.type_params().filter(move |parameter| parameter.ident == name).flat_map(|parameter| &parameter.bounds);
    let is_named = move |ty: &Type| matches!(ty, Type::Path(path) if path.path.is_ident(name));
    trait_paths(declared.chain(
        where_clauses(generics).filter(move |clause| is_named(&clause.bounded_ty)).flat_map(|clause| &clause.bounds),
    ))
}

fn where_clauses(generics: &syn::Generics) -> impl Iterator<Item = &syn::PredicateType> {
    generics.where_clause.iter().flat_map(|clause| &clause.predicates).filter_map(|predicate| match predicate {
        syn::WherePredicate::Type(predicate) => Some(predicate),
        _ => None,
    })
}

pub fn trait_paths<'a>(bounds: impl IntoIterator<Item = &'a TypeParamBound>) -> impl Iterator<Item = &'a syn::Path> {
    bounds.into_iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) if bound.maybe.is_none() => Some(&bound.path),
        _ => None,
    })
}

pub fn written_arguments(segment: &syn::PathSegment) -> Option<&syn::AngleBracketedGenericArguments> {
    match &segment.arguments {
        PathArguments::AngleBracketed(arguments) => Some(arguments),
        _ => None,
    }
}

impl Solver<'_> {
    pub fn env(&self, id: ItemId, arguments: &[Ty]) -> Env {
        let item = self.program.item(id);
        let mut env = Env { item: id, scope: item.scope, names: Vec::new(), anonymous: Vec::new() };
        let mut rest = arguments;
        if let Some(parent) = item.parent {
            rest = env.bind(&self.program.item(parent).parameter_names, rest);
        }
        rest = env.bind(&item.parameter_names, rest);
        if !rest.is_empty() {
            env.anonymous.extend(anonymous_parameters(&item).into_iter().map(std::ptr::from_ref).zip(rest.to_vec()));
        }
        env
    }

    /// Where to report what the syntax at `span` asks for. The library's syntax is nowhere that a user can look.
    fn visible(&self, env: &Env, span: Span) -> Span {
        if env.scope == ScopeId::LIBRARY { self.location } else { span }
    }

    pub fn self_ty(&mut self, env: &Env, span: Span) -> Result<Ty> {
        if let Some(ty) = env.get("Self") {
            return Ok(ty.clone());
        }
        match &self.program.item(self.program.parent(env.item).unwrap_or(env.item)).kind {
            ItemKind::Impl { self_ty, .. } => self.ty(env, self_ty),
            ItemKind::Adt(_) => Ok(Ty::Adt(env.item, env.names.iter().map(|(_, ty)| ty.clone()).collect())),
            _ => invalid!(span, "`Self` has no meaning here"),
        }
    }

    pub fn ty(&mut self, env: &Env, ty: &Type) -> Result<Ty> {
        Ok(match bare_type(ty) {
            Type::Path(path) => {
                return self.path_ty(env, path.qself.as_ref(), &path.path, path.path.segments.len(), Namespace::Type);
            }
            Type::Reference(reference) => self.ty(env, &reference.elem)?.reference(reference.mutability.is_some()),
            Type::Slice(slice) => Ty::Slice(Rc::new(self.ty(env, &slice.elem)?)),
            Type::Array(array) => {
                Ty::array(self.ty(env, &array.elem)?, self.const_argument(env, &array.len, &Ty::USIZE)?)
            }
            Type::Tuple(tuple) => {
                Ty::Tuple(tuple.elems.iter().map(|element| self.ty(env, element)).collect::<Result<_>>()?)
            }
            Type::Never(_) => Ty::Never,
            Type::Infer(_) => self.fresh(),
            Type::ImplTrait(bounds) => match env.anonymous.iter().find(|(syntax, _)| std::ptr::eq(*syntax, bounds)) {
                Some((_, ty)) => ty.clone(),
                None => {
                    let hidden = self.fresh();
                    for bound in trait_paths(&bounds.bounds) {
                        self.require(env, &hidden, bound, self.visible(env, bounds.impl_token.span))?;
                        self.assume(env, &hidden, bound)?;
                    }
                    hidden
                }
            },
            Type::Ptr(ty) => refuse!(ty.star_token.span, "kernels have no raw pointers: use a reference or an index"),
            Type::FnPtr(ty) => {
                refuse!(ty.fn_token.span, "kernels have no function pointers: take `impl Fn(..)` instead")
            }
            Type::TraitObject(ty) => refuse!(ty.span(), "kernels have no `dyn`: use a type parameter or an enum"),
            other => refuse!(other.span(), "device code cannot see through a macro: write the type out"),
        })
    }

    /// The type that the first `len` segments of a path name. In an expression or a pattern, a type that is given no
    /// arguments has them inferred, even those that have defaults.
    pub fn path_ty(
        &mut self,
        env: &Env,
        qself: Option<&syn::QSelf>,
        path: &syn::Path,
        len: usize,
        within: Namespace,
    ) -> Result<Ty> {
        let first = &path.segments[0].ident;
        let first_name = name_of(first);
        let (mut ty, mut used) = if let Some(qself) = qself {
            let ty = self.ty(env, &qself.ty)?;
            if qself.position == 0 || qself.position == len {
                (ty, qself.position)
            } else {
                let (trait_id, arguments) = self.qualified_trait(env, ty, path, qself.position)?;
                (self.project_as_written(env, trait_id, arguments, &path.segments[qself.position])?, qself.position + 1)
            }
        } else if first_name == "Self" {
            (self.self_ty(env, first.span())?, 1)
        } else if let Some(ty) = env.get(&first_name) {
            (ty.clone(), 1)
        } else if env.scope == ScopeId::LIBRARY {
            // The library has no modules, and nearly all the types that are read are its own.
            match self.program.library_item(&first_name) {
                Some(item) => (self.named_ty(env, item, &path.segments[0], within)?, 1),
                None => (Ty::primitive(&first_name).ok_or_else(|| Error::internal(self.location, &first_name))?, 1),
            }
        } else {
            let mut segments = segments_of(path);
            segments.truncate(segments.len() + len - path.segments.len());
            match self.program.resolve(env.scope, &segments, Namespace::Type) {
                // An import can stand for more segments than were written, and then it names a member.
                Resolved::Primitive(_, rest) | Resolved::Item(_, rest) | Resolved::Library { rest, .. }
                    if rest >= len =>
                {
                    invalid!(first.span(), "`{first}` is not a type")
                }
                // rustc gives a primitive type no associated type by such a path, so this is a module's.
                Resolved::Primitive(_, 1..) => {
                    return Err(unresolved(&segments, &Resolved::Unmarked(segments.clone())));
                }
                Resolved::Primitive(ty, _) => (ty, len),
                Resolved::Item(item, rest) | Resolved::Library { item, rest, .. } => {
                    (self.named_ty(env, item, &path.segments[len - rest - 1], within)?, len - rest)
                }
                other => return Err(unresolved(&segments, &other)),
            }
        };
        while used < len {
            let bounded = (used == 1 && qself.is_none()).then_some(first_name.as_str());
            ty = self.associated_ty(env, ty, bounded, &path.segments[used])?;
            used += 1;
        }
        Ok(ty)
    }

    /// The trait and its arguments in `<ty as Trait<..>>::..`.
    pub fn qualified_trait(&mut self, env: &Env, ty: Ty, path: &syn::Path, len: usize) -> Result<(ItemId, Vec<Ty>)> {
        let trait_path = syn::Path {
            leading_colon: path.leading_colon,
            segments: path.segments.iter().take(len).cloned().collect(),
        };
        let Some(trait_id) = self.program.resolve_trait(env.scope, &trait_path) else {
            let segments = segments_of(&trait_path);
            return Err(unresolved(&segments, &Resolved::Outside(segments.clone())));
        };
        Ok((trait_id, self.arguments(env, trait_id, vec![ty], written_arguments(&path.segments[len - 1]), true)?))
    }

    fn named_ty(&mut self, env: &Env, id: ItemId, segment: &syn::PathSegment, within: Namespace) -> Result<Ty> {
        let (span, written) = (segment.ident.span(), written_arguments(segment));
        let arguments = self.arguments(env, id, Vec::new(), written, within == Namespace::Type || written.is_some())?;
        match &self.program.item(id).kind {
            ItemKind::Adt(_) => Ok(Ty::Adt(id, arguments.into())),
            ItemKind::Alias(Some(ty)) => self.expand_alias(id, &arguments, ty, span),
            ItemKind::Refused(error) => Err(error.clone()),
            _ => invalid!(span, "`{}` is not a type", segment.ident),
        }
    }

    /// The type that an alias stands for. Each is read once, since one that names the last twice doubles the work.
    fn expand_alias(&mut self, id: ItemId, arguments: &[Ty], ty: &Type, span: Span) -> Result<Ty> {
        let (program, env) = (self.program, self.env(id, arguments));
        if program.in_library(id) {
            return self.ty(&env, ty);
        }
        if let Some(known) = program.aliases.borrow().get(&id) {
            return Ok(known.clone());
        }
        self.expanded_aliases += 1;
        if self.expanded_aliases > MAX_EXPANDED_ALIASES {
            refuse!(span, "this type takes more than {MAX_EXPANDED_ALIASES} aliases to spell out: use fewer layers");
        }
        let expanded =
            program.nested(span, || self.ty(&env, ty)).and_then(|ty| self.limit_size(&ty, span).map(|()| ty));
        let is_settled = |ty: &Ty| !ty.contains(&|part| matches!(part, Ty::Variable(_)));
        if let Some(ty) = expanded.as_ref().ok().filter(|ty| arguments.is_empty() && is_settled(ty)) {
            program.aliases.borrow_mut().insert(id, ty.clone());
        }
        expanded
    }

    /// Completes an item's generic arguments from those written. The rest are inferred, or take their defaults.
    pub fn arguments(
        &mut self,
        env: &Env,
        id: ItemId,
        mut arguments: Vec<Ty>,
        written: Option<&syn::AngleBracketedGenericArguments>,
        use_defaults: bool,
    ) -> Result<Vec<Ty>> {
        let item = self.program.item(id);
        if own_argument_count(&item) == 0 {
            return Ok(arguments);
        }
        let written = written.iter().flat_map(|written| &written.args);
        let mut written =
            written.filter(|argument| matches!(argument, GenericArgument::Type(_) | GenericArgument::Const(_)));
        for parameter in item.parameters() {
            let argument = match (parameter, written.next()) {
                (GenericParam::Const(parameter), Some(argument)) => {
                    let ty = self.ty(&self.env(id, &arguments), &parameter.ty)?;
                    match argument {
                        GenericArgument::Const(value) => self.const_argument(env, value, &ty)?,
                        GenericArgument::Type(Type::Infer(_)) => self.fresh(),
                        other => self.const_argument(env, &syn::parse2(quote::quote!(#other))?, &ty)?,
                    }
                }
                (_, Some(GenericArgument::Type(ty))) => self.ty(env, ty)?,
                (_, Some(other)) => invalid!(other.span(), "expected a type"),
                (GenericParam::Type(syn::TypeParam { default: Some((_, ty)), .. }), None) if use_defaults => {
                    self.ty(&self.env(id, &arguments), ty)?
                }
                (GenericParam::Const(syn::ConstParam { default: Some((_, value)), ty, .. }), None) if use_defaults => {
                    let inner = self.env(id, &arguments);
                    let ty = self.ty(&inner, ty)?;
                    self.const_argument(&inner, value, &ty)?
                }
                (_, None) => self.fresh(),
            };
            arguments.push(argument);
        }
        arguments.extend(self.fresh_list(anonymous_parameters(&item).len()));
        Ok(arguments)
    }

    pub fn const_argument(&mut self, env: &Env, value: &syn::Expr, ty: &Ty) -> Result<Ty> {
        match without_parentheses(value) {
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(int), .. }) => return Ok(Ty::Const(int.base10_parse()?)),
            syn::Expr::Infer(_) => return Ok(self.fresh()),
            syn::Expr::Path(path) => {
                if let Some(known) = path.path.get_ident().and_then(|ident| env.get(&name_of(ident))) {
                    return Ok(known.clone());
                }
            }
            syn::Expr::Block(block) if let [syn::Stmt::Expr(inner, None)] = &block.block.stmts[..] => {
                return self.const_argument(env, inner, ty);
            }
            _ => {}
        }
        let mut env = env.clone();
        for (_, ty) in &mut env.names {
            *ty = if self.is_known(ty) { self.deep(ty) } else { Ty::Unknown };
        }
        Ok(Ty::Const(
            self.program.nested(span_of(value), || super::evaluate_integer(self.program, env, value, self.deep(ty)))?,
        ))
    }

    /// An associated type. Its own generic arguments, if it has any, follow those of its trait.
    fn project_as_written(
        &mut self,
        env: &Env,
        trait_id: ItemId,
        mut arguments: Vec<Ty>,
        segment: &syn::PathSegment,
    ) -> Result<Ty> {
        let name = name_of(&segment.ident);
        if let Some(written) = written_arguments(segment)
            && let Some(member) = self.program.member(trait_id, &name)
        {
            arguments = self.arguments(env, member, arguments, Some(written), true)?;
        }
        self.project(trait_id, arguments, name, self.visible(env, segment.ident.span()))
    }

    /// `ty::segment`, where `bounded` is the type parameter (or `Self`) that `ty` was written as.
    fn associated_ty(&mut self, env: &Env, ty: Ty, bounded: Option<&str>, segment: &syn::PathSegment) -> Result<Ty> {
        let (name, span) = (name_of(&segment.ident), self.visible(env, segment.ident.span()));
        let owners = [Some(env.item), self.program.parent(env.item)];
        for (id, &bounded) in owners.into_iter().flatten().zip(bounded.iter().cycle()) {
            let owner = self.program.item(id);
            let mut paths: Vec<_> = bounds_of(&owner, bounded).collect();
            match &owner.kind {
                ItemKind::Trait { supertraits } if bounded == "Self" => {
                    if self.program.member(id, &name).is_some() {
                        let arguments = env.names[..own_argument_count(&owner)].iter().map(|(_, ty)| ty.clone());
                        return self.project_as_written(env, id, arguments.collect(), segment);
                    }
                    paths.extend(trait_paths(supertraits));
                }
                ItemKind::Impl { trait_path, .. } if bounded == "Self" => {
                    if let Some(member) = self.program.member(id, &name)
                        && !self.program.item(member).is_generic()
                        && let ItemKind::Alias(Some(alias)) = &self.program.item(member).kind
                    {
                        return self.program.nested(span, || self.ty(env, alias));
                    }
                    paths.extend(trait_path);
                }
                _ => {}
            }
            for path in paths {
                if let Some((trait_id, arguments)) = self.declaring_trait(env, &ty, path, &name)? {
                    return self.project_as_written(env, trait_id, arguments, segment);
                }
            }
        }
        let result = self.fresh();
        self.oblige(Obligation::AnyProjection { ty, name, result: result.clone(), from: env.scope }, span)?;
        Ok(result)
    }

    /// The trait of a bound, or the supertrait, that has the member `name`.
    pub fn declaring_trait(
        &mut self,
        env: &Env,
        ty: &Ty,
        bound: &syn::Path,
        name: &str,
    ) -> Result<Option<(ItemId, Vec<Ty>)>> {
        let Some(trait_id) = self.program.resolve_trait(env.scope, bound) else { return Ok(None) };
        let item = self.program.item(trait_id);
        let ItemKind::Trait { supertraits } = &item.kind else { return Ok(None) };
        let declares = self.program.member(trait_id, name).is_some();
        if !declares && supertraits.is_empty() {
            return Ok(None);
        }
        self.program.nested(item.span, || {
            let arguments =
                self.arguments(env, trait_id, vec![ty.clone()], written_arguments(last_segment(bound)), true)?;
            if declares {
                return Ok(Some((trait_id, arguments)));
            }
            let env = self.env(trait_id, &arguments);
            trait_paths(supertraits)
                .find_map(|bound| self.declaring_trait(&env, ty, bound, name).transpose())
                .transpose()
        })
    }

    /// Visits each bound of an item with the type that it is on.
    pub fn each_bound(
        &mut self,
        env: &Env,
        id: ItemId,
        mut visit: impl FnMut(&mut Self, &Ty, &syn::Path) -> Result<()>,
    ) -> Result<()> {
        let item = self.program.item(id);
        for parameter in item.generics.type_params().filter(|parameter| !parameter.bounds.is_empty()) {
            let Some(ty) = env.get(&name_of(&parameter.ident)) else { continue };
            trait_paths(&parameter.bounds).try_for_each(|bound| visit(self, ty, bound))?;
        }
        for clause in where_clauses(&item.generics) {
            let ty = self.ty(env, &clause.bounded_ty)?;
            trait_paths(&clause.bounds).try_for_each(|bound| visit(self, &ty, bound))?;
        }
        if id == env.item && !env.anonymous.is_empty() {
            for (syntax, (_, ty)) in anonymous_parameters(&item).into_iter().zip(&env.anonymous) {
                trait_paths(&syntax.bounds).try_for_each(|bound| visit(self, ty, bound))?;
            }
        }
        Ok(())
    }

    /// Learns what it can from `ty: bound`. Whether the bound holds is for rustc to say.
    pub fn require(&mut self, env: &Env, ty: &Ty, bound: &syn::Path, span: Span) -> Result<()> {
        let last = last_segment(bound);
        if let PathArguments::Parenthesized(function) = &last.arguments {
            let signature = self.bound_signature(env, function)?;
            return self.oblige(Obligation::Callable { ty: ty.clone(), signature }, span);
        }
        let Some(trait_id) = self.program.resolve_trait(env.scope, bound) else { return Ok(()) };
        let arguments = self.arguments(env, trait_id, vec![ty.clone()], written_arguments(last), true)?;
        for argument in written_arguments(last).iter().flat_map(|written| &written.args) {
            if let GenericArgument::AssocType(binding) = argument
                && let Some((owner, arguments)) = self.declaring_trait(env, ty, bound, &name_of(&binding.ident))?
            {
                let result = self.ty(env, &binding.ty)?;
                self.oblige(
                    Obligation::Projection { trait_id: owner, arguments, name: name_of(&binding.ident), result },
                    span,
                )?;
            }
        }
        if arguments.len() > 1 || !self.program.in_library(trait_id) {
            self.oblige(Obligation::Implements { trait_id, arguments }, span)?;
        }
        Ok(())
    }

    /// The [`Ty::Function`] of a bound such as `Fn(A) -> B`.
    pub fn bound_signature(&mut self, env: &Env, function: &syn::ParenthesizedGenericArguments) -> Result<Ty> {
        let mut signature = function.inputs.iter().map(|input| self.ty(env, &input.ty)).collect::<Result<Vec<_>>>()?;
        signature.push(self.result_ty(env, &function.output)?);
        Ok(Ty::Function(signature.into()))
    }

    pub fn result_ty(&mut self, env: &Env, output: &syn::ReturnType) -> Result<Ty> {
        match output {
            syn::ReturnType::Default => Ok(Ty::unit()),
            syn::ReturnType::Type(_, ty) => self.ty(env, ty),
        }
    }

    pub fn parameter_ty(&mut self, env: &Env, input: &syn::FnArg) -> Result<Ty> {
        let receiver = match input {
            syn::FnArg::Typed(parameter) => return self.ty(env, &parameter.ty),
            syn::FnArg::Receiver(receiver) => receiver,
        };
        let span = receiver.self_token.span;
        match &receiver.kind {
            syn::ReceiverKind::Value => self.self_ty(env, span),
            syn::ReceiverKind::Reference(_, _, mutability) => {
                Ok(self.self_ty(env, span)?.reference(mutability.is_some()))
            }
            _ => refuse!(span, "write this receiver as `self`, `&self` or `&mut self`"),
        }
    }

    /// The type of a use of a constant, or the [`Ty::Function`] of a use of a function.
    pub fn instantiate(&mut self, callee: &Callee, span: Span) -> Result<Ty> {
        self.location = span;
        let (item, env) = (self.program.item(callee.item), self.env(callee.item, &callee.arguments));
        let function = match &item.kind {
            ItemKind::Function(function) => function,
            ItemKind::Const { ty, .. } => return self.ty(&env, ty),
            _ => invalid!(span, "`{}` is not a value", item.name),
        };
        self.each_bound(&env, callee.item, |solver, ty, bound| solver.require(&env, ty, bound, span))?;
        let mut signature =
            function.signature.inputs.iter().map(|input| self.parameter_ty(&env, input)).collect::<Result<Vec<_>>>()?;
        let result = self.result_ty(&env, &function.signature.output)?;
        if !hidden_types(&function.signature.output).is_empty() {
            self.oblige(Obligation::Result { callee: callee.clone(), result: result.clone() }, span)?;
        }
        signature.push(result);
        Ok(Ty::Function(signature.into()))
    }

    /// A function's result with an abstract type for each `impl Trait`, for a caller whose own arguments are abstract.
    pub fn opaque_result(&mut self, callee: &Callee) -> Result<Ty> {
        let (item, mut env) = (self.program.item(callee.item), self.env(callee.item, &callee.arguments));
        let Some(function) = item.as_function() else { return Err(Error::internal(item.span, "expected a function")) };
        let (hidden, first) = (hidden_types(&function.signature.output), env.anonymous.len());
        for (i, &syntax) in hidden.iter().enumerate() {
            let identity = callee.arguments.iter().cloned().chain([Ty::Const(i as i128)]).collect();
            env.anonymous.push((syntax, Ty::Parameter(Rc::new(Ty::Abstract(callee.item, identity)))));
        }
        for (syntax, (_, ty)) in hidden.iter().zip(&env.anonymous[first..]) {
            trait_paths(&syntax.bounds).try_for_each(|bound| self.assume(&env, ty, bound))?;
        }
        self.result_ty(&env, &function.signature.output)
    }

    pub fn field_tys(&mut self, adt: ItemId, arguments: &[Ty], variant: usize) -> Result<Vec<Ty>> {
        let (item, env) = (self.program.item(adt), self.env(adt, arguments));
        item.variants()[variant].fields.iter().map(|(_, ty)| self.ty(&env, ty)).collect()
    }
}

/// Each `impl Trait` in a function's result.
fn hidden_types(output: &syn::ReturnType) -> Vec<&syn::TypeImplTrait> {
    let mut finder = ImplTraits::default();
    finder.visit_return_type(output);
    finder.0
}
