//! The chain of a `#[device] mod`, whose items may be for the host alone, and may name things that are not marked.
//!
//! rustc cannot tell that a module lacks a macro of some name while any macro call in it is waiting, since that call
//! might define one. So the chain runs in an inner module, which the device module re-exports from. What the last link
//! writes for the device module itself comes back through one more macro, which is called in a block.

use super::cycle::Membership;
use super::{MAX_LINKS, optional};
use crate::items::Segment;
use crate::lints::allow_everything;
use crate::source::Module;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

pub(super) fn chain(
    paths: &[Vec<Segment>],
    unit: &TokenStream,
    header: &TokenStream,
    exports: &[(syn::Visibility, syn::Ident)],
    module: Option<&Module>,
    membership: Option<&Membership>,
    core: &syn::Path,
) -> TokenStream {
    let id = super::fingerprint(unit);
    let (peers, stage) = membership.map(Membership::entrance).unwrap_or_default();
    let input = super::first_input(id, header, unit, paths);
    let (inner, allow) = (format_ident!("__device_module"), allow_everything());
    // An optional link takes more of rustc's `recursion_limit`, so in a long chain only some links can be.
    let room = MAX_LINKS - membership.map_or(0, Membership::depth);
    let spare = room.saturating_sub(paths.len()) / (optional::DEPTH_OF_LINK - 1);
    let is_marked: Vec<_> =
        paths.iter().map(|path| module.is_some_and(|module| module.resolve(&Segment::names(path)).is_some())).collect();
    let mut order: Vec<_> = (0..paths.len()).collect();
    order.sort_by_key(|&i| is_marked[i]);
    let (mut imports, mut modules, mut links) = (TokenStream::new(), TokenStream::new(), Vec::new());
    for (i, path) in paths.iter().enumerate() {
        if super::imports::is_misspelt(path) || super::imports::has_no_macro(path, true) {
            links.push(quote!(#core::__private::missing_dependency));
            continue;
        }
        let Segment { ident: last, span, .. } = &path[path.len() - 1];
        let name = format_ident!("device_item_{i}", span = *span);
        // The import is of the item's module. To tell that an import of the item itself brought no macro, rustc would
        // wait for every module that this one has a glob of.
        let home = match &path[..] {
            [_] => None,
            [root, _] if root.name == "self" => None,
            // `::name` is a crate.
            [root, _] if root.name.is_empty() => {
                links.push(quote!(#core::__private::missing_dependency));
                continue;
            }
            _ => {
                let (import, home) = (format_ident!("__device_{id}_link_{i}", span = *span), &path[..path.len() - 1]);
                let home = Segment::tokens(home);
                imports.extend(quote!(#allow use #home as #import;));
                Some(quote!(::#import))
            }
        };
        if order.iter().take(spare).all(|&chosen| chosen != i) {
            links.push(quote!(super #home::#last));
            continue;
        }
        let import = match is_marked[i] {
            true => quote!(pub(super) use super::super #home::#last),
            // The name may be a mistake, which rustc reports where it is used. Its import must not fail and end the chain.
            false => quote! {
                mod names { pub use super::super::super #home::*; pub mod #last {} }
                pub(super) use names::#last
            },
        };
        modules.extend(optional::link(&name, &import, core));
        links.push(quote!(#name::link));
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
        const _: () = { use self::#inner::checks as device_code; device_code! {} };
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
