//! Finds methods and other members as rustc does, and notes what it took for granted on the way.

use super::traits::Fit;
use super::unify::Solver;
use super::{Inference, Role};
use crate::choices::{Access, MemberUse, MethodLookup, Resolution, Step};
use crate::error::{Error, Result, invalid, refuse};
use crate::items::{ItemId, REAL, Receiver, is_reserved};
use crate::source::SourceFile;
use crate::syntax::name_of;
use crate::typed::{Callee, CalleeId, Expr, Kind};
use crate::types::{Mutable, Ty};
use proc_macro2::Span;
use std::cmp::Ordering;
use std::rc::Rc;

/// The most dereferences that a lookup tries, since impls of `Deref` can form a cycle.
const MAX_DEREFERENCES: usize = 128;

/// Where a member comes from. Of several that take the same receiver, the first here wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Bound,
    /// A user's trait on a type parameter, which rustc gives no inherent members.
    TraitOfParameter,
    Inherent,
    Trait,
    /// A trait of the library's that is not in Rust's prelude, and so may not be in scope.
    UnlikelyTrait,
}

/// The methods that the standard library's iterators have as their own. Their types have no path to ask rustc about.
const ITERATORS_OWN_METHODS: [&str; 12] = [
    "as_mut_slice",
    "as_slice",
    "into_remainder",
    "into_slice",
    "next_if",
    "next_if_eq",
    "next_if_map",
    "next_if_map_mut",
    "next_index",
    "peek",
    "peek_mut",
    "remainder",
];

/// A member, and the `Self` that it would have.
struct Choice {
    member: ItemId,
    container: ItemId,
    subject: Ty,
    rank: Rank,
    /// Whether it applies only by an `impl` that we do not see, by a trait that seems out of scope, or by what a type parameter stands for.
    is_doubtful: bool,
}

/// A choice, and the way from the receiver to it. A path has no steps.
struct Found {
    choice: Choice,
    steps: Vec<Step>,
    borrow: Option<Mutable>,
}

impl Found {
    fn resolution(&self) -> Resolution {
        Resolution { member: self.choice.member, dereferences: self.steps.len().saturating_sub(1), borrow: self.borrow }
    }
}

/// A method call or a path whose member is looked for.
#[derive(Clone, Copy)]
struct Query<'a> {
    name: &'a str,
    /// The receiver of a method call, or the type in a path.
    ty: &'a Ty,
    is_method_call: bool,
    /// The address of the call or the path.
    syntax: *const (),
    span: Span,
}

