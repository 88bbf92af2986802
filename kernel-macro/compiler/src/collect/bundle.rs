//! The tokens that a chain carries.
//!
//! ```text
//! input  = { id { header } { items } [ "path"* ] } bundle*    one bundle for each path, in order, and any fetched packs
//! bundle = { id "name" (unit | part | pack)* } | { }            the item, its unit and all that it needs; or unmarked
//! unit   = ( id is_broken { items } [ ("path" id "name")* ] fact* )
//! part   = [ id "name" { function } ]                         a function that its unit's items leave out
//! fact   = inside id                                          a device module around the unit
//!        | home "crate"                                       the unit's crate, if a device module that it needs is there too
//!        | lacks "Trait"                                      a trait that is not in scope
//!        | unchecked (position "reason")                      an item that rustc cannot cross-check
//!        | refused (position "reason")                        an item that is for the host alone
//! ```
//!
//! [`packs`](super::packs) has the forms of packs. An empty path links to a module that is fetched for its `impl`s. The items may start with an inner attribute that tells their [`Origin`].

use super::packs::{self, Carried};
use super::slicing::Slices;
use super::{Dependencies, LibraryUse, PastGlob};
use crate::error::{Error, Result};
use crate::items::{ItemId, ItemKind, Origin, Program, ScopeId, Segment};
use proc_macro2::{Delimiter, Literal, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

/// A unit with everything that it depends on.
pub struct Linked {
    pub program: Program,
    pub scope: ScopeId,
    pub header: TokenStream,
    /// Each outside path, and its item if it has a marked one.
    pub outside: Vec<(Vec<Segment>, Option<ItemId>)>,
    pub library: Vec<LibraryUse>,
    pub primitives: Vec<Segment>,
    pub past_globs: Vec<PastGlob>,
    /// Whether a dependency has an error, which was reported where it is defined.
    pub has_broken_dependency: bool,
    /// Whether the chain had a link for each outside path. If not, the prescan missed one.
    pub is_whole: bool,
    /// The items of dependencies that rustc cannot cross-check, each with the error for a kernel that uses it.
    pub unchecked: Vec<(ItemId, Error)>,
    pub id: TokenTree,
    facts: TokenStream,
    unit_ids: Vec<(ScopeId, TokenTree)>,
    pub items: TokenStream,
    links: TokenStream,
    pub carried: Carried,
    /// The chain's own list of paths, and the bundle of each.
    chain: (TokenStream, Vec<TokenTree>),
}

pub(super) fn contents(tree: &TokenTree) -> TokenStream {
    if let TokenTree::Group(group) = tree { group.stream() } else { TokenStream::new() }
}

pub(super) fn parts(tree: &TokenTree) -> Vec<TokenTree> {
    contents(tree).into_iter().collect()
}

pub(super) fn text(tree: &TokenTree) -> String {
    // `format!` runs the standard library's optimised code.
    let text = format!("{tree}");
    if let [b'"', .., b'"'] = text.as_bytes() { text[1..text.len() - 1].to_owned() } else { text }
}

/// An item of a unit, and what is wrong with it. A free function goes by its name, since it may travel as a part.
fn fact_subject(program: &Program, id: ItemId, error: &Error) -> TokenStream {
    let item = program.item(id);
    let position = match item.parent.is_none() && item.as_function().is_some() {
        true => Literal::string(&item.name),
        false => Literal::usize_unsuffixed(program.position(id)),
    };
    let mut reason = Literal::string(&error.message);
    reason.set_span(error.span);
    quote!((#position #reason))
}

/// The name of the crate being compiled, which its package's other targets may share.
pub(super) fn crate_name() -> String {
    std::env::var("CARGO_CRATE_NAME").unwrap_or_default()
}

pub(super) fn malformed() -> Error {
    Error::new(
        Span::call_site(),
        "a device item here was compiled by another version of kernel-core: use one version throughout",
    )
}

/// What to put before a unit's items, for [`declare`] to read.
pub fn origin_attribute(origin: &Origin) -> TokenStream {
    match origin {
        Origin::Module => TokenStream::new(),
        Origin::Group => quote!(#![group]),
        Origin::Unknown { text_hash } => quote!(#![unknown = #text_hash]),
        Origin::DeviceModule { braces, crate_name } => quote_spanned!(*braces=> #![module(#crate_name)]),
    }
}

/// Declares a unit's items.
pub fn declare(program: &Program, unit: TokenStream) -> Result<ScopeId> {
    let file = syn::parse2::<syn::File>(unit)?;
    let is_module =
        matches!(file.attrs.first().map(|attribute| &attribute.meta), Some(syn::Meta::List(_) | syn::Meta::Path(_)));
    let scope = if is_module { program.add_module(file.items) } else { program.add_scope(None, file.items)? };
    match file.attrs.first().map(|attribute| &attribute.meta) {
        Some(syn::Meta::List(module)) => {
            let (braces, crate_name) =
                (module.path.segments[0].ident.span(), module.parse_args::<syn::LitStr>()?.value());
            program.set_origin(scope, Origin::DeviceModule { braces, crate_name });
        }
        Some(syn::Meta::Path(_)) => program.set_origin(scope, Origin::Group),
        Some(syn::Meta::NameValue(syn::MetaNameValue {
            value: syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(hash), .. }),
            ..
        })) => {
            program.set_origin(scope, Origin::Unknown { text_hash: hash.base10_parse()? });
        }
        _ => {}
    }
    Ok(scope)
}

/// Whether the code at `place` seems to be between the braces of a device module of its crate.
fn is_inside(place: Option<Span>, braces: Span) -> bool {
    let is_between =
        |place: Span| (braces.start()..braces.end()).contains(&place.start()) && place.file() == braces.file();
    // An editor tells no positions, and a false error there is worse than a missing one.
    place.is_some_and(is_between) || crate::source::is_in_editor()
}

/// The link that stands in for an item that is not marked.
pub fn missing_dependency(input: TokenStream) -> TokenStream {
    let mut input = input.into_iter();
    let next = input.next().as_ref().map(contents);
    quote!(#next! { #(#input)* {} })
}

/// The unit that a chain started from.
pub fn first_unit(input: &TokenStream) -> Option<TokenStream> {
    parts(&input.clone().into_iter().next()?).get(2).map(contents)
}

impl Linked {
    /// Reads what the last link of a chain was given.
    pub fn new(input: TokenStream) -> Result<Self> {
        let input: Vec<_> = input.into_iter().collect();
        let (own, bundles) = input.split_first().ok_or_else(malformed)?;
        let [id, header, items, paths] = &parts(own)[..] else { return Err(malformed()) };
        let program = Program::new();
        let (scope, Dependencies { outside, library, primitives, past_globs, refused }) =
            super::load(&program, &contents(items))?;
        let chain = (contents(paths), bundles.to_vec());
        let (bundles, fetched) = packs::split(bundles);
        let carried = Carried::new(&bundles, &fetched);
        program.expanded_unit.set(Some(scope));

        let (mut units, mut scopes) = (Vec::new(), FxHashMap::default());
        let mut unit_ids = vec![(scope, id.clone())];
        let mut has_broken_dependency = false;
        let is_part =
            |tree: &&TokenTree| matches!(tree, TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket);
        let mut functions = FxHashMap::<_, TokenStream>::default();
        for part in carried.contents().filter(is_part) {
            let [id, _, function] = &parts(part)[..] else { return Err(malformed()) };
            functions.entry(text(id)).or_default().extend(contents(function));
        }
        for unit in carried.contents().filter(|tree| !is_part(tree)) {
            let [id, is_broken, items, links, facts @ ..] = &parts(unit)[..] else { return Err(malformed()) };
            if let Entry::Vacant(place) = scopes.entry(text(id)) {
                let mut items = contents(items);
                items.extend(functions.remove(place.key()));
                let unit_scope = declare(&program, items)?;
                place.insert(unit_scope);
                units.push((unit_scope, parts(links), facts.to_vec()));
                unit_ids.push((unit_scope, id.clone()));
                has_broken_dependency |= text(is_broken) == "true";
            }
        }
        // In a cycle, a link may lead back to the unit itself.
        scopes.entry(text(id)).or_insert(scope);
        let find_unit = |number: &str| scopes.get(number).copied();
        let find = |id: &TokenTree, name: &TokenTree| program.declared(find_unit(&text(id))?, &text(name));
        let (mut unchecked, mut facts) = (Vec::new(), TokenStream::new());
        for (item, error) in &refused {
            let subject = fact_subject(&program, *item, error);
            facts.extend(quote!(refused #subject));
        }
        program.refusals.borrow_mut().extend(refused);
        let (mut own_crate, mut place, mut has_module_at_home) = (None, None, false);
        for ((unit, links, unit_facts), (_, id)) in units.iter().zip(&unit_ids[1..]) {
            for [path, id, name] in links.as_chunks().0 {
                match text(path) {
                    path if !path.is_empty() => program.link(*unit, path, find(id, name)),
                    _ => program.link_unnamed(*unit, find_unit(&text(id)).ok_or_else(malformed)?),
                }
            }
            for [kind, subject] in unit_facts.as_chunks().0 {
                if let [position, TokenTree::Literal(reason)] = &parts(subject)[..] {
                    let item = match text(position).parse::<usize>() {
                        Ok(position) => program.items_in(*unit).get(position).copied().ok_or_else(malformed)?,
                        Err(_) if let Some(function) = program.declared_function(*unit, &text(position)) => function,
                        // No chain has brought this function.
                        Err(_) => continue,
                    };
                    let reason: syn::LitStr = syn::parse2(quote!(#reason))?;
                    let reason = Error::new(reason.span(), reason.value());
                    match text(kind) == "refused" {
                        true => drop(program.refusals.borrow_mut().insert(item, reason)),
                        false => unchecked.push((item, reason)),
                    }
                } else if text(kind) == "lacks" {
                    program.add_unimported_trait(*unit, text(subject));
                } else if text(kind) == "home" {
                    program.set_crate(*unit, text(subject));
                } else if let Some(module) = find_unit(&text(subject)) {
                    program.set_inside(*unit, module);
                }
            }
            if let Origin::DeviceModule { braces, crate_name } = program.origin(*unit)
                && crate_name == *own_crate.get_or_insert_with(self::crate_name)
            {
                has_module_at_home = true;
                let place =
                    place.get_or_insert_with(|| program.items_in(scope).first().map(|&item| program.item(item).span));
                if is_inside(*place, braces) {
                    program.set_inside(scope, *unit);
                    facts.extend(quote!(inside #id));
                }
            }
        }
        if let Some(name) = own_crate.filter(|_| has_module_at_home) {
            facts.extend(quote!(home #name));
            program.set_crate(scope, name);
        }

        let mut links = TokenStream::new();
        let (paths, mut is_whole): (Vec<_>, _) = (parts(paths).iter().map(text).collect(), true);
        for id in
            paths.iter().zip(&bundles).filter(|(path, _)| path.is_empty()).filter_map(|(_, bundle)| bundle.first())
        {
            program.link_unnamed(scope, find_unit(&text(id)).ok_or_else(malformed)?);
            links.extend(quote!("" #id ""));
        }
        let outside = outside.into_iter().map(|path| {
            let key = Segment::join(&path);
            let bundle = paths.iter().zip(&bundles).find(|(path, _)| **path == key);
            is_whole &= bundle.is_some();
            let marked = bundle.and_then(|(_, bundle)| bundle.first_chunk());
            links.extend(marked.map_or_else(|| quote!(#key 0 ""), |[id, name]| quote!(#key #id #name)));
            let item = marked.and_then(|[id, name]| find(id, name));
            has_broken_dependency |= item.is_none() && super::imports::is_in_doubt(&path);
            program.link(scope, key, item);
            (path, item)
        });
        let outside = outside.collect();
        Ok(Self {
            program,
            scope,
            header: contents(header),
            outside,
            library,
            primitives,
            past_globs,
            has_broken_dependency,
            is_whole,
            unchecked,
            facts,
            id: id.clone(),
            unit_ids,
            items: contents(items),
            links,
            carried,
            chain,
        })
    }

    /// Lists what needs a guard again, now that the links are known. A name that turned out not to be marked may have
    /// been taken for a standard item. The items in `unusable` need none, since no kernel can reach them.
    pub fn revise_guards(&mut self, unusable: &[ItemId]) {
        if (!unusable.is_empty() || self.outside.iter().any(|(_, item)| item.is_none()))
            && let Ok(found) = Dependencies::without(&self.program, self.scope, unusable)
        {
            (self.library, self.primitives, self.past_globs) = (found.library, found.primitives, found.past_globs);
        }
    }

    /// Whether the chain runs in an inner module: see [`device_module`](super::device_module).
    pub fn is_inner(&self) -> bool {
        self.program.origin(self.scope).is_whole_module() && !crate::source::is_in_editor()
    }

    /// This link's input again, with more items in the unit, for further links that add the bundles of `paths`.
    pub fn extended(&self, more_items: &TokenStream, paths: &[Vec<Segment>]) -> TokenStream {
        let (Self { id, header, items, chain: (known, bundles), .. }, keys) =
            (self, paths.iter().map(|path| Segment::join(path)));
        quote!({ #id { #header } { #items #more_items } [#known #(#keys)*] } #(#bundles)*)
    }

    /// The number of the unit that a scope belongs to, unless it is a block's.
    pub fn unit_id(&self, scope: ScopeId) -> Option<&TokenTree> {
        self.unit_ids.iter().find(|(known, _)| *known == scope).map(|(_, id)| id)
    }

    /// Records for later exports that rustc cannot cross-check one of the unit's items.
    pub fn add_unchecked(&mut self, id: ItemId, error: &Error) {
        let subject = fact_subject(&self.program, id, error);
        self.facts.extend(quote!(unchecked #subject));
    }

    /// The unit as bundles carry it.
    pub fn unit(&self, is_broken: bool) -> TokenStream {
        self.unit_with(&self.items, is_broken)
    }

    fn unit_with(&self, items: &TokenStream, is_broken: bool) -> TokenStream {
        let Self { id, links, facts, .. } = self;
        let traits = self.program.unimported_traits(self.scope);
        quote!((#id #is_broken { #items } [#links] #facts #(lacks #traits)*))
    }

    /// Whether another unit can be checked without this one's dependencies.
    pub(super) fn is_sealed(&self) -> bool {
        let has_members = |id| matches!(self.program.item(id).kind, ItemKind::Impl { .. } | ItemKind::Trait { .. });
        // This unit's own paths are linked by now, so it is read anew.
        let fresh = Program::new();
        !self.unit_ids[1..].iter().any(|&(unit, _)| self.program.items_in(unit).into_iter().any(has_members))
            && declare(&fresh, self.items.clone())
                .and_then(|scope| Dependencies::of_interface(&fresh, scope))
                .is_ok_and(|found| found.outside.is_empty())
    }

    /// The unit without the functions that travel as parts, and those.
    pub fn sliced(&self, is_broken: bool) -> (TokenStream, Option<Slices>) {
        let slices = self.is_inner().then(|| Slices::new(&self.id, &self.items)).flatten();
        (self.unit_with(slices.as_ref().map_or(&self.items, |slices| &slices.rest), is_broken), slices)
    }
}
