//! Finds what a path names.
//!
//! A macro sees nothing outside its own item, so a path that leaves the unit is first [`Resolved::Outside`]. The unit's
//! dependencies are exactly those paths; once their bundles have arrived, [`Program::link`] gives each its item.

use super::library::{Export, LIBRARY};
use super::{FieldStyle, Item, ItemId, Origin, Program, ScopeId, host_only};
use crate::error::{Result, refuse};
use crate::syntax::{is_capitalized, name_of};
use crate::types::Ty;
use proc_macro2::Span;
use rustc_hash::FxHashMap;

/// The path of the trait for floats.
pub const REAL: &[&str] = &["crate", "Real"];

#[derive(Clone)]
pub struct Segment {
    pub name: String,
    pub span: Span,
    /// The segment's token. `None` stands for a leading `::`.
    pub ident: Option<syn::Ident>,
}

#[derive(Default)]
pub struct Scope {
    /// The scope around a block.
    pub(super) parent: Option<ScopeId>,
    pub(super) origin: Origin,
    /// In a unit's own scope: each `#[device] mod` that it seems to be inside.
    pub(super) modules_around: Vec<ScopeId>,
    /// In a unit's own scope: the modules inside it that it fetches for their `impl`s.
    fetched: Vec<ScopeId>,
    /// In a unit's own scope: its crate, where that matters to what it can see.
    pub(super) crate_name: Option<String>,
    /// The items of each name. A type and a value may share one.
    items: FxHashMap<String, Vec<ItemId>>,
    imports: Vec<(String, Vec<Segment>)>,
    globs: Vec<Vec<Segment>>,
    /// In a unit's own scope: the outside paths that were added because they may lead to traits.
    trait_candidates: Vec<Vec<Segment>>,
    /// In a unit's own scope: the names of glam's items that are first tried as the user's.
    own_names: Vec<String>,
    /// In a unit's own scope: the function for which its module stands in as a companion.
    namesake: Option<String>,
    /// In a unit's own scope: where its code first looked in vain for a method or another member.
    missed_member: Option<Span>,
    /// In a unit's own scope: the names of the traits that its source file showed to be out of scope.
    pub(super) unimported_traits: Vec<String>,
    /// In a unit's own scope: the item behind each outside path, or `None` if it turned out not to be marked.
    links: FxHashMap<String, Option<ItemId>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Namespace {
    Type,
    Value,
    Trait,
}

/// What the start of a path names. Each `usize` counts the segments that are left over.
pub enum Resolved {
    Item(ItemId, usize),
    /// A library item, how the unit reaches it, and its true path. rustc is asked to confirm that the two agree.
    Library {
        item: ItemId,
        rest: usize,
        written: Vec<Segment>,
        path: &'static [&'static str],
    },
    Variant(ItemId, usize),
    Primitive(Ty, usize),
    /// The path of a device item that has not been linked, valid where the unit is.
    Outside(Vec<Segment>),
    Unmarked(Vec<Segment>),
    Nothing,
}

pub fn segments_of(path: &syn::Path) -> Vec<Segment> {
    let mut segments = Vec::new();
    if let Some(colon) = path.leading_colon {
        segments.push(Segment::root(colon.spans[0]));
    }
    for i in 0..path.segments.len() {
        segments.push(Segment::new(&path.segments[i].ident));
    }
    segments
}

/// Whether a kernel that writes this name alone always means the library's item.
pub fn is_reserved(name: &str) -> bool {
    LIBRARY.exports.get(name).iter().any(|export| export.bare && export.path[0] != "glam")
}

/// The Rust paths of the library's items of this name.
pub fn exported_paths(name: &str) -> Vec<&'static [&'static str]> {
    LIBRARY.exports.get(name).iter().map(|export| export.path).collect()
}

/// Whether a library item's path is in `kernel_core::tile`.
pub fn is_of_tiles(path: &[&str]) -> bool {
    path.starts_with(&["crate", "tile"])
}

