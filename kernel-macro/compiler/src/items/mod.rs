//! Every item that one macro call can see: the built-in library, and the user's collected units.

mod attributes;
mod host_only;
mod index;
mod item;
mod library;
mod library_cache;
mod packing;
mod privacy;
mod resolve;

pub use attributes::is_inert;
pub use host_only::{check_capital, destructors};
pub use item::{FieldStyle, Item, ItemKind, Receiver};
pub use privacy::Origin;
pub use resolve::{Namespace, REAL, Resolved, Segment, exported_paths, is_of_tiles, is_reserved, segments_of};

use crate::choices::UnseenImpl;
use crate::error::{Error, Result};
use crate::lower::{Layout, Value};
use crate::typed::{Body, Callee};
use crate::types::Ty;
use index::Index;
use library::{Form, LIBRARY, Unpacked};
use proc_macro2::Span;
use resolve::Scope;
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// The number of an item. The library's items have the lowest.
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

type Arguments = Rc<[syn::Expr]>;

/// The items, and what has been worked out about them so far.
#[derive(Default)]
pub struct Program {
    library_items: RefCell<Unpacked>,
    user_items: RefCell<Vec<Rc<Item>>>,
    index: RefCell<Index>,
    scopes: RefCell<Vec<Scope>>,
    /// The scope of each block that declares items, by the scope around it and the text of those items.
    block_scopes: RefCell<FxHashMap<(ScopeId, String), ScopeId>>,
    /// The parsed arguments of each macro call, by its address and its text. The address alone could be reused.
    macro_arguments: RefCell<FxHashMap<(*const syn::Macro, String), Arguments>>,
    pub bodies: RefCell<FxHashMap<Callee, Inferred>>,
    /// The functions and constants of device modules that name what kernels cannot have. They are not inferred.
    pub refusals: RefCell<FxHashMap<ItemId, Error>>,
    pub implementations: RefCell<FxHashMap<Callee, Callee>>,
    pub constants: RefCell<FxHashMap<Callee, Value>>,
    /// What each of the user's type aliases stands for, unless it is generic.
    pub aliases: RefCell<FxHashMap<ItemId, Ty>>,
    pub layouts: RefCell<FxHashMap<Ty, Rc<Layout>>>,
    /// The constants inside types, such as arrays' lengths, each with the item where it is written.
    pub type_constants: RefCell<Vec<(ItemId, Rc<Body>)>>,
    pub unseen_impls: RefCell<Vec<UnseenImpl>>,
    /// The unit that is being expanded. Only its source file may be asked what is in scope.
    pub expanded_unit: Cell<Option<ScopeId>>,
    /// How deep inference and lowering are nested, across all functions.
    depth: Cell<u32>,
}

