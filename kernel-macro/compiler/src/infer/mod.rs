//! Type inference: from syn's tree of one function to a [`Body`].
//!
//! A generic function is inferred once for each set of concrete arguments. rustc checks the same source, so this
//! phase need not reject what is invalid; it must only agree with rustc on what is valid.

mod bounds;
mod call;
mod captures;
mod control;
mod expr;
mod lookup;
mod macros;
mod pattern;
mod signature;
mod stand_ins;
mod traits;
mod unify;
mod unresolved;
mod user_bounds;
mod variables;

pub use macros::{captured_names, takes_expressions};
pub use signature::{bounds_in, own_argument_count, trait_paths};
pub use stand_ins::{instance_in_impl, with_stand_ins};
pub use traits::implementation;
pub use unresolved::{missing_type, unresolved};

use crate::choices::Choices;
use crate::error::{Error, ErrorKind, Result, invalid, refuse};
use crate::items::{ItemId, ItemKind, Namespace, Program, Resolved, ScopeId, segments_of};
use crate::syntax::{last_segment, span_of};
use crate::typed::{Body, Callee, CalleeId, Expr, Function, Kind, Local, LocalId, TypeId};
use crate::types::Ty;
use control::Exit;
use proc_macro2::Span;
use signature::{Env, written_arguments};
use std::rc::Rc;
use unify::{Class, Solver};

/// The value of a const parameter in a function that is inferred for any arguments. Such a function can make no type of
/// its constants, so any value will do that no `impl` is likely to single out.
const UNLIKELY_VALUE: i128 = 101;

/// What kind of body is being inferred.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// The library's, or one without generics.
    Plain,
    /// A user's generic function for any arguments, as rustc reads it.
    Generic,
    /// A user's generic function for particular arguments. Its lookups must find what they find for any.
    Instance,
}

struct Inference<'p> {
    role: Role,
    program: &'p Program,
    solver: Solver<'p>,
    env: Env,
    types: Vec<(Ty, Span)>,
    callees: Vec<Callee>,
    locals: Vec<Local>,
    /// The scope of items in which each variable was declared.
    local_scopes: Vec<ScopeId>,
    /// The variables in scope, innermost last.
    visible: Vec<LocalId>,
    /// For each closure being inferred, outermost first: its first own variable, and what it captures.
    closures: Vec<(LocalId, Vec<LocalId>)>,
    has_borrowing_closure: bool,
    /// The blocks and loops that can be left from here, innermost last. The first is the function or closure.
    exits: Vec<Exit>,
    exit_count: usize,
    /// Whether the code inferred so far in this branch never finishes.
    diverges: bool,
    /// Types that only `!` has flowed into so far.
    fed_by_never: Vec<Ty>,
    choices: Choices,
    errors: Vec<Error>,
}

/// The typed form of a function or a constant.
pub fn body(program: &Program, callee: &Callee) -> Result<Rc<Body>, Vec<Error>> {
    let in_library = program.in_library(callee.item);
    if in_library && let Some(known) = program.recall(callee) {
        return Ok(known);
    }
    if let Some(known) = program.bodies.borrow().get(callee) {
        return known.clone();
    }
    if !in_library && let Some(error) = program.refusals.borrow().get(&callee.item) {
        return Err(vec![error.clone()]);
    }
    let marked = callee.arguments.iter().map(|ty| match ty {
        Ty::Const(_) => ty.clone(),
        _ if in_library => ty.clone(),
        _ => Ty::Parameter(Rc::new(ty.clone())),
    });
    let arguments: Vec<_> = marked.collect();
    let mut inference = Inference::new(program, Solver::new(program).env(callee.item, &arguments));
    if !in_library && !arguments.is_empty() {
        inference.role =
            if *callee == for_any_arguments(program, callee.item) { Role::Generic } else { Role::Instance };
    }
    let result = match inference.item(&arguments) {
        Ok((function, workgroup_size)) => inference.finish(function, workgroup_size),
        Err(error) => Err(inference.errors.into_iter().chain([error]).collect()),
    };
    if !result.as_ref().is_ok_and(|body| program.remember(callee, body)) {
        program.bodies.borrow_mut().insert(callee.clone(), result.clone());
    }
    result
}

