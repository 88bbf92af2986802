//! Finds methods and other members as rustc does, and notes what it took for granted on the way.

use super::Inference;
use super::traits::Fit;
use crate::choices::{MemberUse, MethodLookup, Step};
use crate::error::{Error, Result, invalid, refuse};
use crate::items::{ItemId, Receiver, is_reserved};
use crate::syntax::name_of;
use crate::typed::{Callee, CalleeId, Expr, Kind};
use crate::types::Ty;
use proc_macro2::Span;
use std::rc::Rc;

/// Impls of `Deref` can form a cycle.
const MAX_DEREFERENCES: usize = 128;

/// Where a member comes from. Of several that take the same receiver, the first here wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Bound,
    /// A user's trait on a type parameter, which rustc gives no inherent members.
    TraitOfParameter,
    Inherent,
    Trait,
    /// One of the library's that is not in Rust's prelude.
    UnlikelyTrait,
}

/// A member, and the `Self` that it would have.
struct Choice {
    member: ItemId,
    container: ItemId,
    subject: Ty,
    rank: Rank,
}

impl Inference<'_> {
    /// `Type::name`.
    pub fn associated(
        &mut self,
        ty: &Ty,
        name: &str,
        written: Option<&syn::AngleBracketedGenericArguments>,
        span: Span,
    ) -> Result<Callee> {
        let members = self.program.members_named(name, self.env.scope);
        let Some(choice) = self.choose(members.iter().map(|&member| (member, ty.clone())).collect(), span)? else {
            return Err(self.no_member(ty, name, span));
        };
        let unseen = self.note_choice(&choice, &members, span);
        self.choices.unseen_traits.extend(unseen.map(|id| (id, span)));
        self.member_callee(choice.member, &choice.subject, written, span)
    }

    /// rustc's search: at each dereference, the receiver as it is, then borrowed, then mutably borrowed.
    pub fn find_method(
        &mut self,
        mut receiver: Expr,
        call: &syn::ExprMethodCall,
        span: Span,
    ) -> Result<(Expr, CalleeId, Ty)> {
        let name = name_of(&call.method);
        let members = self.program.members_named(&name, self.env.scope);
        let (mut steps, mut was_array) = (Vec::new(), false);
        while steps.len() < MAX_DEREFERENCES {
            let ty = self.ty_of(&receiver);
            let known = self.known(&ty, span)?;
            let may_be_unsized = self.may_be_unsized(&known);
            steps.push(Step { references: self.solver.leading_references(&ty), may_be_unsized, was_array });
            for borrow in [None, Some(false), Some(true)] {
                let passed = borrow.map_or_else(|| ty.clone(), |mutable| ty.clone().reference(mutable));
                let candidates =
                    members.iter().filter_map(|&member| Some((member, self.self_when_passed(member, &passed)?)));
                let Some(choice) = self.choose(candidates.collect(), span)? else { continue };
                let unseen_trait = self.note_choice(&choice, &members, span);
                self.note_lookup(MethodLookup { syntax: call, steps, borrow, unseen_trait }, span);
                let callee = self.member_callee(choice.member, &choice.subject, call.turbofish.as_ref(), span)?;
                let signature = self.solver.instantiate(&callee, span)?;
                if let Some(mutable) = borrow {
                    receiver = self.borrow(receiver, mutable);
                }
                return Ok((receiver, self.add_callee(callee), signature));
            }
            let place_span = receiver.span;
            was_array = matches!(known, Ty::Array(_));
            receiver = match known {
                Ty::Ref(pointee, _) => self.node(Kind::Deref(Box::new(receiver)), (*pointee).clone(), place_span),
                Ty::Array(array) => {
                    let (slice, borrowed) = (Ty::Slice(Rc::new(array[0].clone())), self.borrow(receiver, false));
                    let as_slice = self.coerce(borrowed, &slice.clone().reference(false))?;
                    self.node(Kind::Deref(Box::new(as_slice)), slice, place_span)
                }
                _ if self.implements("Deref", &known) => self.overloaded_deref(receiver)?,
                _ => return Err(self.no_member(&ty, &name, span)),
            };
        }
        invalid!(span, "no end of dereferences leads to `{name}`")
    }

    fn may_be_unsized(&self, ty: &Ty) -> bool {
        let owners =
            || self.program.parent(self.env.item).into_iter().chain([self.env.item]).map(|id| self.program.item(id));
        match ty {
            Ty::Slice(_) | Ty::Str => true,
            // A trait's `Self`, or an associated type.
            Ty::Abstract(id, _)
                if *id != self.env.item || self.env.get("Self").is_some_and(|own| self.solver.shallow(own) == *ty) =>
            {
                true
            }
            Ty::Abstract(..) | Ty::Adt(..) => !self.in_library() && owners().any(|owner| owner.allows_unsized()),
            _ => false,
        }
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

    /// The member that rustc would pick among those of one name, each given with the `Self` that it would have.
    fn choose(&mut self, candidates: Vec<(ItemId, Ty)>, span: Span) -> Result<Option<Choice>> {
        let (mut best, mut competitor) = (None::<Choice>, None);
        for (member, subject) in candidates {
            let Some(container) = self.program.parent(member) else { continue };
            let rank = self.rank(container, &subject);
            // Among the library's members the earlier wins, so the later need not be tried.
            let is_better =
                |best: &Choice| best.rank < rank || (best.rank == rank && self.program.in_library(best.member));
            if best.as_ref().is_some_and(is_better) || self.solver.provides(container, &subject) == Fit::No {
                continue;
            }
            match &best {
                Some(best) if best.rank == rank => competitor = Some(container),
                _ => (best, competitor) = (Some(Choice { member, container, subject, rank }), None),
            }
        }
        let (Some(Choice { member, .. }), Some(competitor)) = (&best, competitor) else { return Ok(best) };
        let name = self.program.name(*member);
        let other = if self.program.is_trait(competitor) {
            format!("`{}`", self.program.name(competitor))
        } else {
            "another `impl`".into()
        };
        refuse!(
            span,
            "{other} has a `{name}` too, and device code cannot see which is in scope: call it as `Trait::{name}(..)`"
        )
    }

    fn rank(&self, container: ItemId, subject: &Ty) -> Rank {
        let is_parameter = self.solver.is_parameter(subject);
        match self.program.library_name(container) {
            _ if !self.program.is_trait(container) => Rank::Inherent,
            // A trait that Rust lacks holds methods that several of its types have as their own.
            Some(_) if self.program.rust_path(container).is_none() => Rank::Inherent,
            _ if is_parameter && self.solver.assumed(container, subject).next().is_some() => Rank::Bound,
            None if is_parameter => Rank::TraitOfParameter,
            Some(name) if !is_reserved(name) => Rank::UnlikelyTrait,
            _ => Rank::Trait,
        }
    }

    /// Notes whether the member was taken to be inherent. Gives the trait if it may not be in scope.
    fn note_choice(&mut self, choice: &Choice, namesakes: &[ItemId], span: Span) -> Option<ItemId> {
        if self.in_library() || choice.rank == Rank::Bound {
            return None;
        }
        let (program, is_users) = (self.program, !self.program.in_library(choice.container));
        let (owner, is_inherent) = (self.solver.peel(&choice.subject), choice.rank == Rank::Inherent);
        let is_users_type = matches!(owner, Ty::Adt(id, _) if !program.in_library(id));
        let mut others = namesakes.iter().filter_map(|&id| program.parent(id)).filter(|&id| id != choice.container);
        let needs_check = if is_inherent {
            // The library gives every vector each method that some have, and a user's trait may fill such a gap.
            !is_users
                && matches!(owner, Ty::Adt(..))
                && !program.item(choice.member).is_generic()
                && others.any(|id| !program.in_library(id) && self.solver.provides(id, &owner) != Fit::No)
        } else {
            (is_users || is_users_type)
                && others
                    .all(|id| self.rank(id, &owner) != Rank::Inherent || self.solver.provides(id, &owner) == Fit::No)
        };
        if needs_check {
            let (name, subject) = (program.name(choice.member), choice.subject.clone());
            self.choices.members.push(MemberUse { name, subject, is_inherent, span });
        }
        let needs_import = (is_users && !is_inherent) || choice.rank == Rank::UnlikelyTrait;
        let is_implemented_here = || {
            program
                .parent(self.env.item)
                .is_some_and(|parent| program.implemented_trait(parent) == Some(choice.container))
        };
        (needs_import && !program.shows_trait(self.env.scope, choice.container) && !is_implemented_here())
            .then_some(choice.container)
    }

    fn note_lookup(&mut self, mut lookup: MethodLookup, span: Span) {
        // A call of the mark on a generic trait would not tell rustc the trait's arguments.
        let has_no_mark = |id: &mut ItemId| self.program.in_library(*id) || self.program.item(*id).is_generic();
        self.choices.unseen_traits.extend(lookup.unseen_trait.take_if(has_no_mark).map(|id| (id, span)));
        if !self.in_library() && (lookup.steps.len() > 1 || lookup.borrow.is_some() || lookup.unseen_trait.is_some()) {
            self.choices.lookups.push(lookup);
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

    pub fn member_callee(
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
}
