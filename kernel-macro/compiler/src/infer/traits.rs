//! Chooses impls, and settles the questions that had to wait for a type.

use super::signature::{Env, own_argument_count, written_arguments};
use super::unify::{Class, Solver};
use crate::error::{Error, Result, refuse};
use crate::items::{ItemId, ItemKind, Program, ScopeId};
use crate::syntax::last_segment;
use crate::typed::{Callee, Operator};
use crate::types::{IntTy, Ty};
use proc_macro2::Span;

/// A question that may have to wait until more types are known. A trait's arguments start with `Self`.
pub enum Obligation {
    Implements {
        trait_id: ItemId,
        arguments: Vec<Ty>,
    },
    Projection {
        trait_id: ItemId,
        arguments: Vec<Ty>,
        name: String,
        result: Ty,
    },
    /// `ty::name` with no bound to say which trait it is from, as the library may write.
    AnyProjection {
        ty: Ty,
        name: String,
        result: Ty,
        from: ScopeId,
    },
    Callable {
        ty: Ty,
        signature: Ty,
    },
    /// What a function that returns `impl Trait` really returns.
    Result {
        callee: Callee,
        result: Ty,
    },
    /// The bounds of an `impl` that was chosen. rustc is asked about those that device code does not see to hold.
    Bounds {
        impl_id: ItemId,
        arguments: Vec<Ty>,
    },
    /// The types of an operator's operands and result. A compound assignment has no result.
    Operator {
        operator: Operator,
        left: Ty,
        right: Ty,
        result: Option<Ty>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    /// Only if a type has an `impl` that device code does not see.
    Unseen,
    /// It depends on types that are not known yet.
    Maybe,
    Yes,
}

pub enum Selection {
    None,
    Undecided,
    One(ItemId),
}

const OPERATOR_TRAITS: [&str; 12] =
    ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr", "Neg", "Not"];

impl Solver<'_> {
    pub fn oblige(&mut self, obligation: Obligation, span: Span) -> Result<()> {
        self.location = span;
        if !self.program.nested(span, || self.attempt(&obligation, span))? {
            self.pending.push((obligation, span));
        }
        Ok(())
    }

    /// Settles every obligation that can be.
    pub fn solve(&mut self) -> Result<()> {
        while !self.pending.is_empty() {
            let before = self.progress();
            let mut outcome = Ok(());
            for (obligation, span) in std::mem::take(&mut self.pending) {
                outcome = outcome.and(self.oblige(obligation, span));
            }
            outcome?;
            if self.progress() == before {
                break;
            }
        }
        Ok(())
    }

    /// The outermost layer of a type, after learning all that can be learned.
    pub fn settle(&mut self, ty: &Ty) -> Result<Ty> {
        if self.class(ty).is_some() {
            self.solve()?;
        }
        Ok(self.shallow(ty))
    }

    pub fn project(&mut self, trait_id: ItemId, arguments: Vec<Ty>, name: String, span: Span) -> Result<Ty> {
        let result = self.fresh();
        self.oblige(Obligation::Projection { trait_id, arguments, name, result: result.clone() }, span)?;
        Ok(result)
    }

    /// The signature that some bound demands of a closure.
    pub fn expected_signature(&self, ty: &Ty) -> Option<Ty> {
        let ty = self.as_callable(self.shallow(ty));
        if matches!(ty, Ty::Function(_)) {
            return Some(ty);
        }
        self.pending.iter().find_map(|(obligation, _)| match obligation {
            Obligation::Callable { ty: callable, signature } if self.peel(callable) == ty => Some(signature.clone()),
            _ => None,
        })
    }

    pub fn peel(&self, ty: &Ty) -> Ty {
        match self.shallow(ty) {
            Ty::Ref(inner, _) => self.peel(&inner),
            other => other,
        }
    }

