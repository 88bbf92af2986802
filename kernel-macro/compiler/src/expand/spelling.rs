//! Writes an inferred type as Rust that means it anywhere, though a macro knows no path to a user's type.
//!
//! Each marked type is filed under a number, by an `impl` of `Finds`. As that is the only one for the number, rustc
//! infers the type from it.

use crate::collect::Linked;
use crate::items::{Item, ItemId};
use crate::types::Ty;
use proc_macro2::{Literal, Span, TokenStream};
use quote::{format_ident, quote};

/// One of the library's `#[rust(..)]` paths.
pub fn library_path(path: &[&str], core: &syn::Path) -> TokenStream {
    let segments = path.iter().map(|segment| format_ident!("{segment}"));
    match path[0] {
        "core" => quote!(#(::#segments)*),
        root => {
            let segments = segments.skip(usize::from(root == "crate"));
            quote!(#core #(::#segments)*)
        }
    }
}

/// `None` if it has a part that cannot be written, such as a closure.
pub fn spell(linked: &Linked, ty: &Ty, core: &syn::Path) -> Option<TokenStream> {
    let (program, part) = (&linked.program, |part: &Ty| spell(linked, part, core));
    Some(match ty {
        Ty::Tuple(parts) => {
            let parts = parts.iter().map(part).collect::<Option<Vec<_>>>()?;
            quote!((#(#parts,)*))
        }
        Ty::Array(parts) => {
            let (element, len) = (part(&parts[0])?, ty.as_array()?.1);
            quote!([#element; #len])
        }
        Ty::Slice(element) => part(element).map(|element| quote!([#element]))?,
        Ty::Ref(pointee, true) => part(pointee).map(|pointee| quote!(&mut #pointee))?,
        Ty::Ref(pointee, false) => part(pointee).map(|pointee| quote!(&#pointee))?,
        _ if let Some(name) = ty.glam_name(program) => library_path(&["glam", &name], core),
        Ty::Adt(id, arguments) => {
            let arguments = spell_arguments(linked, *id, arguments, core)?;
            if program.in_library(*id) {
                let path = library_path(program.rust_path(*id)?, core);
                return Some(quote!(#path<#(#arguments),*>));
            }
            let (number, key) = (number(linked, *id, core)?, key(&program.item(*id), arguments)?);
            quote!(<#number as #core::__private::Finds<_, #key>>::Type)
        }
        _ => {
            let name = format_ident!("{}", ty.primitive_name()?);
            quote!(::core::primitive::#name)
        }
    })
}

/// As [`spell`], with no stand-ins.
pub fn spell_exactly(linked: &Linked, ty: &Ty, core: &syn::Path) -> Option<TokenStream> {
    spell(linked, ty, core)
        .filter(|_| !ty.contains(&|part| !matches!(part, Ty::Const(_)) && spell(linked, part, core).is_none()))
}

/// The arguments of a struct or an enum. Where it has no bounds, `()` stands in for a type that cannot be written.
pub fn spell_arguments(linked: &Linked, id: ItemId, arguments: &[Ty], core: &syn::Path) -> Option<Vec<TokenStream>> {
    let item = linked.program.item(id);
    let takes_any = !item.has_bounds() && !linked.program.in_library(id);
    let argument = |(parameter, argument): (&syn::GenericParam, &Ty)| match (parameter, argument) {
        (syn::GenericParam::Const(parameter), &Ty::Const(value)) => {
            let is_flag = crate::syntax::mentions_word(&parameter.ty, "bool");
            let (flag, number) = (value != 0, Literal::i128_unsuffixed(value));
            Some(if is_flag { quote!(#flag) } else { quote!({ #number }) })
        }
        (syn::GenericParam::Const(_), _) => None,
        _ => spell(linked, argument, core).or_else(|| takes_any.then(|| quote!(()))),
    };
    item.parameters().zip(arguments).map(argument).collect()
}

/// The `impl` that files one of the unit's own types.
pub fn filing(linked: &Linked, id: ItemId, core: &syn::Path) -> Option<TokenStream> {
    let item = linked.program.item(id);
    item.as_adt()?;
    let raw = |name: &str| syn::Ident::new_raw(name, Span::call_site());
    let parameters = item.parameter_names.iter().map(|name| raw(name)).map(|name| quote!(#name)).collect();
    let (name, number, key) =
        (syn::Ident::new_raw(&item.name, item.span), number(linked, id, core)?, key(&item, parameters)?);
    let (generics, arguments, bounds) = item.generics.split_for_impl();
    Some(
        quote!(impl #generics #core::__private::Finds<#name #arguments, #key> for #number #bounds { type Type = #name #arguments; }),
    )
}

fn number(linked: &Linked, id: ItemId, core: &syn::Path) -> Option<TokenStream> {
    let program = &linked.program;
    let scope = program.item(id).scope;
    let (unit, position) = (linked.unit_id(scope)?, program.items_in(scope).iter().position(|&item| item == id)?);
    Some(quote!(#core::__private::Filed<#unit, #position>))
}

/// A type's arguments as one type. `None` if a bound names `Self`, which in the `impl` would be the number, or if a
/// constant is not a `usize`.
fn key(item: &Item, arguments: Vec<TokenStream>) -> Option<TokenStream> {
    let (parameters, bounds) = (&item.generics.params, &item.generics.where_clause);
    if item.is_generic() && crate::syntax::mentions_word(&quote!(#parameters #bounds), "Self") {
        return None;
    }
    let part = |(parameter, argument): (&syn::GenericParam, TokenStream)| match parameter {
        syn::GenericParam::Const(parameter) => {
            crate::syntax::mentions_word(&parameter.ty, "usize").then(|| quote!([(); #argument]))
        }
        _ => Some(quote!(*const #argument)),
    };
    let parts = item.parameters().zip(arguments).map(part).collect::<Option<Vec<_>>>()?;
    Some(quote!((#(#parts,)*)))
}
