//! The tokens that a chain carries.
//!
//! ```text
//! input  = { id { header } { items } [ "path"* ] } bundle*    one bundle for each path, in order
//! bundle = { id "name" unit* } | { }                          the item, its unit and all that it needs; or unmarked
//! unit   = ( id is_broken { items } [ ("path" id "name")* ] )
//! ```

use super::{Dependencies, LibraryUse};
use crate::error::{Error, Result};
use crate::items::{ItemId, Program, ScopeId, Segment};
use crate::lints::allow;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{format_ident, quote};

/// A unit with everything that it depends on.
pub struct Linked {
    pub program: Program,
    pub scope: ScopeId,
    pub header: TokenStream,
    /// Each outside path, and its item if it has a marked one.
    pub outside: Vec<(Vec<Segment>, Option<ItemId>)>,
    pub library: Vec<LibraryUse>,
    /// Whether a dependency has an error, which was reported where it is defined.
    pub has_broken_dependency: bool,
    /// Whether the chain had a link for each outside path.
    pub is_whole: bool,
    id: TokenTree,
    unit_ids: Vec<(ScopeId, TokenTree)>,
    pub items: TokenStream,
    links: TokenStream,
    dependencies: Vec<TokenTree>,
}

fn contents(tree: &TokenTree) -> TokenStream {
    if let TokenTree::Group(group) = tree { group.stream() } else { TokenStream::new() }
}

fn parts(tree: &TokenTree) -> Vec<TokenTree> {
    contents(tree).into_iter().collect()
}

fn text(tree: &TokenTree) -> String {
    tree.to_string().trim_matches('"').to_owned()
}

fn malformed() -> Error {
    Error::new(
        Span::call_site(),
        "a device item here was compiled by another version of kernel-core: use one version throughout",
    )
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
        let (scope, Dependencies { outside, library }) = super::load(&program, &contents(items))?;
        let bundles: Vec<_> = bundles.iter().map(parts).collect();

        let mut units: Vec<(String, ScopeId, Vec<TokenTree>)> = Vec::new();
        let mut unit_ids = vec![(scope, id.clone())];
        let (mut dependencies, mut has_broken_dependency) = (Vec::new(), false);
        for unit in bundles.iter().flat_map(|bundle| bundle.iter().skip(2)) {
            let [id, is_broken, items, links] = &parts(unit)[..] else { return Err(malformed()) };
            if units.iter().all(|(known, ..)| *known != text(id)) {
                units.push((
                    text(id),
                    program.add_scope(None, syn::parse2::<syn::File>(contents(items))?.items)?,
                    parts(links),
                ));
                unit_ids.push((units[units.len() - 1].1, id.clone()));
                dependencies.push(unit.clone());
                has_broken_dependency |= text(is_broken) == "true";
            }
        }
        let find = |id: &TokenTree, name: &TokenTree| {
            let id = text(id);
            program.declared(units.iter().find(|(known, ..)| *known == id)?.1, &text(name))
        };
        for (_, scope, links) in &units {
            links.as_chunks().0.iter().for_each(|[path, id, name]| program.link(*scope, text(path), find(id, name)));
        }

        let mut links = TokenStream::new();
        let (paths, mut is_whole): (Vec<_>, _) = (parts(paths).iter().map(text).collect(), true);
        let outside = outside.into_iter().map(|path| {
            let key = Segment::join(&path);
            let bundle = paths.iter().zip(&bundles).find(|(path, _)| **path == key);
            is_whole &= bundle.is_some();
            let item = bundle.and_then(|(_, bundle)| bundle.first_chunk()).and_then(|[id, name]| {
                links.extend(quote!(#key #id #name));
                find(id, name)
            });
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
            has_broken_dependency,
            is_whole,
            id: id.clone(),
            unit_ids,
            items: contents(items),
            links,
            dependencies,
        })
    }

    /// The number of the unit that a scope belongs to, unless it is a block's.
    pub fn unit_id(&self, scope: ScopeId) -> Option<&TokenTree> {
        self.unit_ids.iter().find(|(known, _)| *known == scope).map(|(_, id)| id)
    }

    /// The macro through which later code finds one of this unit's items. `position` tells those apart.
    pub fn export(
        &self,
        position: usize,
        name: &syn::Ident,
        visibility: &syn::Visibility,
        is_broken: bool,
    ) -> TokenStream {
        let Self { id, items, links, dependencies, .. } = self;
        let (text, number) = (crate::syntax::name_of(name), id.to_string());
        let (module, hidden) =
            (format_ident!("__device_{number}_{position}"), format_ident!("__device_{text}_{number}"));
        let allow = allow(
            "unused_macros, unused_imports, unreachable_pub, non_local_definitions",
            "clippy::crate_in_macro_def",
        );
        let (export, reach) = match visibility {
            syn::Visibility::Public(_) => (quote!(#[doc(hidden)] #[macro_export]), quote!(pub)),
            _ => (TokenStream::new(), quote!(pub(crate))),
        };
        // The module ends the macro's scope. rustc searches all that are in scope for each later import, one by one.
        quote! {
            #[doc(hidden)]
            #allow
            mod #module {
                #export
                macro_rules! #hidden {
                    ([$($next:tt)*] $($rest:tt)*) => {
                        $($next)*! { $($rest)* { #id #text (#id #is_broken { #items } [#links]) #(#dependencies)* } }
                    };
                }
                #reach use #hidden as link;
            }
            #[doc(hidden)]
            #[allow(unused_imports, unreachable_pub)]
            #visibility use #module::link as #name;
        }
    }
}
