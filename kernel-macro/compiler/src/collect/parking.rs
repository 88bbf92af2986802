//! Ends a chain by defining a macro that holds what it gathered, so that other chains can go on from there.

use super::optional;
use crate::lints::allow;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// Items that define `name` as a link, which appends these tokens.
pub fn link(name: &str, tokens: &TokenStream) -> TokenStream {
    let (hidden, name) = (format_ident!("{name}_link"), format_ident!("{name}"));
    let allow = allow("unused_macros, unused_imports", "clippy::crate_in_macro_def");
    quote! {
        #allow
        macro_rules! #hidden { ([$($next:tt)*] $($rest:tt)*) => { $($next)*! { $($rest)* #tokens } }; }
        #allow
        pub(crate) use #hidden as #name;
    }
}

/// The call that passes `input` through these links to `define!`, with `stage` before it to say what comes next.
pub fn resume(
    links: impl Iterator<Item = TokenStream>,
    stage: &str,
    input: &TokenStream,
    core: &syn::Path,
) -> TokenStream {
    let stage = format_ident!("{stage}");
    optional::call(links, &quote!(#stage #input), "define", core)
}
