//! A copy of a function that compiles only if rustc reads it as we did.
//!
//! `rewrite` puts the checks into the body, and `members` writes those that concern methods and traits. This file and
//! `trait_impl` find the copy a place where `Self` and the generics mean what they do in the original.

mod members;
mod primitives;
mod rewrite;
mod trait_impl;

pub use members::{call_of_mark, with_trait_mark};

use crate::collect::Linked;
use crate::error::Result;
use crate::items::{ItemId, ItemKind, Program};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// Items and statements for a block, or nothing if there is nothing to check. After an error no kernel may use the item.
pub fn cross_check(linked: &Linked, id: ItemId, core: &syn::Path) -> Result<TokenStream> {
    let (program, item) = (&linked.program, linked.program.item(id));
    let (block, checks) = body_and_types(linked, id, core)?;
    let Some(block) = block else { return Ok(checks) };
    // rustc's errors may show the copy's name. A member's must differ from the original's.
    let ident = match item.parent.is_none() && item.as_function().is_some() {
        true => syn::Ident::new_raw(&item.name, proc_macro2::Span::call_site()),
        false => format_ident!("__cross_check_of_{}", item.name),
    };
    let (mut signature, block) = match &item.kind {
        ItemKind::Function(function) => (
            syn::Signature { ident, generics: item.generics.clone(), constness: None, ..function.signature.clone() },
            block,
        ),
        ItemKind::Const { ty, .. } => (syn::parse_quote!(fn #ident()), syn::parse_quote!({ let _: #ty = #block; })),
        _ => return Ok(checks),
    };
    crate::syntax::remove_parameter_attributes(&mut signature);
    let copy = beside(program, id, signature, &block)?;
    Ok(quote!(#checks #copy))
}

/// Puts a function where `Self` and the generics of an `impl` or a trait mean what they do in the item `id`.
fn beside(program: &Program, id: ItemId, signature: syn::Signature, block: &syn::Block) -> Result<TokenStream> {
    let Some(parent_id) = program.parent(id) else { return Ok(quote!(#signature #block)) };
    let parent = program.item(parent_id);
    let (generics, arguments, bounds) = parent.generics.split_for_impl();
    Ok(match &parent.kind {
        ItemKind::Impl { trait_path: None, self_ty } => quote!(impl #generics #self_ty #bounds { #signature #block }),
        ItemKind::Impl { .. } => trait_impl::copy(program, id, signature, block)?,
        _ => {
            let name = syn::Ident::new_raw(&parent.name, parent.span);
            quote!(trait __CrossCheck #generics: #name #arguments #bounds { #signature #block })
        }
    })
}

/// As [`rewrite::checked_body`], with the checks of the constants in the item's types, such as arrays' lengths.
fn body_and_types(linked: &Linked, id: ItemId, core: &syn::Path) -> Result<(Option<syn::Block>, TokenStream)> {
    let (program, item) = (&linked.program, linked.program.item(id));
    let (block, mut checks) = rewrite::checked_body(linked, id, core)?;
    if let Some(constants) = rewrite::checked_constants(linked, id, core)? {
        let name = format_ident!("__cross_check_of_constants_{}", program.position(id));
        let signature: syn::Signature = syn::parse_quote!(fn #name());
        // A constant in a type can name no generic parameter, and `Self` only if that has none.
        let copy = match &item.kind {
            _ if !crate::syntax::mentions_word(&constants, "Self") => quote!(#signature #constants),
            ItemKind::Adt(_) => {
                let name = syn::Ident::new_raw(&item.name, item.span);
                quote!(impl #name { #signature #constants })
            }
            _ => beside(program, id, signature, &constants)?,
        };
        checks.extend(quote!({ #copy }));
    }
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