impl Segment {
    pub fn new(ident: &syn::Ident) -> Self {
        Self { name: name_of(ident), span: ident.span(), ident: Some(ident.clone()) }
    }

    fn root(span: Span) -> Self {
        Self { name: String::new(), span, ident: None }
    }

    /// A path that was read from a file's text, as if it were written at `span`. `None` if it is not one.
    pub fn path(names: &[String], span: Span) -> Option<Vec<Self>> {
        let segment = |name: &String| {
            if name.is_empty() {
                return Some(Self::root(span));
            }
            let mut ident = syn::parse::Parser::parse_str(<syn::Ident as syn::ext::IdentExt>::parse_any, name).ok()?;
            ident.set_span(span);
            Some(Self::new(&ident))
        };
        names.iter().map(segment).collect()
    }

    pub fn tokens(path: &[Self]) -> proc_macro2::TokenStream {
        if let [Self { ident: Some(only), .. }] = path {
            return proc_macro2::TokenTree::from(only.clone()).into();
        }
        let idents = path.iter().map(|segment| &segment.ident);
        quote::quote_spanned!(path[0].span=> #(#idents)::*)
    }

    pub fn names(path: &[Self]) -> Vec<&str> {
        path.iter().map(|segment| segment.name.as_str()).collect()
    }

    pub fn is_capitalized(&self) -> bool {
        is_capitalized(&self.name)
    }

    pub fn join(path: &[Self]) -> String {
        match path {
            [only] => only.name.clone(),
            _ => Self::names(path).join("::"),
        }
    }
}

impl Program {
    /// Declares items in a new scope: a unit's, or with a parent, a block's.
    pub fn add_scope(&self, parent: Option<ScopeId>, items: Vec<syn::Item>) -> Result<ScopeId> {
        self.add_items(parent, items, Item::new)
    }

    /// Declares the items of a device module. One that kernels cannot have is an error only where a kernel uses it.
    pub fn add_module(&self, items: Vec<syn::Item>) -> ScopeId {
        let destructors = host_only::destructors(&items);
        let scope = self.add_items(None, items, |item, scope| Ok(host_only::reduce(item, scope, &destructors)));
        scope.expect("every item has a stand-in")
    }

    fn add_items(
        &self,
        parent: Option<ScopeId>,
        items: Vec<syn::Item>,
        reduce: impl Fn(syn::Item, ScopeId) -> Result<(Item, Vec<Item>)>,
    ) -> Result<ScopeId> {
        let id = ScopeId(self.scopes.borrow().len());
        let mut scope = Scope { parent, ..Scope::default() };
        for item in items {
            if let syn::Item::Use(item) = &item {
                let root = item.leading_colon.iter().map(|colon| Segment::root(colon.spans[0]));
                scope.add_use(root.collect(), &item.tree);
                let has = |name| item.attrs.iter().any(|attribute| attribute.path().is_ident(name));
                if has("maybe_trait") {
                    scope.trait_candidates.extend(scope.imports.pop().map(|(_, path)| path));
                } else if has("module_is_companion") {
                    scope.namesake = scope.imports.pop().map(|(name, _)| name);
                } else if has("maybe_own") {
                    scope.own_names.extend(scope.imports.pop().map(|(name, _)| name));
                }
                continue;
            }
            let (item, members) = reduce(item, id)?;
            let name = item.name.clone();
            let item = self.add_item(item);
            // An `impl` has no name, and nor has the root of `::core::mem`.
            if !name.is_empty() {
                scope.items.entry(name).or_default().push(item);
            }
            for member in members {
                self.add_item(Item { parent: Some(item), ..member });
            }
        }
        self.scopes.borrow_mut().push(scope);
        Ok(id)
    }

