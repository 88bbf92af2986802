//! Defines the macros through which other units find a unit's items.

use super::bundle::{contents, malformed, parts, text};
use super::device_module::export_name;
use crate::error::Result;
use crate::lexing::lex;
use crate::syntax::name_of;
use proc_macro2::{TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::parse::{ParseStream, Parser};

/// The visibility and the name of each item that a device item's header lists.
pub fn exported_names(header: TokenStream) -> Result<Vec<(syn::Visibility, syn::Ident)>> {
    let parse = |input: ParseStream| {
        std::iter::from_fn(|| (!input.is_empty()).then(|| Ok((input.parse()?, input.parse()?)))).collect()
    };
    Ok(parse.parse2(header)?)
}

/// The stage `leave` of a [cycle](super::cycle). Its input is a header, the unit and its dependencies, and then the
/// checked units of the other members, each of which replaces the earlier one of its number.
pub fn exports_of_member(input: TokenStream) -> Result<TokenStream> {
    let input: Vec<_> = input.into_iter().collect();
    let [header, own, others @ ..] = &input[..] else { return Err(malformed()) };
    let (id, mut seen) = (parts(own).into_iter().next().ok_or_else(malformed)?, Vec::new());
    let others = others.iter().rev().filter(|unit| {
        // A part has a name after its unit's number, and a unit has a flag.
        let key =
            |(i, tree): (usize, TokenTree)| (i == 0 || matches!(tree, TokenTree::Literal(_))).then(|| text(&tree));
        let number: Vec<_> = contents(unit).into_iter().take(2).enumerate().filter_map(key).collect();
        (!seen.contains(&number)).then(|| seen.push(number)).is_some()
    });
    let units = quote!(#own #(#others)*);
    Ok(exports(&id, |_| units.clone(), &exported_names(contents(header))?, true))
}

/// The macros of the unit `id`. `units` gives what the item of a name needs. `is_inner` says that these stand in a
/// device module's inner module.
pub fn exports(
    id: &TokenTree,
    units: impl Fn(&str) -> TokenStream,
    names: &[(syn::Visibility, syn::Ident)],
    is_inner: bool,
) -> TokenStream {
    let (mut output, number) = (TokenStream::new(), id.to_string());
    for (position, (visibility, name)) in names.iter().enumerate() {
        let (text, module) = (name_of(name), format!("__device_{number}_{position}"));
        let (export, reach) = match visibility {
            syn::Visibility::Public(_) => ("#[doc(hidden)] #[macro_export]", "pub"),
            _ => ("", "pub(crate)"),
        };
        let (visibility, name) =
            if is_inner { (lex(reach), &export_name(position)) } else { (quote!(#visibility), name) };
        // Text is quicker to turn into tokens than `quote!` is.
        let hidden = format!("__device_{text}_{number}");
        let [start, opening, pattern, appended, next, optional_link, link, import] = [
            &format!(
                "#[doc(hidden)] #[allow(unused_macros, unused_imports, unreachable_pub, non_local_definitions)] \
                 #[cfg_attr(clippy, allow(clippy::crate_in_macro_def))] mod {module}"
            ),
            &format!("{export} macro_rules! {hidden}"),
            "([$($next:tt)*] $($rest:tt)*) =>",
            "$($rest)*",
            "$($next)*!",
            // This arm serves `optional::link`.
            "; (any() => { $($call:tt)* } $($other:tt)*) => { $($call)* };",
            &format!("{reach} use {hidden} as link;"),
            "#[doc(hidden)] #[allow(unused_imports, unreachable_pub)]",
        ]
        .map(lex);
        let (module, units) = (format_ident!("{module}"), units(&text));
        // The module ends the macro's scope. rustc searches all that are in scope for each later import, one by one.
        output.extend(quote! {
            #start { #opening { #pattern { #next { #appended { #id #text #units } } } #optional_link } #link }
            #import #visibility use #module::link as #name;
        });
    }
    output
}
