//! Finds generic arguments that meet a type's bounds, for the checks that rustc can make only on a whole type.

use super::signature::own_argument_count;
use super::traits::Fit;
use super::unify::Solver;
use crate::items::{ItemId, ItemKind, Program, ScopeId};
use crate::syntax::last_segment;
use crate::types::Ty;
use std::rc::Rc;

/// How many candidates are tried for all the holes of one type together.
const MAX_TRIALS: usize = 1000;
/// A candidate may have holes of its own, so the search needs a limit on its depth.
const MAX_FILLED_HOLES: usize = 12;
const CONSTANTS: [i128; 9] = [1, 2, 4, 8, 16, 32, 64, 128, 0];

/// `ty` with each [`Ty::Unknown`] replaced, so that it is a valid type which code in `from` may name.
/// A [`Ty::Adt`] may stand for a type alias here, which must then expand to a valid type.
pub fn with_stand_ins(program: &Program, ty: &Ty, from: ScopeId) -> Option<Ty> {
    let mut solver = Solver::new(program);
    let ty = solver.with_variables(ty);
    solver.fill_holes(&ty, None, from, 0, &mut { MAX_TRIALS })
}

/// As [`with_stand_ins`], for a type that an inherent `impl` applies to.
pub fn instance_in_impl(program: &Program, ty: &Ty, owner: ItemId, from: ScopeId) -> Option<Ty> {
    let mut solver = Solver::new(program);
    let ty = solver.with_variables(ty);
    solver.confirm(owner, std::slice::from_ref(&ty), program.item(owner).span).ok()?;
    solver.fill_holes(&ty, Some(owner), from, 0, &mut { MAX_TRIALS })
}

impl Solver<'_> {
    fn fill_holes(
        &mut self,
        ty: &Ty,
        owner: Option<ItemId>,
        from: ScopeId,
        filled: usize,
        trials: &mut usize,
    ) -> Option<Ty> {
        let fit = self.is_valid(ty).min(owner.map_or(Fit::Yes, |owner| self.provides(owner, ty)));
        let Some((hole, is_constant)) = self.first_hole(ty, false) else {
            return (fit == Fit::Yes).then(|| self.deep(ty));
        };
        if fit < Fit::Maybe || filled == MAX_FILLED_HOLES {
            return None;
        }
        let candidates = if is_constant { CONSTANTS.map(Ty::Const).into() } else { self.candidate_types(from) };
        candidates.iter().find_map(|candidate| {
            *trials = trials.checked_sub(1)?;
            let fill = |solver: &mut Self| {
                solver.try_unify(&hole, candidate).then(|| solver.fill_holes(ty, owner, from, filled + 1, trials))?
            };
            self.try_out(fill).0
        })
    }

    /// The first variable in a type, and whether it stands for a constant.
    fn first_hole(&self, ty: &Ty, is_constant: bool) -> Option<(Ty, bool)> {
        let ty = self.shallow(ty);
        let holds_constant = |position: usize| match &ty {
            Ty::Adt(id, _) => {
                matches!(self.program.item(*id).parameters().nth(position), Some(syn::GenericParam::Const(_)))
            }
            other => matches!(other, Ty::Array(_)) && position == 1,
        };
        match &ty {
            Ty::Variable(_) => Some((ty, is_constant)),
            _ => ty.parts().iter().enumerate().find_map(|(i, part)| self.first_hole(part, holds_constant(i))),
        }
    }

    /// Numbers, some iterators and containers, and each type that the user has implemented a trait for.
    fn candidate_types(&mut self, from: ScopeId) -> Vec<Ty> {
        let program = self.program;
        let mut candidates =
            vec![Ty::U32, Ty::I32, Ty::F32, Ty::F64, Ty::Adt(program.known("Range"), Rc::new([Ty::U32]))];
        for id in program.user_impls() {
            let item = program.item(id);
            let arguments = self.fresh_list(own_argument_count(&item));
            candidates.extend(self.self_ty(&self.env(id, &arguments), item.span));
        }
        let element = self.fresh();
        candidates.push(Ty::Adt(program.known("OptionIter"), Rc::new([element.clone()])));
        candidates.push(Ty::array(element.clone(), Ty::Const(1)));
        candidates.push(Ty::Slice(Rc::new(element)).reference(false));
        let cannot_be_named = |part: &Ty| match part {
            Ty::Adt(id, _) => {
                let item = program.item(*id);
                part.is_nameless(program)
                    || program.is_in_block(*id)
                    || program.guess_access(from, item.scope, &item.visibility).is_some()
            }
            _ => false,
        };
        // A blanket `impl` offers no type, and a slice has no size.
        candidates
            .retain(|ty| !matches!(ty, Ty::Variable(_) | Ty::Slice(_) | Ty::Str) && !ty.contains(&cannot_be_named));
        candidates
    }

    /// Whether each type inside this one has arguments that meet its bounds. A hole that must be a closure is filled.
    fn is_valid(&mut self, ty: &Ty) -> Fit {
        let ty = self.shallow(ty);
        let own = match &ty {
            Ty::Adt(id, arguments) if !self.program.in_library(*id) => {
                let (item, env) = (self.program.item(*id), self.env(*id, arguments));
                if let ItemKind::Alias(Some(aliased)) = &item.kind {
                    match arguments.iter().all(|argument| self.is_known(argument)) {
                        true => self.ty(&env, aliased).map_or(Fit::No, |aliased| self.is_valid(&aliased)),
                        false => Fit::Maybe,
                    }
                } else {
                    let as_closures = self.each_bound(&env, *id, |solver, ty, bound| {
                        if let syn::PathArguments::Parenthesized(function) = &last_segment(bound).arguments {
                            let signature = solver.bound_signature(&env, function)?;
                            solver.unify(ty, &signature, item.span)?;
                        }
                        Ok(())
                    });
                    as_closures.map_or(Fit::No, |()| self.meets_bounds(&env, *id))
                }
            }
            _ => Fit::Yes,
        };
        ty.parts().iter().fold(own, |fit, part| fit.min(self.is_valid(part)))
    }
}