/// An item with abstract generic arguments, which stand for all that it could be given.
pub fn for_any_arguments(program: &Program, id: ItemId) -> Callee {
    let mut arguments = Vec::new();
    for owner in program.parent(id).into_iter().chain([id]).map(|owner| program.item(owner)) {
        let mut parameters = owner.parameters();
        for position in 0..own_argument_count(&owner) {
            let is_self = position == 0 && owner.is_trait();
            arguments.push(match if is_self { None } else { parameters.next() } {
                Some(syn::GenericParam::Const(_)) => Ty::Const(UNLIKELY_VALUE),
                _ => Ty::Abstract(id, Rc::new([Ty::Const(arguments.len() as i128)])),
            });
        }
    }
    Callee { item: id, arguments }
}

/// The types of the fields of one variant.
pub fn field_types(program: &Program, adt: ItemId, arguments: &[Ty], variant: usize) -> Result<Vec<Ty>> {
    let mut solver = Solver::new(program);
    let fields = solver.field_tys(adt, arguments, variant)?;
    solver.solve()?;
    Ok(fields.iter().map(|field| solver.deep(field)).collect())
}

/// The type that an alias stands for.
pub fn aliased(program: &Program, alias: ItemId, arguments: &[Ty]) -> Result<Ty> {
    let item = program.item(alias);
    let ItemKind::Alias(Some(ty)) = &item.kind else { return Err(Error::internal(item.span, "expected an alias")) };
    written_type(program, alias, arguments, ty)
}

/// A type that is written in an item's declaration.
pub fn written_type(program: &Program, id: ItemId, arguments: &[Ty], ty: &syn::Type) -> Result<Ty> {
    let mut solver = Solver::new(program);
    let ty = solver.ty(&solver.env(id, arguments), ty)?;
    solver.solve()?;
    Ok(solver.deep(&ty))
}

/// Infers each constant that is written in an item's types, and so adds it to [`Program::type_constants`].
/// A mistake in one shows when a kernel uses the item.
pub fn infer_type_constants(program: &Program, id: ItemId) {
    let (item, callee, mut solver) = (program.item(id), for_any_arguments(program, id), Solver::new(program));
    let env = solver.env(id, &callee.arguments);
    if item.is_generic() {
        let subject = callee.arguments.iter().take(usize::from(item.is_trait())).cloned().collect();
        _ = solver.arguments(&env, id, subject, None, true);
        _ = solver.each_bound(&env, id, |solver, ty, bound| solver.assume(&env, ty, bound));
    }
    match &item.kind {
        ItemKind::Adt(adt) => {
            for variant in &adt.variants {
                variant.fields.iter().for_each(|(_, ty)| _ = solver.ty(&env, ty));
                variant.discriminant.iter().for_each(|value| _ = discriminant(program, id, value));
            }
        }
        ItemKind::Alias(ty) => ty.iter().for_each(|ty| _ = solver.ty(&env, ty)),
        ItemKind::Impl { trait_path, self_ty } => {
            if let (Ok(ty), Some(path)) = (solver.ty(&env, self_ty), trait_path) {
                _ = solver.assume(&env, &ty, path);
            }
        }
        ItemKind::Refused(_) => {}
        ItemKind::Trait { .. } => _ = solver.assume_trait(id, callee.arguments),
        ItemKind::Function(_) | ItemKind::Const { .. } => _ = solver.instantiate(&callee, item.span),
    }
}

/// The value of an enum's discriminant expression.
pub fn discriminant(program: &Program, adt: ItemId, value: &syn::Expr) -> Result<i128> {
    let repr = program.item(adt).as_adt().and_then(|adt| adt.repr.iter().find_map(|word| Ty::primitive(word)));
    if repr.as_ref().is_some_and(Ty::is_int128) {
        refuse!(span_of(value), "kernels have no discriminants of 128 bits: use `#[repr(u64)]` or `#[repr(i64)]`");
    }
    let widest = Ty::primitive("isize").expect("a primitive");
    evaluate_integer(program, Solver::new(program).env(adt, &[]), value, repr.unwrap_or(widest))
}

