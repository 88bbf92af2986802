//! Makes rustc confirm that each name means to it what it meant to us.
//!
//! A plain item can shadow a device item that came in by a glob, without shadowing its macro. And any item can
//! take a name that we read as the library's. Either would have the host run one thing and the device another.

use crate::forward::{Dependencies, LibraryUse, Linked};
use crate::items::{ItemId, ItemKind, Program, Segment};
use crate::lower::{Value, constant_value};
use crate::typed::Callee;
use crate::types::Ty;
use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote, quote_spanned};

/// rustc's error says that this name is ambiguous, and points at the user's.
const SHADOWED: &str = "an_unmarked_item_shadows_the_device_one";
/// How many elements of a constant array are compared.
const COMPARED_ELEMENTS: usize = 64;

pub fn guards(linked: &Linked, core: &TokenStream) -> TokenStream {
    let library = Dependencies::of(&linked.program, linked.scope).map(|found| found.library).unwrap_or_default();
    let library = library_guards(&library, core);
    let items = linked.outside.iter().filter_map(|(path, item)| item_guard(&linked.program, path, (*item)?));
    let allow = super::allow_everything();
    quote!(#library #allow const _: () = { #({ #items })* };)
}

pub fn library_guards(uses: &[LibraryUse], core: &TokenStream) -> TokenStream {
    // `Result` is often an alias with a default error, and a path from `core` has nothing to shadow it.
    let needs_guard = |used: &&LibraryUse| !matches!(used.written[0].name.as_str(), "Result" | "core" | "std");
    let (guards, allow) =
        (uses.iter().filter(needs_guard).map(|used| library_guard(used, core)), super::allow_everything());
    quote!(#allow const _: () = { #({ #guards })* };)
}

/// While it resolves an import, rustc rejects a name that a glob and an outer scope give to different items.
/// `module` must offer the intended item as [`SHADOWED`].
fn same_item(written: &[Segment], module: &TokenStream) -> TokenStream {
    let span = written[written.len() - 1].span;
    let (path, name) = (Segment::tokens(written), syn::Ident::new(SHADOWED, span));
    quote_spanned!(span=> use #path as #name; { use #module::*; use #name as _; })
}

fn library_guard(used: &LibraryUse, core: &TokenStream) -> TokenStream {
    let [root, rest @ ..] = used.path else { return TokenStream::new() };
    let (rest, root_name) = (rest.iter().map(|segment| format_ident!("{segment}")), format_ident!("{root}"));
    let root = match *root {
        "core" => quote!(::core),
        "crate" => core.clone(),
        _ => quote!(#core::#root_name),
    };
    let (intended, name) = (quote!(#root #(::#rest)*), format_ident!("{SHADOWED}"));
    // Rust has an unstable primitive of this name, which makes any import of it ambiguous.
    if used.path.ends_with(&["f16"]) {
        let written = Segment::tokens(&used.written);
        return quote!(let _: ::core::option::Option<#intended> = ::core::option::Option::None::<#written>;);
    }
    let same = same_item(&used.written, &quote!(__intended));
    quote!(mod __intended { pub(super) use #intended as #name; } #same)
}

/// The module beside a device function, through which a guard finds the function again.
pub fn companion(name: &syn::Ident, visibility: &syn::Visibility, is_in_plain_view: bool) -> TokenStream {
    let (alias, allow) = (format_ident!("{SHADOWED}"), super::allow_everything());
    let (inner, innermost) = (visibility_below(visibility, 1), visibility_below(visibility, 2));
    let import = if is_in_plain_view {
        quote!(#inner use super::#name as #alias;)
    } else {
        // A function in a body is out of `super`'s sight. A glob forgives that, and then the alias is of this module
        // alone. It also forgives a namesake among the module's own globs. But a glob for each function of a long
        // file takes quadratic time.
        quote! {
            mod siblings {
                pub use super::super::*;
                #innermost use super as #name;
            }
            #inner use self::siblings::#name as #alias;
        }
    };
    quote! {
        #[doc(hidden)]
        #allow
        #[allow(unreachable_pub)]
        #visibility mod #name {
            #import
            pub const __IS_MARKED: bool = true;
        }
    }
}

/// The same visibility, as written some modules further in.
fn visibility_below(visibility: &syn::Visibility, levels: usize) -> TokenStream {
    let supers = std::iter::repeat_n(quote!(super), levels);
    match visibility {
        syn::Visibility::Restricted(syn::VisRestricted { path, .. }) if path.segments[0].ident == "super" => {
            quote!(pub(in #(#supers::)* #path))
        }
        syn::Visibility::Restricted(syn::VisRestricted { path, .. }) if path.segments[0].ident != "self" => {
            quote!(#visibility)
        }
        syn::Visibility::Public(_) => quote!(pub),
        _ => quote!(pub(in #(#supers)::*)),
    }
}

fn item_guard(program: &Program, written: &[Segment], id: ItemId) -> Option<TokenStream> {
    let (item, path, span) = (program.item(id), Segment::tokens(written), written[written.len() - 1].span);
    match &item.kind {
        ItemKind::Function(function) if function.workgroup_size.is_empty() => {
            let same = same_item(written, &quote!(__device_function));
            Some(quote!(use #path as __device_function; #same))
        }
        ItemKind::Adt(_) if item.parameters().next().is_none() => {
            Some(quote_spanned!(span=> let () = <#path>::__IS_A_DEVICE_TYPE;))
        }
        ItemKind::Const { .. } => {
            let callee = Callee { item: id, arguments: Vec::new() };
            let body = crate::infer::body(program, &callee).ok()?;
            let (ty, mut tests) = (&body.types[body.function.result], Vec::new());
            (!ty.contains(&|part| matches!(part, Ty::Ref(..)))).then_some(())?;
            comparisons(&path, &constant_value(program, &callee, span).ok()?, ty, &mut tests);
            let message = format!(
                "`{}` has another value in device code: a plain constant shadows the device one, or it depends on the size of `usize`",
                item.name
            );
            Some(quote_spanned!(span=> ::core::assert!(true #(& #tests)*, #message);))
        }
        _ => None,
    }
}

fn comparisons(host: &TokenStream, value: &Value, ty: &Ty, tests: &mut Vec<TokenStream>) {
    match (ty, value.constant()) {
        (Ty::F32 | Ty::F64, Some(constant)) if !constant.float().is_nan() => {
            let bits = Literal::u64_suffixed(constant.bits);
            tests.push(quote!((#host.to_bits() as u64 == #bits)));
        }
        (Ty::Int(_) | Ty::Bool, Some(constant)) => {
            let (bits, width) = (
                Literal::u64_suffixed(constant.bits),
                if constant.ty.bits() == 64 { quote!(u64) } else { quote!(u32) },
            );
            tests.push(quote!((#host as #width as u64 == #bits)));
        }
        (Ty::Tuple(parts), _) => parts.iter().enumerate().for_each(|(i, part)| {
            let field = syn::Index::from(i);
            comparisons(&quote!(#host.#field), &value.part(i), part, tests);
        }),
        _ => {
            let Some((element, len)) = ty.as_array() else { return };
            for i in 0..len {
                if tests.len() < COMPARED_ELEMENTS {
                    comparisons(&quote!(#host[#i]), &value.part(i), element, tests);
                }
            }
        }
    }
}

/// Conflicts with an `impl Drop` for the type, which may be where no macro sees it.
pub fn no_destructor(name: &syn::Ident, generics: &syn::Generics) -> TokenStream {
    let (allow, (parameters, arguments, bounds)) = (super::allow_everything(), generics.split_for_impl());
    let own = quote_spanned!(name.span()=> impl #parameters KernelsRunNoDestructors for #name #arguments #bounds {});
    quote! {
        #allow const _: () = {
            trait KernelsRunNoDestructors {}
            impl<T: ::core::ops::Drop> KernelsRunNoDestructors for T {}
            #own
        };
    }
}
