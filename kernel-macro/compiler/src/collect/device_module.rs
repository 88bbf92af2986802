//! The chain of a `#[device] mod`, whose items may be for the host alone, and may name things that are not marked.
//!
//! rustc cannot tell that a module lacks a macro of some name while any macro call in it is waiting, since that call
//! might define one. So the chain runs in an inner module, which the device module re-exports from. What the last link
//! writes for the device module itself comes back through one more macro, which is called in a block.

use super::cycle::Membership;
use super::{MAX_LINKS, optional};
use crate::items::Segment;
use crate::lints::allow_everything;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

pub(super) fn chain(
    paths: &[Vec<Segment>],
    unit: &TokenStream,
    header: &TokenStream,
    exports: &[(syn::Visibility, syn::Ident)],
    membership: Option<&Membership>,
    core: &syn::Path,
) -> TokenStream {
    let id = super::fingerprint(unit);
    let (peers, stage) = membership.map(Membership::entrance).unwrap_or_default();
    let input = super::first_input(id, header, unit, paths);
    let (inner, allow) = (format_ident!("__device_module"), allow_everything());
    // An optional link takes more of rustc's `recursion_limit`, so in a long chain only the first links can be.
    let room = MAX_LINKS - membership.map_or(0, Membership::depth);
    let optional_links = room.saturating_sub(paths.len()) / (optional::DEPTH_OF_LINK - 1);
    let (mut imports, mut modules, mut links) = (TokenStream::new(), TokenStream::new(), Vec::new());
    for (i, path) in paths.iter().enumerate() {
        if super::imports::is_misspelt(path) || super::imports::has_no_macro(path, true) {
            links.push(quote!(#core::__private::missing_dependency));
            continue;
        }
        let last = &path[path.len() - 1];
        let import = format_ident!("__device_{id}_link_{i}", span = last.span);
        // The import is of the item's module where there is one. To tell that an import of the item itself brought no
        // macro, rustc would wait for every module that this one has a glob of.
        let (imported, rest) = match &path[..] {
            [_] => (Segment::tokens(path), None),
            [root, _] if root.name == "self" || root.name.is_empty() => (Segment::tokens(path), None),
            _ => (Segment::tokens(&path[..path.len() - 1]), Some(&last.ident)),
        };
        let (rest, name) = (rest.map(|last| quote!(::#last)), format_ident!("device_item_{i}", span = last.span));
        imports.extend(quote!(#allow use #imported as #import;));
        if i < optional_links {
            modules.extend(optional::link(&name, &quote!(pub(super) use super::super::#import #rest), core));
            links.push(quote!(#name::link));
        } else {
            links.push(quote!(super::#import #rest));
        }
    }
    let call = optional::call(links.into_iter(), &quote!(#stage #input), "define", core);
    let exports = exports.iter().enumerate().map(|(position, (visibility, name))| {
        let export = export_name(position);
        quote!(#[doc(hidden)] #[allow(unused_imports, unreachable_pub)] #visibility use self::#inner::#export as #name;)
    });
    quote! {
        #imports
        #[doc(hidden)]
        #allow
        pub(crate) mod #inner { #peers #modules #call }
        #(#exports)*
        #allow
        const _: () = { self::#inner::checks! {} };
    }
}

/// The name under which the inner module offers the macro of an exported item.
pub fn export_name(position: usize) -> syn::Ident {
    format_ident!("item_{position}")
}

/// Items for the inner module that hand these statements to the device module.
pub fn hand_back(checks: &TokenStream) -> TokenStream {
    quote!(
        macro_rules! device_checks { () => { #checks }; }
        pub(super) use device_checks as checks;
    )
}
