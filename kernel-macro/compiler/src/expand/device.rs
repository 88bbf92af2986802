//! `#[device]`: the item as it stands, and a macro that carries its tokens to the kernels that use it.

use super::{
    compile_error, core_path,
    cross_check::{cross_check, with_trait_mark},
    guards::{companion, definition_marks, guards, identity_marks},
    host_type, out_of_sight,
    report::{error_after_checking, report},
    spelling::filing,
};
use crate::collect::{self, Linked, Placement};
use crate::error::{Error, Result, refuse};
use crate::items::{ItemId, Origin, Program, destructors, is_reserved};
use crate::preprocess::{Preprocessed, preprocess};
use crate::source::{SourceFile, is_in_editor};
use crate::syntax::{declaration, is_capitalized, name_of};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use syn::parse::{ParseStream, Parser};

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
    let (input, expanded) = match preprocess(&input, attribute) {
        Preprocessed::Plain => (input, None),
        Preprocessed::Question(question) => return question,
        Preprocessed::Done { host, device, guards } => (host, Some((device, out_of_sight(&guards)))),
    };
    // The host gets the very tokens that were written: printing them anew could change what they mean.
    let original = with_bytemuck_path(collect::without_attribute(input.clone(), "racy"));
    let parsed = syn::parse2::<syn::Item>(input);
    let additions = match (&parsed, arguments.into_iter().next()) {
        // rustc reports what does not parse.
        (Err(_), _) => return original,
        (_, Some(argument)) => compile_error(&Error::new(argument.span(), "`#[device]` takes no arguments")),
        (Ok(item), None) => {
            let additions = match expanded {
                None => additions(item, Ok(item), &original),
                Some((device, guards)) => {
                    let device = device.and_then(|tokens| Ok(syn::parse2(tokens)?));
                    additions(item, device.as_ref(), &original).map(|additions| quote!(#guards #additions))
                }
            };
            additions.unwrap_or_else(|error| compile_error(&error))
        }
    };
    if !matches!(parsed, Ok(syn::Item::Mod(syn::ItemMod { content: Some(_), .. }))) {
        return quote!(#original #additions);
    }
    let mut trees: Vec<_> = original.into_iter().collect();
    if let Some(TokenTree::Group(body)) = trees.last_mut() {
        let (span, items) = (body.span(), with_trait_mark(with_bytemuck_path(body.stream())));
        *body = Group::new(body.delimiter(), quote!(#items #additions));
        body.set_span(span);
    }
    trees.into_iter().collect()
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
        syn::Item::Mod(item) => item
            .attrs
            .iter()
            .any(|attribute| attribute.to_token_stream().to_string().replace(' ', "") == "#[cfg(test)]"),
        syn::Item::Const(item) => item.ident == "_",
        _ => false,
    }
}

fn check_name(item: &syn::Item, name: &syn::Ident, is_exported: bool) -> Result<()> {
    let text = name_of(name);
    if is_exported && (is_reserved(&text) || MACRO_NAMES.split_whitespace().any(|taken| taken == text)) {
        refuse!(
            name.span(),
            "`{text}` already has a meaning in device code or as a standard macro: give this item another name"
        );
    }
    if !is_capitalized(&text) && !matches!(item, syn::Item::Fn(_)) {
        refuse!(
            name.span(),
            "device code tells constants and types from variables and modules by their capitals: start this name with one"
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

/// Whether a type is plainly numbers in arrays and tuples.
fn is_written_as_numbers(ty: &syn::Type) -> bool {
    match crate::syntax::bare_type(ty) {
        syn::Type::Array(array) => is_written_as_numbers(&array.elem),
        syn::Type::Tuple(tuple) => tuple.elems.iter().all(is_written_as_numbers),
        syn::Type::Path(path) => {
            path.path.get_ident().is_some_and(|name| crate::types::Ty::primitive(&name_of(name)).is_some())
        }
        _ => false,
    }
}

/// `written` is the item that the host gets, and `preprocessed` is the same item as rustc will read it.
fn additions(
    written: &syn::Item,
    preprocessed: Result<&syn::Item, &Error>,
    tokens: &TokenStream,
) -> Result<TokenStream> {
    let item = preprocessed.unwrap_or(written);
    let (items, is_module): (Vec<_>, _) = match item {
        syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) => {
            (items.iter().filter(|item| !is_left_alone(item)).collect(), true)
        }
        syn::Item::Impl(syn::ItemImpl { impl_token: syn::token::Impl { span }, .. })
        | syn::Item::Trait(syn::ItemTrait { trait_token: syn::token::Trait { span }, .. }) => {
            refuse!(
                *span,
                "an `impl` reaches kernels together with its type or its trait: put them in one `#[device] mod`, and remove this attribute"
            )
        }
        _ if declaration(item).is_some() => (vec![item], false),
        _ => {
            refuse!(
                Span::call_site(),
                "`#[device]` goes on a `fn`, `const`, `static`, `struct`, `enum`, `type` or inline `mod`"
            )
        }
    };
    let has_others = [written, item].iter().any(
        |item| matches!(item, syn::Item::Mod(syn::ItemMod { content: Some((_, all)), .. }) if all.iter().any(is_left_alone)),
    );
    let (core, mut exports, mut companions) = (core_path(), Vec::new(), TokenStream::new());
    let file = matches!(item, syn::Item::Fn(_) | syn::Item::Const(_) | syn::Item::Static(_))
        .then(SourceFile::around_outermost_attribute)
        .flatten();
    let origin = match written {
        syn::Item::Mod(syn::ItemMod { content: Some((braces, _)), .. }) => {
            let crate_name = std::env::var("CARGO_CRATE_NAME").unwrap_or_default();
            Origin::DeviceModule { braces: braces.span.join(), crate_name }
        }
        syn::Item::Fn(_) | syn::Item::Const(_) | syn::Item::Static(_) if file.is_none() => {
            Origin::Unknown { text_hash: FxBuildHasher.hash_one(tokens.to_string()) }
        }
        _ => Origin::Module,
    };
    let (mut destructor_guards, destructors) = (TokenStream::new(), destructors(items.iter().copied()));
    let is_inner = is_module && !is_in_editor();
    let is_in_plain_view = match is_module {
        true => !items.iter().any(|item| matches!(item, syn::Item::Use(import) if has_glob(&import.tree))),
        false => file.as_ref().is_some_and(|file| !file.has_globs),
    };
    for &item in &items {
        let Some((visibility, name)) = declaration(item) else { continue };
        let is_exported = !is_module || has_others || !matches!(visibility, syn::Visibility::Inherited);
        check_name(item, name, is_exported)?;
        if let syn::Item::Struct(syn::ItemStruct { generics, .. }) | syn::Item::Enum(syn::ItemEnum { generics, .. }) =
            item
            && destructors.iter().all(|(owner, _)| name != owner)
        {
            destructor_guards.extend(super::guards::no_destructor(name, generics));
        }
        if !is_exported {
            continue;
        }
        exports.push((visibility.clone(), name.clone()));
        companions.extend(match item {
            syn::Item::Struct(item) => host_type::for_struct(item, &core),
            syn::Item::Enum(item) => host_type::for_enum(item, &core),
            syn::Item::Fn(_) => companion(name, visibility, is_in_plain_view),
            // An inner chain cannot add this later, once it knows the type.
            syn::Item::Const(syn::ItemConst { ty, .. }) | syn::Item::Static(syn::ItemStatic { ty, .. })
                if is_inner && !is_written_as_numbers(ty) =>
            {
                companion(name, visibility, is_in_plain_view)
            }
            _ => TokenStream::new(),
        });
    }
    let origin = collect::origin_attribute(&origin);
    let header: TokenStream = exports.iter().map(|(visibility, name)| quote!(#visibility #name)).collect();
    let placement = if is_inner { Placement::Inner(&exports) } else { Placement::Module };
    let chain = preprocessed
        .map_err(Error::clone)
        .and_then(|_| collect::normalize(quote!(#(#items)*)))
        .and_then(|unit| collect::chain(&quote!(#origin #unit), "define", &header, placement, &core))
        .map(|chain| quote!(#destructor_guards #chain));
    // After an error the macros still exist, so that the kernels which use them add no second error.
    let chain = chain.or_else(|error| {
        let (stand_in, error) =
            (collect::chain(&TokenStream::new(), "define", &header, Placement::Module, &core)?, compile_error(&error));
        Ok::<_, Error>(quote!(#error #stand_in))
    })?;
    Ok(quote!(#companions #chain))
}

/// The last link of a device item's chain. Its header lists the visibility and name of each item to export.
pub fn define(input: TokenStream) -> Result<TokenStream> {
    let (mut linked, core) = (Linked::new(input)?, core_path());
    let parse_exports = |input: ParseStream| {
        std::iter::from_fn(|| (!input.is_empty()).then(|| Ok((input.parse()?, input.parse()?)))).collect()
    };
    let exports: Vec<(syn::Visibility, syn::Ident)> = parse_exports.parse2(linked.header.clone())?;
    let items = linked.program.items_in(linked.scope);
    let (mut output, mut is_broken) = (TokenStream::new(), linked.has_broken_dependency || items.is_empty());
    let mut checks: TokenStream = items.iter().filter_map(|&id| filing(&linked, id, &core)).collect();
    checks.extend(definition_marks(&linked, &core));
    if !linked.is_inner() {
        output.extend(identity_marks(&linked, &exports));
    }
    if !is_broken {
        let (is_module, mut unusable) =
            (matches!(linked.program.origin(linked.scope), Origin::DeviceModule { .. }), Vec::new());
        for (position, id) in items.into_iter().enumerate() {
            // A module's function may be for the host alone, so its errors wait for a kernel that uses it.
            let outcome = if is_module { Ok(()) } else { check(&linked.program, id) };
            match outcome.map(|()| cross_check(&linked, id, &core)) {
                Ok(Ok(copy)) if copy.is_empty() => {}
                Ok(Ok(copy)) => checks.extend(quote!({ #copy })),
                // The chain that compiles a kernel's own instances does not come this way.
                Ok(Err(reason)) if linked.program.item(id).is_kernel() => checks.extend(error_after_checking(&reason)),
                // The host may still call it.
                Ok(Err(reason)) => {
                    linked.add_unchecked(position, &reason);
                    unusable.push(id);
                }
                Err(errors) => {
                    output.extend(errors);
                    is_broken = true;
                }
            }
        }
        if let Some(longer_chain) = collect::with_imported_traits(&linked, "define", &core) {
            return Ok(longer_chain);
        }
        linked.revise_guards(&unusable);
        checks.extend(guards(&linked, &core));
    }
    output.extend(if linked.is_inner() { collect::device_module::hand_back(&checks) } else { out_of_sight(&checks) });
    output.extend(
        exports.iter().enumerate().map(|(i, (visibility, name))| linked.export(i, name, visibility, is_broken)),
    );
    Ok(output)
}

/// Infers a function where it is defined, so that its mistakes show there once, and not at each kernel that calls it.
fn check(program: &Program, id: ItemId) -> Result<(), TokenStream> {
    let (item, callee) = (program.item(id), crate::infer::for_any_arguments(program, id));
    // A generic function's mistakes show when a kernel gives it types.
    if item.as_function().is_none_or(|function| function.body.is_none()) || !callee.arguments.is_empty() {
        return Ok(());
    }
    crate::infer::body(program, &callee).map(drop).map_err(|errors| report(&errors, &item))
}
