//! Collecting items: how one macro call comes to see items that are defined elsewhere.
//!
//! Each `#[device]` item also defines a `macro_rules!` macro of its own name, so whatever imports the item imports
//! the macro. Code that uses items expands to a *chain*, in which each item's macro appends its *bundle* and calls the
//! next. The last link is one of our procedural macros, which then holds the source of everything that it needs.

mod bundle;
mod conditional;
pub mod cycle;
mod dependencies;
pub mod device_module;
mod export;
mod globs;
pub mod group;
mod imports;
mod lone_item;
mod normalize;
mod optional;
pub mod packs;
pub mod parking;
mod prescan;
mod slicing;
mod standalone;
mod unnamed_traits;

pub use bundle::{Linked, first_unit, missing_dependency, origin_attribute};
pub use conditional::split_on_condition;
pub use dependencies::{Dependencies, LibraryUse};
pub use export::{exported_names, exports, exports_of_member};
pub use globs::{Meaning, PastGlob};
pub use imports::{has_one_binding, is_hidden_in_file, is_real, names_unmarked_item};
pub use normalize::{MAX_NESTING, normalize, without_attribute};
pub use prescan::outside_paths;
pub use standalone::declare_source;
pub use unnamed_traits::with_imported_traits;

use crate::error::{Result, refuse};
use crate::items::{Program, ScopeId, Segment};
use crate::lints::allow;
use crate::source::Module;
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use std::hash::{DefaultHasher, Hash, Hasher};

/// The most links in one chain. Each costs one level of rustc's default `recursion_limit` of 128.
const MAX_LINKS: usize = 110;

/// Declares a unit's items, and finds the paths that leave it.
fn load(program: &Program, unit: &TokenStream) -> Result<(ScopeId, Dependencies)> {
    let scope = bundle::declare(program, unit.clone())?;
    Ok((scope, Dependencies::of(program, scope)?))
}

/// A number that tells apart the units of one crate graph, even two that a `macro_rules!` wrote from the same tokens.
fn fingerprint(unit: &TokenStream) -> u64 {
    let mut hasher = DefaultHasher::new();
    let site = Span::call_site();
    // The modules inside a device module share one site. The attribute that starts each has the span of its own braces.
    let braces = unit.clone().into_iter().next().map(|first| first.span());
    (unit.to_string(), format!("{site:?} {braces:?}"), std::env::var("CARGO_CRATE_NAME").ok()).hash(&mut hasher);
    hasher.finish()
}

/// Where a chain's last link puts its output.
#[derive(Clone, Copy)]
pub enum Placement<'a> {
    /// Beside the item, where it can define names. See [`lone_item`].
    Module,
    /// In a module of its own inside a `#[device] mod`, which then re-exports these items. See [`device_module`].
    Inner { exports: &'a [(syn::Visibility, syn::Ident)], module: Option<&'a Module> },
    /// In a block, where an unmarked dependency can fall back to an empty bundle, and get a message of ours.
    /// The tokens share the block, so the output can shadow names in them.
    Block(&'a TokenStream),
    /// In a block inside that of a chain which missed some paths. Its links need other names than that one's, since
    /// rustc finds a macro ambiguous if an expansion shadows it.
    AfterChain,
}

/// The chain that ends by calling `kernel_core::__private::last` with `header`, the unit and its dependencies.
pub fn chain(
    unit: &TokenStream,
    last: &str,
    header: &TokenStream,
    placement: Placement,
    core: &syn::Path,
) -> Result<TokenStream> {
    let (_, mut found) = load(&Program::new(), unit)?;
    let (mut unit, mut guards) = (unit.clone(), TokenStream::new());
    let hints = imports::Hints::new(&found, !matches!(placement, Placement::Module));
    if !hints.is_empty() {
        unit.extend(hints.items());
        guards = crate::expand::import_guards(&hints.standard, &hints.variants, core);
        found = load(&Program::new(), &unit)?.1;
    }
    let mut membership = None;
    if let Placement::Inner { module: Some(module), .. } = placement {
        membership = cycle::Membership::of(module, &found.outside, Span::call_site())?;
    }
    let mut outside = found.outside;
    if let Some(membership) = &mut membership {
        for path in &membership.traits {
            if outside.iter().all(|known| Segment::join(known) != Segment::join(path)) {
                let written = Segment::tokens(path);
                unit.extend(quote!(#[maybe_trait] use #written;));
                outside.push(path.clone());
            }
        }
        membership.take_peers(&mut outside);
        guards.extend(crate::expand::peer_guards(&membership.peers));
    }
    if let Some(path) = outside.get(MAX_LINKS) {
        refuse!(
            path[0].span,
            "this names more than {MAX_LINKS} device items from outside itself: move part of it to a `#[device] fn`"
        );
    }
    if let (Placement::Module, "define") = (placement, last)
        && let [(_, name)] = &exported_names(header.clone())?[..]
    {
        lone_item::refuse_cycle(name, &outside)?;
    }
    let links = match placement {
        Placement::Inner { exports, module } => {
            device_module::chain(&outside, &unit, header, exports, module, membership.as_ref(), core)
        }
        _ => chain_through(&outside, &unit, last, header, placement, core),
    };
    Ok(quote!(#guards #links))
}

/// What a chain starts with.
fn first_input(id: u64, header: &TokenStream, unit: &TokenStream, outside: &[Vec<Segment>]) -> TokenStream {
    let keys = outside.iter().map(|path| Segment::join(path));
    quote!({ #id { #header } { #unit } [#(#keys)*] })
}

/// As [`chain`], with a link for each of `outside`.
pub fn chain_through(
    outside: &[Vec<Segment>],
    unit: &TokenStream,
    last: &str,
    header: &TokenStream,
    placement: Placement,
    core: &syn::Path,
) -> TokenStream {
    // Only a unit that is exported needs telling apart.
    let id = (last == "define").then(|| fingerprint(unit));
    let input = first_input(id.unwrap_or(0), header, unit, outside);
    let (neighbours, suffix) = match placement {
        Placement::Module | Placement::Inner { .. } => return lone_item::chain(outside, id, &input, last, core),
        Placement::Block(neighbours) => (Some(neighbours), ""),
        Placement::AfterChain => (None, "_again"),
    };
    let paths = outside.iter().map(|path| {
        if imports::is_misspelt(path) { quote!(#core::__private::missing_dependency) } else { Segment::tokens(path) }
    });
    let name =
        |(i, path): (usize, &Vec<Segment>)| format_ident!("device_item_{i}{suffix}", span = path[path.len() - 1].span);
    let names: Vec<_> = outside.iter().enumerate().map(name).collect();
    let call = optional::call(names.iter().map(|name| quote!(#name)), &input, last, core);
    let allow = allow("unused_imports", "clippy::single_component_path_imports");
    // The call needs a block of its own, or rustc cannot tell which import it means.
    quote! {
        const _: () = {
            #(#allow use #core::__private::missing_dependency as #names;)*
            { #(#allow use #paths as #names;)* { #neighbours #call } }
        };
    }
}
