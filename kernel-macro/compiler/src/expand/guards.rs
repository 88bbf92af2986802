//! Makes rustc confirm that each name means to it what it meant to us.
//!
//! A plain item can shadow a device item that came in by a glob, without shadowing its macro. And any item can
//! take a name that we read as the library's. Either would have the host run one thing and the device another.

use super::cross_check::trait_mark;
use super::spelling::{library_path, spell_arguments, spell_exactly};
use crate::collect::{LibraryUse, Linked};
use crate::items::{ItemId, ItemKind, Segment};
use crate::lints::allow_everything;
use crate::lower::{Value, constant_value};
use crate::typed::Callee;
use crate::types::Ty;
use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote, quote_spanned};

/// rustc's error says that this name is ambiguous, and points at the user's.
const SHADOWED: &str = "an_unmarked_item_shadows_the_device_one";
/// How many elements of a constant array are compared.
const COMPARED_ELEMENTS: usize = 64;

/// Items and statements for a place [out of sight](super::out_of_sight). It comes after inference, whose types it uses.
pub fn guards(linked: &Linked, core: &syn::Path) -> TokenStream {
    let library = library_statements(&linked.library, core);
    let items = linked.outside.iter().filter_map(|(path, item)| item_guard(linked, path, (*item)?, core));
    quote!(#library #({ #items })*)
}

pub fn library_guards(uses: &[LibraryUse], core: &syn::Path) -> TokenStream {
    super::out_of_sight(&library_statements(uses, core))
}

fn library_statements(uses: &[LibraryUse], core: &syn::Path) -> TokenStream {
    let (mut intended, mut pairs, mut types) = (TokenStream::new(), Vec::new(), TokenStream::new());
    // `Result` is often an alias with a default error, and a path from `core` has nothing to shadow it.
    for used in uses.iter().filter(|used| !matches!(used.written[0].name.as_str(), "Result" | "core" | "std")) {
        let path = library_path(used.path, core);
        // Rust has an unstable primitive of this name, which makes any import of it ambiguous.
        if used.path.ends_with(&["f16"]) {
            types.extend(same_type(&used.written, &path));
            continue;
        }
        let alias = format_ident!("{SHADOWED}_{}", pairs.len() + 1);
        intended.extend(quote!(pub(super) use #path as #alias;));
        pairs.push((&used.written[..], alias));
    }
    if pairs.is_empty() {
        return types;
    }
    let same = same_items(pairs, &quote!(__intended));
    quote!({ mod __intended { #intended } #same } #types)
}

/// While it resolves an import, rustc rejects a name that a glob and an outer scope give to different items.
/// `module` must offer the item that each path should name, under the alias beside the path.
fn same_items(pairs: Vec<(&[Segment], syn::Ident)>, module: &TokenStream) -> TokenStream {
    let (mut outer, mut inner) = (TokenStream::new(), TokenStream::new());
    for (written, mut alias) in pairs {
        let (path, span) = (Segment::tokens(written), written[written.len() - 1].span);
        alias.set_span(span);
        outer.extend(quote_spanned!(span=> use #path as #alias;));
        inner.extend(quote_spanned!(span=> use #alias as _;));
    }
    quote!(#outer { use #module::*; #inner })
}

fn same_type(written: &[Segment], intended: &TokenStream) -> TokenStream {
    let (path, span) = (Segment::tokens(written), written[written.len() - 1].span);
    quote_spanned!(span=> let _: ::core::marker::PhantomData<#intended> = ::core::marker::PhantomData::<#path>;)
}

/// The module beside a device function, through which a guard finds the function again.
pub fn companion(name: &syn::Ident, visibility: &syn::Visibility, is_in_plain_view: bool) -> TokenStream {
    let (alias, allow) = (format_ident!("{SHADOWED}"), allow_everything());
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

/// Arguments that a generic type can have: any, if it has no bounds, and else some that this unit gave it.
fn valid_arguments(linked: &Linked, id: ItemId, core: &syn::Path) -> Option<Vec<TokenStream>> {
    let program = &linked.program;
    let any = |parameter| if matches!(parameter, &syn::GenericParam::Const(_)) { Ty::Const(1) } else { Ty::Unknown };
    let item = program.item(id);
    spell_arguments(linked, id, &item.parameters().map(any).collect::<Vec<_>>(), core).or_else(|| {
        let bodies: Vec<_> = program.bodies.borrow().clone().into_iter().collect();
        let own = bodies.iter().filter(|(callee, _)| program.item(callee.item).scope == linked.scope);
        own.flat_map(|(_, body)| body).flat_map(|body| &body.types).find_map(|ty| match ty.without_references() {
            Ty::Adt(used, arguments) if *used == id => spell_arguments(linked, id, arguments, core),
            _ => None,
        })
    })
}

fn item_guard(linked: &Linked, written: &[Segment], id: ItemId, core: &syn::Path) -> Option<TokenStream> {
    let program = &linked.program;
    let (item, path, span) = (program.item(id), Segment::tokens(written), written[written.len() - 1].span);
    match &item.kind {
        ItemKind::Function(_) if !item.is_kernel() => {
            let same = same_items(vec![(written, format_ident!("{SHADOWED}"))], &quote!(__device_function));
            Some(quote!(use #path as __device_function; #same))
        }
        ItemKind::Adt(_) => {
            let arguments = valid_arguments(linked, id, core)?;
            Some(quote_spanned!(span=> let () = <#path<#(#arguments),*>>::__IS_A_DEVICE_TYPE;))
        }
        ItemKind::Alias(_) if !item.is_generic() => {
            let ty = crate::infer::aliased(program, id).ok()?;
            Some(same_type(written, &spell_exactly(linked, &ty, core)?))
        }
        ItemKind::Trait { .. } if !item.is_generic() => {
            let mark = trait_mark(&item.name, span);
            Some(quote_spanned!(span=> fn check<T: ?::core::marker::Sized + #path>(value: &T) { value.#mark() }))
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
        // A host with 32-bit pointers has only the low half.
        (Ty::Int(int), Some(constant)) if int.pointer_sized => {
            let bits = Literal::u64_suffixed(constant.bits);
            tests.push(quote!((#host as usize == #bits as usize)));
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
    let (allow, (parameters, arguments, bounds)) = (allow_everything(), generics.split_for_impl());
    let own = quote_spanned!(name.span()=> impl #parameters KernelsRunNoDestructors for #name #arguments #bounds {});
    quote! {
        #allow const _: () = {
            trait KernelsRunNoDestructors {}
            impl<T: ::core::ops::Drop> KernelsRunNoDestructors for T {}
            #own
        };
    }
}
