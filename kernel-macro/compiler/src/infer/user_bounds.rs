//! Decides the bounds that a user writes on an `impl`.
//!
//! Device code sees only some impls of the standard traits, and the library's are wider than Rust's, since they need
//! only serve code that rustc accepted. So a standard bound is either seen to hold or [`Fit::Unseen`]. An `impl` that is
//! seen to apply is preferred, and if another is chosen, rustc is asked whether its bounds hold.

use super::signature::{Env, written_arguments};
use super::traits::{Fit, Selection};
use super::unify::Solver;
use crate::choices::UnseenImpl;
use crate::error::{Result, refuse};
use crate::items::{ItemId, ScopeId};
use crate::syntax::{last_segment, name_of};
use crate::types::Ty;
use proc_macro2::Span;
use syn::{GenericArgument, PathArguments};

/// The traits that a type has because its parts do.
const STRUCTURAL: [&str; 13] = [
    "Clone",
    "Copy",
    "Debug",
    "Default",
    "Eq",
    "Hash",
    "Ord",
    "PartialEq",
    "PartialOrd",
    "Pod",
    "Zeroable",
    "NoUninit",
    "AnyBitPattern",
];
/// The standard library implements its traits for tuples of at most this many parts.
const MAX_TUPLE_PARTS: usize = 12;
/// It implements `Default` for arrays of at most this length.
const MAX_DEFAULT_ELEMENTS: i128 = 32;

fn seen_if(holds: bool) -> Fit {
    if holds { Fit::Yes } else { Fit::Unseen }
}

