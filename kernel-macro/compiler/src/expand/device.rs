//! `#[device]`: the item as it stands, and a macro that carries its tokens to the kernels that use it.

use super::constant_guard::MAX_COMPARED_NUMBERS;
use super::cross_check::with_trait_mark;
use super::guards::{companion, module_as_companion};
use super::{compile_error, core_path, encode, host_type, out_of_sight};
use crate::collect::{self, Placement};
use crate::error::{Error, Result, refuse};
use crate::items::{Origin, check_capital, destructors, is_inert, is_reserved};
use crate::lints::allow_everything;
use crate::preprocess::{Preprocessed, preprocess};
use crate::source::{Module, SourceFile, door, is_in_editor};
use crate::syntax::{declaration, name_of};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// The standard macros. A device item defines a macro of its own name, which must not hide one of these.
const MACRO_NAMES: &str = "assert assert_eq assert_ne cfg column concat dbg debug_assert derive device env eprint eprintln file format include \
    instantiate kernel line matches panic print println stringify test todo unimplemented unreachable vec write writeln Debug Hash Pod Zeroable";

pub fn device(arguments: TokenStream, input: TokenStream) -> TokenStream {
    let attribute = || {
        let core = core_path();
        quote!(#[#core::device(#arguments)])
    };
    if let Some(copies) = collect::split_on_condition(&input, attribute) {
        return copies;
    }
    let (input, expanded, guards) = match preprocess(&input, attribute) {
        Preprocessed::Plain => (input, None, None),
        Preprocessed::Question(question) => return question,
        Preprocessed::Done { host, device, guards } => (host, Some(device), Some(out_of_sight(&guards))),
    };
    // The host gets the very tokens that were written: printing them anew could change what they mean.
    let original = with_bytemuck_path(collect::without_attribute(input.clone(), "racy"));
    // rustc reports what does not parse.
    let Ok(written) = syn::parse2::<syn::Item>(input) else { return original };
    let expanded = match arguments.into_iter().next() {
        Some(argument) => Some(Err(Error::new(argument.span(), "`#[device]` takes no arguments"))),
        None => expanded.map(|tokens| Ok(syn::parse2::<syn::Item>(tokens?)?)),
    };
    let preprocessed = expanded.as_ref().map_or(Ok(&written), Result::as_ref);
    if let syn::Item::Mod(module @ syn::ItemMod { content: Some(_), .. }) = &written {
        let mut trees: Vec<_> = original.into_iter().collect();
        if let Some(TokenTree::Group(body)) = trees.last_mut() {
            *body = module_body(body, Some(module), preprocessed, guards.as_ref());
        }
        return trees.into_iter().collect();
    }
    let original = if matches!(written, syn::Item::Trait(_)) { with_trait_mark(original) } else { original };
    let additions = match Module::of_group(Span::call_site()) {
        Some((module, offset)) => {
            let (item, error) = (preprocessed.unwrap_or(&written), preprocessed.err().map(compile_error));
            let part = collect::group::part(&module, offset, &quote!(#item), &core_path());
            Ok(quote!(#error #part))
        }
        None => lone_item(&written, preprocessed, &original),
    };
    let additions = additions.unwrap_or_else(|error| compile_error(&error));
    quote!(#original #guards #additions)
}

/// The items of a unit, as rustc will read them.
struct Unit<'a> {
    items: Vec<&'a syn::Item>,
    origin: Origin,
    /// Its module, as the source files show it.
    module: Option<Module>,
    /// Whether code outside the unit can name its private items.
    exports_private_items: bool,
    /// Whether its items are directly in a module that has no globs.
    is_in_plain_view: bool,
    /// Why the items could not be preprocessed.
    error: Option<&'a Error>,
}

/// `written` is the item that the host gets, and `preprocessed` is the same item as rustc will read it.
fn lone_item(
    written: &syn::Item,
    preprocessed: Result<&syn::Item, &Error>,
    tokens: &TokenStream,
) -> Result<TokenStream> {
    let item = preprocessed.unwrap_or(written);
    match item {
        // An editor shows no file in which to find the rest of the group, and nothing that it builds is run.
        syn::Item::Impl(_) if is_in_editor() => return Ok(TokenStream::new()),
        syn::Item::Trait(_) if is_in_editor() => {}
        syn::Item::Impl(syn::ItemImpl { impl_token: syn::token::Impl { span }, .. })
        | syn::Item::Trait(syn::ItemTrait { trait_token: syn::token::Trait { span }, .. }) => refuse!(
            *span,
            "`#[device]` goes on an `impl` or a trait only if that is written directly in a module, with no `#[cfg]`: put this in a `#[device] mod` with its type, and remove this attribute"
        ),
        _ if declaration(item).is_some() => {}
        _ => refuse!(
            Span::call_site(),
            "`#[device]` goes on a `fn`, `const`, `static`, `struct`, `enum`, `type`, `trait`, `impl` or inline `mod`"
        ),
    }
    check_capital(item)?;
    let is_value = matches!(item, syn::Item::Fn(_) | syn::Item::Const(_) | syn::Item::Static(_));
    let file = is_value.then(SourceFile::around_outermost_attribute).flatten();
    let origin = match file {
        None if is_value => Origin::Unknown { text_hash: FxBuildHasher.hash_one(tokens.to_string()) },
        _ => Origin::Module,
    };
    let (is_in_plain_view, error) = (file.is_some_and(|file| !file.has_globs), preprocessed.err());
    let module = match (item, &origin) {
        (syn::Item::Fn(function), Origin::Module) => {
            Module::file_named(Span::call_site(), &name_of(&function.sig.ident))
        }
        _ => None,
    };
    additions(&Unit { items: vec![item], origin, module, exports_private_items: true, is_in_plain_view, error })
}

/// The stage `group`. Its input is a token from the first item's attribute, and then each item in braces.
pub fn group(input: TokenStream) -> Result<TokenStream> {
    let mut trees = input.into_iter();
    let attribute = trees.next().map_or_else(Span::call_site, |tree| tree.span());
    let parts = trees.filter_map(|tree| if let TokenTree::Group(item) = tree { Some(item.stream()) } else { None });
    let file: syn::File = syn::parse2(parts.collect())?;
    additions(&Unit {
        items: file.items.iter().filter(|item| !is_left_alone(item)).collect(),
        origin: Origin::Group,
        module: Module::of_group(attribute).map(|(module, _)| module),
        exports_private_items: true,
        is_in_plain_view: SourceFile::of(attribute).is_some_and(|file| !file.has_globs),
        error: None,
    })
}

fn items_of(module: &syn::ItemMod) -> &[syn::Item] {
    module.content.as_ref().map_or(&[], |(_, items)| items)
}

/// The braces of a device module for the host, with our additions to it and to the modules inside it.
fn module_body(
    body: &Group,
    written: Option<&syn::ItemMod>,
    preprocessed: Result<&syn::Item, &Error>,
    guards: Option<&TokenStream>,
) -> Group {
    let written = written.map_or(&[][..], items_of);
    let all = if let Ok(syn::Item::Mod(module)) = preprocessed { items_of(module) } else { written };
    let mut trees: Vec<_> = with_trait_mark(with_bytemuck_path(body.stream())).into_iter().collect();
    let has_modules = all.iter().any(|item| matches!(item, syn::Item::Mod(_)));
    for i in (2..trees.len()).filter(|_| has_modules).rev() {
        if let [TokenTree::Ident(keyword), TokenTree::Ident(name), TokenTree::Group(inner)] = &trees[i - 2..=i]
            && keyword == "mod"
            && let Some(module) = all.iter().find(|item| module_named(item, name).is_some_and(is_marked_by_its_parent))
        {
            let written = written.iter().find_map(|item| module_named(item, name));
            let opening = namesake_visibility(all, name).map(|visibility| quote!(#[doc(hidden)] #visibility));
            trees[i] = module_body(inner, written, preprocessed.map(|_| module), None).into();
            trees.splice(i - 2..i - 2, opening.into_iter().flatten());
        }
    }
    let items: Vec<_> = all.iter().filter(|item| !is_left_alone(item)).collect();
    let crate_name = std::env::var("CARGO_CRATE_NAME").unwrap_or_default();
    let unit = Unit {
        is_in_plain_view: !items.iter().any(|item| matches!(item, syn::Item::Use(import) if has_glob(&import.tree))),
        items,
        origin: Origin::DeviceModule { braces: body.span(), crate_name },
        module: Module::with_braces(body.span()),
        exports_private_items: written.iter().chain(all).any(is_left_alone),
        error: preprocessed.err(),
    };
    let additions = additions(&unit).unwrap_or_else(|error| compile_error(&error));
    let doors = all.iter().filter_map(|item| match item {
        syn::Item::Mod(module) if module.attrs.iter().all(|attribute| !attribute.path().is_ident("cfg")) => {
            let (name, door, allow) =
                (&module.ident, format_ident!("{}", door(&name_of(&module.ident))), allow_everything());
            Some(quote!(#[doc(hidden)] #allow pub(crate) mod #door { pub(crate) use super::#name::*; }))
        }
        _ => None,
    });
    let mut marked = Group::new(body.delimiter(), quote!(#(#trees)* #guards #additions #(#doors)*));
    marked.set_span(body.span());
    marked
}

/// The visibility with which a function is re-exported from a private module of its name, as by `pub use sin::sin`.
/// That module is the function's companion, so it must be as visible.
fn namesake_visibility<'a>(items: &'a [syn::Item], name: &syn::Ident) -> Option<&'a syn::Visibility> {
    fn has_namesake(tree: &syn::UseTree, name: &syn::Ident, is_inside: bool) -> bool {
        match tree {
            syn::UseTree::Path(path) if path.ident == "self" || path.ident == *name => {
                has_namesake(&path.tree, name, path.ident == *name)
            }
            syn::UseTree::Group(group) => group.items.iter().any(|tree| has_namesake(tree, name, is_inside)),
            syn::UseTree::Name(last) => is_inside && last.ident == *name,
            _ => false,
        }
    }
    let is_private = |visibility: &syn::Visibility| matches!(visibility, syn::Visibility::Inherited);
    items.iter().find_map(|item| module_named(item, name)).filter(|module| is_private(&module.vis))?;
    items.iter().find_map(|item| match item {
        syn::Item::Use(import) if !is_private(&import.vis) && has_namesake(&import.tree, name, false) => {
            Some(&import.vis)
        }
        _ => None,
    })
}

fn module_named<'a>(item: &'a syn::Item, name: &syn::Ident) -> Option<&'a syn::ItemMod> {
    if let syn::Item::Mod(module) = item { Some(module).filter(|module| module.ident == *name) } else { None }
}

/// Whether a module inside a device module is device code for that reason. The one `#[cfg]` that is left by now is that
/// of a module of tests.
fn is_marked_by_its_parent(module: &syn::ItemMod) -> bool {
    module.attrs.iter().all(|attribute| {
        let name = name_of(&attribute.path().segments[0].ident);
        name != "device" && (is_inert(&name) || matches!(name.as_str(), "clippy" | "macro_use" | "rustfmt"))
    })
}

/// Points bytemuck's derives at kernel-core's copy of that crate, so that the user need not depend on it.
fn with_bytemuck_path(items: TokenStream) -> TokenStream {
    let attribute = |tree: &TokenTree| match tree {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => group.stream().to_string(),
        _ => String::new(),
    };
    let derives_pod = |text: String| text.starts_with("derive") && text.contains("Zeroable");
    let trees: Vec<_> = items.clone().into_iter().collect();
    if !trees.iter().map(attribute).any(derives_pod) || trees.iter().any(|tree| attribute(tree).starts_with("bytemuck"))
    {
        return items;
    }
    let path = format!("{}::bytemuck", core_path().to_token_stream());
    let pointed = trees.iter().map(|tree| {
        if derives_pod(attribute(tree)) { quote!(#tree #[bytemuck(crate = #path)]) } else { quote!(#tree) }
    });
    pointed.collect()
}

/// Whether `#[device]` skips an item of its module, because it is only for the host or has a macro of ours of its own.
fn is_left_alone(item: &syn::Item) -> bool {
    let is_named = |path: &syn::Path, name| crate::syntax::last_segment(path).ident == name;
    match item {
        syn::Item::Fn(item) => item
            .attrs
            .iter()
            .any(|attribute| is_named(attribute.path(), "kernel") || is_named(attribute.path(), "test")),
        syn::Item::Impl(item) => {
            item.unsafety.is_some()
                || item
                    .trait_
                    .iter()
                    .any(|(path, _)| ["Debug", "Display", "Error", "Hash"].iter().any(|name| is_named(path, name)))
        }
        syn::Item::Macro(item) => is_named(&item.mac.path, "instantiate"),
        syn::Item::Mod(_) => true,
        syn::Item::Const(item) => item.ident == "_",
        _ => false,
    }
}

fn check_name(name: &syn::Ident, is_exported: bool) -> Result<()> {
    let text = name_of(name);
    if is_exported && (is_reserved(&text) || MACRO_NAMES.split_whitespace().any(|taken| taken == text)) {
        refuse!(
            name.span(),
            "`{text}` already has a meaning in device code or as a standard macro: give this item another name"
        );
    }
    Ok(())
}

/// Whether an import brings in all of a module that is not a prelude.
fn has_glob(tree: &syn::UseTree) -> bool {
    match tree {
        syn::UseTree::Path(path) => path.ident != "prelude" && has_glob(&path.tree),
        syn::UseTree::Group(group) => group.items.iter().any(has_glob),
        other => matches!(other, syn::UseTree::Glob(_)),
    }
}

/// How many numbers a type has, if it is plainly numbers in arrays and tuples.
fn written_numbers(ty: &syn::Type) -> Option<u64> {
    match crate::syntax::bare_type(ty) {
        syn::Type::Array(syn::TypeArray {
            elem,
            len: syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(len), .. }),
            ..
        }) => written_numbers(elem)?.checked_mul(len.base10_parse().ok()?),
        syn::Type::Tuple(tuple) => tuple.elems.iter().try_fold(0, |sum, part| written_numbers(part)?.checked_add(sum)),
        syn::Type::Path(path) => crate::types::Ty::primitive(&name_of(path.path.get_ident()?))?.scalar().map(|_| 1),
        _ => None,
    }
}

/// What stands beside a unit's items: their companions and host types, and the chain that defines their macros.
fn additions(unit: &Unit) -> Result<TokenStream> {
    let &Unit { ref items, ref origin, is_in_plain_view, .. } = unit;
    let (core, mut exports, mut companions) = (core_path(), Vec::new(), TokenStream::new());
    let (mut destructor_guards, destructors) = (TokenStream::new(), destructors(items.iter().copied()));
    let (namesake, mut marks) = (unit.module.as_ref().and_then(Module::imported_namesake), TokenStream::new());
    let is_inner = origin.is_whole_module() && !is_in_editor();
    for &item in items {
        let Some((visibility, name)) = declaration(item) else { continue };
        let is_exported = unit.exports_private_items || !matches!(visibility, syn::Visibility::Inherited);
        // The other items keep their macros, or each kernel would call them unmarked.
        match check_name(name, is_exported) {
            Err(error) if origin.is_whole_module() => {
                companions.extend(compile_error(&error));
                continue;
            }
            outcome => outcome?,
        }
        if let syn::Item::Struct(syn::ItemStruct { generics, .. }) | syn::Item::Enum(syn::ItemEnum { generics, .. }) =
            item
            && destructors.iter().all(|(owner, _)| name != owner)
        {
            destructor_guards.extend(super::guards::no_destructor(name, generics, &core));
        }
        if !is_exported {
            continue;
        }
        exports.push((visibility.clone(), name.clone()));
        companions.extend(match item {
            syn::Item::Struct(item) => {
                [host_type::for_struct(item, &core)].into_iter().chain(encode::for_struct(item, &core)).collect()
            }
            syn::Item::Enum(item) => {
                [host_type::for_enum(item, &core)].into_iter().chain(encode::for_enum(item, &core)).collect()
            }
            syn::Item::Fn(_) if namesake.as_ref().is_some_and(|namesake| name == namesake) => {
                marks.extend(quote!(#[module_is_companion] use #name;));
                module_as_companion(name, visibility)
            }
            syn::Item::Fn(_) => companion(name, visibility, is_in_plain_view),
            // An inner chain cannot add this later, once it knows the type.
            syn::Item::Const(syn::ItemConst { ty, .. }) | syn::Item::Static(syn::ItemStatic { ty, .. })
                if is_inner && written_numbers(ty).is_none_or(|count| count > MAX_COMPARED_NUMBERS) =>
            {
                companion(name, visibility, is_in_plain_view)
            }
            _ => TokenStream::new(),
        });
    }
    // Other items are known by their positions, which must not depend on the functions that a bundle leaves out.
    let mut items = items.clone();
    items.sort_by_key(|item| matches!(item, syn::Item::Fn(_)));
    let origin = collect::origin_attribute(origin);
    let header: TokenStream = exports.iter().map(|(visibility, name)| quote!(#visibility #name)).collect();
    let placement =
        if is_inner { Placement::Inner { exports: &exports, module: unit.module.as_ref() } } else { Placement::Module };
    let chain = unit
        .error
        .cloned()
        .map_or(Ok(()), Err)
        .and_then(|()| collect::normalize(quote!(#(#items)*)))
        .and_then(|unit| collect::chain(&quote!(#origin #unit #marks), "define", &header, placement, &core))
        .map(|chain| quote!(#destructor_guards #chain));
    // After an error the macros still exist, so that the kernels which use them add no second error.
    let chain = chain.or_else(|error| {
        let (stand_in, error) =
            (collect::chain(&TokenStream::new(), "define", &header, Placement::Module, &core)?, compile_error(&error));
        Ok::<_, Error>(quote!(#error #stand_in))
    })?;
    Ok(quote!(#companions #chain))
}
