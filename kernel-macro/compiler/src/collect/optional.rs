//! Links to items that may not be marked. An unmarked one adds an empty bundle, where a plain link would be an error.

use crate::items::Segment;
use crate::lints::allow_everything;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// How many levels of rustc's `recursion_limit` a [`link`] takes.
pub const DEPTH_OF_LINK: usize = 3;

/// The call that passes `input` through these links, and then to `kernel_core::__private::last`.
pub fn call(
    links: impl Iterator<Item = TokenStream>,
    input: &TokenStream,
    last: &str,
    core: &syn::Path,
) -> TokenStream {
    let last = format_ident!("{last}");
    let mut links = links.chain([quote!(#core::__private::#last)]);
    let first = links.next();
    quote!(#first! { #([#links])* #input })
}

/// A chain whose output need not be named from outside. An outer block offers what an import does not bring.
pub fn in_block(paths: &[Vec<Segment>], stem: &str, input: &TokenStream, last: &str, core: &syn::Path) -> TokenStream {
    let names: Vec<_> = (0..paths.len()).map(|i| format_ident!("{stem}_{i}")).collect();
    let (paths, allow) = (paths.iter().map(|path| Segment::tokens(path)), allow_everything());
    let call = call(names.iter().map(|name| quote!(#name)), input, last, core);
    quote! {
        const _: () = {
            #(#allow use #core::__private::missing_dependency as #names;)*
            { #(#allow use #paths as #names;)* { #call } }
        };
    }
}

/// A chain that may define names. It runs `depth` modules inside the one where the paths are valid, and they must not
/// lead into a function's body.
pub fn in_module(
    paths: &[Vec<Segment>],
    depth: usize,
    stem: &str,
    input: &TokenStream,
    core: &syn::Path,
) -> TokenStream {
    let names: Vec<_> = (0..paths.len()).map(|i| format_ident!("__{stem}_{i}")).collect();
    let (supers, allow) = (vec![quote!(super); depth + 1], allow_everything());
    let modules = paths.iter().zip(&names).map(|(path, name)| {
        let (written, rest) = (Segment::tokens(path), Segment::tokens(&path[1.min(path.len() - 1)..]));
        let import = match path[0].name.as_str() {
            "" | "crate" => quote!(pub(super) use #written),
            "super" => quote!(pub(super) use #(#supers::)* #written),
            "self" => quote!(pub(super) use #(#supers::)* #rest),
            _ => quote!(use #(#supers::)* *; pub(super) use #written),
        };
        link(name, &import, core)
    });
    let call = call(names.iter().map(|name| quote!(#name::link)), input, "define", core);
    quote!(#(#allow #modules)* #call)
}

/// A module whose macro `link` is an optional link. `import` is a `use` of the item, up to the end of its path.
///
/// The only scope outside a module is the prelude. So the item is imported under the name of the prelude's
/// `cfg_select!`, and that name is called with two arms. The standard macro takes the second, and a device item's the first.
pub fn link(module: &syn::Ident, import: &TokenStream, core: &syn::Path) -> TokenStream {
    link_to(module, import, &quote!(#module::either), core)
}

/// As [`link`], but if the imported item is marked, the link is the macro at the path `target`.
pub fn link_to(module: &syn::Ident, import: &TokenStream, target: &TokenStream, core: &syn::Path) -> TokenStream {
    quote! {
        mod #module {
            #import as cfg_select;
            pub(super) use cfg_select as either;
            macro_rules! optional_link {
                ($($input:tt)*) => {
                    #module::either! {
                        any() => { #target! { $($input)* } }
                        _ => { #core::__private::missing_dependency! { $($input)* } }
                    }
                };
            }
            pub(super) use optional_link as link;
        }
    }
}
