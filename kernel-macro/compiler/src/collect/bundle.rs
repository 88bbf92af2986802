//! The tokens that a chain carries.
//!
//! ```text
//! input  = { id { header } { items } [ "path"* ] } bundle*    one bundle for each path, in order
//! bundle = { id "name" unit* } | { }                          the item, its unit and all that it needs; or unmarked
//! unit   = ( id is_broken { items } [ ("path" id "name")* ] fact* )
//! fact   = inside id | beside id                              a device module around the unit, or in its crate
//!        | unchecked (position "reason")                      an item that rustc cannot cross-check
//!        | refused (position "reason")                        an item that is for the host alone
//! ```
//!
//! The items may start with an inner attribute that tells their [`Origin`].

use super::{Dependencies, LibraryUse, PastGlob};
use crate::error::{Error, Result};
use crate::items::{ItemId, Nearness, Origin, Program, ScopeId, Segment};
use proc_macro2::{Literal, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};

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
    dependencies: Vec<TokenTree>,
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
    tree.to_string().trim_matches('"').to_owned()
}

/// The item at this position of a unit, and what is wrong with it.
fn fact_subject(position: usize, error: &Error) -> TokenStream {
    let (position, mut reason) = (Literal::usize_unsuffixed(position), Literal::string(&error.message));
    reason.set_span(error.span);
    quote!((#position #reason))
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

/// How close the code at `place`, in the crate being compiled, seems to be to a device module.
fn nearness(place: impl FnOnce() -> Option<Span>, module: &Origin) -> Nearness {
    let Origin::DeviceModule { braces, crate_name } = module else { return Nearness::OtherCrate };
    if std::env::var("CARGO_CRATE_NAME").unwrap_or_default() != *crate_name {
        return Nearness::OtherCrate;
    }
    let is_inside =
        |place: Span| place.file() == braces.file() && (braces.start()..braces.end()).contains(&place.start());
    // An editor tells no positions, and a false error there is worse than a missing one.
    if place().is_some_and(is_inside) || crate::source::is_in_editor() { Nearness::Inside } else { Nearness::SameCrate }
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
        let bundles: Vec<_> = bundles.iter().map(parts).collect();

        let mut units: Vec<(String, ScopeId, Vec<TokenTree>, Vec<TokenTree>)> = Vec::new();
        let mut unit_ids = vec![(scope, id.clone())];
        let (mut dependencies, mut has_broken_dependency) = (Vec::new(), false);
        for unit in bundles.iter().flat_map(|bundle| bundle.iter().skip(2)) {
            let [id, is_broken, items, links, facts @ ..] = &parts(unit)[..] else { return Err(malformed()) };
            let number = text(id);
            if units.iter().all(|(known, ..)| *known != number) {
                units.push((number, declare(&program, contents(items))?, parts(links), facts.to_vec()));
                unit_ids.push((units[units.len() - 1].1, id.clone()));
                dependencies.push(unit.clone());
                has_broken_dependency |= text(is_broken) == "true";
            }
        }
        let own_id = text(id);
        let find = |id: &TokenTree, name: &TokenTree| {
            let id = text(id);
            // In a cycle, a link may lead back to the unit itself.
            let unit = units.iter().find(|(known, ..)| *known == id).map(|unit| unit.1);
            program.declared(unit.or((id == own_id).then_some(scope))?, &text(name))
        };
        let (mut unchecked, mut facts) = (Vec::new(), TokenStream::new());
        for (item, error) in &refused {
            let subject = fact_subject(program.position(*item), error);
            facts.extend(quote!(refused #subject));
        }
        program.refusals.borrow_mut().extend(refused);
        for ((_, unit, links, unit_facts), (_, id)) in units.iter().zip(&unit_ids[1..]) {
            links.as_chunks().0.iter().for_each(|[path, id, name]| program.link(*unit, text(path), find(id, name)));
            for [kind, subject] in unit_facts.as_chunks().0 {
                if let [position, TokenTree::Literal(reason)] = &parts(subject)[..] {
                    let item = text(position).parse().ok().and_then(|i: usize| program.items_in(*unit).get(i).copied());
                    let reason: syn::LitStr = syn::parse2(quote!(#reason))?;
                    let (item, reason) = (item.ok_or_else(malformed)?, Error::new(reason.span(), reason.value()));
                    match text(kind) == "refused" {
                        true => drop(program.refusals.borrow_mut().insert(item, reason)),
                        false => unchecked.push((item, reason)),
                    }
                } else if let Some((_, module, ..)) = units.iter().find(|(known, ..)| *known == text(subject)) {
                    let nearness = if text(kind) == "inside" { Nearness::Inside } else { Nearness::SameCrate };
                    program.set_nearness(*unit, *module, nearness);
                }
            }
            let place = || program.items_in(scope).first().map(|&item| program.item(item).span);
            let nearness = nearness(place, &program.origin(*unit));
            if nearness > Nearness::OtherCrate {
                program.set_nearness(scope, *unit, nearness);
                facts.extend(if nearness == Nearness::Inside { quote!(inside #id) } else { quote!(beside #id) });
            }
        }

        let mut links = TokenStream::new();
        let (paths, mut is_whole): (Vec<_>, _) = (parts(paths).iter().map(text).collect(), true);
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
            dependencies,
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

    /// Records for later exports that rustc cannot cross-check the item at this position of the unit.
    pub fn add_unchecked(&mut self, position: usize, error: &Error) {
        let subject = fact_subject(position, error);
        self.facts.extend(quote!(unchecked #subject));
    }

    /// The unit as bundles carry it.
    pub fn unit(&self, is_broken: bool) -> TokenStream {
        let Self { id, items, links, facts, .. } = self;
        quote!((#id #is_broken { #items } [#links] #facts))
    }

    /// The unit and all that it needs.
    pub fn units(&self, is_broken: bool) -> TokenStream {
        let (unit, dependencies) = (self.unit(is_broken), &self.dependencies);
        quote!(#unit #(#dependencies)*)
    }
}
