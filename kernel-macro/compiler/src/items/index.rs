//! Tables of the user's items, so that a lookup does not go through all of a large program.

use super::{Item, ItemId, ItemKind, Program, ScopeId};
use rustc_hash::{FxHashMap, FxHashSet};

/// Each list is in the order of declaration.
#[derive(Default)]
pub struct Index {
    pub in_scope: FxHashMap<ScopeId, Vec<ItemId>>,
    pub member: FxHashMap<(ItemId, String), ItemId>,
    /// The members of traits and of inherent impls.
    pub members_named: FxHashMap<String, Vec<ItemId>>,
    pub trait_impls: Vec<ItemId>,
    pub linked: Linked,
}

/// What is worked out on demand from the links between units, and so holds until one of those changes.
#[derive(Default)]
pub struct Linked {
    /// How many of the trait impls are filed under their traits.
    filed: usize,
    impls_of: FxHashMap<ItemId, Vec<ItemId>>,
    /// For a unit, itself and those that it depends on.
    pub reached: FxHashMap<ScopeId, FxHashSet<ScopeId>>,
}

impl Index {
    pub fn add(&mut self, id: ItemId, item: &Item, parent: Option<&Item>) {
        let is_trait_impl = |item: &Item| matches!(item.kind, ItemKind::Impl { trait_path: Some(_), .. });
        self.in_scope.entry(item.scope).or_default().push(id);
        self.trait_impls.extend(is_trait_impl(item).then_some(id));
        if let Some(container) = item.parent {
            self.member.insert((container, item.name.clone()), id);
        }
        if parent.is_some_and(|parent| !is_trait_impl(parent)) {
            self.members_named.entry(item.name.clone()).or_default().push(id);
        }
    }
}

impl Program {
    pub(super) fn user_impls_of(&self, trait_id: ItemId) -> Vec<ItemId> {
        let next = || {
            let index = self.index.borrow();
            index.trait_impls.get(index.linked.filed).copied()
        };
        while let Some(id) = next() {
            let implemented = self.implemented_trait(id);
            let linked = &mut self.index.borrow_mut().linked;
            linked.filed += 1;
            implemented.into_iter().for_each(|implemented| linked.impls_of.entry(implemented).or_default().push(id));
        }
        self.index.borrow().linked.impls_of.get(&trait_id).cloned().unwrap_or_default()
    }
}