impl Inference<'_> {
    /// Finds the member that `Type::name` means. `syntax` is the address of the path.
    pub fn associated(
        &mut self,
        ty: &Ty,
        name: &str,
        written: Option<&syn::AngleBracketedGenericArguments>,
        syntax: *const (),
        span: Span,
    ) -> Result<Callee> {
        let (Found { choice, .. }, unseen) = self.look_up(Query { name, ty, is_method_call: false, syntax, span })?;
        self.choices.unseen_traits.extend(unseen.map(|id| (id, span)));
        self.member_callee(choice.member, &choice.subject, written, span)
    }

    /// Gives the receiver as the method takes it, the method, and its signature.
    pub fn find_method(
        &mut self,
        mut receiver: Expr,
        call: &syn::ExprMethodCall,
        span: Span,
    ) -> Result<(Expr, CalleeId, Ty)> {
        let (name, ty, syntax) = (&name_of(&call.method), &self.ty_of(&receiver), std::ptr::from_ref(call).cast());
        let (Found { choice, steps, borrow }, unseen_trait) =
            self.look_up(Query { name, ty, is_method_call: true, syntax, span })?;
        for _ in 1..steps.len() {
            let place_span = receiver.span;
            receiver = match self.solver.shallow(&self.ty_of(&receiver)) {
                Ty::Ref(pointee, _) => self.node(Kind::Deref(Box::new(receiver)), (*pointee).clone(), place_span),
                Ty::Array(array) => {
                    let (slice, borrowed) = (Ty::Slice(Rc::new(array[0].clone())), self.borrow(receiver, false));
                    let as_slice = self.coerce(borrowed, &slice.clone().reference(false))?;
                    self.node(Kind::Deref(Box::new(as_slice)), slice, place_span)
                }
                _ => self.overloaded_deref(receiver)?,
            };
        }
        self.note_lookup(MethodLookup { syntax: call, steps, borrow, unseen_trait }, span);
        let callee = self.member_callee(choice.member, &choice.subject, call.turbofish.as_ref(), span)?;
        let signature = self.solver.instantiate(&callee, span)?;
        if let Some(mutable) = borrow {
            receiver = self.borrow(receiver, mutable);
        }
        Ok((receiver, self.add_callee(callee), signature))
    }

    /// Finds a member and notes what rustc must confirm. Also gives the member's trait, if that may not be in scope.
    fn look_up(&mut self, query: Query) -> Result<(Found, Option<ItemId>)> {
        let mut members = self.program.members_named(query.name, self.env.scope);
        // The user's members come first.
        if members.first().is_some_and(|&member| !self.program.in_library(member)) {
            members.retain(|&member| self.guess_access(member) != Some(false));
        }
        let mut found = self.search(query, &members, None);
        if self.role == Role::Instance
            && found.as_ref().ok().is_none_or(|found| self.may_depend_on_arguments(&found.choice, &members))
            && let Some(resolution) = self.generic_resolution(query.syntax)
            && found.as_ref().ok().map(Found::resolution) != Some(resolution)
        {
            found = self.search(query, &[resolution.member], Some(resolution));
        }
        let found = found?;
        if self.role == Role::Generic {
            self.choices.resolutions.push((query.syntax, found.resolution()));
        }
        let unseen_trait = self.note_choice(&found.choice, &members, query.span)?;
        Ok((found, unseen_trait))
    }

    /// Whether the code seems to see an inherent member. `None` if it certainly does.
    fn guess_access(&self, member: ItemId) -> Option<bool> {
        if self.program.in_library(member) || self.program.is_trait(self.program.parent(member)?) {
            return None;
        }
        let item = self.program.item(member);
        self.program.guess_access(self.env.scope, item.scope, &item.visibility)
    }

    /// Whether rustc, which reads a generic function once for all arguments, may have chosen otherwise.
    fn may_depend_on_arguments(&mut self, choice: &Choice, members: &[ItemId]) -> bool {
        let (program, subject) = (self.program, &choice.subject);
        if choice.rank == Rank::Bound {
            // The bound may be on another parameter that stands for the same type.
            let is_own = |arguments: &[Ty]| self.solver.are_one_parameter(&arguments[0], subject);
            return members.len() > 1 && !self.solver.assumed(choice.container, subject).any(is_own);
        }
        if !program.in_library(choice.member) {
            return members.len() > 1 || choice.rank != Rank::Inherent;
        }
        let owner = self.solver.peel(subject);
        let mut users = members.iter().filter(|&&id| !program.in_library(id)).filter_map(|&id| program.parent(id));
        self.solver.is_parameter(subject) || users.any(|container| self.solver.provides(container, &owner) != Fit::No)
    }

    /// What the same lookup finds where only their bounds describe the function's parameters.
    fn generic_resolution(&self, syntax: *const ()) -> Option<Resolution> {
        let generic = super::body(self.program, &super::for_any_arguments(self.program, self.env.item)).ok()?;
        generic.choices.resolutions.iter().find(|(known, _)| *known == syntax).map(|&(_, resolution)| resolution)
    }

    /// rustc's search: at each dereference, the receiver as it is, then borrowed, then mutably borrowed.
    /// A doubtful member is taken only if there is no other. With `only`, no other place is tried.
    fn search(&mut self, query: Query, members: &[ItemId], only: Option<Resolution>) -> Result<Found> {
        let (mut ty, span) = (query.ty.clone(), query.span);
        if !query.is_method_call {
            let choice = self.choose(members.iter().map(|&member| (member, ty.clone())).collect(), members, span)?;
            let choice = choice.ok_or_else(|| self.no_member(&ty, query.name, span))?;
            return Ok(Found { choice, steps: Vec::new(), borrow: None });
        }
        // Many traits have an `impl` for `&mut T`, and each could apply while the `T` is not known.
        self.solver.settle(&self.solver.peel(&ty))?;
        let (mut steps, mut was_array, mut doubtful) = (Vec::new(), false, None::<(Choice, _, _)>);
        while steps.len() < MAX_DEREFERENCES {
            let known = match self.known(&ty, span) {
                Err(_) if doubtful.is_some() => break,
                known => known?,
            };
            let may_be_unsized = self.may_be_unsized(&known);
            steps.push(Step { references: self.solver.leading_references(&ty), may_be_unsized, was_array });
            for borrow in [None, Some(false), Some(true)] {
                if only.is_some_and(|only| (only.dereferences + 1, only.borrow) != (steps.len(), borrow)) {
                    continue;
                }
                let passed = borrow.map_or_else(|| ty.clone(), |mutable| ty.clone().reference(mutable));
                let candidates =
                    members.iter().filter_map(|&member| Some((member, self.self_when_passed(member, &passed)?)));
                match self.choose(candidates.collect(), members, span)? {
                    Some(choice) if !choice.is_doubtful => return Ok(Found { choice, steps, borrow }),
                    Some(choice) => _ = doubtful.get_or_insert((choice, steps.len(), borrow)),
                    None => {}
                }
            }
            was_array = matches!(known, Ty::Array(_));
            let target = match known {
                Ty::Array(array) => Some(Ty::Slice(Rc::new(array[0].clone()))),
                _ => self.deref_target(&ty, span)?,
            };
            let Some(target) = target else { break };
            ty = target;
        }
        match doubtful {
            Some((choice, len, borrow)) => {
                steps.truncate(len);
                Ok(Found { choice, steps, borrow })
            }
            None if steps.len() < MAX_DEREFERENCES => Err(self.no_member(&ty, query.name, span)),
            None => invalid!(span, "no end of dereferences leads to `{}`", query.name),
        }
    }

    fn may_be_unsized(&self, ty: &Ty) -> bool {
        let owners =
            || self.program.parent(self.env.item).into_iter().chain([self.env.item]).map(|id| self.program.item(id));
        match ty {
            Ty::Slice(_) | Ty::Str => true,
            // A trait's `Self`, an associated type, or another function's `impl Trait`.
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
    fn choose(&mut self, candidates: Vec<(ItemId, Ty)>, members: &[ItemId], span: Span) -> Result<Option<Choice>> {
        let has_users_members = members.first().is_some_and(|&member| !self.program.in_library(member));
        let has_rivals = has_users_members && members.len() > 1;
        let (mut best, mut competitor) = (None::<Choice>, None);
        for (member, subject) in candidates {
            let Some(container) = self.program.parent(member) else { continue };
            let rank = self.rank(container, &subject);
            // `Real` has common names, such as `ZERO`, and must not hide the trait that the user means by them.
            if rank == Rank::UnlikelyTrait
                && self.program.rust_path(container) == Some(REAL)
                && !self.program.shows_trait(self.env.scope, container)
            {
                continue;
            }
            // Among the library's members the earlier wins, so the later need not be tried.
            let is_better = |best: &Choice| {
                !best.is_doubtful && (best.rank < rank || (best.rank == rank && self.program.in_library(best.member)))
            };
            if best.as_ref().is_some_and(is_better) {
                continue;
            }
            let is_doubtful = match self.solver.provides(container, &subject) {
                Fit::No => continue,
                _ if rank == Rank::Bound => false,
                Fit::Unseen => true,
                _ if has_rivals && self.seems_out_of_scope(container, span) => true,
                _ => has_users_members && self.needs_hidden_type(container, &subject),
            };
            match best.as_ref().map(|best| (best.is_doubtful, best.rank).cmp(&(is_doubtful, rank))) {
                Some(Ordering::Less) => {}
                Some(Ordering::Equal) if is_doubtful && self.program.in_library(container) => {}
                Some(Ordering::Equal) => competitor = Some(container),
                _ => (best, competitor) = (Some(Choice { member, container, subject, rank, is_doubtful }), None),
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

    /// Whether this is a user's trait that rustc would pass over. If that is wrong, rustc finds the call ambiguous, or a
    /// probe finds the trait's method.
    fn seems_out_of_scope(&self, container: ItemId, span: Span) -> bool {
        let program = self.program;
        let is_own = |parent| parent == container || program.implemented_trait(parent) == Some(container);
        !program.in_library(container)
            && program.is_trait(container)
            && !program.parent(self.env.item).is_some_and(is_own)
            && program.lacks_trait(self.env.scope, container, span)
    }

    /// Whether a trait or an `impl` applies only to the type behind a parameter or an `impl Trait`, which rustc hides.
    fn needs_hidden_type(&mut self, container: ItemId, subject: &Ty) -> bool {
        if !self.solver.mentions(subject, &|part| matches!(part, Ty::Parameter(_))) {
            return false;
        }
        self.solver.hides_parameters = true;
        let fit = self.solver.provides(container, subject);
        self.solver.hides_parameters = false;
        fit < Fit::Maybe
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

    /// Notes what rustc must confirm about a chosen member. Gives its trait if that may not be in scope.
    fn note_choice(&mut self, choice: &Choice, namesakes: &[ItemId], span: Span) -> Result<Option<ItemId>> {
        if self.in_library() || choice.rank == Rank::Bound {
            return Ok(None);
        }
        if self.guess_access(choice.member).is_some() {
            let item = self.program.item(choice.member);
            let (name, visibility) = (item.name.clone(), item.visibility.clone());
            self.choices.accesses.push(Access { name, owner: item.scope, visibility, is_visible: true, span });
        }
        let (program, is_users) = (self.program, !self.program.in_library(choice.container));
        let (owner, is_inherent) = (self.solver.peel(&choice.subject), choice.rank == Rank::Inherent);
        let is_users_type = owner.is_users(program);
        let mut others = namesakes.iter().filter_map(|&id| program.parent(id)).filter(|&id| id != choice.container);
        let mut marked_namesakes = Vec::new();
        let needs_check = if is_inherent {
            // The library gives every vector each method that some have, and a user's trait may fill such a gap.
            !is_users
                && matches!(owner, Ty::Adt(..))
                && !program.item(choice.member).is_generic()
                && others.any(|id| !program.in_library(id) && self.solver.provides(id, &owner) != Fit::No)
        } else {
            (is_users || is_users_type) && {
                let others = namesakes.iter().filter(|&&id| id != choice.member);
                let mut is_taken = false;
                for (&member, container) in others.filter_map(|id| Some((id, program.parent(*id)?))) {
                    let (some, all) = self.instances_with_inherent(container, &choice.subject);
                    marked_namesakes.extend(some.then_some(member));
                    is_taken |= all;
                }
                // Where the type has a marked inherent member of the name, it can have no other.
                !is_taken
            }
        };
        if needs_check && !is_inherent && owner.is_nameless(program) {
            let name = program.name(choice.member);
            if ITERATORS_OWN_METHODS.contains(&name.as_str()) {
                refuse!(
                    span,
                    "some standard iterators have a `{name}` of their own: call yours as `Trait::{name}(..)`"
                );
            }
        }
        if needs_check {
            let (name, subject) = (program.name(choice.member), choice.subject.clone());
            self.choices.members.push(MemberUse { name, subject, is_inherent, marked_namesakes, span });
        }
        let needs_import = (is_users && !is_inherent) || choice.rank == Rank::UnlikelyTrait;
        let is_implemented_here = || {
            program
                .parent(self.env.item)
                .is_some_and(|parent| program.implemented_trait(parent) == Some(choice.container))
        };
        Ok((needs_import && !program.shows_trait(self.env.scope, choice.container) && !is_implemented_here())
            .then_some(choice.container))
    }

    /// Whether `container` gives inherent members to a type, for some values of the parts of that type which cannot be
    /// written, and whether it does for the type as it is.
    fn instances_with_inherent(&mut self, container: ItemId, subject: &Ty) -> (bool, bool) {
        let mut subject = subject.clone();
        while let (false, Ty::Ref(pointee, _)) = (self.solver.is_parameter(&subject), self.solver.shallow(&subject)) {
            subject = (*pointee).clone();
        }
        if self.rank(container, &subject) != Rank::Inherent {
            return (false, false);
        }
        let open = self.solver.with_holes(&subject);
        // The standard library's types have no unmarked inherent members but those that the library lacks.
        let is_exact =
            self.program.in_library(container) || !open.contains(&|part| matches!(part, Ty::Unknown | Ty::Variable(_)));
        let fits_as_it_is = !is_exact
            && self.solver.is_known(&subject)
            && self.solver.provides(container, &subject) == Fit::Yes
            && !self.needs_hidden_type(container, &subject);
        let provides = |solver: &mut Solver| {
            let open = if open == Ty::Unknown { subject } else { solver.with_variables(&open) };
            solver.provides(container, &open)
        };
        let fits_some = self.solver.try_out(provides).0 > Fit::Unseen;
        (fits_some, if is_exact { fits_some } else { fits_as_it_is })
    }

    fn note_lookup(&mut self, mut lookup: MethodLookup, span: Span) {
        // A call of the mark on a generic trait would not tell rustc the trait's arguments.
        let has_no_mark = |id: &mut ItemId| self.program.in_library(*id) || self.program.item(*id).is_generic();
        self.choices.unseen_traits.extend(lookup.unseen_trait.take_if(has_no_mark).map(|id| (id, span)));
        if !self.in_library() && (lookup.steps.len() > 1 || lookup.borrow.is_some() || lookup.unseen_trait.is_some()) {
            self.choices.lookups.push(lookup);
        }
    }

    fn no_member(&mut self, ty: &Ty, name: &str, span: Span) -> Error {
        self.program.note_missed_member(self.env.scope, span);
        let ty = self.solver.peel(ty);
        let program = self.program;
        let owners = program.members_named(name, self.env.scope).into_iter().filter_map(|id| program.parent(id));
        let mut impls = owners.filter(|&id| !program.in_library(id) && !program.is_trait(id));
        let is_bounded = impls.any(|id| {
            program.item(id).has_bounds()
                && self.solver.try_out(|solver| solver.match_header(id, std::slice::from_ref(&ty)).is_some()).0
        });
        let source = SourceFile::of(span);
        let is_marked_elsewhere =
            source.as_ref().is_some_and(|it| it.definitions(name).iter().any(|found| found.is_marked));
        let is_derived_first = |id| {
            let attributes = |keyword| source.as_ref()?.before_definition(keyword, &program.name(id));
            let before_mark =
                ["struct", "enum"].into_iter().find_map(attributes).and_then(|text| text.split_once("device]"));
            before_mark.is_some_and(|(before, _)| before.contains("#[derive"))
        };
        let advice = match ty {
            Ty::Adt(id, _) if !program.in_library(id) && is_derived_first(id) => {
                "if it is derived, write `#[device]` above the `#[derive]`"
            }
            Ty::Adt(id, _) if !program.in_library(id) && is_marked_elsewhere && !is_bounded => {
                "its `impl` must be marked, and be in the module of the type or of its trait"
            }
            _ if is_bounded => {
                "its `impl` has a bound that device code does not see to hold; mark the `impl` that meets it"
            }
            Ty::Adt(id, _) if !program.in_library(id) && program.item(id).span.file() != span.file() => {
                "if the type is yours, put `#[device]` on its `impl`, in the module of the type; if not, write a `#[device]` function"
            }
            Ty::Adt(id, _) if !self.program.in_library(id) => {
                "put `#[device]` on its `impl`, in the module of the type"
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