/// How deep inference and lowering may nest: enough for real code, and little enough for an unoptimised macro's stack.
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

    /// [`syntax::macro_arguments`](crate::syntax::macro_arguments), kept so that what is noted of them by address holds.
    pub fn macro_arguments(&self, mac: &syn::Macro) -> Result<Arguments> {
        let key = (std::ptr::from_ref(mac), format!("{}!{}", crate::syntax::last_segment(&mac.path).ident, mac.tokens));
        if let Some(known) = self.macro_arguments.borrow().get(&key) {
            return Ok(known.clone());
        }
        let arguments: Arguments = crate::syntax::macro_arguments(mac)?.into();
        self.macro_arguments.borrow_mut().insert(key, arguments.clone());
        Ok(arguments)
    }

    pub fn in_library(&self, id: ItemId) -> bool {
        id.0 < LIBRARY.entries.len()
    }

    pub fn item(&self, id: ItemId) -> Rc<Item> {
        match id.0.checked_sub(LIBRARY.entries.len()) {
            Some(index) => self.user_items.borrow()[index].clone(),
            None => self.library_items.borrow_mut().get(id.0),
        }
    }

    pub fn name(&self, id: ItemId) -> String {
        LIBRARY.entries.get(id.0).map_or_else(|| self.item(id).name.clone(), |entry| entry.name.to_owned())
    }

    /// The name of a library item.
    pub fn library_name(&self, id: ItemId) -> Option<&'static str> {
        LIBRARY.entries.get(id.0).map(|entry| entry.name)
    }

    /// The path of a library item that Rust has too.
    pub fn rust_path(&self, id: ItemId) -> Option<&'static [&'static str]> {
        LIBRARY.entries.get(id.0)?.path
    }

    pub fn parent(&self, id: ItemId) -> Option<ItemId> {
        LIBRARY.entries.get(id.0).map_or_else(|| self.item(id).parent, |entry| entry.parent.map(ItemId))
    }

    /// A library item that the compiler itself relies on.
    pub fn known(&self, name: &str) -> ItemId {
        self.library_item(name).unwrap_or_else(|| panic!("the library has no `{name}`"))
    }

    pub fn library_item(&self, name: &str) -> Option<ItemId> {
        if let &[entry] = LIBRARY.items.get(name) { Some(ItemId(entry)) } else { None }
    }

    pub fn known_member(&self, container: &str, name: &str) -> ItemId {
        self.member(self.known(container), name).unwrap_or_else(|| panic!("the library has no `{container}::{name}`"))
    }

    /// The items declared in a scope, members included, in source order.
    pub fn items_in(&self, scope: ScopeId) -> Vec<ItemId> {
        self.index.borrow().in_scope.get(&scope).cloned().unwrap_or_default()
    }

    /// An item's place among the [items of its scope](Self::items_in).
    pub fn position(&self, id: ItemId) -> usize {
        let items = &self.index.borrow().in_scope[&self.item(id).scope];
        items.binary_search_by_key(&id.0, |item| item.0).expect("an item is in its scope")
    }

    pub fn member(&self, container: ItemId, name: &str) -> Option<ItemId> {
        match LIBRARY.entries.get(container.0) {
            Some(entry) => {
                entry.members.iter().find(|&&member| LIBRARY.entries[member].name == name).copied().map(ItemId)
            }
            None => self.index.borrow().member.get(&(container, name.to_owned())).copied(),
        }
    }

    /// The members of this name in traits and inherent impls. Library code sees none of the user's.
    pub fn members_named(&self, name: &str, from: ScopeId) -> Vec<ItemId> {
        let mut members = Vec::new();
        if from != ScopeId::LIBRARY {
            members = self.index.borrow().members_named.get(name).cloned().unwrap_or_default();
            members.retain(|&member| self.considers(from, self.item(member).scope));
        }
        members.extend(LIBRARY.members.get(name).iter().copied().map(ItemId));
        members
    }

    /// How a member takes `self`, if it does.
    pub fn receiver(&self, id: ItemId) -> Option<Receiver> {
        if let Some(entry) = LIBRARY.entries.get(id.0) {
            return entry.receiver;
        }
        Some(match &self.item(id).as_function()?.signature.receiver()?.kind {
            syn::ReceiverKind::Reference(_, _, mutability) => Receiver::Reference { mutable: mutability.is_some() },
            _ => Receiver::Value,
        })
    }

    pub fn is_trait(&self, id: ItemId) -> bool {
        LIBRARY.entries.get(id.0).map_or_else(|| self.item(id).is_trait(), |entry| matches!(entry.form, Form::Trait))
    }

    /// The trait that an `impl` is of.
    pub fn implemented_trait(&self, id: ItemId) -> Option<ItemId> {
        let item = self.item(id);
        let ItemKind::Impl { trait_path: Some(path), .. } = &item.kind else { return None };
        self.resolve_trait(item.scope, path)
    }

    /// The user's impls of any trait.
    pub fn user_impls(&self) -> Vec<ItemId> {
        self.index.borrow().trait_impls.clone()
    }

    /// Whether an item is declared in a function's body.
    pub fn is_in_block(&self, id: ItemId) -> bool {
        !self.in_library(id) && self.scopes.borrow()[self.item(id).scope.0].parent.is_some()
    }

    /// The impls of a trait, the user's first.
    pub fn impls_of(&self, trait_id: ItemId) -> Vec<ItemId> {
        let mut impls = self.user_impls_of(trait_id);
        let built_in = self.library_name(trait_id).map_or(&[][..], |name| LIBRARY.impls.get(name));
        impls.extend(built_in.iter().copied().map(ItemId));
        impls
    }

    /// False if an `impl` is certainly not for this type. It saves unpacking most of the library.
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
        let id = ItemId(LIBRARY.entries.len() + self.user_items.borrow().len());
        self.index.borrow_mut().add(id, &item, item.parent.map(|parent| self.item(parent)).as_deref());
        self.user_items.borrow_mut().push(Rc::new(item));
        id
    }
}