    /// Tries to settle an obligation. False if it must wait for more types to be known.
    fn attempt(&mut self, obligation: &Obligation, span: Span) -> Result<bool> {
        match obligation {
            Obligation::Implements { trait_id, arguments } => {
                self.use_assumption(*trait_id, arguments);
                if arguments.iter().all(|argument| self.is_known(argument)) {
                    return Ok(true);
                }
                if self.rests_on_bound(*trait_id, arguments) {
                    return Ok(false);
                }
                match self.select(*trait_id, arguments) {
                    Selection::One(id) => self.confirm(id, arguments, span).map(|_| true),
                    Selection::Undecided => Ok(false),
                    Selection::None => {
                        self.unmet = self.unmet.take().or(Some(self.no_impl(*trait_id, arguments, span)));
                        Ok(true)
                    }
                }
            }
            Obligation::Projection { trait_id, arguments, name, result } => {
                self.attempt_projection(*trait_id, arguments, name, result, span)
            }
            Obligation::AnyProjection { ty, name, result, from } => {
                self.attempt_any_projection(ty, name, result, *from, span)
            }
            Obligation::Callable { ty, signature } => {
                let ty = self.as_callable(self.peel(ty));
                Ok(!self.is_open(&ty) && self.unify(signature, &ty, span).map(|()| true)?)
            }
            Obligation::Result { callee, result } => {
                if !callee.arguments.iter().all(|argument| self.is_known(argument)) {
                    return Ok(false);
                }
                let callee =
                    Callee { item: callee.item, arguments: callee.arguments.iter().map(|ty| self.deep(ty)).collect() };
                if callee.arguments.iter().any(|argument| self.mentions_abstract(argument)) {
                    let callee = implementation(self.program, &callee, span).unwrap_or(callee);
                    let opaque = self.opaque_result(&callee)?;
                    return self.unify(result, &opaque, span).map(|()| true);
                }
                let callee = implementation(self.program, &callee, span)?;
                let body = super::body(self.program, &callee).map_err(|errors| errors[0].clone())?;
                self.reveal(result, &body.types[body.function.result], span).map(|()| true)
            }
            Obligation::Bounds { impl_id, arguments } => {
                let is_known = arguments.iter().all(|argument| self.is_known(argument));
                Ok(is_known && self.note_unseen_bounds(*impl_id, arguments, span).map(|()| true)?)
            }
            Obligation::Operator { operator, left, right, result } => {
                self.attempt_operator(*operator, left, right, result.as_ref(), span)
            }
        }
    }

    /// Fills in the parts of a result that are written as `impl Trait`. rustc knows them only by their bounds.
    fn reveal(&mut self, declared: &Ty, actual: &Ty, span: Span) -> Result<()> {
        if self.is_open(declared) {
            return self.unify(declared, &Ty::Parameter(actual.clone().into()), span);
        }
        for (declared, actual) in self.shallow(declared).parts().iter().zip(actual.parts()) {
            self.reveal(declared, actual, span)?;
        }
        self.unify(declared, actual, span)
    }

    fn attempt_projection(
        &mut self,
        trait_id: ItemId,
        all: &[Ty],
        name: &str,
        result: &Ty,
        span: Span,
    ) -> Result<bool> {
        // None of the library's traits has a generic associated type.
        let count = if self.program.in_library(trait_id) {
            all.len()
        } else {
            super::own_argument_count(&self.program.item(trait_id))
        };
        let (arguments, own) = all.split_at(count.min(all.len()));
        self.use_assumption(trait_id, arguments);
        let rests_on_bound = self.rests_on_bound(trait_id, arguments);
        let is_parameter = rests_on_bound || self.is_parameter(&arguments[0]);
        if is_parameter
            && own.is_empty()
            && let Some(ty) = self.assumed_projection(trait_id, arguments, name)
        {
            return self.unify(result, &ty, span).map(|()| true);
        }
        let declaration = self.program.member(trait_id, name);
        let is_operator = self.program.library_name(trait_id).is_some_and(|name| OPERATOR_TRAITS.contains(&name));
        let ty = if is_operator && arguments.iter().all(|argument| self.is_scalar(&self.peel(argument))) {
            self.peel(&arguments[0])
        } else if is_operator && self.is_open(&self.peel(&arguments[0])) {
            return Ok(false);
        } else if rests_on_bound {
            match declaration {
                _ if !all.iter().all(|argument| self.is_known(argument)) => return Ok(false),
                Some(member) => Ty::Abstract(member, all.into()),
                None => return Err(self.no_impl(trait_id, arguments, span)),
            }
        } else {
            let id = match self.select(trait_id, arguments) {
                Selection::One(id) => id,
                Selection::Undecided => return Ok(false),
                Selection::None => return Err(self.no_impl(trait_id, arguments, span)),
            };
            let impl_arguments = self.confirm(id, arguments, span)?;
            let (member, arguments) = match (self.program.member(id, name), declaration) {
                (Some(member), _) => (member, &impl_arguments[..]),
                (None, Some(default)) => (default, arguments),
                (None, None) => return Err(self.no_impl(trait_id, arguments, span)),
            };
            let ItemKind::Alias(Some(ty)) = &self.program.item(member).kind else {
                return Err(self.no_impl(trait_id, arguments, span));
            };
            self.ty(&self.env(member, &[arguments, own].concat()), ty)?
        };
        if !is_parameter || !self.is_known(&ty) {
            return self.unify(result, &ty, span).map(|()| true);
        }
        // rustc knows a parameter's associated type only by the bounds that the trait gives it.
        let ty = Ty::Parameter(ty.into());
        declaration.iter().try_for_each(|&member| self.assume_bounds_of(member, all, &ty))?;
        self.unify(result, &ty, span).map(|()| true)
    }

