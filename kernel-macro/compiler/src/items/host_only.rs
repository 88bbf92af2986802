//! Sets aside the items of a device module that kernels cannot have, which the host may still use.
//!
//! A named item becomes a stand-in that holds the error. An `impl` or an inherent member is left out, and is then like
//! any other that is not marked: the cross-check makes sure that no kernel needed it.

use super::attributes::refuse_macros;
use super::{Item, ItemKind, ScopeId};
use crate::error::{Error, Result, refuse};
use crate::syntax::{bare_type, declaration, is_capitalized, last_segment, name_of};
use proc_macro2::Span;

/// The names of the types that have an `impl Drop` among these items, each with that `impl`'s position.
pub fn destructors<'a>(items: impl IntoIterator<Item = &'a syn::Item>) -> Vec<(String, Span)> {
    let destructor = |item: &syn::Item| match item {
        syn::Item::Impl(syn::ItemImpl { trait_: Some((path, _)), self_ty, impl_token, .. })
            if last_segment(path).ident == "Drop"
                && let syn::Type::Path(ty) = bare_type(self_ty) =>
        {
            Some((name_of(&last_segment(&ty.path).ident), impl_token.span))
        }
        _ => None,
    };
    items.into_iter().filter_map(destructor).collect()
}

/// Refuses a constant or a type whose name looks like a variable's or a module's.
pub fn check_capital(item: &syn::Item) -> Result<()> {
    match declaration(item) {
        Some((_, name)) if !matches!(item, syn::Item::Fn(_)) && !is_capitalized(&name_of(name)) => refuse!(
            name.span(),
            "device code tells constants and types from variables and modules by their capitals: start this name with one"
        ),
        _ => Ok(()),
    }
}

/// As [`Item::new`], with a stand-in where that fails.
pub fn reduce(mut item: syn::Item, scope: ScopeId, destructors: &[(String, Span)]) -> (Item, Vec<Item>) {
    if let syn::Item::Impl(syn::ItemImpl { trait_: None, items, .. }) = &mut item {
        items.retain(|member| match member {
            syn::ImplItem::Fn(function) => function.sig.asyncness.is_none() && refuse_macros(&function.attrs).is_ok(),
            syn::ImplItem::Const(constant) => refuse_macros(&constant.attrs).is_ok(),
            _ => false,
        });
    }
    let name = match &item {
        syn::Item::Union(syn::ItemUnion { ident, .. }) => Some(ident),
        other => declaration(other).map(|(_, name)| name),
    };
    let (name, span) = name.map_or_else(|| (String::new(), Span::call_site()), |name| (name_of(name), name.span()));
    let reduced = match destructors.iter().find(|(owner, _)| *owner == name) {
        Some(&(_, span)) => Err(Error::new(span, "kernels run no destructors: remove this, and call a method instead")),
        None => check_capital(&item).and_then(|()| Item::new(item, scope)),
    };
    reduced.unwrap_or_else(|error| {
        (Item::with_name(name, span, scope, Default::default(), ItemKind::Refused(error)), Vec::new())
    })
}
