//! Every item that one macro call can see: the built-in library, and the user's forwarded units.

mod item;
mod library;
mod resolve;

pub use item::{FieldStyle, Item, ItemKind, Receiver};
pub use resolve::{Namespace, Resolved, Segment, exported_paths, is_reserved, segments_of};

use crate::error::{Error, Result};
use crate::lower::{Layout, Value};
use crate::typed::{Body, Callee};
use crate::types::Ty;
use library::LIBRARY;
use proc_macro2::Span;
use resolve::Scope;
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// Library items come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ItemId(usize);

/// A place where names are looked up: the library, a unit, or a block that declares items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScopeId(usize);

impl ScopeId {
    pub const LIBRARY: Self = Self(0);
}

/// A typed body, or every mistake in it.
pub type Inferred = Result<Rc<Body>, Vec<Error>>;

/// The items, and what has been worked out about them so far.
#[derive(Default)]
pub struct Program {
    library_items: RefCell<FxHashMap<usize, Rc<Item>>>,
    user_items: RefCell<Vec<Rc<Item>>>,
    scopes: RefCell<Vec<Scope>>,
    /// By the scope around the block and the text of its items.
    block_scopes: RefCell<FxHashMap<(ScopeId, String), ScopeId>>,
    pub bodies: RefCell<FxHashMap<Callee, Inferred>>,
    pub implementations: RefCell<FxHashMap<Callee, Callee>>,
    pub constants: RefCell<FxHashMap<Callee, Value>>,
    pub layouts: RefCell<FxHashMap<Ty, Rc<Layout>>>,
    /// How deep inference and lowering are nested, across all functions.
    depth: Cell<u32>,
}

/// Deep enough for real code, and shallow enough for the stack of an unoptimised macro.
const MAX_DEPTH: u32 = 400;

impl Program {
    pub fn new() -> Self {
        let program = Self::default();
        program.scopes.borrow_mut().push(Scope::default());
        program
    }

    /// Runs one level of a recursion whose depth the user's code decides.
    pub fn nested<T, E: From<Error>>(&self, span: Span, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let depth = self.depth.get();
        if depth >= MAX_DEPTH {
            let message = format!(
                "expressions, calls and types nest more than {MAX_DEPTH} deep here: split the expression with `let`, or end the recursion"
            );
            return Err(Error::new(span, message).into());
        }
        self.depth.set(depth + 1);
        let result = work();
        self.depth.set(depth);
        result
    }

    pub fn in_library(&self, id: ItemId) -> bool {
        id.0 < LIBRARY.entries.len()
    }

    pub fn item(&self, id: ItemId) -> Rc<Item> {
        match id.0.checked_sub(LIBRARY.entries.len()) {
            Some(index) => self.user_items.borrow()[index].clone(),
            None => self.library_items.borrow_mut().entry(id.0).or_insert_with(|| Rc::new(parse_entry(id.0))).clone(),
        }
    }

    pub fn name(&self, id: ItemId) -> String {
        LIBRARY.entries.get(id.0).map_or_else(|| self.item(id).name.clone(), |entry| entry.name.to_owned())
    }