    fn attempt_any_projection(&mut self, ty: &Ty, name: &str, result: &Ty, from: ScopeId, span: Span) -> Result<bool> {
        match self.shallow(ty) {
            Ty::Variable(_) => return Ok(false),
            Ty::Int(int) if matches!(name, "Signed" | "Unsigned") => {
                return self.unify(result, &Ty::Int(IntTy { signed: name == "Signed", ..int }), span).map(|()| true);
            }
            _ => {}
        }
        for member in self.program.members_named(name, from) {
            let Some(container) =
                self.program.parent(member).filter(|&container| self.provides(container, ty) != Fit::No)
            else {
                continue;
            };
            let arguments = self.container_arguments(container, ty, span)?;
            if self.program.is_trait(container) {
                self.oblige(
                    Obligation::Projection {
                        trait_id: container,
                        arguments,
                        name: name.to_owned(),
                        result: result.clone(),
                    },
                    span,
                )?;
            } else if let ItemKind::Alias(Some(alias)) = &self.program.item(member).kind {
                let alias = self.ty(&self.env(member, &arguments), alias)?;
                self.unify(result, &alias, span)?;
            }
            return Ok(true);
        }
        // The library's ranges ask for this to count their items.
        if name == "Unsigned" && self.shallow(ty) == Ty::Char {
            return Err(Error::new(
                span,
                "kernels cannot iterate over a range of `char`: write `b'a'..=b'z'`, and cast each item",
            ));
        }
        Err(Error::invalid(span, format!("`{}` has no associated type `{name}`", self.describe(ty))))
    }

    fn attempt_operator(
        &mut self,
        operator: Operator,
        left: &Ty,
        right: &Ty,
        result: Option<&Ty>,
        span: Span,
    ) -> Result<bool> {
        if self.is_parameter(left) && !operator.compares() {
            self.use_assumption(
                self.program.known(&operator.overload(result.is_none()).0),
                &[left.clone(), right.clone()],
            );
        }
        let (a, b) = (self.peel(left), self.peel(right));
        if self.is_scalar(&a) && (self.is_scalar(&b) || (operator.compares() && self.is_open(&b))) {
            if !operator.shifts() {
                self.unify(&a, if self.is_open(&b) { right } else { &b }, span)?;
            }
            if let Some(result) = result.filter(|_| !operator.compares()) {
                self.unify(result, if self.is_parameter(left) && self.is_scalar(left) { left } else { &a }, span)?;
            }
            return Ok(true);
        }
        if self.is_open(&a) || (self.is_open(&b) && self.is_scalar(&a)) {
            return Ok(false);
        }
        if operator.compares() && self.compares_reference_with_value(left, right) {
            refuse!(span, "device code needs to know both types of this comparison here: write them out");
        }
        let trait_id = self.program.known(&operator.overload(result.is_none()).0);
        let is_standard = |ty: &Ty| self.is_scalar(ty) || ty.is_standard_number(self.program);
        let mut arguments = match operator.compares() {
            true => self.compared(left, right),
            false if is_standard(&a) && is_standard(&b) && !self.is_parameter(left) => vec![a, b],
            // It may yet turn out to be a reference.
            false if is_standard(&a) && self.is_open(&b) && !self.is_parameter(left) => return Ok(false),
            false => vec![left.clone(), right.clone()],
        };
        if own_argument_count(&self.program.item(trait_id)) == 1 {
            self.unify(&arguments[0], &arguments[1], span)?;
            arguments.pop();
        }
        match result.filter(|_| !operator.compares()) {
            Some(result) => self.oblige(
                Obligation::Projection { trait_id, arguments, name: "Output".to_owned(), result: result.clone() },
                span,
            )?,
            None => self.oblige(Obligation::Implements { trait_id, arguments }, span)?,
        }
        Ok(true)
    }

