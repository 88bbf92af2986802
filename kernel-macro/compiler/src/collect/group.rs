//! Makes one unit of a module's lone `#[device]` items, where one of them is an `impl` or a trait.
//!
//! An `impl` has no name by which a chain could ask for it. So each item parks its tokens under the position of its
//! attribute, and the first gathers them all and treats them as the items of a `#[device] mod`.

use super::parking;
use crate::lints::allow_everything;
use crate::source::Module;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// The most items that one chain gathers, each at one level of rustc's `recursion_limit`.
const MAX_CHUNK: usize = 64;

/// What stands beside an item of a group. `offset` is where its attribute starts.
pub fn part(module: &Module, offset: usize, item: &TokenStream, core: &syn::Path) -> TokenStream {
    let (name, allow) = (|offset: &usize| format_ident!("__device_part_{offset}"), allow_everything());
    let (own, link) = (name(&offset), parking::link("parked", &quote!({ #item })));
    let mut output = quote!(#[doc(hidden)] #allow mod #own { #link });
    if module.lone_items().first() == Some(&offset) {
        let mut chunks = Vec::new();
        for offsets in module.lone_items().chunks(MAX_CHUNK) {
            let (chunk, parts) = (format_ident!("__device_chunk_{}", offsets[0]), offsets.iter().map(name));
            let call =
                parking::resume(parts.map(|part| quote!(super::#part::parked)), "park", &TokenStream::new(), core);
            output.extend(quote!(#[doc(hidden)] #allow mod #chunk { #call }));
            chunks.push(quote!(self::#chunk::parked));
        }
        let here = proc_macro2::Literal::usize_unsuffixed(offset);
        output.extend(parking::resume(chunks.into_iter(), "group", &quote!(#here), core));
    }
    output
}
