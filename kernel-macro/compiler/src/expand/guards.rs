//! Makes rustc confirm that each name means to it what it meant to us.
//!
//! A plain item can shadow a device item that came in by a glob, without shadowing its macro. And any item can
//! take a name that we read as the library's. Either would have the host run one thing and the device another.

use super::constant_guard::{same_value, type_of_numbers};
use super::cross_check::call_of_mark;
use super::report::expect;
use super::spelling::{library_path, library_path_text, number, privacy, sample_arguments, spell, spell_arguments};
use crate::choices::UnseenImpl;
use crate::collect::cycle::Peer;
use crate::collect::{LibraryUse, Linked, Meaning, PastGlob, has_one_binding, is_hidden_in_file, names_unmarked_item};
use crate::error::{Error, Result, refuse};
use crate::infer::{aliased, own_argument_count, with_stand_ins};
use crate::items::{ItemId, ItemKind, Origin, Program, Segment, is_reserved};
use crate::lexing::lex;
use crate::lints::allow_everything;
use crate::syntax::name_of;
use crate::types::Ty;
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

/// The alias that guards import items under. rustc's error shows it where the source files give no hint of the cause.
const SHADOWED: &str = "an_unmarked_item_shadows_the_device_one";

/// The guards of every name that a unit takes from outside, for [`out_of_sight`](super::out_of_sight).
pub fn guards(linked: &Linked, core: &syn::Path) -> TokenStream {
    let library = library_statements(&linked.library, core);
    let items = linked.outside.iter().filter_map(|(path, item)| match *item {
        Some(_) if names_unmarked_item(path) => Some(hidden(path, "hides the `#[device]` one: give it another name")),
        item => item_guard(linked, path, item?, core),
    });
    let primitives = same_primitives(&linked.primitives);
    let past_globs = linked.past_globs.iter().map(not_in_glob);
    quote!(#library #primitives #({ #items })* #({ #past_globs })*)
}

/// Our error for a path that the source shows to name an unmarked item. A guard would fail too, but in rustc's words.
fn hidden(path: &[Segment], advice: &str) -> TokenStream {
    let message = format!("`{}` here is an unmarked item, which {advice}", Segment::join(path));
    super::compile_error(&Error::new(path[path.len() - 1].span, message))
}

/// Items that fail if a glob gives a name another meaning. rustc rejects an import of a name that a glob and an outer
/// scope give to different items.
fn not_in_glob(PastGlob { name, glob, meaning }: &PastGlob) -> TokenStream {
    let (ident, module) = (&name.ident, Segment::tokens(glob));
    let outer = match meaning {
        Meaning::Value => quote_spanned!(name.span=> fn #ident() {}),
        Meaning::Module => quote_spanned!(name.span=> mod #ident {}),
        Meaning::Capitalized => quote_spanned!(name.span=> struct #ident;),
        Meaning::Path(path) if Segment::join(path) == name.name => TokenStream::new(),
        Meaning::Path(path) => {
            let path = Segment::tokens(path);
            quote_spanned!(name.span=> use #path as #ident;)
        }
    };
    let (import, glob) = (quote_spanned!(name.span=> use #ident as _;), quote_spanned!(glob[0].span=> use #module::*;));
    quote!(#outer { #glob #import })
}

/// A statement that fails if an alias has taken a primitive type's name for another type.
fn same_primitives(names: &[Segment]) -> TokenStream {
    let Some(first) = names.first() else { return TokenStream::new() };
    let written = names.iter().map(|name| &name.ident);
    let intended: String = names.iter().flat_map(|name| ["&::core::primitive::", &name.name, ","]).collect();
    let intended = lex(&format!("let _: ::core::option::Option<fn({intended})>"));
    quote_spanned!(first.span=> #intended = ::core::option::Option::None::<fn(#(&#written),*)>;)
}

/// Statements that fail unless each type has the standard traits that a chosen `impl` asks of it.
pub fn unseen_impl_guards(linked: &Linked, core: &syn::Path) -> Result<TokenStream> {
    let (program, mut guards) = (&linked.program, TokenStream::new());
    let unseen = program.unseen_impls.take();
    for (i, UnseenImpl { trait_id, arguments, span }) in unseen.iter().enumerate() {
        let is_repeated = unseen[..i].iter().any(|other| other.trait_id == *trait_id && other.arguments == *arguments);
        // No user's `impl` can single out one of the standard iterators, so none competes with the chosen one.
        if is_repeated || arguments[0].without_references().is_nameless(program) {
            continue;
        }
        let spelled: Option<Vec<_>> = arguments.iter().map(|argument| spell(linked, argument, core)).collect();
        let (Some(spelled), Some(path)) = (spelled, program.rust_path(*trait_id)) else {
            let (ty, name) = (arguments[0].describe(program), program.name(*trait_id));
            refuse!(*span, "this needs an `impl` that asks for `{ty}: {name}`, and device code sees none: add one");
        };
        let names: Vec<_> = (0..arguments.len()).map(|i| format_ident!("T{i}")).collect();
        let sizes =
            arguments.iter().map(|ty| matches!(ty, Ty::Slice(_) | Ty::Str).then(|| quote!(?::core::marker::Sized)));
        let (path, others) = (library_path(path, core), &names[1..]);
        let check = quote! {
            fn device_code<#(#names: #sizes),*>() where T0: #path<#(#others),*> {}
            let _ = device_code::<#(#spelled),*>;
        };
        guards.extend(super::at_span(quote!({ #check }), *span));
    }
    Ok(guards)
}

/// The guards of the names that were taken for standard items or for variants, from a hint in the source file.
pub fn import_guards(standard: &[LibraryUse], variants: &[Vec<Segment>], core: &syn::Path) -> TokenStream {
    let variants = variants.iter().filter_map(|path| path.split_last()).map(|(name, glob)| {
        not_in_glob(&PastGlob { name: name.clone(), glob: glob.to_vec(), meaning: Meaning::Path(vec![name.clone()]) })
    });
    let standard = library_statements(standard, core);
    super::out_of_sight(&quote!(#standard #({ #variants })*))
}

/// The guards of the links within a cycle of device modules, each of which was followed by a hint in the source files.
pub fn peer_guards(peers: &[Peer]) -> TokenStream {
    let guard = |Peer { written, module, name, .. }: &Peer| {
        let (alias, module) = (format_ident!("{SHADOWED}"), module.iter().filter(|segment| segment.name != "self"));
        let (module, same) = (
            module.map(|segment| &segment.ident),
            same_items(vec![(written, SHADOWED.to_owned())], &quote!(__intended)),
        );
        quote!({ mod __intended { pub(super) use super::#(#module::)* #name as #alias; } #same })
    };
    super::out_of_sight(&peers.iter().map(guard).collect())
}

fn library_statements(uses: &[LibraryUse], core: &syn::Path) -> TokenStream {
    let (mut intended, mut pairs, mut types) = (String::new(), Vec::<(_, String)>::new(), TokenStream::new());
    for used in uses {
        let root = used.written.iter().find(|segment| segment.ident.is_some()).unwrap_or(&used.written[0]);
        // Nothing inside `core` can be shadowed, and the name itself has a use of its own.
        if matches!(root.name.as_str(), "core" | "std") && used.written.len() > 1 {
            continue;
        }
        let (name, is_macro) = (&used.written[used.written.len() - 1].name, used.path.starts_with(&["std", "prelude"]));
        if !is_macro && name != "Result" && is_hidden_in_file(&used.written) {
            let advice =
                match is_reserved(name) || matches!(name.as_str(), "core" | "std" | "Some" | "None" | "Ok" | "Err") {
                    true => "hides the standard one: give it another name",
                    false => "kernels would take for the standard one: put `#[device]` on it",
                };
            types.extend(hidden(&used.written, advice));
            continue;
        }
        // `Result` is often an alias with an error of its own, so only its variant is compared.
        if root.name == "Result" {
            let (written, path) = (&root.ident, library_path(used.path, core));
            let either = quote!(if true { #path::Ok(loop {}) } else { #path::Err(loop {}) });
            types.extend(quote_spanned!(root.span=> fn __result() { if let #written::Ok(_) = (#either) {} }));
            continue;
        }
        // Rust has an unstable primitive of this name, which makes any import of it ambiguous.
        if used.path.ends_with(&["f16"]) {
            types.extend(same_type(
                &Segment::tokens(&used.written),
                used.written[used.written.len() - 1].span,
                &library_path(used.path, core),
            ));
            continue;
        }
        let is_taken = pairs.iter().any(|(_, alias)| alias == name);
        let alias = match !is_taken && has_one_binding(used) {
            true => name.clone(),
            false => format!("{SHADOWED}_{}", pairs.len() + 1),
        };
        intended += &format!("pub(super) use {} as {alias};", library_path_text(used.path, core));
        pairs.push((&used.written[..], alias));
    }
    if pairs.is_empty() {
        return types;
    }
    let same = same_items(pairs, &quote!(__intended));
    let intended = lex(&format!("mod __intended {{ {intended} }}"));
    quote!({ #intended #same } #types)
}

/// While it resolves an import, rustc rejects a name that a glob and an outer scope give to different items.
/// `module` must offer the item that each path should name, under the alias beside the path.
fn same_items(pairs: Vec<(&[Segment], String)>, module: &TokenStream) -> TokenStream {
    let (mut outer, mut inner) = (TokenStream::new(), TokenStream::new());
    for (written, alias) in pairs {
        let (path, span) = (Segment::tokens(written), written[written.len() - 1].span);
        let alias = syn::Ident::new(&alias, span);
        if alias != Segment::join(written) {
            outer.extend(quote_spanned!(span=> use #path as #alias;));
        }
        inner.extend(quote_spanned!(span=> use #alias as _;));
    }
    quote!(#outer { use #module::*; #inner })
}

fn same_type(path: &TokenStream, span: Span, intended: &TokenStream) -> TokenStream {
    quote_spanned!(span=> let _: ::core::marker::PhantomData<#intended> = ::core::marker::PhantomData::<#path>;)
}

/// The module beside a device function or constant, through which a guard finds the item again.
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

/// For a function that has its module's name, and is imported beside that module. A companion would clash with the
/// module there, so the module takes its place.
pub fn module_as_companion(name: &syn::Ident, visibility: &syn::Visibility) -> TokenStream {
    let (module, alias, allow) = (inner_companion(&name_of(name)), format_ident!("{SHADOWED}"), allow_everything());
    let inner = visibility_below(visibility, 1);
    quote!(#[doc(hidden)] #allow #[allow(unreachable_pub)] #visibility mod #module { #inner use super::#name as #alias; })
}

/// Where such a module keeps the alias, which must not be in scope for its own guards.
fn inner_companion(function: &str) -> syn::Ident {
    format_ident!("__companion_{function}")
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

/// Whether a constant is guarded as a function is, and not by its value.
fn needs_companion(program: &Program, id: ItemId) -> bool {
    matches!(program.item(id).kind, ItemKind::Const { .. }) && type_of_numbers(program, id).is_none()
}

/// The name under which a function or a constant that may be in a body is imported beside itself.
fn second_name(linked: &Linked, id: ItemId, span: Span) -> Option<syn::Ident> {
    let Origin::Unknown { text_hash } = linked.program.origin(linked.program.item(id).scope) else { return None };
    Some(format_ident!("{SHADOWED}_{text_hash}", span = span))
}

/// What other units' guards need beside the unit's functions and constants, apart from each function's companion.
pub fn identity_marks(linked: &Linked, exports: &[(syn::Visibility, syn::Ident)]) -> TokenStream {
    let (program, mut marks) = (&linked.program, TokenStream::new());
    for (visibility, name) in exports {
        let Some(id) = program.declared(linked.scope, &name_of(name)) else { continue };
        if needs_companion(program, id) {
            marks.extend(companion(name, visibility, false));
        } else if program.item(id).as_function().is_none() {
            continue;
        }
        let alias = second_name(linked, id, Span::call_site());
        marks.extend(alias.map(|alias| quote!(#[allow(unused_imports)] use #name as #alias;)));
    }
    marks
}

/// What other units' checks need to know of this one's types and private parts, for a place out of sight.
pub fn definition_marks(linked: &Linked, core: &syn::Path) -> TokenStream {
    let (program, mut marks, mut visibilities) = (&linked.program, TokenStream::new(), Vec::new());
    for id in program.items_in(linked.scope) {
        let item = program.item(id);
        if let (true, Some(number)) = (is_guarded_by_sample(program, id), number(linked, id, core)) {
            let name = syn::Ident::new_raw(&item.name, item.span);
            let sample = sample(program, id, &quote!(#name));
            marks.extend(quote!({
                pub struct __Local;
                impl #core::__private::Finds<__Local, [#sample; 0]> for #number { type Type = (); }
            }));
        }
        let is_inherent = |parent| matches!(program.item(parent).kind, ItemKind::Impl { trait_path: None, .. });
        let fields =
            item.as_adt().filter(|adt| !adt.is_enum).into_iter().flat_map(|adt| &adt.variants[0].field_visibilities);
        for visibility in fields.chain(item.parent.is_some_and(is_inherent).then_some(&item.visibility)) {
            let text = quote!(#visibility).to_string();
            if text != "pub" && !visibilities.contains(&text) {
                let number = privacy(linked, linked.scope, visibility, core);
                marks.extend(quote!({
                    pub struct __Member;
                    impl __Member { #visibility const IS_VISIBLE: ::core::primitive::bool = true; }
                    impl #core::__private::Finds<__Member, ()> for #number { type Type = __Member; }
                }));
                visibilities.push(text);
            }
        }
    }
    marks
}

/// A generic type with made-up arguments. rustc checks no bound on a type that holds a higher-ranked lifetime.
fn sample(program: &Program, id: ItemId, path: &TokenStream) -> TokenStream {
    let arguments = sample_arguments(program, id, &quote!(&'any ()));
    quote!(for<'any> fn(*const #path<#(#arguments),*>))
}

/// Whether a generic type or alias has bounds to meet, all of which a [`sample`] escapes.
fn is_guarded_by_sample(program: &Program, id: ItemId) -> bool {
    let item = program.item(id);
    let has_constants = item.generics.const_params().next().is_some();
    match &item.kind {
        ItemKind::Adt(_) => item.has_bounds() && !(has_constants && item.generics.where_clause.is_some()),
        // An associated type must be looked up even in a sample.
        ItemKind::Alias(_) if item.parent.is_none() && item.is_generic() && !has_constants => {
            aliased(program, id, &vec![Ty::unit().reference(false); own_argument_count(&item)]).is_ok()
        }
        _ => false,
    }
}

fn item_guard(linked: &Linked, written: &[Segment], id: ItemId, core: &syn::Path) -> Option<TokenStream> {
    let program = &linked.program;
    let (item, path, span) = (program.item(id), Segment::tokens(written), written[written.len() - 1].span);
    match &item.kind {
        ItemKind::Const { .. } if let Some(ty) = type_of_numbers(program, id) => {
            same_value(linked, written, id, &ty, core)
        }
        ItemKind::Function(_) | ItemKind::Const { .. } if !item.is_kernel() => {
            let inner = program.has_module_as_companion(id).then(|| inner_companion(&item.name)).into_iter();
            let same = same_items(vec![(written, SHADOWED.to_owned())], &quote!(__device_item #(::#inner)*));
            // A module cannot see into a body. But rustc also rejects a name that a later expansion gives to another item.
            let in_body = second_name(linked, id, span).filter(|_| written.len() == 1).map(
                |alias| quote_spanned!(span=> { #core::__private::later! { use #path as #alias; } use #alias as _; }),
            );
            let companion = match written {
                [.., module, name] if module.name == name.name && program.has_module_as_companion(id) => {
                    Segment::tokens(&written[..written.len() - 1])
                }
                _ => path,
            };
            Some(quote!(use #companion as __device_item; #same #in_body))
        }
        ItemKind::Adt(_) | ItemKind::Alias(_) if is_guarded_by_sample(program, id) => {
            let (number, sample) = (number(linked, id, core)?, sample(program, id, &path));
            Some(super::at_span(
                quote! {
                    let __device_type = #core::__private::sample_of::<#number, _, _>();
                    let _: ::core::option::Option<[#sample; 0]> = __device_type;
                },
                span,
            ))
        }
        ItemKind::Adt(_) | ItemKind::Alias(_) => {
            let holes = Ty::Adt(id, vec![Ty::Unknown; own_argument_count(&item)].into());
            let valid = if item.is_generic() { with_stand_ins(program, &holes, linked.scope) } else { Some(holes) };
            let Some(valid) = valid else {
                let message = format!(
                    "rustc cannot confirm that this is the marked `{}`, since device code sees no arguments that are valid for it: use it only inside its `#[device] mod`, or mark an `impl` that meets its bounds",
                    item.name
                );
                return Some(super::compile_error(&Error::new(span, message)));
            };
            let arguments = spell_arguments(linked, id, valid.parts(), core)?;
            if item.as_adt().is_some() {
                let mark = quote_spanned!(span=> <#path<#(#arguments),*>>::__IS_A_DEVICE_TYPE);
                let check = expect(quote!(Marked), &mark, span, core);
                return Some(quote!(use #core::__private::Hidden as _; #check));
            }
            let intended = spell(linked, &aliased(program, id, valid.parts()).ok()?, core)?;
            Some(same_type(&quote_spanned!(span=> #path<#(#arguments),*>), span, &intended))
        }
        // rustc checks no bounds in an alias, so the arguments need not be valid.
        ItemKind::Trait { .. } if item.is_generic() => {
            let arguments = sample_arguments(program, id, &quote!(()));
            Some(quote_spanned!(span=> type __Check<T: #path<#(#arguments),*>> = T::DeviceMark;))
        }
        ItemKind::Trait { .. } => {
            let mark = call_of_mark(&item.name, &quote_spanned!(span=> *value), span);
            let check = expect(quote!(Marked), &mark, span, core);
            Some(quote_spanned!(span=> fn check<T: ?::core::marker::Sized + #path>(value: &T) { #check }))
        }
        _ => None,
    }
}

/// Items that fail if the type has an `impl Drop`, even one that no macro sees.
pub fn no_destructor(name: &syn::Ident, generics: &syn::Generics, core: &syn::Path) -> TokenStream {
    let (allow, (parameters, arguments, bounds)) = (allow_everything(), generics.split_for_impl());
    let found = quote_spanned!(name.span()=> <#core::checks::DropProbe<Self>>::FOUND);
    let check = expect(quote!(NoDrop), &found, name.span(), core);
    quote! {
        #allow const _: () = {
            use #core::checks::Absent as _;
            impl #parameters #name #arguments #bounds { fn __has_no_destructor() { #check } }
        };
    }
}