/// The kernel and the arguments that an alias of the form `type Instance = kernel<..>;` names.
pub fn instance(program: &Program, alias: ItemId) -> Result<Callee> {
    let item = program.item(alias);
    let ItemKind::Alias(Some(ty)) = &item.kind else {
        return Err(Error::internal(item.span, "an instance is no alias"));
    };
    let syn::Type::Path(syn::TypePath { path, .. }) = &**ty else {
        return Err(Error::internal(item.span, "an instance is no path"));
    };
    let last = last_segment(path);
    let span = last.ident.span();
    let kernel = match program.resolve(item.scope, &segments_of(path), Namespace::Value) {
        Resolved::Item(id, 0) if program.item(id).is_kernel() => id,
        _ => refuse!(span, "`{}` is not a generic `#[kernel]`, so there is nothing to instantiate", last.ident),
    };
    let mut solver = Solver::new(program);
    let arguments = solver.arguments(&solver.env(alias, &[]), kernel, Vec::new(), written_arguments(last), false)?;
    solver.solve()?;
    if !arguments.iter().all(|argument| solver.is_known(argument)) {
        invalid!(span, "an instance of `{}` needs all {} of its generic arguments", last.ident, arguments.len());
    }
    Ok(Callee { item: kernel, arguments: arguments.iter().map(|argument| solver.deep(argument)).collect() })
}

fn evaluate_integer(program: &Program, env: Env, value: &syn::Expr, ty: Ty) -> Result<i128> {
    let (owner, mut inference) = (env.item, Inference::new(program, env));
    let function = inference.constant(value, ty)?;
    let body = inference.finish(function, Vec::new()).map_err(|errors| errors[0].clone())?;
    if body.choices.has_checks_of_names() {
        program.type_constants.borrow_mut().push((owner, body.clone()));
    }
    crate::lower::evaluate(program, &body, span_of(value))?
        .integer()
        .ok_or_else(|| Error::invalid(span_of(value), "expected an integer constant"))
}

impl<'p> Inference<'p> {
    fn new(program: &'p Program, env: Env) -> Self {
        Self {
            program,
            solver: Solver::new(program),
            env,
            types: Vec::new(),
            callees: Vec::new(),
            locals: Vec::new(),
            local_scopes: Vec::new(),
            role: Role::Plain,
            visible: Vec::new(),
            closures: Vec::new(),
            has_borrowing_closure: false,
            exits: Vec::new(),
            exit_count: 0,
            diverges: false,
            fed_by_never: Vec::new(),
            choices: Choices::default(),
            errors: Vec::new(),
        }
    }

    fn in_library(&self) -> bool {
        self.env.scope == ScopeId::LIBRARY
    }

    fn item(&mut self, arguments: &[Ty]) -> Result<(Function, Vec<Expr>)> {
        let (item, env) = (self.program.item(self.env.item), self.env.clone());
        if !self.in_library() {
            arguments.iter().try_for_each(|argument| self.solver.limit_size(argument, item.span))?;
            for owner in item.parent.into_iter().chain([env.item]) {
                if self.program.is_trait(owner) {
                    self.solver
                        .assume_trait(owner, arguments[..own_argument_count(&self.program.item(owner))].to_vec())?;
                }
                self.solver.each_bound(&env, owner, |solver, ty, bound| solver.assume(&env, ty, bound))?;
            }
        }
        match &item.kind {
            ItemKind::Const { ty, value: Some(value) } => {
                let ty = self.solver.ty(&env, ty)?;
                Ok((self.constant(value, ty)?, Vec::new()))
            }
            ItemKind::Function(function) => {
                let Some(block) = function.block() else { invalid!(item.span, "`{}` has no definition", item.name) };
                let parameters =
                    function.signature.inputs.iter().map(|input| self.parameter(input)).collect::<Result<_>>()?;
                let sizes =
                    function.workgroup_size.iter().map(|size| self.workgroup_extent(size)).collect::<Result<_>>()?;
                let result = self.solver.result_ty(&env, &function.signature.output)?;
                Ok((
                    self.function(parameters, result, item.span, |this, result| this.block(block, Some(result)))?,
                    sizes,
                ))
            }
            _ => invalid!(item.span, "`{}` has no definition", item.name),
        }
    }

    fn workgroup_extent(&mut self, size: &syn::Expr) -> Result<Expr> {
        let size = self.expr(size, None)?;
        if self.solver.shallow(&self.ty_of(&size)) != Ty::U32 && !self.solver.try_unify(&self.ty_of(&size), &Ty::USIZE)
        {
            refuse!(size.span, "a workgroup size is a `usize` or a `u32`");
        }
        Ok(size)
    }