impl Solver<'_> {
    /// Whether a type meets a bound that the user wrote. The type's outermost layer must be known.
    pub fn satisfies_users_bound(&mut self, env: &Env, ty: &Ty, bound: &syn::Path) -> Result<Fit> {
        let last = last_segment(bound);
        if let PathArguments::Parenthesized(function) = &last.arguments {
            let (signature, callable) = (self.bound_signature(env, function)?, self.as_callable(self.peel(ty)));
            return Ok(seen_if(self.try_unify(&signature, &callable)));
        }
        let Some(trait_id) = self.program.resolve_trait(env.scope, bound) else { return Ok(Fit::Unseen) };
        let arguments = self.arguments(env, trait_id, vec![ty.clone()], written_arguments(last), true)?;
        let fit = match self.program.in_library(trait_id) {
            true => self.implements_standard(trait_id, &arguments),
            false => self.implements(trait_id, &arguments),
        };
        for argument in written_arguments(last).iter().flat_map(|written| &written.args).filter(|_| fit == Fit::Yes) {
            if let GenericArgument::AssocType(binding) = argument
                && let Some((owner, arguments)) = self.declaring_trait(env, ty, bound, &name_of(&binding.ident))?
                && let Ok(actual) = self.project(owner, arguments, name_of(&binding.ident), self.location)
            {
                let wanted = self.ty(env, &binding.ty)?;
                // The marks of parameters come and go in projections, so they must not count here.
                let hides_parameters = std::mem::take(&mut self.hides_parameters);
                let is_equal = self.try_unify(&wanted, &actual);
                self.hides_parameters = hides_parameters;
                if !is_equal {
                    return Ok(Fit::No);
                }
            }
        }
        Ok(fit)
    }

    /// Whether a type has a standard trait. The answer is never [`Fit::No`], since we do not see every `impl`.
    pub fn implements_standard(&mut self, trait_id: ItemId, arguments: &[Ty]) -> Fit {
        let (program, subject) = (self.program, self.shallow(&arguments[0]));
        let name = program.library_name(trait_id).unwrap_or_default();
        let is_on_itself = arguments[1..].iter().all(|other| self.deep(other) == self.deep(&subject));
        match name {
            "Sized" => return seen_if(!matches!(subject, Ty::Slice(_) | Ty::Str)),
            _ if self.is_opaque(&arguments[0]) => return seen_if(self.assumed(trait_id, &subject).next().is_some()),
            _ if self.rests_on_bound(trait_id, arguments) => return Fit::Yes,
            _ if self.class(&subject).is_some() => return Fit::Maybe,
            // Device code has no type that lacks these.
            "Send" | "Sync" | "Unpin" | "Any" => return Fit::Yes,
            _ if is_on_itself && STRUCTURAL.contains(&name) => {
                return self.implements_structural(trait_id, name, &subject);
            }
            _ => {}
        }
        let arguments: Vec<_> = arguments.iter().map(|argument| self.deep(argument)).collect();
        if arguments.iter().all(Ty::is_primitive) {
            return seen_if(numbers_implement(name, &arguments[0], &arguments[arguments.len() - 1]));
        }
        let has_users_type = arguments.iter().any(|argument| argument.contains(&|part| part.is_users(program)));
        match self.implements(trait_id, &arguments) {
            Fit::Yes => seen_if(has_users_type || matches!(name, "Iterator" | "IntoIterator")),
            fit => fit.max(Fit::Unseen),
        }
    }

    fn implements_structural(&mut self, trait_id: ItemId, name: &str, ty: &Ty) -> Fit {
        let is_of_bytes = matches!(name, "Pod" | "Zeroable" | "NoUninit" | "AnyBitPattern");
        let makes_values = is_of_bytes || matches!(name, "Clone" | "Copy" | "Default");
        let holds_if_parts_do = match ty {
            Ty::Int(_) => true,
            Ty::Bool | Ty::Char => !matches!(name, "Pod" | "AnyBitPattern"),
            Ty::F32 | Ty::F64 => !matches!(name, "Eq" | "Hash" | "Ord"),
            Ty::Ref(_, false) | Ty::Function(_) if matches!(name, "Clone" | "Copy") => return Fit::Yes,
            Ty::Ref(..) | Ty::Slice(_) | Ty::Str => !makes_values,
            Ty::Array(array) => {
                name != "Default" || matches!(self.shallow(&array[1]), Ty::Const(..=MAX_DEFAULT_ELEMENTS))
            }
            Ty::Tuple(parts) => !is_of_bytes && parts.len() <= MAX_TUPLE_PARTS,
            Ty::Adt(id, _) => {
                let (item, in_library) = (self.program.item(*id), self.program.in_library(*id));
                let derives = |name: &str| item.as_adt().is_some_and(|adt| adt.derives.iter().any(|own| own == name));
                let implied_by = match name {
                    "Eq" if in_library => "Ord",
                    "NoUninit" | "AnyBitPattern" => "Pod",
                    same => same,
                };
                let is_derived = derives(name) || derives(implied_by);
                let arguments = vec![ty.clone(); super::own_argument_count(&self.program.item(trait_id))];
                // The library gives bytemuck's traits to every type.
                let written = if is_of_bytes { Fit::No } else { self.implements(trait_id, &arguments) };
                if !in_library && written > Fit::Unseen {
                    return written;
                }
                // An `impl` that waits for the types of the parts holds if they do.
                is_derived || written >= Fit::Maybe
            }
            _ => false,
        };
        if holds_if_parts_do { self.all_implement(trait_id, ty.parts()) } else { Fit::Unseen }
    }

    /// Whether each type among some generic arguments has a standard trait, as a derive demands.
    pub fn all_implement(&mut self, trait_id: ItemId, parts: &[Ty]) -> Fit {
        let mut fit = Fit::Yes;
        for part in parts {
            if !matches!(self.shallow(part), Ty::Const(_)) {
                fit = fit.min(self.implements_standard(trait_id, std::slice::from_ref(part)));
            }
        }
        fit
    }

    /// Notes what rustc must confirm for an `impl` to apply with these arguments.
    pub fn note_unseen_bounds(&mut self, impl_id: ItemId, arguments: &[Ty], span: Span) -> Result<()> {
        let arguments: Vec<_> = arguments.iter().map(|argument| self.deep(argument)).collect();
        // Each instance of the generic function comes here again.
        if arguments.iter().any(|argument| self.mentions_abstract(argument)) {
            return Ok(());
        }
        let env = self.env(impl_id, &arguments);
        self.each_bound(&env, impl_id, |solver, ty, bound| match solver.satisfies(&env, ty, bound)? {
            Fit::Unseen => solver.note_unseen_bound(&env, ty, bound, span),
            _ => Ok(()),
        })
    }

    fn note_unseen_bound(&mut self, env: &Env, ty: &Ty, bound: &syn::Path, span: Span) -> Result<()> {
        let (program, last) = (self.program, last_segment(bound));
        let note =
            |trait_id, arguments| program.unseen_impls.borrow_mut().push(UnseenImpl { trait_id, arguments, span });
        if env.scope == ScopeId::LIBRARY {
            // Of the library's own bounds, only a derive's asks for an `impl` that is then never called.
            if let Some(GenericArgument::Type(syn::Type::Path(derive))) =
                written_arguments(last).filter(|_| last.ident == "Derives").and_then(|written| written.args.first())
                && let Some(trait_id) = program.resolve_trait(env.scope, &derive.path)
            {
                for part in self.deep(ty).parts() {
                    if self.all_implement(trait_id, std::slice::from_ref(part)) != Fit::Yes {
                        note(trait_id, vec![part.clone(); super::own_argument_count(&program.item(trait_id))]);
                    }
                }
            }
            return Ok(());
        }
        let Some(trait_id) = program.resolve_trait(env.scope, bound) else {
            refuse!(
                span,
                "this needs an `impl` that asks for `{}: {}`, and device code cannot tell whether that holds: remove the bound",
                self.describe(ty),
                last.ident
            )
        };
        let arguments = self.arguments(env, trait_id, vec![ty.clone()], written_arguments(last), true)?;
        if program.in_library(trait_id) {
            note(trait_id, arguments.iter().map(|argument| self.deep(argument)).collect());
            return Ok(());
        }
        match self.select(trait_id, &arguments) {
            Selection::One(id) => self.confirm(id, &arguments, span).map(drop),
            _ => Err(self.no_impl(trait_id, &arguments, span)),
        }
    }
}