    /// The name of a library item.
    pub fn library_name(&self, id: ItemId) -> Option<&'static str> {
        LIBRARY.entries.get(id.0).map(|entry| entry.name)
    }

    pub fn parent(&self, id: ItemId) -> Option<ItemId> {
        LIBRARY.entries.get(id.0).map_or_else(|| self.item(id).parent, |entry| entry.parent.map(ItemId))
    }

    /// A library item that the compiler itself relies on.
    pub fn known(&self, name: &str) -> ItemId {
        ItemId(*LIBRARY.by_name.get(name).unwrap_or_else(|| panic!("the library has no `{name}`")))
    }

    pub fn known_member(&self, container: &str, name: &str) -> ItemId {
        self.member(self.known(container), name).unwrap_or_else(|| panic!("the library has no `{container}::{name}`"))
    }

    fn user_items_where(&self, test: impl Fn(&Item) -> bool) -> Vec<ItemId> {
        let items = self.user_items.borrow();
        (0..items.len()).filter(|&i| test(&items[i])).map(|i| ItemId(LIBRARY.entries.len() + i)).collect()
    }

    /// The items declared in a scope, members included, in source order.
    pub fn items_in(&self, scope: ScopeId) -> Vec<ItemId> {
        self.user_items_where(|item| item.scope == scope)
    }

    pub fn member(&self, container: ItemId, name: &str) -> Option<ItemId> {
        match LIBRARY.entries.get(container.0) {
            Some(entry) => {
                entry.members.iter().find(|&&member| LIBRARY.entries[member].name == name).copied().map(ItemId)
            }
            None => self.user_items_where(|item| item.parent == Some(container) && item.name == name).pop(),
        }
    }

    /// The members of this name in traits and inherent impls. Library code sees none of the user's.
    pub fn members_named(&self, name: &str, from: ScopeId) -> Vec<ItemId> {
        let mut members = Vec::new();
        if from != ScopeId::LIBRARY {
            members = self.user_items_where(|item| item.name == name && item.parent.is_some());
            members.retain(|&member| {
                !self
                    .parent(member)
                    .is_some_and(|parent| matches!(self.item(parent).kind, ItemKind::Impl { trait_path: Some(_), .. }))
            });
        }
        members.extend(LIBRARY.members_by_name.get(name).into_iter().flatten().copied().map(ItemId));
        members
    }

    /// How a member takes `self`, if it does.
    pub fn receiver(&self, id: ItemId) -> Option<Receiver> {
        if let Some(entry) = LIBRARY.entries.get(id.0) {
            return entry.receiver();
        }
        Some(match &self.item(id).as_function()?.signature.receiver()?.kind {
            syn::ReceiverKind::Reference(_, _, mutability) => Receiver::Reference { mutable: mutability.is_some() },
            _ => Receiver::Value,
        })
    }

    pub fn is_trait(&self, id: ItemId) -> bool {
        LIBRARY.entries.get(id.0).map_or_else(|| self.item(id).is_trait(), |entry| entry.text.starts_with("trait "))
    }

    /// The trait that an `impl` is of.
    pub fn implemented_trait(&self, id: ItemId) -> Option<ItemId> {
        let item = self.item(id);
        let ItemKind::Impl { trait_path: Some(path), .. } = &item.kind else { return None };
        self.resolve_trait(item.scope, path)
    }

    /// The impls of a trait, the user's first.
    pub fn impls_of(&self, trait_id: ItemId) -> Vec<ItemId> {
        let mut impls = self.user_items_where(|item| matches!(item.kind, ItemKind::Impl { trait_path: Some(_), .. }));
        impls.retain(|&id| self.implemented_trait(id) == Some(trait_id));
        let built_in = self.library_name(trait_id).and_then(|name| LIBRARY.impls_by_trait.get(name));
        impls.extend(built_in.into_iter().flatten().copied().map(ItemId));
        impls
    }

    /// False if an `impl` is certainly not for this type. It saves parsing most of the library.
    pub fn may_apply(&self, impl_id: ItemId, ty: &Ty) -> bool {
        let Some(head) = LIBRARY.entries.get(impl_id.0).and_then(|entry| entry.head) else { return true };
        match ty {
            Ty::Adt(id, _) => self.library_name(*id) == Some(head),
            Ty::Array(_) | Ty::Slice(_) => head == "[",
            Ty::Ref(..) => head == "&",
            Ty::Tuple(_) => head == "(",
            Ty::Variable(_) => Ty::primitive(head).is_some(),
            other => other.primitive_name() == Some(head),
        }
    }

    fn add_item(&self, item: Item) -> ItemId {
        let mut items = self.user_items.borrow_mut();
        items.push(Rc::new(item));
        ItemId(LIBRARY.entries.len() + items.len() - 1)
    }
}

fn parse_entry(index: usize) -> Item {
    let entry = &LIBRARY.entries[index];
    let parse = || -> Result<Item> {
        let whole = |text: &str| Ok(Item::new(syn::parse_str(text)?, ScopeId::LIBRARY)?.0);
        if entry.is_container {
            return whole(&format!("{}{{}}", entry.text));
        }
        // A trait's member is the one form that may have a body or lack one.
        if entry.parent.is_some() || entry.text.starts_with("fn ") {
            let Some((signature, body)) = entry.signature_and_body() else {
                return Item::trait_member(syn::parse_str(entry.text)?, ScopeId::LIBRARY);
            };
            let mut item = Item::trait_member(syn::parse_str(&format!("{signature};"))?, ScopeId::LIBRARY)?;
            if let ItemKind::Function(function) = &mut item.kind {
                function.unparsed_body = Some(body);
            }
            return Ok(item);
        }
        whole(entry.text)
    };
    let item = parse().unwrap_or_else(|error| panic!("in the library: {}: {}", error.message, entry.text));
    Item { parent: entry.parent.map(ItemId), ..item }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_library_entry_parses_under_its_indexed_name() {
        for (index, entry) in LIBRARY.entries.iter().enumerate() {
            assert_eq!(parse_entry(index).name, entry.name);
            if let Some((_, body)) = entry.signature_and_body() {
                assert!(syn::parse_str::<syn::Block>(body).is_ok(), "{}", entry.text);
            }
        }
    }
}