    /// Whether a comparison of a user's type has more references on one side, and so needs an `impl` of its own.
    pub fn compares_reference_with_value(&self, left: &Ty, right: &Ty) -> bool {
        match (self.shallow(left), self.shallow(right)) {
            (Ty::Ref(left, _), Ty::Ref(right, _)) => self.compares_reference_with_value(&left, &right),
            (Ty::Ref(pointee, _), value) | (value, Ty::Ref(pointee, _)) => {
                !self.is_open(&value) && (value.is_users(self.program) || self.peel(&pointee).is_users(self.program))
            }
            _ => false,
        }
    }

    /// Comparing references compares what they point to.
    fn compared(&self, left: &Ty, right: &Ty) -> Vec<Ty> {
        if self.is_open(right) { vec![left.clone(), right.clone()] } else { vec![self.peel(left), self.peel(right)] }
    }

    pub fn no_impl(&self, trait_id: ItemId, arguments: &[Ty], span: Span) -> Error {
        if arguments.iter().any(|ty| self.mentions(ty, &|part| *part == Ty::Unknown)) {
            return Error::consequence(span);
        }
        let (ty, name) = (self.describe(&arguments[0]), self.program.name(trait_id));
        let is_users = |ty: &Ty| self.mentions(ty, &|part| part.is_users(self.program));
        let advice = if self.program.in_library(trait_id) && !arguments.iter().any(is_users) {
            "write it out, or as a `#[device]` function"
        } else {
            "mark the `impl`, in the module of the type or of the trait, or write `#[device]` above the `#[derive]`"
        };
        let others: Vec<_> = arguments[1..].iter().map(|argument| self.describe(argument)).collect();
        let others =
            if others.iter().all(|other| *other == ty) { String::new() } else { format!("<{}>", others.join(", ")) };
        Error::invalid(span, format!("device code has no `impl {name}{others} for {ty}`: {advice}"))
    }

    pub fn select(&mut self, trait_id: ItemId, arguments: &[Ty]) -> Selection {
        if self.is_open(&arguments[0]) {
            return Selection::Undecided;
        }
        let subject = self.shallow(&arguments[0]);
        let (mut selection, mut unseen) = (Selection::None, Vec::new());
        for id in self.program.impls_of(trait_id) {
            if !self.program.may_apply(id, &subject) {
                continue;
            }
            selection = match (self.try_out(|solver| solver.fit(id, arguments)), &selection) {
                ((Fit::No, _), _) => continue,
                ((Fit::Unseen, _), _) => {
                    unseen.push(id);
                    continue;
                }
                ((Fit::Yes, false), Selection::None) => return Selection::One(id),
                (_, Selection::None) => Selection::One(id),
                _ => return Selection::Undecided,
            };
        }
        // No two impls apply to the same types, so one that is seen to apply rules out those that are not.
        match (selection, &unseen[..]) {
            (selection, []) => selection,
            (Selection::None, &[only]) => Selection::One(only),
            (Selection::One(id), _) if arguments.iter().all(|argument| self.is_known(argument)) => Selection::One(id),
            _ => Selection::Undecided,
        }
    }

    /// Unifies an impl's header with `arguments`, which may stop after `Self`. `None` if they differ.
    pub fn match_header(&mut self, id: ItemId, arguments: &[Ty]) -> Option<(Env, Vec<Ty>)> {
        let item = self.program.item(id);
        let ItemKind::Impl { trait_path, self_ty } = &item.kind else { return None };
        let impl_arguments = self.fresh_list(own_argument_count(&item));
        let env = self.env(id, &impl_arguments);
        let self_ty = self.ty(&env, self_ty).ok()?;
        let differs = matches!((&self_ty, self.shallow(&arguments[0])), (Ty::Ref(_, a), Ty::Ref(_, b)) if *a != b);
        if (differs && !self.program.in_library(id)) || !self.try_unify(&self_ty, &arguments[0]) {
            return None;
        }
        if let Some(path) = trait_path.as_ref().filter(|_| arguments.len() > 1) {
            let header = self
                .arguments(
                    &env,
                    self.program.implemented_trait(id)?,
                    vec![self_ty],
                    written_arguments(last_segment(path)),
                    true,
                )
                .ok()?;
            self.unify_all(&header[1..], &arguments[1..]).then_some(())?;
        }
        Some((env, impl_arguments))
    }

