//! What a generic function's bounds say of its parameters. rustc prefers that to any `impl`.

use super::signature::{Env, bounds_of, trait_paths, written_arguments};
use super::unify::Solver;
use crate::error::Result;
use crate::items::{ItemId, ItemKind};
use crate::syntax::{last_segment, name_of};
use crate::types::Ty;
use syn::{GenericArgument, PathArguments};

/// What a bound says. A trait's arguments start with `Self`.
pub enum Assumption {
    Implements {
        trait_id: ItemId,
        arguments: Vec<Ty>,
    },
    /// An associated type equals `ty`, as `Output = T` says.
    Equals {
        trait_id: ItemId,
        arguments: Vec<Ty>,
        name: String,
        ty: Ty,
    },
    Callable {
        ty: Ty,
        signature: Ty,
    },
    /// The bounds of this associated type are among the assumptions, for this value of it.
    Bounded {
        member: ItemId,
        ty: Ty,
    },
}

impl Solver<'_> {
    /// Records a bound, with its supertraits.
    pub fn assume(&mut self, env: &Env, ty: &Ty, bound: &syn::Path) -> Result<()> {
        let last = last_segment(bound);
        if let PathArguments::Parenthesized(function) = &last.arguments {
            if self.is_abstract(ty) {
                let signature = self.bound_signature(env, function)?;
                self.assumptions.push(Assumption::Callable { ty: ty.clone(), signature });
            }
            return Ok(());
        }
        let Some(trait_id) = self.program.resolve_trait(env.scope, bound) else { return Ok(()) };
        let arguments = self.arguments(env, trait_id, vec![ty.clone()], written_arguments(last), true)?;
        let mut constraints = Vec::new();
        for argument in written_arguments(last).iter().flat_map(|written| &written.args) {
            if let GenericArgument::Constraint(constraint) = argument {
                let name = name_of(&constraint.ident);
                let Some((owner, arguments)) = self.declaring_trait(env, ty, bound, &name)? else { continue };
                constraints.push((owner, arguments, name, constraint));
            }
            let GenericArgument::AssocType(binding) = argument else { continue };
            let name = name_of(&binding.ident);
            if let Some((trait_id, arguments)) = self.declaring_trait(env, ty, bound, &name)? {
                let ty = self.ty(env, &binding.ty)?;
                self.assumptions.push(Assumption::Equals { trait_id, arguments, name, ty });
            }
        }
        self.assume_trait(trait_id, arguments)?;
        for (owner, arguments, name, constraint) in constraints {
            let ty = self.project(owner, arguments, name, self.location)?;
            trait_paths(&constraint.bounds).try_for_each(|bound| self.assume(env, &ty, bound))?;
        }
        Ok(())
    }

    pub fn assume_trait(&mut self, trait_id: ItemId, arguments: Vec<Ty>) -> Result<()> {
        if self.assumed(trait_id, &arguments[0]).any(|assumed| self.are_same(assumed, &arguments)) {
            return Ok(());
        }
        let (item, env, ty) = (self.program.item(trait_id), self.env(trait_id, &arguments), arguments[0].clone());
        self.assumptions.push(Assumption::Implements { trait_id, arguments });
        let ItemKind::Trait { supertraits } = &item.kind else { return Ok(()) };
        let mut supertraits = trait_paths(supertraits).chain(bounds_of(&item, "Self"));
        self.program.nested(item.span, || supertraits.try_for_each(|bound| self.assume(&env, &ty, bound)))
    }

    /// Records the bounds that a trait puts on an associated type, whose value for these arguments is `ty`.
    pub fn assume_bounds_of(&mut self, member: ItemId, arguments: &[Ty], ty: &Ty) -> Result<()> {
        let (item, value) = (self.program.item(member), self.deep(ty));
        let is_it = |known: &Assumption| matches!(known, Assumption::Bounded { member: id, ty } if *id == member && *ty == value);
        if item.bounds.is_empty() || self.assumptions.iter().any(is_it) {
            return Ok(());
        }
        self.assumptions.push(Assumption::Bounded { member, ty: value });
        let env = self.env(member, arguments);
        trait_paths(&item.bounds).try_for_each(|bound| self.assume(&env, ty, bound))
    }

    fn are_same(&self, a: &[Ty], b: &[Ty]) -> bool {
        a.iter().zip(b).all(|(a, b)| self.deep(a) == self.deep(b))
    }

    /// The arguments of each bound of this trait on a type.
    pub fn assumed(&self, wanted: ItemId, subject: &Ty) -> impl Iterator<Item = &[Ty]> {
        self.assumptions.iter().filter_map(move |assumption| match assumption {
            Assumption::Implements { trait_id, arguments }
                if *trait_id == wanted && self.deep(&arguments[0]) == self.deep(subject) =>
            {
                Some(&arguments[..])
            }
            _ => None,
        })
    }

    /// Whether no `impl` can be chosen for these arguments, and a bound such as `f32: Mul<T>` stands for one.
    pub fn rests_on_bound(&mut self, trait_id: ItemId, arguments: &[Ty]) -> bool {
        if self.assumptions.is_empty() {
            return false;
        }
        let is_generic = |assumed: &&[Ty]| assumed.iter().any(|ty| self.mentions_abstract(ty));
        let bounds: Vec<_> = self.assumed(trait_id, &arguments[0]).filter(is_generic).map(<[Ty]>::to_vec).collect();
        let is_abstract = self.is_abstract(&arguments[0]);
        bounds.iter().any(|assumed| is_abstract || self.try_out(|solver| solver.unify_all(assumed, arguments)).0)
    }

    /// Whether a bound such as `Table<N>: Trait` says just this, where `N` stands for any value.
    pub fn is_assumed_for_any_constant(&self, trait_id: ItemId, arguments: &[Ty]) -> bool {
        let is_generic = |ty: &Ty| self.mentions(ty, &|part| *part == Ty::Const(super::UNLIKELY_VALUE));
        self.assumed(trait_id, &arguments[0])
            .any(|assumed| assumed.iter().any(is_generic) && self.are_same(assumed, arguments))
    }

    /// If just one bound of this trait is on a parameter, takes the trait's other arguments from it.
    pub fn use_assumption(&mut self, trait_id: ItemId, arguments: &[Ty]) {
        if !self.is_parameter(&arguments[0]) && !self.rests_on_bound(trait_id, arguments) {
            return;
        }
        let bounds: Vec<_> = self.assumed(trait_id, &arguments[0]).map(<[Ty]>::to_vec).collect();
        let fitting: Vec<_> =
            bounds.iter().filter(|assumed| self.try_out(|solver| solver.unify_all(assumed, arguments)).0).collect();
        if let [only] = fitting[..] {
            self.unify_all(only, arguments);
        }
    }

    /// What a bound says that an associated type of a parameter is.
    pub fn assumed_projection(&self, wanted: ItemId, given: &[Ty], wanted_name: &str) -> Option<Ty> {
        self.assumptions.iter().find_map(|assumption| match assumption {
            Assumption::Equals { trait_id, arguments, name, ty }
                if *trait_id == wanted && name == wanted_name && self.are_same(arguments, given) =>
            {
                Some(ty.clone())
            }
            _ => None,
        })
    }

    /// The [`Ty::Function`] that a bound gives to an abstract type, or else the type itself.
    pub fn as_callable(&self, callable: Ty) -> Ty {
        let found = self.assumptions.iter().find_map(|assumption| match assumption {
            Assumption::Callable { ty, signature } if self.deep(ty) == self.deep(&callable) => Some(signature.clone()),
            _ => None,
        });
        found.unwrap_or(callable)
    }

    pub fn mentions_abstract(&self, ty: &Ty) -> bool {
        self.mentions(ty, &|part| matches!(part, Ty::Abstract(..)))
    }

    pub fn is_abstract(&self, ty: &Ty) -> bool {
        matches!(self.shallow(ty), Ty::Abstract(..))
    }
}