/// Whether `subject: Trait<other>` holds in Rust, for two of its primitive types.
fn numbers_implement(name: &str, subject: &Ty, other: &Ty) -> bool {
    let is_int = |ty: &Ty| matches!(ty, Ty::Int(_));
    match name.strip_suffix("Assign").unwrap_or(name) {
        "Add" | "Sub" | "Mul" | "Div" | "Rem" | "Sum" | "Product" => {
            subject == other && !matches!(subject, Ty::Bool | Ty::Char)
        }
        "BitAnd" | "BitOr" | "BitXor" | "Not" => subject == other && (is_int(subject) || *subject == Ty::Bool),
        "Shl" | "Shr" => is_int(subject) && is_int(other),
        "Neg" => matches!(subject, Ty::F32 | Ty::F64) || matches!(subject, Ty::Int(int) if int.signed),
        "Display" => true,
        "From" => is_lossless(other, subject),
        "Into" => is_lossless(subject, other),
        "TryFrom" | "TryInto" => is_int(subject) && is_int(other),
        _ => false,
    }
}

fn is_lossless(from: &Ty, to: &Ty) -> bool {
    match (from, to) {
        _ if from == to => true,
        (_, Ty::Char) => *from == Ty::U8,
        (Ty::Char, Ty::Int(to)) => !to.signed && !to.pointer_sized && to.bits >= 32,
        (Ty::Bool, _) | (Ty::F32, Ty::F64) => true,
        (Ty::Int(from), _) if from.pointer_sized => false,
        // Rust promises no more than 16 bits for `usize` and `isize`.
        (Ty::Int(from), Ty::Int(to)) if to.pointer_sized => {
            (from.bits == 8 && (to.signed || !from.signed)) || (from.bits == 16 && from.signed == to.signed)
        }
        (Ty::Int(from), Ty::Int(to)) => to.holds(*from),
        (Ty::Int(from), Ty::F32) => from.bits <= 16,
        (Ty::Int(from), Ty::F64) => from.bits <= 32,
        _ => false,
    }
}