    fn fit(&mut self, id: ItemId, arguments: &[Ty]) -> Fit {
        self.match_header(id, arguments).map_or(Fit::No, |(env, _)| self.meets_bounds(&env, id))
    }

    /// Whether an item's generic arguments meet its bounds.
    pub fn meets_bounds(&mut self, env: &Env, id: ItemId) -> Fit {
        let mut fit = Fit::Yes;
        let checked = self.program.nested(Span::call_site(), || {
            self.each_bound(env, id, |solver, ty, bound| {
                if fit != Fit::No {
                    fit = fit.min(solver.satisfies(env, ty, bound)?);
                }
                Ok(())
            })
        });
        if checked.is_ok() { fit } else { Fit::No }
    }

    pub fn satisfies(&mut self, env: &Env, ty: &Ty, bound: &syn::Path) -> Result<Fit> {
        let last = last_segment(bound);
        if self.is_open(ty) {
            return Ok(if last.arguments.is_none() || written_arguments(last).is_some() {
                Fit::Maybe
            } else {
                Fit::Yes
            });
        }
        if env.scope != ScopeId::LIBRARY {
            return self.satisfies_users_bound(env, ty, bound);
        }
        if let Some(fit) = self.belongs(ty, last) {
            return Ok(fit);
        }
        let Some(trait_id) = self.program.resolve_trait(env.scope, bound) else { return Ok(Fit::Yes) };
        let arguments = self.arguments(env, trait_id, vec![ty.clone()], written_arguments(last), true)?;
        Ok(self.implements(trait_id, &arguments))
    }

    /// Whether only its bounds tell what a type implements.
    pub fn is_opaque(&self, ty: &Ty) -> bool {
        self.is_abstract(ty) || (self.hides_parameters && self.is_parameter(ty))
    }

    pub fn implements(&mut self, trait_id: ItemId, arguments: &[Ty]) -> Fit {
        let subject = self.shallow(&arguments[0]);
        if (self.is_opaque(&arguments[0]) && self.assumed(trait_id, &subject).next().is_some())
            || self.rests_on_bound(trait_id, arguments)
            || self.is_assumed_for_any_constant(trait_id, arguments)
        {
            return Fit::Yes;
        }
        let mut best = Fit::No;
        for id in self.program.impls_of(trait_id) {
            if best != Fit::Yes && self.program.may_apply(id, &subject) {
                let (fit, constrained) = self.try_out(|solver| solver.fit(id, arguments));
                best = best.max(if constrained { fit.min(Fit::Maybe) } else { fit });
            }
        }
        best
    }

    /// Whether a type is in one of the classes that the library's bounds can name.
    fn belongs(&mut self, ty: &Ty, class: &syn::PathSegment) -> Option<Fit> {
        let is_hidden = self.hides_parameters && self.is_parameter(ty);
        let (known, unknown) = (if is_hidden { Ty::Unknown } else { self.shallow(ty) }, self.class(ty));
        let is_int = matches!(known, Ty::Int(_)) || unknown == Some(Class::Integer);
        let is_float = matches!(known, Ty::F32 | Ty::F64) || unknown == Some(Class::Float);
        let holds = match class.ident.to_string().as_str() {
            "Int" => is_int,
            "Float" => is_float,
            "Number" => is_int || is_float,
            "Scalar" => is_int || is_float || matches!(known, Ty::Bool | Ty::Char),
            "Signed" | "Unsigned" if unknown == Some(Class::Integer) => return Some(Fit::Maybe),
            sign @ ("Signed" | "Unsigned") => matches!(known, Ty::Int(int) if int.signed == (sign == "Signed")),
            "Derives" => match (known, written_arguments(class)?.args.first()?) {
                (Ty::Adt(id, arguments), syn::GenericArgument::Type(syn::Type::Path(name))) => {
                    let item = self.program.item(id);
                    let derive = item.as_adt()?.derives.iter().find(|derive| name.path.is_ident(derive));
                    if let Some(derive) = derive.filter(|_| !arguments.is_empty() && !self.program.in_library(id)) {
                        return Some(self.all_implement(self.program.known(derive), &arguments));
                    }
                    derive.is_some()
                }
                (other, _) => matches!(other, Ty::Tuple(_)),
            },
            _ => return None,
        };
        Some(if holds { Fit::Yes } else { Fit::No })
    }