    /// The scope inside a block.
    pub fn block_scope(&self, outer: ScopeId, block: &syn::Block) -> Result<ScopeId> {
        if !block.stmts.iter().any(|statement| matches!(statement, syn::Stmt::Item(_))) {
            return Ok(outer);
        }
        let items = block.stmts.iter().filter_map(|statement| match statement {
            syn::Stmt::Item(item) => Some(item.clone()),
            _ => None,
        });
        let items: Vec<_> = items.collect();
        let key = (outer, quote::quote!(#(#items)*).to_string());
        if let Some(&scope) = self.block_scopes.borrow().get(&key) {
            return Ok(scope);
        }
        let scope = self.add_scope(Some(outer), items)?;
        for glob in &self.scopes.borrow()[scope.0].globs {
            let Some(last) = glob.last() else { continue };
            let root = glob.iter().find(|segment| segment.ident.is_some()).unwrap_or(last);
            let is_known = matches!(root.name.as_str(), "core" | "std" | "kernel_core")
                || (last.name == "prelude" && crate::expand::core_path().segments[0].ident == root.name);
            if !is_known && !last.is_capitalized() {
                refuse!(
                    last.span,
                    "device code cannot see what `{}::*` brings into a body: import each item by name",
                    last.name
                );
            }
        }
        self.block_scopes.borrow_mut().insert(key, scope);
        Ok(scope)
    }

    /// Records what an outside path of a unit names.
    pub fn link(&self, unit: ScopeId, path: String, item: Option<ItemId>) {
        self.scopes.borrow_mut()[unit.0].links.insert(path, item);
        self.index.borrow_mut().linked = Default::default();
    }

    pub fn link_unnamed(&self, unit: ScopeId, module: ScopeId) {
        self.scopes.borrow_mut()[unit.0].fetched.push(module);
        self.index.borrow_mut().linked = Default::default();
    }

    /// The units of the items that a unit's outside paths name, and those that it fetches.
    pub(super) fn linked_units(&self, unit: ScopeId) -> Vec<ScopeId> {
        let scope = &self.scopes.borrow()[unit.0];
        let named = scope.links.values().flatten().map(|&item| self.item(item).scope);
        named.chain(scope.fetched.iter().copied()).collect()
    }

    /// The modules whose contents the blocks around `inner` import, innermost first. The list ends at `outer`, or at
    /// the block that declares or imports `name`, which comes with whether a value is wanted.
    pub fn module_globs_before(
        &self,
        inner: ScopeId,
        outer: Option<ScopeId>,
        name: Option<(&str, bool)>,
    ) -> Vec<Vec<Segment>> {
        let scopes = self.scopes.borrow();
        let lacks_name = |scope: &&Scope| {
            name.is_none_or(|(name, wants_value)| {
                let fits = |item| wants_value || !self.item(item).is_value();
                !scope.named(name).any(fits) && scope.imports.iter().all(|(imported, _)| imported != name)
            })
        };
        let blocks = self.blocks_between(inner, outer).into_iter().map(|block| &scopes[block.0]);
        let globs = blocks.take_while(lacks_name).flat_map(|scope| &scope.globs);
        globs.filter(|glob| !glob.last().is_some_and(Segment::is_capitalized)).cloned().collect()
    }

    /// Refuses a block's glob import of an enum whose variants we do not know, since any name could be one of them.
    pub fn check_enum_globs(&self, block: ScopeId) -> Result<()> {
        let globs = self.scopes.borrow()[block.0].globs.clone();
        for glob in globs.iter().filter(|glob| glob[glob.len() - 1].is_capitalized()) {
            if !matches!(
                self.resolve(block, glob, Namespace::Type),
                Resolved::Item(item, 0) | Resolved::Library { item, rest: 0, .. } if self.item(item).as_adt().is_some()
            ) {
                let Segment { name, span, .. } = &glob[glob.len() - 1];
                refuse!(
                    *span,
                    "device code cannot see what `{name}::*` brings into a body: remove this import, or if the enum is yours, put `#[device]` on it"
                );
            }
        }
        Ok(())
    }

    pub fn declared(&self, scope: ScopeId, name: &str) -> Option<ItemId> {
        self.scopes.borrow()[scope.0].named(name).next()
    }

    pub fn declared_function(&self, scope: ScopeId, name: &str) -> Option<ItemId> {
        self.scopes.borrow()[scope.0].named(name).find(|&item| self.item(item).as_function().is_some())
    }

    /// The paths that a scope imports by name, and those whose contents it imports.
    pub fn imports(&self, scope: ScopeId) -> Vec<Vec<Segment>> {
        let scope = &self.scopes.borrow()[scope.0];
        scope.imports.iter().map(|(_, path)| path).chain(&scope.globs).cloned().collect()
    }

    /// Whether a name in `scope` was found as `found` through a glob import at the top of its unit.
    pub fn comes_by_module_glob(&self, scope: ScopeId, name: &str, found: &[Segment]) -> bool {
        let unit = &self.scopes.borrow()[self.unit_of(scope).0];
        let leads_there = |glob: &Vec<Segment>| {
            found.get(glob.len()).is_some_and(|next| next.name == name)
                && Segment::join(glob) == Segment::join(&found[..glob.len()])
        };
        unit.globs.iter().any(leads_there) && self.import_in_block(scope, name).is_none()
    }

    pub fn has_module_as_companion(&self, function: ItemId) -> bool {
        let item = self.item(function);
        self.scopes.borrow()[item.scope.0].namesake.as_ref() == Some(&item.name)
    }

    pub fn named_imports(&self, scope: ScopeId) -> Vec<Vec<Segment>> {
        self.scopes.borrow()[scope.0].imports.iter().map(|(_, path)| path.clone()).collect()
    }

    pub fn trait_candidates(&self, unit: ScopeId) -> Vec<Vec<Segment>> {
        self.scopes.borrow()[unit.0].trait_candidates.clone()
    }

    pub fn note_missed_member(&self, scope: ScopeId, span: Span) {
        let unit = self.unit_of(scope);
        self.scopes.borrow_mut()[unit.0].missed_member.get_or_insert(span);
    }

    pub fn missed_member(&self, unit: ScopeId) -> Option<Span> {
        self.scopes.borrow()[unit.0].missed_member
    }

    /// The scopes of the blocks around `inner`, innermost first, until `outer` or the unit's own.
    fn blocks_between(&self, inner: ScopeId, outer: Option<ScopeId>) -> Vec<ScopeId> {
        let scopes = self.scopes.borrow();
        let chain = std::iter::successors(Some(inner), |scope| scopes[scope.0].parent);
        chain.take_while(|&scope| Some(scope) != outer && scopes[scope.0].parent.is_some()).collect()
    }

    /// Whether a block around `scope` declares an item of this name.
    pub fn is_declared_in_block(&self, scope: ScopeId, name: &str) -> bool {
        self.blocks_between(scope, None).into_iter().any(|block| self.declared(block, name).is_some())
    }

    /// The path by which a block around `scope` imports a name.
    pub fn import_in_block(&self, scope: ScopeId, name: &str) -> Option<Vec<Segment>> {
        let scopes = self.scopes.borrow();
        let mut imports = self.blocks_between(scope, None).into_iter().flat_map(|block| &scopes[block.0].imports);
        imports.find(|(imported, _)| imported == name).map(|(_, path)| path.clone())
    }

    /// Whether an item hides a variable that was declared in `outer` from code in `inner`. An import that we cannot
    /// follow may be of a module, which hides nothing, so it counts only if the name is used as a function is.
    pub fn hides_variable(&self, inner: ScopeId, outer: ScopeId, name: &Segment, may_be_function: bool) -> bool {
        let is_value = |id: ItemId| {
            let item = self.item(id);
            item.is_value()
                || item.as_adt().is_some_and(|adt| !adt.is_enum && adt.variants[0].style != FieldStyle::Named)
        };
        let names_value = |block, path: &[Segment]| match self.resolve(block, path, Namespace::Value) {
            Resolved::Item(item, 0) | Resolved::Library { item, rest: 0, .. } => Some(is_value(item)),
            Resolved::Item(item, _) | Resolved::Library { item, .. } => {
                Some(self.item(item).variant(&path[path.len() - 1].name).is_some())
            }
            _ => None,
        };
        self.blocks_between(inner, Some(outer)).into_iter().any(|block| {
            let scope = &self.scopes.borrow()[block.0];
            let mut imports = scope.imports.iter().filter(|(imported, _)| *imported == name.name);
            let in_glob = |glob: &Vec<Segment>| names_value(block, &[&glob[..], std::slice::from_ref(name)].concat());
            scope.named(&name.name).any(is_value)
                || imports.any(|(_, path)| names_value(block, path).unwrap_or(may_be_function || name.is_capitalized()))
                || scope.globs.iter().any(|glob| in_glob(glob) == Some(true))
        })
    }

    /// Whether what we see of a scope, and of those around it, brings a trait into scope.
    pub fn shows_trait(&self, id: ScopeId, wanted: ItemId) -> bool {
        let scope = &self.scopes.borrow()[id.0];
        let is_imported = |(_, path): &(String, Vec<Segment>)| matches!(self.resolve(id, path, Namespace::Trait), Resolved::Item(item, 0) | Resolved::Library { item, rest: 0, .. } if item == wanted);
        scope.named(&self.name(wanted)).any(|item| item == wanted)
            || scope.links.iter().any(|(path, item)| *item == Some(wanted) && !path.contains(':'))
            || scope.imports.iter().any(is_imported)
            || scope.parent.is_some_and(|parent| self.shows_trait(parent, wanted))
    }

    pub fn resolve_trait(&self, scope: ScopeId, path: &syn::Path) -> Option<ItemId> {
        if scope == ScopeId::LIBRARY {
            return self.library_item(&name_of(&path.segments[0].ident)).filter(|&item| self.is_trait(item));
        }
        match self.resolve(scope, &segments_of(path), Namespace::Trait) {
            Resolved::Item(item, 0) | Resolved::Library { item, rest: 0, .. } if self.is_trait(item) => Some(item),
            _ => None,
        }
    }

    pub fn resolve(&self, scope: ScopeId, path: &[Segment], namespace: Namespace) -> Resolved {
        if scope == ScopeId::LIBRARY {
            return self.resolve_in_library(path);
        }
        self.resolve_from(scope, path, namespace, 0)
    }

    fn resolve_in_library(&self, path: &[Segment]) -> Resolved {
        let (name, rest) = (path[0].name.as_str(), path.len() - 1);
        if let Some(item) = self.library_item(name) {
            return Resolved::Item(item, rest);
        }
        Ty::primitive(name)
            .map(|ty| Resolved::Primitive(ty, rest))
            .or_else(|| self.prelude_variant(path))
            .unwrap_or(Resolved::Nothing)
    }

    fn prelude_variant(&self, path: &[Segment]) -> Option<Resolved> {
        let [only] = path else { return None };
        let adt = match only.name.as_str() {
            "Some" | "None" => self.known("Option"),
            "Ok" | "Err" => self.known("Result"),
            _ => return None,
        };
        Some(Resolved::Variant(adt, self.item(adt).variant(&only.name)?))
    }

    fn resolve_from(&self, id: ScopeId, path: &[Segment], namespace: Namespace, imports_followed: u32) -> Resolved {
        let scopes = self.scopes.borrow();
        let scope = &scopes[id.0];
        let is_module = scope.origin.is_whole_module();
        let path = if is_module && path.len() > 1 && path[0].name == "self" { &path[1..] } else { path };
        let (first, rest) = (&path[0], path.len() - 1);
        let wants_value = rest == 0 && namespace == Namespace::Value;
        let fits = |item| wants_value || !self.item(item).is_value();
        if let Some(item) = scope.named(&first.name).find(|&item| fits(item)) {
            return Resolved::Item(item, rest);
        }
        // `use a::a;` must not lead to itself for ever.
        let follow = |prefix: &[Segment], tail: &[Segment]| {
            let mut whole = [prefix, tail].concat();
            whole.iter_mut().for_each(|segment| segment.span = first.span);
            match scope.parent {
                _ if whole[0].name != first.name && imports_followed < 16 => {
                    self.resolve_from(id, &whole, namespace, imports_followed + 1)
                }
                Some(parent) => self.resolve_from(parent, &whole, namespace, imports_followed),
                None => self.resolve_outside(scope, &whole, namespace),
            }
        };
        if let Some((_, import)) = scope.imports.iter().find(|(name, _)| *name == first.name) {
            return follow(import, &path[1..]);
        }
        for glob in scope.globs.iter().filter(|_| imports_followed == 0) {
            let of_enum = glob.last().is_some_and(Segment::is_capitalized);
            let could_be_variant = wants_value && first.is_capitalized() && self.prelude_variant(path).is_none();
            match follow(glob, path) {
                // A glob explains only what the path alone does not: `use super::*` does not bring in `Option`.
                found @ Resolved::Library { .. } if !of_enum && self.resolve_export(path, namespace).is_none() => {
                    return found;
                }
                // A standard module does bring in an item of its own, such as `Ordering`.
                Resolved::Library { item, rest, written, path }
                    if !of_enum
                        && written.len() == path.len()
                        && matches!(written[0].name.as_str(), "core" | "std") =>
                {
                    return Resolved::Library { item, rest, written, path };
                }
                Resolved::Item(adt, 1) | Resolved::Library { item: adt, rest: 1, .. } if of_enum => {
                    if let Some(variant) = self.item(adt).variant(&first.name) {
                        return Resolved::Variant(adt, variant);
                    }
                }
                // Until the enum arrives, a name that is not in capitals throughout is taken for one of its variants.
                found @ Resolved::Outside(_) if of_enum && could_be_variant && !is_constant_name(&first.name) => {
                    return found;
                }
                _ => {}
            }
        }
        match scope.parent {
            Some(parent) => self.resolve_from(parent, path, namespace, imports_followed),
            None => self.resolve_outside(scope, path, namespace),
        }
    }

    fn resolve_outside(&self, unit: &Scope, path: &[Segment], namespace: Namespace) -> Resolved {
        let may_be_own = |written: &[Segment]| {
            unit.own_names.contains(&written[written.len() - 1].name)
                && written.iter().all(|segment| segment.name != "glam")
                && unit.links.get(&Segment::join(written)) != Some(&None)
        };
        match self.prelude_variant(path).or_else(|| self.resolve_export(path, namespace)) {
            Some(Resolved::Library { written, .. }) if !unit.own_names.is_empty() && may_be_own(&written) => {}
            Some(found) => return found,
            None => {}
        }
        let after_root =
            path.iter().take_while(|segment| matches!(segment.name.as_str(), "" | "core" | "std" | "alloc")).count();
        if let Some(ty) = path.get(after_root).and_then(|segment| Ty::primitive(&segment.name))
            && (namespace != Namespace::Value || path.len() > 1)
        {
            return Resolved::Primitive(ty, path.len() - after_root - 1);
        }
        if path[..after_root].iter().any(|segment| !segment.name.is_empty()) {
            return Resolved::Nothing;
        }
        // What follows a type or a trait is its member, and has no macro of its own.
        let len = path.iter().position(Segment::is_capitalized).map_or(path.len(), |position| position + 1);
        match unit.links.get(&Segment::join(&path[..len])) {
            Some(&Some(item)) => Resolved::Item(item, path.len() - len),
            // With no device item of that name, it may be one of the standard library's, imported where we cannot see.
            Some(None) => match LIBRARY.exports.get(path[len - 1].name.as_str()).first() {
                Some(export)
                    if len == 1 && (path.len() > 1 || namespace != Namespace::Value || self.can_be_a_value(export)) =>
                {
                    Resolved::Library {
                        item: ItemId(export.entry),
                        rest: path.len() - 1,
                        written: path[..1].to_vec(),
                        path: export.path,
                    }
                }
                _ => Resolved::Unmarked(path[..len].to_vec()),
            },
            None => Resolved::Outside(path[..len].to_vec()),
        }
    }

    /// kernel-core's types, such as `cooperative::A`, have no constructors that a user could name.
    fn can_be_a_value(&self, export: &Export) -> bool {
        export.path[0] == "core" || self.item(ItemId(export.entry)).is_value()
    }

    fn resolve_export(&self, path: &[Segment], namespace: Namespace) -> Option<Resolved> {
        (1..=path.len()).find_map(|len| {
            let (written, rest) = path.split_at(len);
            let exports = LIBRARY.exports.get(&written[len - 1].name);
            if exports.is_empty() {
                return None;
            }
            let mut found = exports.iter().filter(|export| {
                // A trait that is named in a bound or an `impl` was imported where we cannot see. Many crates have a `Real` of
                // their own, so ours needs its `use`.
                names_export(written, export)
                    || (len == 1
                        && namespace == Namespace::Trait
                        && self.is_trait(ItemId(export.entry))
                        && export.path != REAL
                        && !is_of_tiles(export.path))
            });
            // `Ordering` is two enums, and the variant tells which.
            let has_variant = |export: &&Export| {
                rest.first().is_some_and(|next| self.item(ItemId(export.entry)).variant(&next.name).is_some())
            };
            let is_not_atomic = |export: &&Export| !export.path.contains(&"atomic");
            let export = found
                .clone()
                .find(has_variant)
                .or_else(|| found.clone().find(is_not_atomic))
                .or_else(|| found.next())?;
            Some(Resolved::Library {
                item: ItemId(export.entry),
                rest: rest.len(),
                written: written.to_vec(),
                path: export.path,
            })
        })
    }
}

fn is_constant_name(name: &str) -> bool {
    name.len() > 1 && !name.contains(char::is_lowercase)
}

fn names_export(written: &[Segment], export: &Export) -> bool {
    let same = |(a, b): (&Segment, &&str)| {
        a.name == *b || (a.name == "std" && *b == "core") || (*b == "crate" && a.name == "kernel_core")
    };
    // Many programs have a module of their own by this name, so only the whole path means ours.
    if is_of_tiles(export.path) {
        let names = written.iter().map(|segment| segment.name.as_str()).skip_while(|name| name.is_empty());
        return names.eq(["kernel_core"].into_iter().chain(export.path[1..].iter().copied()));
    }
    let matched = written.iter().rev().zip(export.path.iter().rev()).take_while(|&pair| same(pair)).count();
    let before = &written[..written.len() - matched];
    match before.last().map(|segment| segment.name.as_str()) {
        None => matched > 1 || export.bare,
        Some("prelude" | "super") => matched > 1 || export.bare,
        // Anything may lead to `mem::swap`, but `f64::consts::PI` is not `f32`'s.
        Some(name) => matched > 1 && (matched == export.path.len() || Ty::primitive(name).is_none()),
    }
}

impl Scope {
    fn named(&self, name: &str) -> impl Iterator<Item = ItemId> + use<'_> {
        self.items.get(name).into_iter().flatten().copied()
    }

    fn add_use(&mut self, mut prefix: Vec<Segment>, tree: &syn::UseTree) {
        let (ident, alias) = match tree {
            syn::UseTree::Path(path) => {
                prefix.push(Segment::new(&path.ident));
                return self.add_use(prefix, &path.tree);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(prefix.clone(), tree));
            }
            syn::UseTree::Glob(_) => return self.globs.extend(Some(prefix).filter(|prefix| !prefix.is_empty())),
            syn::UseTree::Name(name) => (&name.ident, None),
            syn::UseTree::Rename(rename) => (&rename.ident, Some(name_of(&rename.rename))),
        };
        if ident != "self" {
            prefix.push(Segment::new(ident));
        }
        if let Some(last) = prefix.last() {
            self.imports.push((alias.unwrap_or_else(|| last.name.clone()), prefix));
        }
    }
}
