//! What the host passes for a type that a kernel takes, worked out from the type's syntax.

use crate::syntax::{bare_type, is_capitalized, last_segment, mentions, mentions_word, name_of};
use crate::types::Ty;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;

pub const ATOMICS: [&str; 6] = ["AtomicU32", "AtomicI32", "AtomicU64", "AtomicI64", "AtomicF32", "AtomicF64"];

pub struct HostSide {
    pub ty: TokenStream,
    /// Whether the host passes a view, which callers may give as anything that converts to one.
    pub is_view: bool,
    /// The `where` predicate that `ty` and `encode` need. It names a lifetime, so that a false one is no error until it
    /// is used.
    pub bound: TokenStream,
    /// The path of a function that adds the host's value to `&mut Arguments`.
    pub encode: TokenStream,
    pub scalars: TokenStream,
}

/// The lifetime of a launch's borrows.
pub fn launch_lifetime() -> syn::Lifetime {
    syn::Lifetime::new("'launch", Span::call_site())
}

/// Whether a type is a parameter with the bound `Stored`, and so may be an atomic.
fn is_stored_parameter(ty: &syn::Type, generics: &syn::Generics) -> bool {
    let syn::Type::Path(ty) = bare_type(ty) else { return false };
    generics
        .type_params()
        .any(|parameter| ty.path.is_ident(&parameter.ident) && mentions_word(&parameter.bounds, "Stored"))
}

pub fn mentions_atomics(ty: &syn::Type) -> bool {
    // As in `T::Atomic`, for a `T` that is `Real`.
    matches!(innermost_element(ty), syn::Type::Path(ty) if ty.path.segments.len() > 1 && last_segment(&ty.path).ident == "Atomic" && (ty.qself.is_some() || is_capitalized(&name_of(&ty.path.segments[0].ident))))
        || mentions(ty, &|tree| ATOMICS.contains(&tree.to_string().as_str()))
}

pub fn mentions_type_parameter(ty: &syn::Type, generics: &syn::Generics) -> bool {
    mentions(
        ty,
        &|tree| matches!(tree, TokenTree::Ident(ident) if generics.type_params().any(|parameter| parameter.ident == *ident)),
    )
}

/// What a type's slices and arrays end in.
pub fn innermost_element(ty: &syn::Type) -> &syn::Type {
    match bare_type(ty) {
        syn::Type::Slice(syn::TypeSlice { elem, .. }) | syn::Type::Array(syn::TypeArray { elem, .. }) => {
            innermost_element(elem)
        }
        other => other,
    }
}

/// Gives every lifetime one name.
pub struct OneLifetime<'a>(pub &'a syn::Lifetime);

impl VisitMut for OneLifetime<'_> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        if lifetime.ident != "static" {
            *lifetime = self.0.clone();
        }
    }
}

/// Whether a type is a number or an array of them, so that it is certainly its own host type.
pub fn is_numbers(ty: &syn::Type) -> bool {
    match bare_type(ty) {
        syn::Type::Array(array) => is_numbers(&array.elem),
        syn::Type::Path(path) => path
            .path
            .get_ident()
            .is_some_and(|name| name == "f16" || name == "bf16" || Ty::primitive(&name.to_string()).is_some()),
        _ => false,
    }
}

/// Whether a parameter is a buffer whose elements are not plainly numbers.
pub fn is_buffer_of_structs(ty: &syn::Type) -> bool {
    let syn::Type::Reference(syn::TypeReference { elem, .. }) = bare_type(ty) else { return false };
    !is_numbers(if let syn::Type::Slice(slice) = bare_type(elem) { &slice.elem } else { elem })
}

/// How the host passes a value of this type. `plain` says that the type holds no references unless it shows a lifetime,
/// which is true of a struct's fields.
pub fn host_side(
    ty: &syn::Type,
    generics: &syn::Generics,
    lifetime: &syn::Lifetime,
    plain: bool,
    core: &syn::Path,
) -> HostSide {
    let mut ty = bare_type(ty).clone();
    OneLifetime(lifetime).visit_type_mut(&mut ty);
    let syn::Type::Reference(reference) = &ty else {
        let parameter = quote!(#core::Parameter<#lifetime>);
        let shows_lifetime =
            mentions(&ty, &|tree| matches!(tree, TokenTree::Punct(punct) if matches!(punct.as_char(), '\'' | '&')));
        let (encode, scalars) = (quote!(<#ty as #parameter>::encode), quote!(<#ty as #parameter>::SCALARS));
        let is_real = |name| super::real::is_real_parameter(generics, &name_of(name));
        return if matches!(&ty, syn::Type::Path(path) if path.path.get_ident().is_some_and(is_real)) {
            // `Real` implies the bound, and rustc cannot choose between two statements of it.
            HostSide { ty: quote!(#ty), is_view: false, bound: quote!(#ty: ::core::marker::Sized), encode, scalars }
        } else if !shows_lifetime && (plain || is_numbers(&ty) || mentions_type_parameter(&ty, generics)) {
            HostSide {
                ty: quote!(#ty),
                is_view: false,
                bound: quote!(#ty: #core::Parameter<#lifetime, Host = #ty>),
                encode,
                scalars,
            }
        } else {
            HostSide {
                ty: quote_spanned!(ty.span()=> <#ty as #parameter>::Host),
                is_view: false,
                // Outliving the launch is what lets the type hold references to its own parameters.
                bound: if shows_lifetime { quote!(#ty: #parameter + #lifetime) } else { quote!(#ty: #parameter) },
                encode,
                scalars,
            }
        };
    };
    let element =
        if let syn::Type::Slice(slice) = bare_type(&reference.elem) { &*slice.elem } else { &*reference.elem };
    let (is_atomic, is_mutable) = (mentions_atomics(element), reference.mutability.is_some());
    let view = |ty, bound, encode| HostSide { ty, is_view: true, bound, encode, scalars: quote!(0) };
    let (kind, method) =
        if is_mutable || is_atomic { (quote!(ViewMut), quote!(write)) } else { (quote!(View), quote!(read)) };
    let encode = quote!(#core::__private::#method);
    if is_atomic {
        view(
            quote!(#core::ViewMut<#lifetime, <#element as #core::Stored>::Element>),
            quote!(for<'any> #element: #core::Stored),
            encode,
        )
    } else if plain && !is_mutable && is_stored_parameter(element, generics) {
        let bound = quote!(#core::checks::Lent<#lifetime>);
        view(quote!(<#element as #bound>::View), quote!(#element: #bound), quote!(<#element as #bound>::lend))
    } else if is_numbers(element) || mentions_type_parameter(element, generics) {
        view(quote!(#core::#kind<#lifetime, #element>), quote!(for<'any> #element: ::core::marker::Sized), encode)
    } else {
        // Only its trait tells whether a struct holds atomics, and so must be lent mutably.
        let bound = quote!(#core::checks::Element<#lifetime>);
        view(quote!(<#element as #bound>::#kind), quote!(#element: #bound), quote!(<#element as #bound>::#method))
    }
}
