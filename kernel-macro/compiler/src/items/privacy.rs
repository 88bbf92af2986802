//! Decides which fields, members and traits a unit can see.
//!
//! rustc's lookups pass over what is private. A macro knows no module paths, so it can only guess what that is.
//! The cross-check has rustc confirm each guess that a lookup relied on.

use super::{ItemId, Program, ScopeId};
use crate::source::SourceFile;
use proc_macro2::Span;
use rustc_hash::FxHashSet;
use syn::Visibility;

/// Where a unit is written.
#[derive(Clone, Default)]
pub enum Origin {
    /// One item, directly in a module.
    #[default]
    Module,
    /// One item, which may be in a function's body. The hash tells it from the items around it.
    Unknown { text_hash: u64 },
    /// The items of a `#[device] mod`, whose braces have this span.
    DeviceModule { braces: Span, crate_name: String },
    /// The lone items of a module that has a `#[device] impl`.
    Group,
}

impl Origin {
    /// Whether the unit is all the device code of its module, and may hold items for the host alone.
    pub fn is_whole_module(&self) -> bool {
        matches!(self, Self::DeviceModule { .. } | Self::Group)
    }
}

impl Program {
    /// The unit that a scope is part of.
    pub fn unit_of(&self, scope: ScopeId) -> ScopeId {
        let parent = self.scopes.borrow()[scope.0].parent;
        parent.map_or(scope, |parent| self.unit_of(parent))
    }

    /// Whether `unit` is the unit of `from`, or one that it depends on, however indirectly.
    fn depends_on(&self, from: ScopeId, unit: ScopeId) -> bool {
        let from = self.unit_of(from);
        let reach = || {
            let (mut reached, mut next) = (FxHashSet::from_iter([from]), vec![from]);
            while let Some(unit) = next.pop() {
                next.extend(self.linked_units(unit).into_iter().filter(|&linked| reached.insert(linked)));
            }
            reached
        };
        from == unit || self.index.borrow_mut().linked.reached.entry(from).or_insert_with(reach).contains(&unit)
    }

    /// Whether lookups in `from` consider the members that `scope` declares. A kernel may load more than a function's
    /// own unit did, but the function must find there what it found when rustc cross-checked it.
    pub(super) fn considers(&self, from: ScopeId, scope: ScopeId) -> bool {
        let scopes = self.scopes.borrow();
        match scopes[scope.0].parent {
            None => self.depends_on(from, scope),
            Some(_) => std::iter::successors(Some(from), |inner| scopes[inner.0].parent).any(|outer| outer == scope),
        }
    }

    pub fn origin(&self, unit: ScopeId) -> Origin {
        self.scopes.borrow()[unit.0].origin.clone()
    }

    pub fn set_origin(&self, unit: ScopeId, origin: Origin) {
        self.scopes.borrow_mut()[unit.0].origin = origin;
    }

    pub fn set_inside(&self, unit: ScopeId, module: ScopeId) {
        self.scopes.borrow_mut()[unit.0].modules_around.push(module);
    }

    pub fn set_crate(&self, unit: ScopeId, name: String) {
        self.scopes.borrow_mut()[unit.0].crate_name = Some(name);
    }

    /// Whether a user's trait seems to be out of scope for the code at `span`. A unit keeps each answer, since a kernel
    /// must read it as the cross-check did, and may be in a crate that cannot read its file.
    pub fn lacks_trait(&self, from: ScopeId, id: ItemId, span: Span) -> bool {
        let (unit, name) = (self.unit_of(from), self.name(id));
        if self.shows_trait(from, id) {
            return false;
        }
        let is_known = self.unimported_traits(unit).contains(&name);
        let is_new = !is_known && self.expanded_unit.get() == Some(unit) && SourceFile::lacks_trait(&name, span);
        if is_new {
            self.add_unimported_trait(unit, name);
        }
        is_known || is_new
    }

    pub fn unimported_traits(&self, unit: ScopeId) -> Vec<String> {
        self.scopes.borrow()[unit.0].unimported_traits.clone()
    }

    pub fn add_unimported_trait(&self, unit: ScopeId, name: String) {
        self.scopes.borrow_mut()[unit.0].unimported_traits.push(name);
    }

    /// Whether code in `from` seems to see what `owner` declares with this visibility. `None` if it certainly does.
    pub fn guess_access(&self, from: ScopeId, owner: ScopeId, visibility: &Visibility) -> Option<bool> {
        if owner == ScopeId::LIBRARY || from == owner || matches!(visibility, Visibility::Public(_)) {
            return None;
        }
        let (from, owner) = (self.unit_of(from), self.unit_of(owner));
        if from == owner {
            return None;
        }
        let scopes = self.scopes.borrow();
        let Origin::DeviceModule { crate_name, .. } = &scopes[owner.0].origin else { return Some(true) };
        let is_for_crate =
            matches!(visibility, Visibility::Restricted(restricted) if !restricted.path.is_ident("self"));
        let from = &scopes[from.0];
        Some(from.modules_around.contains(&owner) || (is_for_crate && from.crate_name.as_ref() == Some(crate_name)))
    }
}