    fn constant(&mut self, value: &syn::Expr, ty: Ty) -> Result<Function> {
        self.function(Vec::new(), ty, span_of(value), |this, ty| this.expr(value, Some(ty)))
    }

    fn intern(&mut self, ty: Ty, span: Span) -> TypeId {
        self.types.push((ty, span));
        self.types.len() - 1
    }

    fn add_callee(&mut self, callee: Callee) -> CalleeId {
        self.callees.push(callee);
        self.callees.len() - 1
    }

    fn node(&mut self, kind: Kind, ty: Ty, span: Span) -> Expr {
        Expr { kind, ty: self.intern(ty, span), span }
    }

    fn ty_of(&self, expr: &Expr) -> Ty {
        self.types[expr.ty].0.clone()
    }

    /// The outermost layer of a type that must be known by now.
    fn known(&mut self, ty: &Ty, span: Span) -> Result<Ty> {
        match self.solver.settle(ty)? {
            Ty::Unknown => Err(Error::consequence(span)),
            ty if self.solver.is_open(&ty) && !self.errors.is_empty() => Err(Error::consequence(span)),
            ty if self.solver.is_open(&ty) => {
                invalid!(span, "device code needs to know this type here: write it out where the value is made")
            }
            ty => Ok(ty),
        }
    }

    /// Applies rustc's fallbacks to whatever is still unknown.
    fn apply_defaults(&mut self) -> Result<()> {
        self.solver.solve()?;
        self.solver.default_class(Class::Integer, &Ty::I32);
        self.solver.solve()?;
        let is_unsettled_float = |ty: &Ty| self.solver.class(ty) == Some(Class::Float);
        // A function that has an `f64` anyway asks no more of the device.
        let has_f64 = || self.types.iter().any(|(ty, _)| self.solver.peel(ty) == Ty::F64);
        if let Some((_, span)) =
            self.types.iter().find(|(ty, _)| is_unsettled_float(ty)).filter(|_| !self.in_library() && !has_f64())
        {
            refuse!(
                *span,
                "nothing fixes the type of this float, so Rust makes it an `f64`, which many GPUs lack: add the suffix `f32`, or `f64` if you mean it"
            );
        }
        self.solver.default_class(Class::Float, &Ty::F64);
        for ty in std::mem::take(&mut self.fed_by_never) {
            if self.solver.is_open(&ty) {
                self.solver.try_unify(&ty, &Ty::Never);
            }
        }
        self.solver.solve()?;
        if let Some((_, span)) = self.types.iter().find(|(ty, _)| !self.solver.is_known(ty)) {
            invalid!(*span, "device code cannot work out this type: write it out");
        }
        self.solver.default_class(Class::Any, &Ty::unit());
        Ok(())
    }

    fn finish(mut self, function: Function, workgroup_size: Vec<Expr>) -> Result<Rc<Body>, Vec<Error>> {
        if self.errors.is_empty()
            && let Err(error) = self.apply_defaults()
        {
            self.errors.push(self.solver.unmet.take().unwrap_or(error));
        }
        if !self.errors.is_empty() {
            if self.errors.iter().any(|error| error.kind != ErrorKind::Consequence) {
                self.errors.retain(|error| error.kind != ErrorKind::Consequence);
            }
            return Err(self.errors);
        }
        let in_library = self.in_library();
        if self.has_borrowing_closure && !in_library {
            captures::analyse(&self.solver, &self.types, &self.locals, &function).map_err(|error| vec![error])?;
        }
        let Self { solver, types, mut callees, locals, mut choices, exit_count: exits, .. } = self;
        callees
            .iter_mut()
            .flat_map(|callee| &mut callee.arguments)
            .for_each(|argument| *argument = solver.deep(argument));
        choices.literals.sort_unstable_by_key(|&(syntax, _)| syntax);
        choices.members.iter_mut().for_each(|used| used.subject = solver.with_holes(&used.subject));
        let types = types.iter().map(|(ty, _)| solver.deep(ty)).collect();
        Ok(Rc::new(Body { function, workgroup_size, types, callees, locals, exits, in_library, choices }))
    }
}
