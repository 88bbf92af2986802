//! Defines the macros through which other units find a unit's items.

use super::bundle::{Linked, contents, malformed, parts};
use super::device_module::export_name;
use super::packs::{Writer, key};
use crate::error::Result;
use crate::items::Origin;
use crate::lexing::lex;
use crate::syntax::{is_written_directly, name_of};
use proc_macro2::{TokenStream, TokenTree};
use quote::{format_ident, quote};
use rustc_hash::FxHashSet;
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
    let (id, mut seen) = (parts(own).into_iter().next().ok_or_else(malformed)?, FxHashSet::default());
    let others = others.iter().rev().filter(|unit| key(unit) != key(own) && seen.insert(key(unit))).cloned().collect();
    let names = exported_names(contents(header))?;
    let mut writer = Writer::new(&id, names.first().map(|(_, name)| name.span()));
    let shared = writer.spill(vec![own.clone()], others, names.len(), || false);
    let (packs, macros) = (writer.definitions, macros(&id, |_| shared.clone(), &names, true));
    Ok(quote!(#packs #macros))
}

/// The macros of a unit that is in no cycle.
pub fn exports(linked: &Linked, is_broken: bool, names: &[(syn::Visibility, syn::Ident)]) -> TokenStream {
    // In a token from another crate's macro, `$crate` would mean that crate. A group's have passed only through ours.
    let is_group = matches!(linked.program.origin(linked.scope), Origin::Group);
    let home = names.first().map(|(_, name)| name.span()).filter(|&span| is_group || is_written_directly(span));
    let (mut writer, (unit, slices)) = (Writer::new(&linked.id, home), linked.sliced(is_broken));
    let mut shared: Vec<_> = unit.into_iter().collect();
    let own = slices.map(|slices| slices.distribute(names.iter().map(|(_, name)| name_of(name)), &mut shared));
    let dependencies = linked.carried.merged(&mut writer);
    let shared = writer.spill(shared, dependencies, names.len(), || linked.is_sealed());
    let units =
        |position: usize| shared.clone().into_iter().chain(own.iter().flat_map(|own| own[position].clone())).collect();
    let (packs, macros) = (writer.definitions, macros(&linked.id, units, names, linked.is_inner()));
    quote!(#packs #macros)
}

/// The macros of the unit `id`. `units` gives what the item at a position needs. `is_inner` says that these stand in a
/// device module's inner module.
fn macros(
    id: &TokenTree,
    units: impl Fn(usize) -> TokenStream,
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
        let (module, units) = (format_ident!("{module}"), units(position));
        // The module ends the macro's scope. rustc searches all that are in scope for each later import, one by one.
        output.extend(quote! {
            #start { #opening { #pattern { #next { #appended { #id #text #units } } } #optional_link } #link }
            #import #visibility use #module::link as #name;
        });
    }
    output
}
