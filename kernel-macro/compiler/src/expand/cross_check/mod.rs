//! A copy of a function that compiles only if rustc reads it as we did.
//!
//! `rewrite` puts the checks into the body, and `members` writes those that concern methods and traits. This file and
//! `trait_impl` find the copy a place where `Self` and the generics mean what they do in the original.

mod members;
mod rewrite;
mod trait_impl;

pub use members::{trait_mark, with_trait_mark};

use crate::collect::Linked;
use crate::error::Result;
use crate::items::{ItemId, ItemKind};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// Items and statements for a block, or nothing if there is nothing to check. After an error no kernel may use the item.
pub fn cross_check(linked: &Linked, id: ItemId, core: &syn::Path) -> Result<TokenStream> {
    let (program, item) = (&linked.program, linked.program.item(id));
    let (block, checks) = body_and_types(linked, id, core)?;
    let Some(block) = block else { return Ok(checks) };
    let ident = format_ident!("__cross_check_of_{}", item.name);
    let (mut signature, block) = match &item.kind {
        ItemKind::Function(function) => (
            syn::Signature { ident, generics: item.generics.clone(), constness: None, ..function.signature.clone() },
            block,
        ),
        ItemKind::Const { ty, .. } => (syn::parse_quote!(fn #ident()), syn::parse_quote!({ let _: #ty = #block; })),
        _ => return Ok(checks),
    };
    crate::syntax::remove_parameter_attributes(&mut signature);
    let Some(parent_id) = item.parent else { return Ok(quote!(#checks #signature #block)) };
    let parent = program.item(parent_id);
    let (generics, arguments, bounds) = parent.generics.split_for_impl();
    let copy = match &parent.kind {
        ItemKind::Impl { trait_path: None, self_ty } => quote!(impl #generics #self_ty #bounds { #signature #block }),
        ItemKind::Impl { .. } => trait_impl::copy(program, id, signature, &block)?,
        _ => {
            let name = syn::Ident::new_raw(&parent.name, parent.span);
            quote!(trait __CrossCheck #generics: #name #arguments #bounds { #signature #block })
        }
    };
    Ok(quote!(#checks #copy))
}

/// As [`rewrite::checked_body`], with the checks of the constants in the item's types, such as arrays' lengths.
fn body_and_types(linked: &Linked, id: ItemId, core: &syn::Path) -> Result<(Option<syn::Block>, TokenStream)> {
    let (program, item) = (&linked.program, linked.program.item(id));
    let (block, mut checks) = rewrite::checked_body(linked, id, core)?;
    // Inferring a body has read the types around it.
    if item.as_function().is_none_or(|function| function.body.is_none()) {
        crate::infer::infer_type_constants(program, id);
    }
    let mut seen = Vec::new();
    for (_, body) in program.type_constants.borrow().clone().iter().filter(|(owner, _)| *owner == id) {
        let more = members::checks(linked, &body.choices, core)?;
        if !seen.contains(&more.to_string()) {
            seen.push(more.to_string());
            checks.extend(quote!({ #more }));
        }
    }
    Ok((block, checks))
}