    /// Commits to an impl, and gives its generic arguments.
    pub fn confirm(&mut self, id: ItemId, arguments: &[Ty], span: Span) -> Result<Vec<Ty>> {
        self.location = span;
        let (env, impl_arguments) =
            self.match_header(id, arguments).ok_or_else(|| Error::internal(span, "a chosen impl does not fit"))?;
        if !impl_arguments.iter().all(|argument| self.is_known(argument)) {
            self.each_bound(&env, id, |solver, ty, bound| solver.require(&env, ty, bound, span))?;
        }
        let may_rest_on_unseen_impls = match self.program.in_library(id) {
            true => {
                matches!(self.shallow(&arguments[0]), Ty::Adt(adt, parts) if !parts.is_empty() && !self.program.in_library(adt))
            }
            false => self.program.item(id).has_bounds(),
        };
        // It goes straight to the queue, so that a trial that is undone leaves nothing behind.
        if may_rest_on_unseen_impls {
            self.pending.push((Obligation::Bounds { impl_id: id, arguments: impl_arguments.clone() }, span));
        }
        Ok(impl_arguments)
    }

    /// Whether a trait or an inherent impl gives its members to a type.
    pub fn provides(&mut self, container: ItemId, ty: &Ty) -> Fit {
        let subject = std::slice::from_ref(ty);
        if self.program.is_trait(container) {
            self.implements(container, subject)
        } else if self.program.may_apply(container, &self.shallow(ty)) {
            self.try_out(|solver| solver.fit(container, subject)).0
        } else {
            Fit::No
        }
    }

    /// The generic arguments of a trait or an inherent impl whose `Self` is `ty`.
    pub fn container_arguments(&mut self, container: ItemId, ty: &Ty, span: Span) -> Result<Vec<Ty>> {
        if !self.program.is_trait(container) {
            return self.confirm(container, std::slice::from_ref(ty), span);
        }
        let mut arguments = vec![ty.clone()];
        arguments.extend(self.fresh_list(self.program.item(container).parameters().count()));
        self.oblige(Obligation::Implements { trait_id: container, arguments: arguments.clone() }, span)?;
        Ok(arguments)
    }
}

/// What really runs for a callee whose arguments are all known: for a trait's member, the impl's or the default.
pub fn implementation(program: &Program, callee: &Callee, span: Span) -> Result<Callee> {
    let Some(trait_id) = program.parent(callee.item).filter(|&parent| program.is_trait(parent)) else {
        return Ok(callee.clone());
    };
    if let Some(known) = program.recall(callee).or_else(|| program.implementations.borrow().get(callee).cloned()) {
        return Ok(known);
    }
    let mut solver = Solver::new(program);
    let (arguments, own) = callee.arguments.split_at(own_argument_count(&program.item(trait_id)));
    let id = match solver.select(trait_id, arguments) {
        Selection::One(id) => id,
        Selection::None => return Err(solver.no_impl(trait_id, arguments, span)),
        Selection::Undecided => refuse!(
            span,
            "more than one `impl {}` fits `{}`: remove one",
            program.name(trait_id),
            solver.describe(&arguments[0])
        ),
    };
    let (member, mut impl_arguments) = (program.member(id, &program.name(callee.item)), Vec::new());
    // A default member needs no arguments of the `impl`, but the bounds of a user's must hold all the same.
    if member.is_some() || !program.in_library(id) || arguments[0].is_users(program) {
        impl_arguments = solver.confirm(id, arguments, span)?;
        solver.solve()?;
    }
    let found = match member {
        Some(item) => Callee { item, arguments: impl_arguments.iter().chain(own).map(|ty| solver.deep(ty)).collect() },
        None => callee.clone(),
    };
    if !program.remember(callee, &found) {
        program.implementations.borrow_mut().insert(callee.clone(), found.clone());
    }
    Ok(found)
}
