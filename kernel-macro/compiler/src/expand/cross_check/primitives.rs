//! Has rustc confirm that a path such as `u32::MAX` names a member of the primitive type.
//!
//! rustc first looks in a module named `u32`, if one is in scope. Such modules are common, since `std` and glam have
//! them, so each member is compared on its own with that of `<u32>`.

use crate::choices::PrimitiveConstant;
use crate::expand::at_span;
use crate::expand::report::assertion;
use crate::items::{Namespace, Program, Resolved, ScopeId, segments_of};
use crate::syntax::{is_capitalized, name_of};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

/// The primitive type, if this path seems to name one of its functions.
pub fn owner_of_function(program: &Program, scope: ScopeId, path: &syn::ExprPath) -> Option<&'static str> {
    if path.qself.is_some() || path.path.segments.len() != 2 || is_capitalized(&name_of(&path.path.segments[1].ident)) {
        return None;
    }
    match program.resolve(scope, &segments_of(&path.path), Namespace::Value) {
        Resolved::Primitive(ty, 1) => ty.primitive_name(),
        _ => None,
    }
}

/// An expression for the same function, which compiles only if it is the primitive's. Each function has its own type.
pub fn same_function(primitive: &str, path: &syn::ExprPath) -> TokenStream {
    let (member, variable) = (&path.path.segments[1], syn::Ident::new("__function", Span::mixed_site()));
    let primitive = syn::Ident::new(primitive, member.ident.span());
    quote_spanned!(member.ident.span()=> ({ let mut #variable = <::core::primitive::#primitive>::#member; #variable = #path; #variable }))
}

/// Blocks that compile only if each constant is the primitive's, or as good as that.
pub fn same_constants(constants: &[PrimitiveConstant]) -> TokenStream {
    let mut checks = TokenStream::new();
    for (i, PrimitiveConstant { primitive, name, is_standard, span }) in constants.iter().enumerate() {
        if constants[..i].iter().any(|earlier| earlier.primitive == *primitive && earlier.name == *name) {
            continue;
        }
        let (ty, member) = (format_ident!("{primitive}"), syn::Ident::new_raw(name, *span));
        let check = if *is_standard {
            let is_same = quote!({
                let [__written, __own] = [#ty::#member, <::core::primitive::#ty>::#member];
                __written == __own || (__written != __written && __own != __own)
            });
            let message = format!(
                "a module named `{ty}` has its own `{name}`, which device code cannot see: rename the module, or write `<{ty}>::{name}` for the type's"
            );
            assertion(&is_same, &message, *span)
        } else {
            // A trait's constant may have a type that cannot be compared, so no module may have the name at all.
            quote!(mod __intended { pub use ::core::primitive::#ty; } { use __intended::*; use #ty as _; })
        };
        checks.extend(at_span(quote!({ #check }), *span));
    }
    checks
}
